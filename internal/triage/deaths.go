package triage

import (
	"time"

	"github.com/bolthole-dev/bolthole/internal/opt"
)

const (
	// TimelineSteps is the most counts that a Timeline has.
	TimelineSteps = 24
	keptSteps     = 256

	// A cause has stopped once it has been quiet for leastQuiet, and for quietGaps of its average gap between deaths.
	leastQuiet = time.Minute
	quietGaps  = 5
)

// deaths counts when a cause's letters died. Only steps with a death are kept, and the steps double in length when
// those are too many.
type deaths struct {
	first, last    time.Time
	dated, undated int
	doublings      int           // of a step of one second
	steps          map[int64]int // by Unix time, shifted by doublings
}

func (d *deaths) add(at time.Time) {
	if year := at.UTC().Year(); at.IsZero() || year < 0 || year > 9999 { // JSON cannot write such a year
		d.undated++
		return
	}
	if d.dated == 0 {
		d.first, d.last, d.steps = at, at, map[int64]int{}
	}
	d.dated++
	if at.Before(d.first) {
		d.first = at
	}
	if at.After(d.last) {
		d.last = at
	}
	d.steps[d.stepOf(at)]++
	for len(d.steps) > keptSteps {
		longer := map[int64]int{}
		for step, count := range d.steps {
			longer[step>>1] += count
		}
		d.steps = longer
		d.doublings++
	}
}

func (d *deaths) stepOf(at time.Time) int64 { return at.Unix() >> d.doublings }

func (d *deaths) describe(c *Cause, now time.Time, whole bool) {
	c.Undated = d.undated
	if d.dated == 0 {
		return
	}
	c.First, c.Last, c.Timeline = opt.Some(d.first.UTC()), opt.Some(d.last.UTC()), d.timeline()

	quiet, gap := now.Sub(d.last), d.last.Sub(d.first)/time.Duration(max(d.dated-1, 1))
	switch {
	case quiet < leastQuiet:
		c.Stopped = opt.Some(false)
	case whole && d.undated == 0 && quiet/quietGaps > gap:
		c.Stopped = opt.Some(true)
	}
}

func (d *deaths) timeline() Timeline {
	first, last := d.stepOf(d.first), d.stepOf(d.last)
	merged := (last-first)/TimelineSteps + 1
	line := Timeline{
		Start: time.Unix(first<<d.doublings, 0).UTC(), Step: merged << d.doublings,
		Counts: make([]int, (last-first)/merged+1),
	}
	for step, count := range d.steps {
		line.Counts[(step-first)/merged] += count
	}
	return line
}
