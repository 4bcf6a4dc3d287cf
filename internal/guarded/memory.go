package guarded

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/guard"
)

const memoryPoll = 500 * time.Millisecond

// memoryWatch keeps what a read holds within what the broker can spare.
type memoryWatch struct {
	allowance atomic.Pointer[guard.Allowance]
	stop      func() // nil until it has begun
}

// watchMemory gives the hold its allowance, and keeps that current until the read ends.
func (r *Read) watchMemory(ctx context.Context) {
	api, q, bounded := mgmt.Of(r.client), r.facts.Queue, r.opts.MaxHeld > 0 || r.opts.MaxBytes > 0
	look := func(ctx context.Context, withNodes bool) (m guard.Memory) {
		var alarm bool
		var both sync.WaitGroup
		both.Go(func() { alarm = api.MemoryAlarmed(ctx) })
		if withNodes {
			nodes, _ := api.Nodes(ctx) // without them the memory is unknown
			m = guard.MemoryFor(q, nodes)
		}
		both.Wait()
		m.Alarm = alarm
		return m
	}
	atStart := look(ctx, true)
	allow := func(now guard.Memory) {
		a := guard.Allow(q.Type, atStart, now, bounded)
		r.memory.allowance.Store(&a)
		r.hold.Allow(a.Bytes, func(size int64) int64 { return guard.HoldingCost(q.Type, size) })
	}
	allow(atStart)

	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx)) // a release can read on after an interrupt
	var watching sync.WaitGroup
	r.memory.stop = func() { cancel(); watching.Wait() }
	watching.Go(func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(memoryPoll):
				// The broker logs each request that it refuses, so one that it has refused is not repeated.
				allow(look(ctx, atStart.Spare.Known))
			}
		}
	})
}
