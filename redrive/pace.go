package redrive

import (
	"context"
	"fmt"
	"math"
	"time"

	"golang.org/x/time/rate"

	"github.com/bolthole-dev/bolthole/internal/human"
)

const (
	// readAhead is how much of a slow run's time is read ahead. More would be
	// given back at the end of each round, and count against a delivery limit.
	readAhead = 5 * time.Second
	recount   = 100 * time.Millisecond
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

func (r *run) canaryDue() bool { return r.req.Canary > 0 && r.sent >= r.req.Canary && !r.watched }

// admit reports whether m may be sent now, and then counts it as sent.
func (r *run) admit(m *move) bool {
	if r.canaryDue() || r.crowded(m) != nil || r.limiter != nil && !r.limiter.Allow() {
		return false
	}
	r.sent++
	for _, t := range m.route.to {
		t.sent, t.largest, t.used = t.sent.with(m), max(t.largest, int64(len(m.copy.Body))), true
	}
	return true
}

func (r *run) crowded(m *move) *target {
	for _, t := range m.route.to {
		if !t.admits(m, r.req.MaxDepth) {
			return t
		}
	}
	return nil
}

// waitFor waits out whatever kept m from being admitted.
func (r *run) waitFor(ctx context.Context, m *move) error {
	defer r.waiting.Store(nil)
	if r.canaryDue() {
		return r.watchCanary(ctx)
	}
	if t := r.crowded(m); t != nil {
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
	for began, pause := time.Now(), time.Millisecond; ; pause = min(2*pause, recount) {
		if err := t.count(r.gauge); err != nil {
			return err
		}
		switch {
		case t.missing || t.admits(m, r.req.MaxDepth):
			return nil
		case t.holds(t.sent.with(m)):
			began = time.Now()
			r.wait("%s holds %s; --max-depth is %s", t, human.Count(t.ready.Value+t.sent.count), human.Count(r.req.MaxDepth))
		case t.unattended() || time.Since(began) > r.client.Timeout():
			t.close(t.full())
			return nil
		default:
			r.wait("%s is full", t.name)
		}
		if err := r.sleep(ctx, pause); err != nil {
			return err
		}
	}
}

func (r *run) wait(format string, args ...any) {
	why := fmt.Sprintf(format, args...)
	r.waiting.Store(&why)
}

// sleep first gives back what would otherwise be held for longer than a round.
func (r *run) sleep(ctx context.Context, d time.Duration) error {
	if held := r.reader.HeldFor(); held > 0 && held+d > r.rounds.length || r.reader.Err() != nil {
		if err := r.pause(); err != nil {
			return err
		}
	}
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
