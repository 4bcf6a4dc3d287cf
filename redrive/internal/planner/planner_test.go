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
	"github.com/bolthole-dev/bolthole/internal/opt"
	"github.com/bolthole-dev/bolthole/internal/topology"
	"github.com/bolthole-dev/bolthole/redrive/internal/planner"
)

// system is a vhost as values. It always has "dlq", the topic exchanges "events" and "dlx", and a binding of each.
type system struct {
	queues    map[string]amqp.Table
	bindings  []string // exchange, key and queue
	consumed  []string
	forbidden []string // exchanges
}

func (s system) topology() *topology.Topology {
	queues := []mgmt.Queue{{Name: "dlq", Type: mgmt.Classic, Policies: mgmt.Policies{Known: true}}}
	for name, arguments := range s.queues {
		queues = append(queues, mgmt.Queue{
			Name: name, Type: mgmt.Classic, Arguments: arguments, Policies: mgmt.Policies{
				Known: arguments["hidden"] == nil,
			},
		})
	}
	var bindings []mgmt.Binding
	for _, text := range append([]string{"events order.# work", "dlx order.# dlq"}, s.bindings...) {
		words := strings.Fields(text)
		bindings = append(bindings, mgmt.Binding{Source: words[0], Key: words[1], Destination: words[2]})
	}
	return topology.New("4.2.5", queues, []mgmt.Exchange{
		{Name: "events", Type: "topic"}, {Name: "dlx", Type: "topic"},
	}, bindings)
}

// decide plans a letter that "events" sent to "work" with the key "order.paid", and answers every question.
func (s system) decide(t *testing.T, facts planner.Facts, expiration string) planner.Move {
	p := planner.New(planner.Order{Source: "dlq", Frameworks: framework.NewReader(nil)}, &facts)
	l := &letter.Letter{Queue: "dlq", Origin: "work", Exchange: "events", Key: "order.paid", Reason: message.Rejected}
	l.Message.Expiration, l.Message.Body = expiration, []byte("body")
	for range 10 {
		m := p.Decide(l, planner.Given{})
		if len(m.Questions) == 0 {
			return m
		}
		for _, question := range m.Questions {
			switch ask := question.(type) {
			case planner.MayPublish:
				facts.Permissions[ask] = planner.Permission{}
				if slices.Contains(s.forbidden, ask.Exchange) {
					facts.Permissions[ask] = planner.Permission{Refusal: "not permitted"}
				}
			case planner.CountOf:
				consumers := int64(slices.Index(s.consumed, string(ask)) + 1)
				facts.Counts[string(ask)] = planner.Count{Ready: opt.Some[int64](0), Consumers: opt.Some(consumers)}
			case planner.TakesBody:
				facts.Sizes.Taken = int(ask)
			}
		}
	}
	t.Fatal("it does not stop asking")
	return planner.Move{}
}

// verdict is a move in words that a table can quote.
func verdict(m planner.Move) string {
	if m.Stay != "" {
		return "stays: " + m.Stay
	}
	parts := slices.Concat([]string{"goes to " + m.Route.Way}, m.Route.Risks, m.Route.Then)
	if m.Copy.Headers["BCC"] != nil {
		parts = append(parts, "by BCC")
	}
	if m.Backup {
		parts = append(parts, "backed up")
	}
	return strings.Join(parts, " | ") + "."
}

var dies = amqp.Table{"x-dead-letter-exchange": "dlx"}

func lane(next string) amqp.Table {
	return amqp.Table{"x-message-ttl": 1000, "x-dead-letter-exchange": "", "x-dead-letter-routing-key": next}
}

type queues = map[string]amqp.Table

