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

// deaths counts when a cause's letters died. Only steps with a death are kept, and the steps are made longer when
// those are too many.
type deaths struct {
	first, last    time.Time
	dated, undated int
	step           int64         // in seconds
	counts         map[int64]int // by the second with which a step starts
}

func (d *deaths) add(at time.Time) {
	if year := at.UTC().Year(); at.IsZero() || year < 1000 || year > 9999 { // no time at which a message can have died
		d.undated++
		return
	}
	if d.dated == 0 {
		d.first, d.last, d.step, d.counts = at, at, 1, map[int64]int{}
	}
	d.dated++
	if at.Before(d.first) {
		d.first = at
	}
	if at.After(d.last) {
		d.last = at
	}
	d.counts[seconds(at)/d.step*d.step]++
	for len(d.counts) > keptSteps {
		d.step = longerStep(d.step, d.step)
		merged := map[int64]int{}
		for start, count := range d.counts {
			merged[start/d.step*d.step] += count
		}
		d.counts = merged
	}
}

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
	first, last := seconds(d.first), seconds(d.last)
	step := d.step
	for last/step-first/step >= TimelineSteps {
		step = longerStep(step, d.step)
	}
	line := Timeline{
		Start: time.Unix(yearZero+first/step*step, 0).UTC(), Step: step, Counts: make([]int, last/step-first/step+1),
	}
	for start, count := range d.counts {
		line.Counts[start/step-first/step] += count
	}
	return line
}

var yearZero = time.Date(0, 1, 1, 0, 0, 0, 0, time.UTC).Unix()

// seconds is never negative, so that dividing it rounds down.
func seconds(at time.Time) int64 { return at.Unix() - yearZero }

// roundSteps are in seconds. Traffic that comes by the clock would show false peaks in steps of any other length.
var roundSteps = []int64{2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 2 * 3600, 6 * 3600, 12 * 3600, 24 * 3600}

// longerStep is the next step that is a multiple of unit.
func longerStep(step, unit int64) int64 {
	for _, round := range roundSteps {
		if round > step && round%unit == 0 {
			return round
		}
	}
	return 2 * step
}
