//go:build chaos

package inspect_test

import (
	"testing"

	"github.com/bolthole-dev/bolthole/inspect"
	"github.com/bolthole-dev/bolthole/internal/broker/hold"
	"github.com/bolthole-dev/bolthole/internal/letter"
	bt "github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

func TestChaosTheDefaultBoundHoldsOnADeepQueue(t *testing.T) {
	bt.EachType(t, func(t *testing.T, v *bt.Vhost, kind string) {
		const count = 200_000
		v.Queue("dlq", bt.Type(kind))
		v.Publish("", "dlq", bt.Numbered(count)...)
		none, err := letter.NewFilter("size == 1")
		bt.Must(t, err)
		s := peek(t, v.Client(), inspect.Request{Filter: none})
		warns(t, s, "partial scan")
		if s.Complete || s.Scanned != hold.DefaultMaxHeld || len(s.Warnings) != 1 {
			t.Errorf("%+v", s.Report)
		}
		v.Expect("dlq", bt.Count(0, count)...)
	})
}
