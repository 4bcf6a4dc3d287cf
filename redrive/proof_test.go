package redrive_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	rabbithole "github.com/michaelklishin/rabbit-hole/v3"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/problem"
	bt "github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
	"github.com/bolthole-dev/bolthole/redrive"
)

func toQueue(t *testing.T, queue string) redrive.Request {
	req := from(t)
	req.ToQueue = queue
	return req
}

func withLetters(t *testing.T, letters ...amqp.Publishing) *bt.Vhost {
	t.Parallel()
	v := bt.New(t)
	v.WorkAndDLQ()
	v.Fail("", "work", letters...)
	return v
}

func TestALimitBehindAnOperatorPolicyThatTheBrokerSkipsIsKept(t *testing.T) {
	v := withLetters(t, bt.Numbered(20)...)
	v.Needs(3, 13)
	for priority, definition := range []rabbithole.PolicyDefinition{{"max-length": 5}, {"target-group-size": 3}} {
		v.Did(v.Admin.PutOperatorPolicy(v.Name, fmt.Sprint("op", priority), rabbithole.OperatorPolicy{
			Pattern: "^work$", ApplyTo: "queues", Priority: 10 * priority, Definition: definition,
		}))
	}
	foreseen(t, v.Client(), from(t)).ended(problem.Partial, 5)
	v.Expect("work", bt.Count(0, 5)...)
	v.Expect("dlq", bt.Count(5, 20)...)
}

func TestAByteLimitIsCountedAsTheBrokerCountsIt(t *testing.T) {
	bt.EachType(t, func(t *testing.T, v *bt.Vhost, kind string) {
		v.WorkAndDLQ()
		v.Fail("", "work", sized(100, 20)...)
		v.Queue("small", bt.Type(kind), amqp.Table{"x-max-length-bytes": 2500})
		// The statistics do not show this one yet, and it is far larger than the others.
		v.Publish("", "small", amqp.Publishing{MessageId: "first", Body: make([]byte, 1000)})
		e := foreseen(t, v.Client(), toQueue(t, "small"))
		e.ended(problem.Partial, e.Moved)
		if e.Moved < 10 || e.Moved != 75 && (kind != "quorum" || !v.AtLeast(4, 3)) {
			t.Errorf("it leaves room unused:\n%s", e.text())
		}
		v.Expect("small", append([]string{"first"}, bt.Count(0, e.Moved)...)...)
		v.Expect("dlq", bt.Count(e.Moved, 100)...)
	})
}

func TestDelayedMessagesTakeUpRoom(t *testing.T) {
	v := withLetters(t, bt.Numbered(10)...)
	v.Needs(4, 3)
	v.Queue("slow", bt.Type("quorum"), amqp.Table{
		"x-max-length": 12, "x-delayed-retry-type": "all", "x-delayed-retry-min": 3_600_000,
	})
	v.Publish("", "slow", bt.Numbered(10)...)
	v.Return("slow", 10, 1)
	run(t, v.Client(), toQueue(t, "slow")).ended(problem.Partial, 2).says("10 delayed")
	v.Expect("slow", "0", "1")
	v.Expect("dlq", bt.Count(2, 10)...)
}

func TestACopyIsFollowedThroughEveryExpiry(t *testing.T) {
	v := withLetters(t, bt.Numbered(5)...)
	lane := func(name, next string) { v.Queue(name, bt.DeadLettersTo(next), amqp.Table{"x-message-ttl": 1}) }
	lane("ring", "back")
	lane("back", "ring")
	lane("chain", "last")
	v.Queue("last", amqp.Table{"x-message-ttl": 1})
	v.Queue("fleeting", amqp.Table{"x-expires": 3_600_000})
	lane("first", "second")
	lane("second", "small")
	v.Queue("small", amqp.Table{"x-max-length": 3})

	foreseen(t, v.Client(), toQueue(t, "ring")).ended(problem.Refused, 0).says("the broker drops such a cycle")
	foreseen(t, v.Client(), toQueue(t, "chain")).ended(problem.Refused, 0).says("last has no dead-letter exchange")
	foreseen(t, v.Client(), toQueue(t, "fleeting")).ended(problem.Refused, 0).says("fleeting is deleted")
	foreseen(t, v.Client(), toQueue(t, "first")).ended(problem.Partial, 3).says("go to small", "small has no room")
	v.Expect("small", "0", "1", "2")
	v.Expect("dlq", "3", "4")
}

func TestWhatCannotBeProvedIsBackedUp(t *testing.T) {
	v := withLetters(t, bt.Numbered(3)...)
	v.Queue("hurried", amqp.Table{"x-message-ttl": 60_000})
	_, err := v.Channel().Consume("hurried", "", false, false, false, false, nil)
	bt.Must(t, err)
	e := run(t, v.Client(), toQueue(t, "hurried")).moved(3).
		says("what is not consumed by then is lost", "go to a backup")
	if saved, err := os.ReadFile(e.Backup); err != nil || strings.Count(string(saved), "\n") != 3 {
		t.Errorf("the backup holds %q: %v", saved, err)
	}
}

