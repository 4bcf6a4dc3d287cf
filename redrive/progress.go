package redrive

import (
	"sync"
	"time"
)

const progressEvery = 200 * time.Millisecond

// Progress says how far a run has come.
type Progress struct {
	Done    int
	Total   int           // 0 is unknown
	Rate    float64       // messages moved a second, lately
	Left    time.Duration // 0 is unknown
	Waiting string        // why nothing moves, if that is known
}

// reportProgress calls report now and then, until stop returns.
func (r *run) reportProgress(report func(Progress)) (stop func()) {
	if report == nil {
		return func() {}
	}
	total := r.plan.Count()
	if !r.plan.pinned && !r.plan.sample {
		total += r.plan.stays.total()
	}
	type sample struct {
		at    time.Time
		moved int
	}
	samples := []sample{{at: time.Now()}}
	tell := func() {
		done, moved := r.done()
		now := sample{time.Now(), moved}
		samples = append(samples[max(len(samples)-25, 0):], now)
		p := Progress{
			Done: done, Total: total,
			Rate: float64(moved-samples[0].moved) / max(now.at.Sub(samples[0].at).Seconds(), 1e-3),
		}
		if left := max(total, int(r.expected.Load())) - done; p.Rate > 0 && left > 0 {
			p.Left = time.Duration(float64(left) / p.Rate * float64(time.Second))
		}
		if r.publisher != nil && r.publisher.Alarm() != "" {
			p.Waiting = "blocked by the broker: " + r.publisher.Alarm()
		} else if why := r.waiting.Load(); why != nil {
			p.Waiting = *why
		}
		report(p)
	}

	stopped := make(chan struct{})
	var running sync.WaitGroup
	running.Go(func() {
		tick := time.NewTicker(progressEvery)
		defer tick.Stop()
		for {
			select {
			case <-tick.C:
				tell()
			case <-stopped:
				return
			}
		}
	})
	return func() {
		close(stopped)
		running.Wait()
	}
}
