package redrive

import (
	"context"
	"slices"
	"strings"

	"github.com/bolthole-dev/bolthole/internal/opt"
	"github.com/bolthole-dev/bolthole/internal/scan"
)

// canary keeps a job from sending much to a queue before a few messages have been seen to succeed there. The first
// watch covers every target that the plan knows. One that turns up later gets canaries and a watch of its own.
type canary struct {
	size   int    // how many may be sent before the next watch
	sent   int    // since the last watch
	runs   []*run // which sent those
	passed bool
}

// proven reports whether canaries have passed in every queue that m goes to.
func (c *canary) proven(m *move) bool {
	return c.passed && !slices.ContainsFunc(m.to, func(t *target) bool { return !t.proven })
}

// canaryDue reports whether canaries must be watched before m is sent.
func (r *run) canaryDue(m *move) bool {
	switch c := &r.canary; {
	case c.size == 0:
		return false
	case c.proven(m):
		return c.sent > 0
	default:
		return c.sent >= c.size
	}
}

// countCanary notes that m is sent, if it is a canary.
func (r *run) countCanary(m *move) {
	if c := &r.canary; c.size > 0 && !c.proven(m) {
		c.sent++
		if !slices.Contains(c.runs, r) {
			c.runs = append(c.runs, r)
		}
	}
}

// canaryPick is a planned message that can be a canary.
type canaryPick struct {
	part *part
	id   string
	nth  int // among the letters that the part has planned, from 0
}

// canaryCandidates are the first planned messages for each destination, in the order in which those were met.
type canaryCandidates struct {
	lists   [][]canaryPick
	indexes map[scan.Place]int
}

// offer keeps a message that goes to these queues, unless there are enough such already.
func (c *canaryCandidates) offer(pick canaryPick, to []string, enough int) {
	destination := scan.Place{Vhost: pick.part.place.Vhost, Name: strings.Join(to, "\x00")}
	i, known := c.indexes[destination]
	if !known {
		if c.indexes == nil {
			c.indexes = map[scan.Place]int{}
		}
		i, c.indexes[destination], c.lists = len(c.lists), len(c.lists), append(c.lists, nil)
	}
	if len(c.lists[i]) < enough {
		c.lists[i] = append(c.lists[i], pick)
	}
}

func (c *canaryCandidates) withdraw(pt *part) {
	for i, list := range c.lists {
		c.lists[i] = slices.DeleteFunc(list, func(pick canaryPick) bool { return pick.part == pt })
	}
}

// choose shares a number of canaries out evenly among the destinations, with at least one for each. It returns none if
// there is only one destination, since its canaries are simply the first messages.
func (c *canaryCandidates) choose(count int) (picks []canaryPick, destinations int) {
	lists := slices.DeleteFunc(slices.Clone(c.lists), func(list []canaryPick) bool { return len(list) == 0 })
	destinations = len(lists)
	if destinations < 2 {
		return nil, destinations
	}
	for round := 0; len(lists) > 0 && len(picks) < count; round++ {
		for _, list := range lists {
			if round == 0 || len(picks) < count {
				picks = append(picks, list[round])
			}
		}
		lists = slices.DeleteFunc(lists, func(list []canaryPick) bool { return len(list) == round+1 })
	}
	return picks, destinations
}

// sendCanaries fetches the plan's canaries from wherever they are in their sources, sends them, and watches them.
func (j *job) sendCanaries(ctx context.Context) error {
	picks, _ := j.plan.canaries.choose(j.canary.size)
	if len(picks) == 0 {
		return nil
	}
	j.canary.size = len(picks)
	ids := map[*part]*scan.IDSet{}
	for _, pick := range picks {
		if ids[pick.part] == nil {
			ids[pick.part] = &scan.IDSet{}
		}
		ids[pick.part].Add(pick.id)
	}
	runs := slices.DeleteFunc(slices.Clone(j.runs), func(r *run) bool { return ids[r.part] == nil })
	for _, r := range runs { // All are counted before a canary can have come back to any.
		if err := j.attempt(ctx, r, r.open); err != nil {
			return err
		}
	}
	for _, r := range runs {
		err := j.attempt(ctx, r, func(ctx context.Context) error { return r.moveCanaries(ctx, ids[r.part]) })
		if err != nil {
			return err
		}
	}
	if j.canary.sent == 0 || !j.plan.sampled() && len(picks) == j.plan.Count() {
		return nil
	}
	defer j.waiting.Store(nil)
	return j.watchCanary(ctx)
}

func (r *run) moveCanaries(ctx context.Context, ids *scan.IDSet) error {
	req := r.part.req.Request
	req.IDs, req.Only, req.Filter, req.Limit = nil, ids, nil, 0
	r.stays.keepsIDs = true
	_, err := r.moveSelected(ctx, req)
	r.stays.keepsIDs = false
	if r.transfer == nil {
		return err
	}
	r.canaries = r.transfer.Moved()
	// The read for the rest would send such a message again.
	if _, doubts := r.transfer.Tally(r.loss()); err == nil && len(doubts) > 0 {
		return errCanaryInDoubt
	}
	return err
}

// putCanariesFirst does for a plan that the run has just made of its queue what sendCanaries does for any other.
func (r *run) putCanariesFirst() {
	picks, _ := r.plan.canaries.choose(r.canary.size)
	if len(picks) == 0 {
		return
	}
	r.canary.size = len(picks)
	first := make([]*move, len(picks), len(r.queue))
	for i, pick := range picks {
		first[i], r.queue[pick.nth] = r.queue[pick.nth], nil
	}
	r.queue = append(first, slices.DeleteFunc(r.queue, func(m *move) bool { return m == nil })...)
}

// noteDepthBefore counts the source, if no canary can be in it yet. While it has that many less what has moved, the
// watch need not read it.
func (r *run) noteDepthBefore() {
	if c := &r.canary; c.size == 0 || c.sent > 0 || c.passed || r.source.Copies() {
		return
	}
	if depth, _, err := r.gauge.Depth(r.source.Name); err == nil {
		r.depthBefore = opt.Some(depth)
	}
}