func TestASecondFailureIsNotForkedByTheBCCKey(t *testing.T) {
	t.Parallel()
	v := bt.New(t)
	v.Exchange("events", "fanout", nil)
	v.Exchange("dlx", "topic", nil)
	v.Queue("work", amqp.Table{"x-dead-letter-exchange": "dlx"})
	for _, queue := range []string{"other", "dlq", "by-name"} {
		v.Queue(queue)
	}
	v.Bind("events", "", "work")
	v.Bind("events", "", "other")
	v.Bind("dlx", "order.#", "dlq")
	v.Bind("dlx", "*", "by-name")
	v.Fail("events", "order.paid", bt.Numbered(1)...)

	foreseen(t, v.Client(), from(t)).ended(problem.Refused, 0).
		says("would go to by-name, in place of dlq", "--to-queue")
	run(t, v.Client(), toQueue(t, "work")).moved(1).says("a second failure would go to by-name")
	v.Reject("work", 1)
	v.Expect("by-name", "0")
	v.Expect("dlq")
}

func TestEveryKeyIsCheckedAgainstTopicPermissions(t *testing.T) {
	t.Parallel()
	v := bt.New(t)
	v.WorkAndDLQ()
	v.Exchange("events", "topic", nil)
	v.Bind("events", "#", "work")
	const count = 1300
	forbidden := []int{40, 1200}
	var allowed []string
	for n, m := range bt.Numbered(count) {
		key := fmt.Sprint("open.", n)
		if slices.Contains(forbidden, n) {
			key = "secret" + key
		} else {
			allowed = append(allowed, m.MessageId)
		}
		bt.Must(t, v.Ch.Publish("events", key, false, false, m))
	}
	v.Reject("work", count)
	v.WaitDepth("dlq", count)
	ops := v.User(rabbithole.Permissions{Configure: ".*", Read: ".*", Write: "^events$"}, "policymaker")
	v.Did(v.Admin.UpdateTopicPermissionsIn(v.Name, ops.User, rabbithole.TopicPermissions{
		Exchange: "events", Write: "^open", Read: ".*",
	}))
	req := from(t)
	req.ToExchange = "events"

	foreseen(t, broker.New(ops), req).ended(problem.Partial, count-2).says("secretopen.40", "secretopen.1200")
	v.Expect("work", allowed...)
	v.Expect("dlq", "40", "1200")
}

func TestNoProbeStaysInAnExchangeThatRemembers(t *testing.T) {
	v := withLetters(t, bt.Numbered(2)...)
	v.Exchange("history", "x-recent-history", nil)
	v.Exchange("ahead", "topic", nil)
	v.Exchange("aside", "direct", amqp.Table{"alternate-exchange": "history"})
	bt.Must(t, v.Ch.ExchangeBind("history", "#", "ahead", false, nil))
	everything := rabbithole.Permissions{Configure: ".*", Read: ".*", Write: ".*"}
	restricted := v.User(everything, "policymaker")
	v.Did(v.Admin.UpdateTopicPermissionsIn(v.Name, restricted.User, rabbithole.TopicPermissions{
		Exchange: "ahead", Write: "^open", Read: ".*",
	}))
	noAPI := v.Options()
	noAPI.API = nil

	for _, opts := range []broker.Options{
		v.Options(), v.User(everything, "policymaker", "impersonator"), restricted, noAPI,
	} {
		for _, exchange := range []string{"history", "ahead", "aside"} {
			req := from(t)
			req.ToExchange, req.Force = exchange, true
			plan, err := redrive.Prepare(t.Context(), broker.New(opts), req)
			bt.Must(t, err)
			if refused := opts.User == restricted.User && exchange == "ahead"; refused != (plan.Count() == 0) {
				t.Errorf("for %s, the plan is %q", opts.User, plan.Lines())
			}
		}
	}
	v.Queue("late")
	v.Bind("history", "", "late")
	v.Publish("history", "", amqp.Publishing{MessageId: "first"})
	v.Expect("late", "first")
}

func TestAMessageThatTheBrokerWouldRefuseCostsItsNeighboursNothing(t *testing.T) {
	t.Parallel()
	v := bt.New(t)
	v.Queue("work")
	var req redrive.Request
	req.Queue, req.ToQueue = "file", "work"
	record := func(properties string) string {
		return `{"version":1,"routing_key":"work","body":"","properties":{` + properties + "}}\n"
	}
	req.File = strings.NewReader(record(`"message_id":"0"`) + record(`"reply_to":"amq.rabbitmq.reply-to"`) +
		`{"version":1,"routing_key":"work","body":"","headers":{"scores":[{"table":{"a":{"float64":"NaN"}}}]}}` +
		"\n" + record(`"message_id":"1"`))
	foreseen(t, v.Client(), req).ended(problem.Partial, 2).says("their reply_to").says("NaN")
	v.Expect("work", "0", "1")
}
