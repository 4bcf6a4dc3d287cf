package hold_test

import (
	"testing"

	"github.com/bolthole-dev/bolthole/internal/broker/hold"
	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	bt "github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

type noReceipt struct{}

func (noReceipt) Removed([]string) {}

// Each round's first message has a consumer to itself, which the queue counts until it has applied the ack.
func TestAReleaseRightAfterAnAckSeesNoOtherConsumerAndKeepsTheOrder(t *testing.T) {
	const count, rounds = 3100, 10 // three batches
	v := bt.New(t)
	v.Queue("dlq", bt.Type("quorum"))
	v.Publish("", "dlq", bt.Numbered(count)...)
	for round := range rounds {
		h, err := hold.Open(t.Context(), v.Client(), hold.Options{})
		bt.Must(t, err)
		_, err = h.Count(t.Context(), mgmt.Queue{Name: "dlq", Type: mgmt.Quorum})
		bt.Must(t, err)
		var first *hold.Held
		bt.Must(t, h.Take(1, func(held *hold.Held) { first = held }))
		for h.Holding() < count-round {
			bt.Must(t, h.Take(count-round-h.Holding(), func(*hold.Held) {}))
		}
		h.Ack(first, first.MessageId, noReceipt{})
		bt.Must(t, h.Settle(func(*hold.Held) {}))

		if released, err := h.Release(); released.OtherConsumers > 0 || !released.InOrder || err != nil {
			t.Errorf("round %d: got %+v, %v", round, released, err)
		}
	}
	v.Expect("dlq", bt.Count(rounds, count)...)
}
