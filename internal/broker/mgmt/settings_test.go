package mgmt_test

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	rabbithole "github.com/michaelklishin/rabbit-hole/v3"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

type definition = rabbithole.PolicyDefinition

// layers are the three places in which a queue's setting can be given.
type layers struct {
	arguments        amqp.Table
	policy, operator definition
}

// declare makes the queue and returns its settings, as they are at once.
func (l layers) declare(t *testing.T, v *brokertest.Vhost, queue, kind string) mgmt.Settings {
	t.Helper()
	if l.policy != nil {
		v.Policy(queue, l.policy)
	}
	if l.operator != nil {
		v.Did(v.Admin.PutOperatorPolicy(v.Name, "over-"+queue, rabbithole.OperatorPolicy{
			Pattern: "^" + queue + "$", ApplyTo: "queues", Definition: l.operator,
		}))
	}
	v.Queue(queue, brokertest.Type(kind), l.arguments)
	return settingsOf(t, v, queue)
}

func settingsOf(t *testing.T, v *brokertest.Vhost, queue string) mgmt.Settings {
	t.Helper()
	q, err := mgmt.Of(v.Client()).Queue(t.Context(), queue)
	brokertest.Must(t, err)
	return q.Settings(broker.Version(v.Conn.Properties["version"].(string)))
}

func requireSetting[T comparable](t *testing.T, what string, got mgmt.Setting[T], value T, source mgmt.Source) {
	t.Helper()
	if got.Value != value || got.Source != source {
		t.Errorf("%s: got %v from %q, want %v from %q", what, got.Value, got.Source, value, source)
	}
}

func forEachQueueType(t *testing.T, test func(t *testing.T, v *brokertest.Vhost, kind string)) {
	t.Parallel()
	for _, kind := range brokertest.QueueTypes {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			test(t, brokertest.New(t), kind)
		})
	}
}

func TestSettingsTheLowestLimitWins(t *testing.T) {
	forEachQueueType(t, func(t *testing.T, v *brokertest.Vhost, kind string) {
		for i, c := range []struct {
			argument, policy, operator int
			source                     mgmt.Source
		}{
			{2, 4, 6, mgmt.FromArgument}, {4, 2, 6, mgmt.FromPolicy}, {6, 4, 2, mgmt.FromOperatorPolicy},
		} {
			queue := fmt.Sprint("q", i)
			s := layers{amqp.Table{"x-max-length": c.argument}, definition{"max-length": c.policy},
				definition{"max-length": c.operator}}.declare(t, v, queue, kind)
			requireSetting(t, queue, s.MaxLength, 2, c.source)
			v.Publish("", queue, brokertest.Numbered(8)...)
			v.WaitDepth(queue, 2)
		}
	})
}

func TestSettingsNameWhereDeadLettersReallyGo(t *testing.T) {
	forEachQueueType(t, func(t *testing.T, v *brokertest.Vhost, kind string) {
		policy := definition{"dead-letter-exchange": "amq.direct", "dead-letter-routing-key": "policy"}
		v.Queue("argument")
		for _, key := range []string{"policy", "argument"} {
			v.Queue("direct-" + key)
			v.Bind("amq.direct", key, "direct-"+key)
		}
		for i, c := range []struct {
			arguments             amqp.Table
			exchange, key, end    string
			exchangeFrom, keyFrom mgmt.Source
		}{
			{nil, "amq.direct", "policy", "direct-policy", mgmt.FromPolicy, mgmt.FromPolicy},
			{brokertest.DeadLettersTo("argument"), "", "argument", "argument", mgmt.FromArgument, mgmt.FromArgument},
			{
				amqp.Table{"x-dead-letter-exchange": "amq.direct"}, "amq.direct", "policy", "direct-policy",
				mgmt.FromArgument, mgmt.FromPolicy,
			},
		} {
			queue := fmt.Sprint("q", i)
			s := layers{arguments: c.arguments, policy: policy}.declare(t, v, queue, kind)
			requireSetting(t, queue, s.DeadLetterExchange, c.exchange, c.exchangeFrom)
			requireSetting(t, queue, s.DeadLetterKey, c.key, c.keyFrom)
			v.Publish("", queue, amqp.Publishing{})
			v.Reject(queue, 1)
			v.Drain(c.end, 1)
		}
	})
}

