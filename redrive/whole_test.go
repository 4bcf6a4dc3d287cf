package redrive_test

import (
	"strings"
	"sync"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/effect"
	"github.com/bolthole-dev/bolthole/internal/journal"
	"github.com/bolthole-dev/bolthole/internal/problem"
	bt "github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

// holdFirst has another client take the first messages of "dlq", until its channel is closed.
func holdFirst(t *testing.T, v *bt.Vhost, count int) *amqp.Channel {
	ch := v.Channel()
	bt.Must(t, ch.Qos(count, 0, false))
	deliveries, err := ch.Consume("dlq", "holder", false, false, false, false, nil)
	bt.Must(t, err)
	for range count {
		bt.Receive(t, deliveries)
	}
	return ch
}

func TestARunWaitsForWhatAnotherClientHolds(t *testing.T) {
	bt.EachType(t, func(t *testing.T, v *bt.Vhost, kind string) {
		v.WorkAndDLQ(bt.Type(kind))
		v.Fail("", "work", bt.Numbered(10)...)
		holder := holdFirst(t, v, 4)
		req := from(t)
		var once sync.Once
		req.Notice = func(text string) {
			if strings.Contains(text, "held by others") {
				once.Do(func() { _ = holder.Close() })
			}
		}
		run(t, v.Client(), req).moved(10)
		v.Expect("work", append(bt.Count(4, 10), bt.Count(0, 4)...)...)
		v.Expect("dlq")
	})
}

func TestARunSaysHowManyWereHeldFromIt(t *testing.T) {
	bt.EachType(t, func(t *testing.T, v *bt.Vhost, kind string) {
		v.WorkAndDLQ(bt.Type(kind))
		v.Fail("", "work", bt.Numbered(10)...)
		holdFirst(t, v, 4)
		opts := v.Options()
		opts.Timeout = broker.DefaultTimeout
		run(t, broker.New(opts), from(t)).ended(problem.Partial, 6).says("4 messages in dlq could not be looked at")
		v.Expect("work", bt.Count(4, 10)...)
	})
}

func TestARunDoesNotCallDelayedMessagesDone(t *testing.T) {
	t.Parallel()
	v := bt.New(t)
	v.Needs(4, 3)
	v.WorkAndDLQ(bt.Type("quorum"), amqp.Table{
		"x-delayed-retry-type": "all", "x-delayed-retry-min": time.Hour.Milliseconds(),
	})
	v.Fail("", "work", bt.Numbered(5)...)
	v.Return("dlq", 5, 1)
	run(t, v.Client(), from(t)).ended(problem.Partial, 0).says("5 messages in dlq could not be looked at")
}

func TestThePlansEffectsAreInTheResultTheErrorAndTheJournal(t *testing.T) {
	t.Parallel()
	v := bt.New(t)
	v.NeedsRenewal()
	v.WorkAndDLQ(bt.Type("quorum"), amqp.Table{"x-delivery-limit": 3})
	v.Fail("", "work", bt.Numbered(3)...)
	v.Publish("", "dlq", amqp.Publishing{MessageId: "no origin"})
	v.Return("dlq", 4, 1)
	e := confirmed(t, v.Client(), from(t), func() {}).ended(problem.Partial, 3)
	carried, _ := effect.Split(e.err)
	recorded, err := journal.Read(e.Run)
	bt.Must(t, err)
	for _, effects := range []effect.List{e.Effects, carried, recorded.Effects} {
		if len(effects) == 0 || effects[0].Kind != effect.Renewed || effects[0].Count != 4 {
			t.Errorf("the effects are %+v", effects)
		}
	}

	v.Return("dlq", 1, 1)
	e = run(t, v.Client(), from(t)).ended(problem.Refused, 0).says("renewed 1 message")
	if strings.Contains(e.text(), "nothing was changed") {
		t.Error(e.text())
	}
}
