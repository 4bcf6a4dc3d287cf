package redrive_test

import (
	"reflect"
	"strconv"
	"testing"

	rabbithole "github.com/michaelklishin/rabbit-hole/v3"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/message"
	"github.com/bolthole-dev/bolthole/internal/problem"
	bt "github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

func arrived(t *testing.T, d amqp.Delivery, exchange, key string) {
	t.Helper()
	if d.Exchange != exchange || d.RoutingKey != key {
		t.Errorf("it came through %q with key %q, want %q and %q", d.Exchange, d.RoutingKey, exchange, key)
	}
}

func TestAMessageReturnsOnlyToWhereItFailedAndIntact(t *testing.T) {
	bt.EachType(t, func(t *testing.T, v *bt.Vhost, kind string) {
		v.WorkAndDLQ(bt.Type(kind))
		v.Queue("other")
		v.Exchange("events", "fanout", nil)
		v.Bind("events", "", "work")
		v.Bind("events", "", "other")
		v.Fail("events", "order.paid", bt.EveryType())
		handled := v.Expect("other", "every")[0]

		e := run(t, v.Client(), from(t)).moved(1).says("no other queue is reached")
		got := v.Expect("work", "every")[0]
		arrived(t, got, "", "order.paid")
		if got.Headers[message.RunHeader] != e.Run || got.Headers[message.RedrivesHeader] != "1" {
			t.Errorf("the copy's headers are %v", got.Headers)
		}
		if copied, want := bt.AsPublished(got, message.RunHeader, message.RedrivesHeader),
			bt.AsPublished(handled); !reflect.DeepEqual(copied, want) {
			t.Errorf("the copy is\n%#v\nwant\n%#v", copied, want)
		}
		v.Expect("other")
		v.Expect("dlq")
	})
}

func TestEachMessageTakesTheRouteThatReachesItsOriginAlone(t *testing.T) {
	t.Parallel()
	v := bt.New(t)
	v.WorkAndDLQ()
	v.Queue("audit")
	v.Exchange("events", "topic", nil)
	v.Bind("events", "#", "work")
	v.Exchange("by-header", "headers", nil)
	v.Bind("by-header", "", "work")
	m := bt.Numbered(6)
	m[3].Headers = amqp.Table{"CC": []any{"audit"}}
	m[5].Headers = amqp.Table{"audited": "yes"}
	v.Fail("events", "alone", m[0])
	v.Fail("events", "shared", m[1])
	v.Fail("events", "audit", m[2])
	v.Fail("", "work", m[3])
	v.Fail("by-header", "k", m[4], m[5])
	v.Expect("audit", "3")
	v.Bind("events", "shared", "audit")
	v.Bind("events", "audit", "audit")
	bt.Must(t, v.Ch.QueueBind("audit", "", "by-header", false, amqp.Table{"audited": "yes"}))

	run(t, v.Client(), from(t)).moved(6).says("through events", "because their own key names another queue")
	got := v.Expect("work", bt.Count(0, 6)...)
	for i, want := range [][2]string{
		{"events", "alone"}, {"", "shared"}, {"", "work"}, {"", "work"}, {"by-header", "k"}, {"", "k"},
	} {
		arrived(t, got[i], want[0], want[1])
	}
	v.Expect("audit")
}

func TestThreeRoundsComeBackThroughADirectDLXAndAreCounted(t *testing.T) {
	t.Parallel()
	v := bt.New(t)
	v.Exchange("in", "fanout", nil)
	v.Exchange("dlx", "direct", nil)
	v.Queue("work", amqp.Table{"x-dead-letter-exchange": "dlx"})
	v.Queue("other")
	v.Queue("dlq")
	v.Bind("in", "", "work")
	v.Bind("in", "", "other")
	v.Bind("dlx", "paid", "dlq")
	v.Fail("in", "paid", bt.Numbered(1)...)
	for range 3 {
		run(t, v.Client(), from(t)).moved(1)
		v.Reject("work", 1)
		v.WaitDepth("dlq", 1)
	}
	if got := v.Expect("dlq", "0")[0]; got.Headers[message.RedrivesHeader] != "3" {
		t.Errorf("the headers are %v", got.Headers)
	}
	v.Expect("other", "0")
}

func TestAHistoryThroughAWaitQueueIsNotDroppedAsACycle(t *testing.T) {
	t.Parallel()
	v := bt.New(t)
	v.WorkAndDLQ()
	v.Queue("wait", bt.DeadLettersTo("work"), amqp.Table{"x-message-ttl": int32(1)})
	v.Fail("", "wait", bt.Numbered(1)...)
	req := from(t)
	req.ToQueue = "wait"
	run(t, v.Client(), req).moved(1).says("message TTL")
	v.Reject("work", 1)
	v.WaitDepth("dlq", 1)
	run(t, v.Client(), from(t)).moved(1).says("1 to work")
	v.Expect("work", "0")
}

func TestOneRunServesManyOriginsAndKeepsThoseWithNone(t *testing.T) {
	t.Parallel()
	v := bt.New(t)
	v.Queue("dlq")
	m := bt.Numbered(4)
	for i := range 3 {
		origin := "work" + strconv.Itoa(i)
		v.Queue(origin, bt.DeadLettersTo("dlq"))
		v.Publish("", origin, m[i])
		v.Reject(origin, 1)
		v.WaitDepth("dlq", i+1)
	}
	v.Publish("", "dlq", m[3])
	_, err := v.Ch.QueueDelete("work1", false, false, false)
	bt.Must(t, err)

	run(t, v.Client(), from(t)).ended(problem.Partial, 2).says("no origin is recorded", "queue work1 does not exist")
	run(t, v.Client(), from(t)).ended(problem.Refused, 0)
	v.Expect("work0", "0")
	v.Expect("work2", "2")
	v.Expect("dlq", "1", "3")
}

func TestNamedTargets(t *testing.T) {
	t.Parallel()
	v := bt.New(t)
	v.WorkAndDLQ()
	v.Queue("a")
	v.Queue("b")
	v.Exchange("x", "direct", nil)
	for _, binding := range [][2]string{{"both", "a"}, {"both", "b"}, {"back", "dlq"}, {"", "b"}} {
		v.Bind("x", binding[0], binding[1])
	}
	v.Fail("", "work", bt.Numbered(3)...)
	to := func(queue, exchange, key string) ending {
		req := from(t)
		req.ToQueue, req.ToExchange, req.Key, req.Limit, req.EmptyKey = queue, exchange, key, 1, exchange != ""
		return run(t, v.Client(), req)
	}
	to("nope", "", "").ended(problem.Refused, 0).says(`queue "nope" does not exist`)
	to("", "nope", "").ended(problem.Refused, 0).says(`exchange "nope" does not exist`)
	to("dlq", "", "").ended(problem.Usage, 0)
	to("", "x", "unbound").ended(problem.Refused, 0).says("to no queue")
	to("", "x", "back").ended(problem.Refused, 0).says("back to dlq")
	to("a", "", "").moved(1)
	to("", "x", "both").moved(1).says("a (0 consumers) and b")
	to("", "x", "").moved(1)
	v.Expect("a", "0", "1")
	v.Expect("b", "1", "2")
	v.Expect("work")
}

func TestAForbiddenExchangeIsGoneRound(t *testing.T) {
	t.Parallel()
	v := bt.New(t)
	v.WorkAndDLQ()
	v.Exchange("events", "topic", nil)
	v.Bind("events", "#", "work")
	m := bt.Numbered(2)
	v.Fail("events", "open", m[0])
	v.Fail("events", "secret", m[1])

	reader := v.User(rabbithole.Permissions{Read: ".*"}, "policymaker")
	run(t, broker.New(reader), from(t)).ended(problem.Refused, 0).says("not permitted")

	ops := v.User(rabbithole.Permissions{Read: ".*", Write: ".*"}, "policymaker")
	v.Did(v.Admin.UpdateTopicPermissionsIn(v.Name, ops.User, rabbithole.TopicPermissions{
		Exchange: "events", Write: "^open$", Read: ".*",
	}))
	run(t, broker.New(ops), from(t)).moved(2)
	got := v.Expect("work", "0", "1")
	arrived(t, got[0], "events", "open")
	arrived(t, got[1], "", "secret")
}

func TestWithoutTheAPIOddNamesStopNoRun(t *testing.T) {
	t.Parallel()
	v := bt.New(t)
	v.WorkAndDLQ()
	v.Exchange("in", "fanout", nil)
	v.Bind("in", "", "work")
	m := bt.Numbered(3)
	m[0].Headers = amqp.Table{"NServiceBus.FailedQ": "wo\xff"}
	v.Publish("", "dlq", m[0])
	v.Fail("in", "key\xff", m[1])
	v.Fail("in", "dlq", m[2])
	opts := v.Options()
	opts.API = nil
	req := from(t)
	run(t, broker.New(opts), req).ended(problem.Refused, 0).says("cannot read dlq safely")
	req.Force = true
	run(t, broker.New(opts), req).ended(problem.Partial, 2).says("does not exist", "without the management API")
	got := v.Expect("work", "1", "2")
	arrived(t, got[0], "", "key\xff")
	arrived(t, got[1], "", "work")
	v.Expect("dlq", "0")
}
