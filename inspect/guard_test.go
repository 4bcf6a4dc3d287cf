package inspect_test

import (
	"slices"
	"testing"

	rabbithole "github.com/michaelklishin/rabbit-hole/v3"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/inspect"
	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/journal"
	"github.com/bolthole-dev/bolthole/internal/opt"
	"github.com/bolthole-dev/bolthole/internal/problem"
	bt "github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

func limit(n int32) amqp.Table { return amqp.Table{"x-delivery-limit": n} }

func readOnly(v *bt.Vhost) *broker.Client {
	opts := v.Options()
	opts.ReadOnly = true
	return broker.New(opts)
}

func TestHundredPeeksLeaveEveryMessageInOrder(t *testing.T) {
	t.Parallel()
	v := bt.New(t)
	v.WorkAndDLQ(quorum)
	v.Fail("", "work", bt.Numbered(50)...)
	c, renewed := v.Client(), 0
	first := peek(t, c, inspect.Request{})
	for i := range 99 {
		count := []int{50, 7, 1, 30}[i%4]
		s := peek(t, c, inspect.Request{Limit: count})
		shows(t, s, bt.Count(0, count))
		for n, l := range s.Letters {
			if was := first.Letters[n]; l.ID != was.ID || l.Origin != "work" {
				t.Fatalf("peek %d shows %s from %q, which was %s", i+2, l.ID, l.Origin, was.ID)
			}
		}
		renewed += s.Renewed
		if s.Renewed > 0 {
			warns(t, s, "renewed 50 messages")
		}
	}
	if (renewed > 0) != (v.AtLeast(4, 0) && !v.AtLeast(4, 3)) {
		t.Errorf("%d were renewed; a look uses up a default limit only from 4.0 to 4.2", renewed)
	}
	v.Expect("dlq", bt.Count(0, 50)...)
}

// The fault that the guard is for. If this fails, the broker has changed.
func TestOrdinaryPeeksDeleteAtTheDeliveryLimit(t *testing.T) {
	t.Parallel()
	v := bt.New(t)
	if v.AtLeast(4, 0) {
		v.Queue("dlq", quorum)
	} else {
		v.Queue("dlq", quorum, limit(20))
	}
	v.Publish("", "dlq", bt.Numbered(1)...)
	for range 21 {
		v.WaitDepth("dlq", 1)
		ch := v.Channel()
		_, ok, err := ch.Get("dlq", false)
		bt.Must(t, err)
		if !ok {
			t.Fatal("the message went early")
		}
		bt.Must(t, ch.Close())
	}
	v.Publish("", "dlq", bt.Numbered(2)[1])
	v.Expect("dlq", "1")
}

func TestPeeksSurviveEveryKindOfLimit(t *testing.T) {
	t.Parallel()
	definition := rabbithole.PolicyDefinition{"delivery-limit": 2}
	for name, declare := range map[string]func(*bt.Vhost){
		"argument of 1": func(v *bt.Vhost) { v.Queue("dlq", quorum, limit(1)) },
		"policy":        func(v *bt.Vhost) { v.Policy("dlq", definition); v.Queue("dlq", quorum) },
		"operator policy": func(v *bt.Vhost) {
			v.Did(v.Admin.PutOperatorPolicy(v.Name, "op", rabbithole.OperatorPolicy{
				Pattern: ".*", ApplyTo: "queues", Definition: definition,
			}))
			v.Queue("dlq", quorum, limit(50))
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			v := bt.New(t)
			declare(v)
			v.Publish("", "dlq", bt.Numbered(8)...)
			for range 25 {
				shows(t, peek(t, v.Client(), inspect.Request{Limit: 5}), bt.Count(0, 5))
			}
			v.Expect("dlq", bt.Count(0, 8)...)
		})
	}
}

func TestRenewalReachesNoOtherQueueAndIsRecorded(t *testing.T) {
	t.Parallel()
	v := bt.New(t)
	v.NeedsRenewal()
	v.Queue("dlq", quorum, limit(1))
	v.Queue("audit")
	v.Exchange("x", "fanout", nil)
	v.Bind("x", "", "dlq")
	m := bt.EveryType()
	m.Headers["CC"] = []any{"audit"}
	v.Publish("x", "audit", m)

	before := peek(t, v.Client(), inspect.Request{})
	after := peek(t, v.Client(), inspect.Request{})
	if l := after.Letters[0]; before.Renewed != 1 || l.ID != before.Letters[0].ID || l.Exchange != "x" ||
		l.Key != "audit" {
		t.Errorf("after %d renewals it reads as %+v", before.Renewed, l)
	}
	v.Expect("audit")
	v.Expect("dlq", "every")
	runs, err := journal.List()
	bt.Must(t, err)
	if !slices.ContainsFunc(runs, func(r journal.Run) bool {
		return r.Vhost == v.Name && r.Action == "renew" && r.Moved == 1 && r.Outcome == journal.Done
	}) {
		t.Errorf("no renewal is among %+v", runs)
	}
}

