package redrive

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/effect"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/letter"
	"github.com/bolthole-dev/bolthole/internal/scan"
	"github.com/bolthole-dev/bolthole/internal/state"
	"github.com/bolthole-dev/bolthole/internal/transfer"
)

const (
	// A plan that is not made from every selected message is made from the first of them. Several sources share this
	// number, down to leastSample each.
	sampleMessages = 1000
	sampleBytes    = 32 << 20
	leastSample    = 50
	// mostPlannedUnfiltered is the deepest queue that is read to its end for a plan that takes all of it. Beyond that
	// the read costs much, and chooses nothing.
	mostPlannedUnfiltered = 100_000
)

// Prepare reads the selected messages, gives them back, and plans their move.
// Its run acts on those messages, and on none that arrive later. Among several
// queues, one that cannot be read is no error: the plan names it, and has the others.
func Prepare(ctx context.Context, c *broker.Client, req Request) (*Plan, error) {
	p := newPlan(c, req)
	err := p.findSources(ctx)
	if err == nil {
		err = p.readSources(ctx, req.Progress)
	}
	if err != nil {
		return nil, effect.Carry(err, p.newResult().Effects)
	}
	return p, nil
}

// readSources plans each part from a read of its source. The effects of those reads are in the parts, and not in the
// error.
func (p *Plan) readSources(ctx context.Context, progress func(scanned, depth int)) error {
	p.made = true
	surveys := newSurveys(p.client, state.NewID(), false)
	defer surveys.close()
	unfound := map[string]bool{}
	for _, id := range p.asked.IDs {
		unfound[id] = true
	}
	var failures []error
	for i, pt := range p.parts {
		if p.asked.Limit > 0 {
			pt.req.Limit = min(pt.req.Limit, p.asked.Limit-p.sum((*part).claims))
			pt.overLimit = pt.req.Limit <= 0
		}
		if !pt.overLimit {
			pt.failure = pt.read(ctx, surveys, progress, func(id string) { delete(unfound, id) })
		}
		if pt.failure != nil && !p.goesOnAfter(ctx, pt.failure) {
			return pt.failure
		}
		failures = append(failures, pt.failure)
		if p.endsVhost(i) {
			surveys.close()
		}
	}
	seenAll := !slices.ContainsFunc(p.parts, func(pt *part) bool { return !pt.report.Complete })
	if p.several && len(unfound) > 0 && seenAll {
		p.warnings = append(p.warnings, human.Plural(len(unfound), "selected message")+
			" in none of these queues now: "+human.Few(slices.Sorted(maps.Keys(unfound))))
	}
	return commonFailure(failures)
}

// claims is how much of the limit the source is sure to use.
func (pt *part) claims() int {
	if pt.sample && !pt.req.Selective() {
		return pt.most()
	}
	return pt.report.Matched
}

// read plans the part from its source, and tells met the id of each letter that is selected.
func (pt *part) read(ctx context.Context, surveys *surveys, progress func(int, int), met func(id string)) error {
	d, err := surveys.open(ctx, pt)
	if err != nil {
		return err
	}
	pt.recordSurvey(d)
	req := pt.req.Request
	req.Rotate = false // It is a write, which only the run may make.
	if before := pt.plan.sum(func(pt *part) int { return pt.report.Scanned }); progress != nil {
		req.Progress = func(scanned, depth int) {
			if depth > 0 {
				depth += before
			}
			progress(before+scanned, depth)
		}
	}
	reader, err := d.source.Read(ctx, req, scan.Options{Whole: true})
	if err != nil {
		pt.report.Did, err = effect.Split(err)
		pt.report.Warnings = pt.report.Did.Lines()
		return err
	}
	enough := pt.sampleSize(reader.Depth())
	reader.Stride = enough
	chunk, seen := chunk{part: pt, decider: d}, 0
	var undecided error
	err = reader.Each(ctx, func(item *scan.Item) bool {
		if seen == 0 && len(req.IDs) == 0 {
			pt.beginAt(item.Letter)
		}
		seen++
		reader.Stride = max(enough-seen, 0) // Each message that is taken beyond the sample would cost a return.
		met(item.ID)
		undecided = chunk.add(ctx, item.Letter)
		return undecided == nil && seen != enough
	})
	if pt.plan.several {
		reader.ExpectIDsElsewhere()
	}
	pt.report = reader.Report()
	if _, err = effect.Split(cmp.Or(undecided, err)); err == nil {
		err = chunk.flush(ctx)
	}
	if err != nil {
		pt.forget()
		return err
	}
	pt.conclude(enough > 0 && seen == enough)
	return nil
}

// beginAt fixes where a stream is read from. A start such as "last" or "10m" would mean a later offset by the time of
// the run. Identical letters are numbered from the start, so it must not move once some have been left out.
func (pt *part) beginAt(first *letter.Letter) {
	if first.Offset.Known && pt.req.Except == nil {
		pt.req.From = strconv.FormatInt(first.Offset.Value, 10)
	}
}

// sampleSize is after how many selected letters the plan stops reading a source, or 0 for all of them.
func (pt *part) sampleSize(depth int) int {
	p, req := pt.plan, pt.req
	switch {
	case pt.copies, req.takingBack != nil:
		return 0
	case p.unasked && req.Canary == 0: // Canaries need every origin to be known.
		return max(sampleMessages/len(p.parts), leastSample)
	case !req.Selective() && req.Scan == 0 && min(depth, cmp.Or(req.Limit, depth)) > mostPlannedUnfiltered:
		return sampleMessages
	}
	return 0
}

// conclude settles what the run is to read, now that the plan has read what it will.
func (pt *part) conclude(stopped bool) {
	req, report := &pt.req, &pt.report
	pt.planned.sort()
	req.LiftLimit = false // This read has lifted the limit, so the run need not.
	pt.rotates = req.Rotate && req.Selective() && report.AtBound && report.Rotatable && !stopped
	// What a run moves is not held, so it gets further than its plan. A filter's plan shows all that is confirmed.
	goesFurther := req.Scan == 0 && !pt.copies && (!req.Selective() || pt.plan.unasked)
	pt.sample = report.AtBound && (stopped || goesFurther || pt.rotates)
	switch {
	case pt.sample:
		report.Cut, report.AtBound, report.Warnings = false, false, report.Effects
	case pt.copies:
		req.Limit = report.Matched
	default:
		pt.pin()
	}
}

// forget takes back what was planned from a source whose read has failed.
func (pt *part) forget() {
	pt.outline, pt.report.Matched, pt.report.Complete = newOutline(pt.rooms), 0, false
	pt.plan.canaries.withdraw(pt)
}

// chunk gathers letters of one source, so that one round trip to the broker serves the decisions on many.
type chunk struct {
	part    *part
	decider *decider
	moves   []*move
	bytes   int
}

func (c *chunk) add(ctx context.Context, l *letter.Letter) error {
	c.moves, c.bytes = append(c.moves, c.decider.undecided(l, nil)), c.bytes+len(l.Message.Body)
	if len(c.moves) < transfer.ChunkMessages && c.bytes < transfer.ChunkBytes {
		return nil
	}
	return c.flush(ctx)
}

// flush decides on the letters, and adds them to the plan.
func (c *chunk) flush(ctx context.Context) error {
	moves := c.moves
	c.moves, c.bytes = nil, 0
	if len(moves) == 0 {
		return nil
	}
	if err := c.decider.decide(ctx, moves); err != nil {
		return err
	}
	for _, m := range moves {
		c.part.include(m)
	}
	return nil
}
