package hold_test

import (
	"runtime"
	"testing"
	"weak"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/broker/hold"
	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	bt "github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

func TestMain(m *testing.M) { bt.Main(m) }

func TestNoChannelKeepsTheBodyOfAHeldMessage(t *testing.T) {
	v := bt.New(t)
	v.Queue("dlq")
	v.Publish("", "dlq", amqp.Publishing{MessageId: "large", Body: make([]byte, 1<<20)})
	h, err := hold.Open(t.Context(), v.Client(), hold.Options{})
	bt.Must(t, err)
	_, err = h.Count(t.Context(), mgmt.Queue{Name: "dlq", Type: mgmt.Classic})
	bt.Must(t, err)

	var body weak.Pointer[byte]
	bt.Must(t, h.Take(1, func(held *hold.Held) { body = weak.Make(&held.Body[0]) }))
	bt.Eventually(t, "the body is collected", func() bool {
		runtime.GC()
		return body.Value() == nil
	})

	if released, err := h.Release(); released.Count != 1 || err != nil {
		t.Errorf("got %+v, %v", released, err)
	}
	v.Expect("dlq", "large")
}
