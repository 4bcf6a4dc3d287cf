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

// total is how many selected messages a run will meet, or 0 if that is unknown.
func (p *Plan) total() int {
	if p.openEnded() {
		return 0
	}
	return p.Count() + p.sum(func(pt *part) int {
		if pt.pinned || pt.sample || !pt.hasWork() {
			return 0
		}
		return pt.staying
	})
}

// reportProgress tells of the job now and then, until stop returns.
func (j *job) reportProgress() (stop func()) {
	if j.progress == nil {
		return func() {}
	}
	total := j.plan.total()
	type sample struct {
		at    time.Time
		moved int
	}
	samples := []sample{{at: time.Now()}}
	tell := func() {
		moved := j.files.MovedInAll()
		done := moved + int(j.stayed.Load())
		now := sample{time.Now(), moved}
		samples = append(samples[max(len(samples)-25, 0):], now)
		p := Progress{
			Done: done, Total: total,
			Rate: float64(moved-samples[0].moved) / max(now.at.Sub(samples[0].at).Seconds(), 1e-3),
		}
		expected := total
		if !j.plan.several {
			expected = max(total, int(j.expected.Load()))
		}
		if left := expected - done; p.Rate > 0 && left > 0 {
			p.Left = time.Duration(float64(left) / p.Rate * float64(time.Second))
		}
		if publisher := j.publishing.Load(); publisher != nil && publisher.Alarm() != "" {
			p.Waiting = "blocked by the broker: " + publisher.Alarm()
		} else if why := j.waiting.Load(); why != nil {
			p.Waiting = *why
		}
		j.progress(p)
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
