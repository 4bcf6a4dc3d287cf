package inspect_test

import (
	"slices"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/inspect"
	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/effect"
	"github.com/bolthole-dev/bolthole/internal/problem"
	bt "github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

// tight lets a read hold about 250 numbered messages.
const tight = 16 << 10

func rotating(t *testing.T, filter string) inspect.Request {
	f, err := inspect.ParseFilter(filter)
	bt.Must(t, err)
	return inspect.Request{Filter: f, ScanBytes: tight, Rotate: true}
}

func TestARotationReadsPastTheBoundAndKeepsTheOrder(t *testing.T) {
	t.Parallel()
	v := bt.New(t)
	v.WorkAndDLQ()
	v.Fail("", "work", bt.EveryType())
	before := peek(t, v.Client(), inspect.Request{}).Letters[0]
	v.Publish("", "dlq", bt.Numbered(2000)...)

	req := rotating(t, `message_id in ["every", "7", "1999"]`)
	req.Rotate = false
	s := peek(t, v.Client(), req)
	if warns(t, s, "--rotate"); !s.Rotatable || s.Complete || len(s.Did) > 0 {
		t.Fatalf("%+v", s.Report)
	}
	req.Rotate = true
	s = peek(t, v.Client(), req)
	shows(t, s, []string{"every", "7", "1999"})
	if !s.Complete || s.Scanned != 2001 || len(s.Did) != 1 || s.Did[0].Kind != effect.Rotated ||
		s.Did[0].Count != 2001 {
		t.Fatalf("%+v", s.Report)
	}
	if after := peek(t, v.Client(), inspect.Request{Limit: 1}).Letters[0]; after.ID != before.ID ||
		after.Origin != "work" {
		t.Errorf("the first was %+v, and is %+v", before, after)
	}
	v.Expect("dlq", append([]string{"every"}, bt.Count(0, 2000)...)...)
}

func TestARotationThatFindsItsMessageEarlyFinishesThePass(t *testing.T) {
	t.Parallel()
	v := bt.New(t)
	v.Queue("dlq")
	v.Publish("", "dlq", bt.Numbered(2000)...)
	req := rotating(t, "json.n == 600")
	req.Limit = 1
	s := peek(t, v.Client(), req)
	shows(t, s, []string{"600"})
	warns(t, s, "rotated 2,000 messages")
	v.Expect("dlq", bt.Count(0, 2000)...)
}

func TestWhatCanBeHeldIsNotRotated(t *testing.T) {
	bt.EachType(t, func(t *testing.T, v *bt.Vhost, kind string) {
		v.Queue("dlq", bt.Type(kind))
		v.Publish("", "dlq", bt.Numbered(2000)...)
		if s := peek(t, v.Client(), inspect.Request{Rotate: true}); !s.Complete || len(s.Did) > 0 {
			t.Errorf("%+v", s.Report)
		}
		v.Expect("dlq", bt.Count(0, 2000)...)
	})
}

func TestWithoutProofNothingIsRotated(t *testing.T) {
	t.Parallel()
	for why, arrange := range map[string]func(*bt.Vhost, []amqp.Publishing){
		"dead-letter exchange": func(v *bt.Vhost, _ []amqp.Publishing) { v.Queue("dlq", bt.DeadLettersTo("next")) },
		"has an expiry": func(v *bt.Vhost, messages []amqp.Publishing) {
			v.Queue("dlq")
			messages[20].Expiration = "900000"
		},
	} {
		t.Run(why, func(t *testing.T) {
			t.Parallel()
			v, messages := bt.New(t), bt.Numbered(600)
			arrange(v, messages)
			v.Publish("", "dlq", messages...)
			s := peek(t, v.Client(), rotating(t, "json.n < 0"))
			if warns(t, s, why); !s.Cut || s.Rotatable || len(s.Did) > 0 {
				t.Errorf("%+v", s.Report)
			}
			v.Expect("dlq", bt.Count(0, 600)...)
		})
	}
}

func TestAMessageThatCannotBeRotatedStaysAndIsTold(t *testing.T) {
	t.Parallel()
	v, messages := bt.New(t), bt.Numbered(1000)
	v.Queue("dlq")
	messages[800].Expiration = "900000"
	v.Publish("", "dlq", messages...)
	s := peek(t, v.Client(), rotating(t, "json.n < 0"))
	if !s.Complete || !s.Did.Has(effect.Reordered) {
		t.Errorf("%+v", s.Report)
	}
	v.Expect("dlq", slices.Concat([]string{"800"}, bt.Count(0, 800), bt.Count(801, 1000))...)
}

func TestReadOnlyRefusesToRotate(t *testing.T) {
	t.Parallel()
	v := bt.New(t)
	v.Queue("dlq")
	v.Publish("", "dlq", bt.Numbered(600)...)
	opts, req := v.Options(), rotating(t, "json.n < 0")
	opts.ReadOnly, req.Queue = true, "dlq"
	if _, err := inspect.Peek(t.Context(), broker.New(opts), req); problem.KindOf(err) != problem.Refused {
		t.Errorf("it gave %v", err)
	}
	if got := v.Expect("dlq", bt.Count(0, 600)...); got[0].Redelivered {
		t.Error("it read the queue")
	}
}
