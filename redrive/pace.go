package redrive

import (
	"context"
	"fmt"
	"math"
	"time"

	"golang.org/x/time/rate"

	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/human"
)

const (
	// readAhead is how far ahead a run with a rate reads, as the time that sending those messages takes. Any more would
	// be given back at the end of each round, and count against a delivery limit.
	readAhead    = 5 * time.Second
	recountEvery = 100 * time.Millisecond
)

func (r *run) setPace() {
	if r.req.Rate > 0 && r.limiter == nil {
		r.limiter = rate.NewLimiter(rate.Limit(r.req.Rate), int(min(max(r.req.Rate/20, 1), math.MaxInt32)))
	}
	r.reader.Stride = r.req.MaxDepth
	if r.req.Rate > 0 {
		r.reader.Stride = int(min(r.req.Rate*readAhead.Seconds()+1, math.MaxInt32))
	}
}

// admit reports whether m may be sent now, and then counts it as sent.
func (r *run) admit(m *move) bool {
	if r.canaryDue(m) || r.fullTarget(m) != nil || r.limiter != nil && !r.limiter.Allow() {
		return false
	}
	r.countCanary(m)
	for _, t := range m.to {
		t.Add(&m.Copy)
		t.sentAt = time.Now()
		// A copy that expires would look discarded to the audit, so such a target is not audited.
		t.readyAtStart.Known = t.readyAtStart.Known && m.Copy.Expiration == ""
	}
	for _, t := range m.then {
		t.Expect(&m.Copy)
	}
	return true
}

// fullTarget returns a target of m that has no room for it or must be counted again, or nil.
func (r *run) fullTarget(m *move) *target {
	for _, t := range m.to {
		if !t.admits(m, r.req.MaxDepth) {
			return t
		}
	}
	return nil
}

// waitFor waits out whatever kept m from being admitted.
func (r *run) waitFor(ctx context.Context, m *move) error {
	defer r.waiting.Store(nil)
	if r.canaryDue(m) {
		if err := r.pause(); err != nil {
			return err
		}
		return r.watchCanary(ctx)
	}
	if t := r.fullTarget(m); t != nil {
		return r.awaitRoom(ctx, t, m)
	}
	if r.limiter == nil {
		return nil
	}
	missing := float64(min(r.limiter.Burst()/2+1, len(r.queue))) - r.limiter.Tokens()
	return r.sleep(ctx, time.Duration(min(missing/r.req.Rate, 1e6)*float64(time.Second)))
}

// awaitRoom waits as long as --max-depth asks. For a length limit it waits only
// while a consumer could make room, and no longer than the timeout.
func (r *run) awaitRoom(ctx context.Context, t *target, m *move) error {
	if err := r.transfer.Flush(); err != nil {
		return err
	}
	patience := r.client.Timeout()
	if t.Delays() {
		patience += mgmt.QuorumTick
	}
	for began, pause := time.Now(), time.Millisecond; ; pause = min(2*pause, recountEvery) {
		// The audit follows the recount, because room in a queue with no consumer may mean that a new length limit has
		// discarded messages.
		err := r.keepCurrent(ctx)
		if err == nil {
			err = r.recount(ctx, t)
		}
		if err == nil {
			err = r.audit(ctx)
		}
		if err != nil {
			return err
		}
		switch {
		case r.obstacle(m) != "":
			return nil
		case t.admits(m, r.req.MaxDepth):
			// Whoever made room after a long wait may also have changed policies or bindings.
			if pause == recountEvery && r.earlyRefreshes.Allow() {
				r.refreshAt = time.Time{}
			}
			return nil
		case t.Takes(&m.Copy):
			began = time.Now()
			r.wait("%s holds %s; --max-depth is %s", t, human.Count(t.Depth()), human.Count(r.req.MaxDepth))
		case t.Unattended() || time.Since(began) > patience:
			t.close(t.Full())
			return nil
		default:
			r.wait("%s is full", t.Name)
		}
		if err := r.sleep(ctx, pause); err != nil {
			return err
		}
	}
}

func (j *job) wait(format string, args ...any) {
	why := fmt.Sprintf(format, args...)
	j.waiting.Store(&why)
}

// sleep waits for d. It first gives the held messages back if they would otherwise be held for longer than a round.
func (r *run) sleep(ctx context.Context, d time.Duration) error {
	if held := r.reader.HeldFor(); held > 0 && held+d > r.rounds.length || r.reader.Err() != nil {
		if err := r.pause(); err != nil {
			return err
		}
	}
	return sleep(ctx, d)
}