func TestSettingsNameWhatAFullQueueReallyDoes(t *testing.T) {
	forEachQueueType(t, func(t *testing.T, v *brokertest.Vhost, kind string) {
		for i, c := range []layers{
			{amqp.Table{}, definition{}, nil},
			{amqp.Table{"x-overflow": mgmt.RejectPublish}, definition{"overflow": mgmt.DropHead}, nil},
			{amqp.Table{"x-overflow": mgmt.DropHead}, definition{"overflow": mgmt.RejectPublish}, nil},
			{amqp.Table{}, definition{"overflow": mgmt.RejectPublishDLX}, nil},
		} {
			queue := fmt.Sprint("q", i)
			c.policy["max-length"] = 2
			s := c.declare(t, v, queue, kind)
			for _, m := range brokertest.Numbered(6) {
				confirm, err := v.Ch.PublishWithDeferredConfirm("", queue, false, false, m)
				brokertest.Must(t, err)
				confirm.Wait()
			}
			head, _, err := v.Ch.Get(queue, true)
			brokertest.Must(t, err)
			if dropped := head.MessageId != "0"; dropped != (s.Overflow.Value == mgmt.DropHead) {
				t.Errorf("%v: the overflow is said to be %v, and message %q is first", c, s.Overflow, head.MessageId)
			}
		}
	})
}

// returnsSurvived returns a message to its queue up to most times, and counts how often it came back.
func returnsSurvived(t *testing.T, v *brokertest.Vhost, queue string, most int64) (returns int64) {
	t.Helper()
	v.Publish("", queue, amqp.Publishing{})
	for ; returns < most; returns++ {
		d, _, err := v.Ch.Get(queue, false)
		brokertest.Must(t, err)
		brokertest.Must(t, d.Reject(true))
		brokertest.Eventually(t, "the message is back or dead", func() bool {
			return v.Depth(queue)+v.Depth(queue+".dlq") > 0
		})
		if v.Depth(queue+".dlq") > 0 {
			break
		}
	}
	return returns
}

func TestSettingsNameTheDeliveryLimitThatTheBrokerEnforces(t *testing.T) {
	t.Parallel()
	v := brokertest.New(t)
	limit := func(n int) definition { return definition{"delivery-limit": n} }
	argument := func(n int) amqp.Table { return amqp.Table{"x-delivery-limit": n} }
	cases := []layers{
		{amqp.Table{}, nil, nil}, {argument(0), nil, nil}, {argument(2), limit(4), nil}, {argument(4), limit(2), nil},
		{amqp.Table{}, limit(22), nil}, {amqp.Table{}, limit(4), limit(3)},
	}
	if v.AtLeast(4, 0) { // before, -1 is refused
		cases = append(cases, layers{argument(-1), nil, nil}, layers{amqp.Table{}, limit(-1), nil},
			layers{argument(3), limit(-1), nil}, layers{argument(-1), limit(3), nil}, layers{
				amqp.Table{}, limit(-1), limit(3),
			})
	}
	const most = 24
	for i, c := range cases {
		queue := "q" + strconv.Itoa(i)
		v.Queue(queue + ".dlq")
		c.arguments["x-dead-letter-exchange"], c.arguments["x-dead-letter-routing-key"] = "", queue+".dlq"
		s, want := c.declare(t, v, queue, "quorum"), int64(most)
		if s.DeliveryLimit.Set() {
			want = s.DeliveryLimit.Value
		}
		if got := returnsSurvived(t, v, queue, most); got != want || !s.DeliveryLimitKnown {
			t.Errorf("%v: the limit is said to be %v (known: %t), and a message survived %d returns", c,
				s.DeliveryLimit, s.DeliveryLimitKnown, got)
		}
	}
}

