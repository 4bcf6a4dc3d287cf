package planner_test

import (
	"slices"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/framework"
	"github.com/bolthole-dev/bolthole/internal/letter"
	"github.com/bolthole-dev/bolthole/internal/message"
	"github.com/bolthole-dev/bolthole/internal/topology"
	"github.com/bolthole-dev/bolthole/redrive/internal/planner"
)

// decideParked plans a message that waits in "work.XQ", which has a TTL. "work" has these arguments.
func decideParked(t *testing.T, order planner.Order, work, headers amqp.Table) planner.Move {
	known := mgmt.Policies{Known: true}
	facts := planner.NewFacts(topology.New("4.2.5", []mgmt.Queue{
		{Name: "work", Type: mgmt.Classic, Policies: known, Arguments: work},
		{Name: "work.XQ", Type: mgmt.Classic, Policies: known, Arguments: amqp.Table{"x-message-ttl": 604_800_000}},
	}, nil, nil))
	facts.Permissions[planner.MayPublish{Stateless: true}] = planner.Permission{}
	facts.Counts["work"], facts.Counts["work.XQ"] = planner.Count{}, planner.Count{}
	order.Source, order.ToQueue, order.Frameworks = "work.XQ", "work", framework.NewReader(nil)

	parked := message.Message{Publishing: amqp.Publishing{Headers: headers}, Key: "work"}
	m := planner.New(order, &facts).Decide(letter.Parser{Frameworks: order.Frameworks}.Parse("work.XQ", parked),
		planner.Given{})
	if m.Stay != "" || len(m.Questions) > 0 {
		t.Fatalf("it stays because %q, and asks %v", m.Stay, m.Questions)
	}
	return m
}

func TestSecondFailureThatComesBackToTheSourceIsNoLoss(t *testing.T) {
	m := decideParked(t, planner.Order{},
		amqp.Table{"x-dead-letter-exchange": "", "x-dead-letter-routing-key": "work.XQ"},
		amqp.Table{"x-death": []any{amqp.Table{"queue": "work", "reason": "rejected"}}})
	if len(m.Route.Risks) > 0 ||
		!slices.Contains(m.Route.Warnings, "if they fail again they come back to work.XQ, where they expire in time") {
		t.Errorf("risks %q, warnings %q", m.Route.Risks, m.Route.Warnings)
	}
}

func TestSneakersNeedsADeadLetterExchangeToRetry(t *testing.T) {
	m := decideParked(t, planner.Order{}, nil, amqp.Table{"retry_info": `{"properties":{}}`})
	if risks := strings.Join(m.Route.Risks, "\n"); !strings.Contains(risks, "a second failure would be lost") {
		t.Errorf("the risks are %q", risks)
	}
}

func TestAFrameworksRiskIsJudgedOnTheCopyAsItIsSent(t *testing.T) {
	expired := amqp.Table{"task": "t", "id": "1", "expires": "2020-01-01T00:00:00Z"}
	const revokes = "Celery will revoke it: its expires time has passed"
	for name, c := range map[string]struct {
		order   planner.Order
		warning string
		backup  bool
	}{
		"from a queue":   {planner.Order{}, revokes + ". The originals go to a backup first", true},
		"from a stream":  {planner.Order{Copies: true}, revokes, false},
		"a new deadline": {planner.Order{SetHeaders: map[string]string{"expires": "2999-01-01T00:00:00Z"}}, "", false},
	} {
		m := decideParked(t, c.order, nil, expired)
		if strings.Join(m.Warnings, "\n") != c.warning || m.Backup != c.backup {
			t.Errorf("%s: warnings %q, backup %v", name, m.Warnings, m.Backup)
		}
	}
}
