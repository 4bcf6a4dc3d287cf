package tui

import (
	"fmt"
	"strconv"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

// failIn has a service reject five messages. The even ones are from a client whose amounts cannot be read.
func failIn(v *brokertest.Vhost, service string) {
	v.Queue(service + ".dlq")
	v.Queue(service, brokertest.DeadLettersTo(service+".dlq"))
	messages := make([]amqp.Publishing, 5)
	for n := range messages {
		version, cause := "7.0", "no database connection"
		if n%2 == 0 {
			version, cause = "7.1", fmt.Sprintf("%d,50 is not an amount", 10+n)
		}
		messages[n] = amqp.Publishing{
			MessageId: fmt.Sprint(service, n), Headers: amqp.Table{"x-last-error": cause},
			Body: fmt.Appendf(nil, `{"client":{"version":%q}}`, version),
		}
	}
	v.Publish("", service, messages...)
	v.Reject(service, len(messages))
	v.WaitDepth(service+".dlq", len(messages))
}

// isRepaired requires that the service has the even messages back, and its dead-letter queue the others.
func isRepaired(t *testing.T, v *brokertest.Vhost, service string) {
	t.Helper()
	holds(t, v, service, service+"0", service+"2", service+"4")
	holds(t, v, service+".dlq", service+"1", service+"3")
}

func TestOneCauseOfTwelveQueuesIsRedrivenInFifteenKeys(t *testing.T) {
	t.Parallel()
	const services, mostKeys = 12, 15
	v := brokertest.New(t)
	for n := range services {
		failIn(v, "service"+strconv.Itoa(n)+"-")
	}
	s, pressed := open(t, Options{Client: v.Client()}).sees("PROBLEMS", "node up"), ""
	for _, step := range [][]string{
		{"3", "▸ All dead letters", "in 12 queues"},
		{enter, "60 in 12 queues", "36 messages <n> is not an amount", "when",
			"100% have json.client.version = 7.1; 0% of the rest do"},
		{"r", "Redrive 36", "OPTIONS", "Type 36"},
		{"36" + enter, "Moved 36 messages", "nothing has come back"},
	} {
		s.press(step[0], step[1:]...)
		pressed += step[0]
	}
	if len(pressed) > mostKeys {
		t.Errorf("it took %d keys", len(pressed))
	}
	s.press(esc, "24 in 12 queues", "no database connection").loses("not an amount")
	for n := range services {
		isRepaired(t, v, "service"+strconv.Itoa(n)+"-")
	}
}

func TestAnIncidentSpansVhostsAndNamesWhatWasRefused(t *testing.T) {
	t.Parallel()
	first, second := brokertest.New(t), brokertest.New(t)
	failIn(first, "billing")
	failIn(second, "billing")
	second.Queue("limited.dlq", brokertest.Type("quorum"), amqp.Table{"x-delivery-limit": 0})
	second.Publish("", "limited.dlq", brokertest.Numbered(1)...)
	user := first.User(everything, "management")
	second.Did(second.Admin.UpdatePermissionsIn(second.Name, user.User, everything))

	s := open(t, Options{Client: broker.New(user)}).sees("dead letters").press("V", "in use").press(enter, "VHOST")
	s.press(":all dead"+enter, "only 10 read", "skipped limited.dlq").press("W", "cannot read limited.dlq safely")
	s.press(esc, "6 messages").press("r", "Redrive 6").press("G", "--dead", "--all-vhosts").confirm()
	s.sees("Moved 6 messages")
	isRepaired(t, first, "billing")
	isRepaired(t, second, "billing")
	holds(t, second, "limited.dlq", "0")
}
