package inspect_test

import (
	"bytes"
	"net"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/inspect"
	"github.com/bolthole-dev/bolthole/internal/letter"
	"github.com/bolthole-dev/bolthole/internal/problem"
	bt "github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

func TestPeeksOfAnyDepthKeepTheOrder(t *testing.T) {
	bt.EachType(t, func(t *testing.T, v *bt.Vhost, kind string) {
		v.Queue("dlq", bt.Type(kind))
		v.Publish("", "dlq", bt.Numbered(2500)...)
		for _, count := range []int{8, 5, 2100, 3} {
			shows(t, peek(t, v.Client(), inspect.Request{Limit: count}), bt.Count(0, count))
		}
		v.Expect("dlq", bt.Count(0, 2500)...)
	})
}

func TestPeekAtAPriorityQueue(t *testing.T) {
	t.Parallel()
	v := bt.New(t)
	v.Queue("dlq", amqp.Table{"x-max-priority": int32(5)})
	messages := bt.Numbered(4)
	messages[2].Priority, messages[3].Priority = 5, 1
	v.Publish("", "dlq", messages...)
	shows(t, peek(t, v.Client(), inspect.Request{Limit: 3}), []string{"2", "3", "0"})
	v.Expect("dlq", "2", "3", "0", "1")
}

func TestPeekLeavesAnAutoDeleteQueueStanding(t *testing.T) {
	t.Parallel()
	v := bt.New(t)
	_, err := v.Ch.QueueDeclare("dlq", true, true, false, false, nil)
	bt.Must(t, err)
	v.Publish("", "dlq", bt.Numbered(5)...)
	for range 2 {
		shows(t, peek(t, v.Client(), inspect.Request{}), bt.Count(0, 5))
	}
	v.Expect("dlq", bt.Count(0, 5)...)
}

func TestAQueueThatCannotBeReadSaysWhy(t *testing.T) {
	t.Parallel()
	occupy := func(v *bt.Vhost, exclusive bool) {
		ch := v.Channel()
		bt.Must(t, ch.Qos(1, 0, false))
		deliveries, err := ch.Consume("dlq", "", false, exclusive, false, false, nil)
		bt.Must(t, err)
		bt.Receive(t, deliveries)
	}
	v := bt.New(t)
	fails(t, v.Client(), problem.Failed, `queue "dlq" was not found`)
	v.Queue("dlq", quorum, amqp.Table{"x-single-active-consumer": true})
	v.Publish("", "dlq", bt.Numbered(3)...)
	shows(t, peek(t, v.Client(), inspect.Request{}), bt.Count(0, 3))
	occupy(v, false)
	fails(t, v.Client(), problem.Refused, "single active consumer")

	v = bt.New(t)
	v.Queue("dlq")
	v.Publish("", "dlq", bt.Numbered(3)...)
	occupy(v, true)
	fails(t, v.Client(), problem.Refused, "exclusive consumer")

	v = bt.New(t)
	_, err := v.Ch.QueueDeclare("dlq", false, false, true, false, nil)
	bt.Must(t, err)
	fails(t, v.Client(), problem.Failed, "is exclusive")
}

func TestTheScanBoundHoldsAndIsReported(t *testing.T) {
	bt.EachType(t, func(t *testing.T, v *bt.Vhost, kind string) {
		v.Queue("dlq", bt.Type(kind))
		messages := bt.Numbered(300)
		for i := range messages {
			messages[i].Body = bytes.Repeat([]byte("x"), 10<<10)
		}
		v.Publish("", "dlq", messages...)
		none, err := letter.NewFilter("size == 1")
		bt.Must(t, err)
		for most, req := range map[int]inspect.Request{120: {Scan: 120}, 110: {ScanBytes: 1 << 20}} {
			req.Filter = none
			s := peek(t, v.Client(), req)
			warns(t, s, "partial scan")
			if s.Complete || !s.Cut || s.Scanned > most || s.Scanned < 90 {
				t.Errorf("%+v gave %+v", req, s.Report)
			}
		}
		v.WaitDepth("dlq", 300)
	})
}

func TestTwinsHaveIDsOfTheirOwn(t *testing.T) {
	t.Parallel()
	v := bt.New(t)
	v.Queue("dlq", quorum)
	twin := bt.Numbered(1)[0]
	v.Publish("", "dlq", twin, twin, twin)
	l := peek(t, v.Client(), inspect.Request{}).Letters
	if l[1].ID != l[0].ID+"-2" || l[2].ID != l[0].ID+"-3" {
		t.Fatalf("the ids are %s, %s and %s", l[0].ID, l[1].ID, l[2].ID)
	}
	if again := peek(t, v.Client(), inspect.Request{IDs: []string{l[2].ID}}).Letters; len(again) != 1 ||
		again[0].ID != l[2].ID {
		t.Errorf("selecting the third gave %v", again)
	}
}

func TestAHeaderPastFrameMaxHidesNoMessage(t *testing.T) {
	bt.EachType(t, func(t *testing.T, v *bt.Vhost, kind string) {
		v.WorkAndDLQ(bt.Type(kind))
		messages := bt.Numbered(3)
		messages[1].Headers = amqp.Table{"big": strings.Repeat("x", v.Conn.Config.FrameSize-100)}
		v.Fail("", "work", messages...)
		shows(t, peek(t, v.Client(), inspect.Request{}), bt.Count(0, 3))
		v.WaitDepth("dlq", 3)
	})
}

// pythonSocket writes one header with the type 'L', which this client cannot.
type pythonSocket struct{ net.Conn }

func (s pythonSocket) Write(p []byte) (int, error) {
	return s.Conn.Write(bytes.ReplaceAll(p, []byte("pythonl"), []byte("pythonL")))
}

func TestAPythonLongHeaderIsReadOrNamed(t *testing.T) {
	t.Parallel()
	v := bt.New(t)
	v.Queue("dlq")
	conn, err := amqp.DialConfig(v.AMQP(), amqp.Config{Dial: func(network, address string) (net.Conn, error) {
		socket, err := net.Dial(network, address)
		return pythonSocket{socket}, err
	}})
	bt.Must(t, err)
	defer conn.Close()
	ch, err := conn.Channel()
	bt.Must(t, err)
	bt.Must(t, ch.Publish("", "dlq", false, false, amqp.Publishing{
		MessageId: "0", Headers: amqp.Table{"python": int64(5)},
	}))
	v.WaitDepth("dlq", 1)
	if v.AtLeast(3, 13) {
		shows(t, peek(t, v.Client(), inspect.Request{}), []string{"0"})
	} else {
		warns(t, peek(t, v.Client(), inspect.Request{}), "64-bit integer type 'L'")
	}
	v.WaitDepth("dlq", 1)
}

func TestOverdueMessagesBehindTheHeadAreNotBlamedOnAnotherReader(t *testing.T) {
	bt.EachType(t, func(t *testing.T, v *bt.Vhost, kind string) {
		v.Queue("work")
		v.Queue("dlq", bt.Type(kind), bt.DeadLettersTo("work"))
		v.Queue("clock", bt.DeadLettersTo("work"))
		messages := bt.Numbered(4)
		messages[0].Expiration, messages[1].Expiration, messages[2].Expiration = "3600000", "1", "1"
		messages[3].Expiration = "50"
		v.Publish("", "dlq", messages[:3]...)
		v.Publish("", "clock", messages[3])
		v.Expect("work", "3") // so the others are overdue by now

		s := peek(t, v.Client(), inspect.Request{})
		if len(s.Letters) < 3 {
			warns(t, s, "left dlq during the read, probably by expiry")
		}
		if warnings := strings.Join(s.Warnings, "\n"); strings.Contains(warnings, "another reader") {
			t.Error(warnings)
		}
		v.Expect("dlq", "0")
		v.Expect("work", "1", "2")
	})
}