func TestSettingsPassOverAPolicyThatTheBrokerDoes(t *testing.T) {
	t.Parallel()
	v := brokertest.New(t)
	v.Needs(3, 13)
	for name, p := range map[string]rabbithole.OperatorPolicy{
		"replicas": {Priority: 10, Definition: definition{"target-group-size": 3}},
		"cap":      {Definition: definition{"max-length": 5}},
	} {
		p.Pattern, p.ApplyTo = ".*", "queues"
		v.Did(v.Admin.PutOperatorPolicy(v.Name, name, p))
	}
	v.Queue("q")
	requireSetting(t, "max-length", settingsOf(t, v, "q").MaxLength, 5, mgmt.FromOperatorPolicy)
	v.Publish("", "q", brokertest.Numbered(8)...)
	v.WaitDepth("q", 5)
}

func TestSettingsOfAStream(t *testing.T) {
	t.Parallel()
	v := brokertest.New(t)
	s := layers{
		arguments: amqp.Table{
			"x-max-age": "90m", "x-max-length-bytes": 5_000_000, "x-stream-max-segment-size-bytes": 100_000,
		},
		policy: definition{"max-age": "7D", "stream-max-segment-size-bytes": 200_000},
	}.declare(t, v, "s", "stream")
	requireSetting(t, "max-age", s.MaxAge, 7*24*time.Hour, mgmt.FromPolicy)
	requireSetting(t, "max-length-bytes", s.MaxBytes, 5_000_000, mgmt.FromArgument)
	requireSetting(t, "segment size", s.SegmentBytes, 200_000, mgmt.FromPolicy)
}

func TestSettingsFollowAPolicyAsSoonAsItChanges(t *testing.T) {
	forEachQueueType(t, func(t *testing.T, v *brokertest.Vhost, kind string) {
		v.Queue("orders", brokertest.Type(kind))
		// A classic queue answers questions ahead of the news of a policy, but takes a message after it.
		settle := func() { v.Publish("", "orders", brokertest.Numbered(1)...) }
		put := func(name, pattern string, priority, ttl int) {
			defer settle()
			v.Did(v.Admin.PutPolicy(v.Name, name, rabbithole.Policy{
				Pattern: pattern, ApplyTo: "queues", Priority: priority, Definition: definition{"message-ttl": ttl},
			}))
		}
		put("wide", ".*", 0, 1000)
		requireSetting(t, "one policy", settingsOf(t, v, "orders").MessageTTL, time.Second, mgmt.FromPolicy)
		put("lookahead", `^(?!amq\.)`, 1, 2000)
		requireSetting(t, "a pattern that needs PCRE", settingsOf(t, v, "orders").MessageTTL, 2*time.Second,
			mgmt.FromPolicy)
		v.Did(v.Admin.DeletePolicy(v.Name, "lookahead"))
		v.Did(v.Admin.DeletePolicy(v.Name, "wide"))
		settle()
		if s := settingsOf(t, v, "orders"); s.MessageTTL.Set() || !s.PoliciesKnown {
			t.Errorf("with no policy left: %+v", s)
		}
	})
}

func TestSettingsThatCannotBeKnownAreNotCalledSafe(t *testing.T) {
	t.Parallel()
	hidden := mgmt.Queue{Type: mgmt.Quorum}
	if s := hidden.Settings("4.2.5"); s.DeliveryLimitKnown || s.PoliciesKnown {
		t.Errorf("with hidden policies: %+v", s)
	}
	if s := (mgmt.Queue{Type: mgmt.Quorum, Policies: mgmt.Policies{Known: true}}).Settings(""); s.DeliveryLimitKnown {
		t.Errorf("with no version: %+v", s)
	}
}
