package redrive_test

import (
	"bytes"
	"strings"
	"sync"
	"testing"

	rabbithole "github.com/michaelklishin/rabbit-hole/v3"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/broker/publish"
	"github.com/bolthole-dev/bolthole/internal/guarded"
	"github.com/bolthole-dev/bolthole/internal/message"
	"github.com/bolthole-dev/bolthole/internal/problem"
	bt "github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
	"github.com/bolthole-dev/bolthole/redrive"
)

func TestAFullTargetLosesNothing(t *testing.T) {
	bt.EachType(t, func(t *testing.T, v *bt.Vhost, kind string) {
		v.WorkAndDLQ()
		for name, args := range map[string]amqp.Table{
			"head":   {"x-max-length": int32(2), "x-overflow": "drop-head"},
			"reject": {"x-max-length": int32(2), "x-overflow": "reject-publish"},
			"bytes":  {"x-max-length-bytes": int32(25_000)},
		} {
			v.Queue(name, bt.Type(kind), args)
			v.Fail("", "work", sized(5, 10_000)...)
			req := from(t)
			req.ToQueue = name
			run(t, v.Client(), req).ended(problem.Partial, 2).says("3 messages cannot be sent", "has no room")
			run(t, v.Client(), req).ended(problem.Refused, 0)
			v.Expect(name, "0", "1")
			v.Expect("dlq", "2", "3", "4")
		}
	})
}

func TestARunWaitsForAConsumerToMakeRoom(t *testing.T) {
	t.Parallel()
	v := bt.New(t)
	v.WorkAndDLQ()
	v.Fail("", "work", bt.Numbered(40)...)
	v.Policy("work", rabbithole.PolicyDefinition{"max-length": 3})
	taken := consume(t, v, accept)
	run(t, v.Client(), from(t)).moved(40).says("waits for room")
	bt.Eventually(t, "all 40 are consumed", func() bool { return taken.Load() == 40 })
	v.Expect("dlq")
}

func TestMessagesThatWouldExpireUnreadStay(t *testing.T) {
	t.Parallel()
	v := bt.New(t)
	v.WorkAndDLQ()
	v.Fail("", "work", bt.Numbered(2)...)
	v.Queue("brief", amqp.Table{"x-message-ttl": int32(1000)})
	v.Queue("plain")
	req := from(t)
	req.ToQueue = "brief"
	run(t, v.Client(), req).ended(problem.Refused, 0).says("would expire and be lost")
	req.ToQueue = "plain"
	run(t, v.Client(), req).moved(2).says("plain has no consumers", "a second failure would be lost")
}

func TestAnotherUsersIDIsKeptOrMovedByChoice(t *testing.T) {
	t.Parallel()
	v := bt.New(t)
	v.WorkAndDLQ()
	m := bt.Numbered(3)
	m[1].UserId = "guest"
	v.Fail("", "work", m...)
	everything := rabbithole.Permissions{Read: ".*", Write: ".*"}
	ops := broker.New(v.User(everything, "policymaker"))
	run(t, ops, from(t)).ended(problem.Partial, 2).says(`their user_id is "guest"`)
	req := from(t)
	req.MoveUserID = true
	run(t, ops, req).moved(1).says(message.UserHeader)
	if got := v.Expect("work", "0", "2", "1")[2]; got.UserId != "" || got.Headers[message.UserHeader] != "guest" {
		t.Errorf("the copy is %+v", got)
	}

	v.Fail("", "work", m[1])
	run(t, broker.New(v.User(everything, "policymaker", "impersonator")), from(t)).moved(1)
	if got := v.Expect("work", "1")[0]; got.UserId != "guest" {
		t.Errorf("an impersonator's copy has the user_id %q", got.UserId)
	}
}

func TestHeadersPastFrameMaxKeepOnlyThatMessage(t *testing.T) {
	t.Parallel()
	v := bt.New(t)
	v.WorkAndDLQ()
	m := bt.Numbered(3)
	m[1].Headers = amqp.Table{"big": strings.Repeat("x", v.Conn.Config.FrameSize-100)}
	m[2].Body = bytes.Repeat([]byte("large "), 1<<19)
	v.Fail("", "work", m...)
	run(t, v.Client(), from(t)).ended(problem.Partial, 2).says("frame_max")
	if got := v.Expect("work", "0", "2")[1]; !bytes.Equal(got.Body, m[2].Body) {
		t.Error("the large body changed")
	}
	v.WaitDepth("dlq", 1)
}

func TestATargetDeletedMidRunTakesNoMore(t *testing.T) {
	t.Parallel()
	v := bt.New(t)
	v.WorkAndDLQ()
	v.Fail("", "work", bt.Numbered(20)...)
	req := from(t)
	req.MaxDepth = 5
	var once sync.Once
	run(t, v.Client(), req, func(p redrive.Progress) {
		if p.Waiting != "" {
			once.Do(func() { _, _ = v.Channel().QueueDelete("work", false, false, false) })
		}
	}).ended(problem.Partial, 5).says("queue work does not exist")
	v.Expect("dlq", bt.Count(5, 20)...)
}

func TestAnUnroutedCopyIsNotAcked(t *testing.T) {
	t.Parallel()
	v := bt.New(t)
	v.WorkAndDLQ()
	v.Fail("", "work", bt.Numbered(600)...)
	// After the plan has found the queue, only the broker's return tells that it is gone, unless the run is so slow
	// that its next look at the topology is due first.
	result, err := redrive.Run(t.Context(), v.Client(), from(t), func(*redrive.Plan) {
		_, err := v.Ch.QueueDelete("work", false, false, false)
		bt.Must(t, err)
	}, nil)
	e := ending{Result: result, t: t, err: err}.ended(problem.Refused, 0)
	if !strings.Contains(e.text(), "queue work does not exist") {
		e.says("was deleted or unbound")
	}
	v.Expect("dlq", bt.Count(0, 600)...)
}

func TestReadOnlyPublishesAndRemovesNothing(t *testing.T) {
	t.Parallel()
	v := bt.New(t)
	v.WorkAndDLQ()
	v.Fail("", "work", bt.Numbered(2)...)
	opts := v.Options()
	opts.ReadOnly = true
	c := broker.New(opts)
	drop := from(t)
	drop.Drop = true
	for _, req := range []redrive.Request{from(t), drop} {
		run(t, c, req).ended(problem.Refused, 0).says("read-only")
		plan, err := redrive.Prepare(t.Context(), c, req)
		bt.Must(t, err)
		if _, err := plan.Run(t.Context(), nil); problem.KindOf(err) != problem.Refused || plan.Count() != 2 {
			t.Errorf("a plan for %d ran with %v", plan.Count(), err)
		}
	}
	// The refusal is the broker layer's own, whoever calls it.
	_, publishing := publish.Open(t.Context(), c, publish.Options{})
	_, removing := guarded.Open(t.Context(), c, "dlq", guarded.Options{Removes: true}, &guarded.Effects{})
	if problem.KindOf(publishing) != problem.Refused || problem.KindOf(removing) != problem.Refused {
		t.Errorf("publishing gave %v, and removing %v", publishing, removing)
	}
	v.Expect("dlq", "0", "1")
	v.Expect("work")
}