func TestRenewalPastTheBoundSaysThatOrderChanged(t *testing.T) {
	t.Parallel()
	v := bt.New(t)
	v.NeedsRenewal()
	v.Queue("dlq", quorum, limit(1))
	v.Publish("", "dlq", bt.Numbered(10)...)
	warns(t, peek(t, v.Client(), inspect.Request{Limit: 3, Scan: 5}), "order of dlq may have changed")
	v.Expect("dlq", slices.Concat(bt.Count(3, 10), bt.Count(0, 3))...)
}

func TestAnUnsafeReadIsRefusedBeforeAnyDelivery(t *testing.T) {
	t.Parallel()
	v := bt.New(t)
	v.Queue("dlq", quorum, limit(20))
	v.Publish("", "dlq", bt.Numbered(3)...)
	if !v.AtLeast(4, 3) { // from there a look costs no return, and so needs no way to renew
		fails(t, readOnly(v), problem.Refused, "read-only mode")
		viewer := v.User(rabbithole.Permissions{Read: ".*"}, "policymaker")
		fails(t, broker.New(viewer), problem.Refused, "may not publish")
	}
	for _, d := range v.Expect("dlq", "0", "1", "2") {
		if d.Redelivered {
			t.Error("a refused read delivered a message")
		}
	}

	v = bt.New(t)
	v.Queue("dlq", quorum, limit(0))
	v.Publish("", "dlq", bt.Numbered(1)...)
	fails(t, v.Client(), problem.Refused, "delivery limit 0")
	v.Expect("dlq", "0")
}

// The fault that makes the guard refuse on 4.3. If this fails, the broker has changed.
func TestADeadLetterBringsItsCountAlong(t *testing.T) {
	bt.EachType(t, func(t *testing.T, v *bt.Vhost, kind string) {
		v.Needs(4, 3)
		v.Queue("dlq", quorum, limit(2))
		v.Queue("work", bt.Type(kind), bt.DeadLettersTo("dlq"))
		v.Publish("", "work", bt.Numbered(1)...)
		v.Return("work", 1, 3)
		v.WaitDepth("work", 1)
		v.Reject("work", 1)
		v.WaitDepth("dlq", 1)
		fails(t, v.Client(), problem.Refused, "dead letters from work keep their delivery count")

		d, _, err := v.Ch.Get("dlq", false)
		bt.Must(t, err)
		bt.Must(t, d.Nack(false, true))
		v.Publish("", "dlq", bt.Numbered(2)[1])
		v.Expect("dlq", "1")
	})
}

func TestARenewalOfSeveralWindowsKeepsTheOrder(t *testing.T) {
	t.Parallel()
	const count = 4000
	v := bt.New(t)
	v.NeedsRenewal()
	v.Queue("dlq", quorum, limit(1))
	v.Publish("", "dlq", bt.Numbered(count)...)
	if s := peek(t, v.Client(), inspect.Request{Limit: 1}); s.Renewed != count || len(s.Warnings) != 1 {
		t.Errorf("%+v", s.Report)
	}
	v.Expect("dlq", bt.Count(0, count)...)
}

func TestAnEmptiedQueueIsNoLongerRefusedForItsPast(t *testing.T) {
	t.Parallel()
	v := bt.New(t)
	v.NeedsRenewal()
	v.Queue("dlq", quorum, limit(2), amqp.Table{"x-max-length": 10})
	v.Publish("", "dlq", bt.Numbered(2)...)
	shows(t, peek(t, v.Client(), inspect.Request{}), bt.Count(0, 2))
	fails(t, v.Client(), problem.Refused, "only 1 return left")
	v.Expect("dlq", "0", "1")
	bt.Eventually(t, "the API says that it is empty", func() bool {
		q, err := mgmt.Of(v.Client()).Queue(t.Context(), "dlq")
		return err == nil && q.Messages() == opt.Some[int64](0)
	})
	shows(t, peek(t, v.Client(), inspect.Request{}), nil)
	v.Publish("", "dlq", bt.Numbered(1)...)
	shows(t, peek(t, v.Client(), inspect.Request{}), bt.Count(0, 1))
}
