//go:build chaos

package redrive_test

import (
	"testing"

	"github.com/bolthole-dev/bolthole/internal/node"
	"github.com/bolthole-dev/bolthole/internal/problem"
	bt "github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

func TestChaosFewChannelsBoundOnlyWhatIsHeld(t *testing.T) {
	b := bt.On(bt.StartNode(t, node.Options{Config: []string{"channel_max = 8"}}))
	for _, kind := range bt.QueueTypes {
		t.Run(kind, func(t *testing.T) {
			const count = 20_000
			v := b.NewVhost(t)
			v.WorkAndDLQ(bt.Type(kind))
			v.Publish("", "dlq", bt.Numbered(count)...)
			first, all := from(t, "json.n == 0"), from(t)
			first.ToQueue, all.ToQueue = "work", "work"
			run(t, v.Client(), first).ended(problem.Partial, 1).says("partial scan", "raise its channel_max")
			run(t, v.Client(), all).moved(count - 1)
			v.Expect("work", bt.Count(0, count)...)
		})
	}
}