func TestALetterMovesOnlyByProof(t *testing.T) {
	const shared = "events order.paid other"
	for name, c := range map[string]struct {
		system
		expiration string
		want       string
	}{
		"its exchange reaches it alone": {system{queues: queues{"work": dies}}, "",
			"goes to work, through events with routing keys kept; no other queue is reached."},
		"its exchange is shared": {system{queues: queues{"work": dies, "other": nil}, bindings: []string{shared}}, "",
			"directly with routing keys kept; no other queue is reached | by BCC."},
		"its exchange is forbidden": {
			system{queues: queues{"work": dies}, forbidden: []string{"events"}}, "", "by BCC.",
		},
		"every exchange is forbidden": {
			system{queues: queues{"work": dies}, forbidden: []string{"events", ""}}, "", "stays: not permitted",
		},
		"the target is gone": {system{}, "", "stays: queue work does not exist"},
		"the BCC key would fork a second failure": {system{
			queues: queues{"work": dies, "other": nil}, bindings: []string{shared, "dlx work other"},
		}, "", "stays: no route reaches work alone"},
		"the BCC key would fork it behind a lane": {system{
			queues: queues{
				"work":  {"x-dead-letter-exchange": "events"},
				"other": {"x-message-ttl": 1, "x-dead-letter-exchange": "dlx"}, "third": nil,
			},
			bindings: []string{shared, "dlx work third"},
		}, "", "stays: no route reaches work alone"},
		"the BCC key leads to the same queue": {system{
			queues: queues{"work": dies, "other": nil}, bindings: []string{shared, "dlx work dlq"},
		}, "", "by BCC."},
		"its key names a queue, and the name dies alike": {system{
			queues: queues{"work": dies, "other": nil, "order.paid": nil}, bindings: []string{shared, "dlx work dlq"},
		}, "", "because their own key names another queue."},
		"its key names a queue, and the name dies nowhere": {system{
			queues: queues{"work": dies, "other": nil, "order.paid": nil}, bindings: []string{shared},
		}, "", "would reach no queue, in place of dlq"},
		"no second chance": {
			system{queues: queues{"work": nil}},
			"", "a second failure would be lost: work has no dead-letter exchange.",
		},
		"a ring of lanes": {
			system{queues: queues{"work": lane("wait"), "wait": lane("work")}}, "",
			"stays: they would expire and be lost",
		},
		"a ring with a consumer in it": {system{
			queues: queues{"work": lane("wait"), "wait": lane("work")}, consumed: []string{"wait"},
		}, "",
			"no other queue is reached."},
		"a ring that only the target's consumer leaves": {
			system{queues: queues{"work": lane("wait"), "wait": lane("work")}, consumed: []string{"work"}},
			"", "backed up."},
		"a lane into a limited queue": {
			system{queues: queues{"work": lane("small"), "small": {"x-max-length": 1}}}, "", "| small.",
		},
		"a lane into a queue that is hidden": {
			system{queues: queues{"work": lane("dark"), "dark": {"hidden": true}}}, "", "backed up.",
		},
		"hidden policies": {system{queues: queues{"work": {"hidden": true}}}, "", "backed up."},
		"its own expiry, and nowhere to go": {
			system{queues: queues{"work": nil}}, "1000", "stays: they would expire and be lost",
		},
		"its own expiry, back to the DLQ": {
			system{queues: queues{"work": dies}}, "1000", "no other queue is reached.",
		},
		"an expiry that is no number": {system{queues: queues{"work": dies}}, "soon", "stays: their expiration"},
	} {
		if got := verdict(c.decide(t, planner.NewFacts(c.topology()), c.expiration)); !strings.Contains(got, c.want) {
			t.Errorf("%s: %s\nwant: %s", name, got, c.want)
		}
	}
}

func TestOnlyAChangeToWhatWasAgreedKeepsALetterBack(t *testing.T) {
	before := system{queues: queues{"work": dies, "other": nil}}
	for name, c := range map[string]struct {
		now   system
		stays bool
	}{
		"nothing":                  {before, false},
		"a binding for other keys": {system{queues: before.queues, bindings: []string{"events user.# other"}}, false},
		"a binding for its key":    {system{queues: before.queues, bindings: []string{"events order.* other"}}, true},
		"a new way to lose it":     {system{queues: queues{"work": nil}}, true},
	} {
		facts := planner.NewFacts(c.now.topology())
		facts.Agreed = before.topology()
		if got := verdict(c.now.decide(t, facts, "")); strings.Contains(got, "changed since the plan") != c.stays {
			t.Errorf("after %s it %s", name, got)
		}
	}
}
