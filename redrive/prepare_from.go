package redrive

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"strconv"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/journal"
	"github.com/bolthole-dev/bolthole/internal/letter"
	"github.com/bolthole-dev/bolthole/internal/scan"
	"github.com/bolthole-dev/bolthole/internal/state"
)

// mostNamedIDs keeps the ids of a command within the 128 KiB that Linux allows an argument.
const mostNamedIDs = 5000

// PrepareFor is PrepareFrom for the letters of a snapshot.
func PrepareFor(ctx context.Context, c *broker.Client, req Request, letters []*letter.Letter) (*Plan, error) {
	return PrepareFrom(ctx, c, req, func(yield func(*letter.Letter, error) bool) {
		for _, l := range letters {
			if !yield(l, nil) {
				return
			}
		}
	})
}

// PrepareFrom plans the move of letters that have been read already, from any queues and vhosts. It reads no message,
// goes through the letters once, and keeps none. The request's queues and selection are only for Plan.Command and the
// journal. Without a Filter, or a Limit that is their number, those name the letters by their ids.
func PrepareFrom(
	ctx context.Context, c *broker.Client, req Request, letters iter.Seq2[*letter.Letter, error],
) (*Plan, error) {
	g := given{
		plan: newPlan(c, req), surveys: newSurveys(c, state.NewID(), false), sources: map[scan.Place]*givenSource{},
	}
	if err := g.plan.check(); err != nil {
		return nil, err
	}
	g.plan.made, g.earlier = true, g.plan.earlierRuns()
	defer g.surveys.close()
	for l, err := range letters {
		if err == nil {
			err = g.add(ctx, l)
		}
		if err != nil {
			return nil, err
		}
	}
	if req.Body != nil && g.count != 1 {
		return nil, errOneBody
	}
	if err := g.finish(ctx); err != nil {
		return nil, err
	}
	return g.plan, nil
}

// given makes a plan of letters that are handed to it.
type given struct {
	plan    *Plan
	surveys *surveys
	sources map[scan.Place]*givenSource
	chunk   chunk // only one is open, however many sources there are
	earlier []journal.Run
	count   int
	ids     []string // up to mostNamedIDs
}

type givenSource struct {
	*part
	decider *decider
	first   int64 // the lowest offset in a stream
}

func (g *given) add(ctx context.Context, l *letter.Letter) error {
	p := g.plan
	place := scan.Place{Vhost: cmp.Or(l.Vhost, p.client.Vhost()), Name: cmp.Or(l.Queue, p.asked.Queue)}
	s := g.sources[place]
	if s == nil {
		s = &givenSource{part: p.addPart(place, p.asked.at(place.Name)), first: l.Offset.Value}
		g.sources[place] = s
		p.recallEarlier(g.earlier, s.part)
		if p.asked.ToQueue != "" && p.asked.ToQueue == place.Name {
			s.failure = bothSourceAndTarget(place.Name)
		} else if s.decider, s.failure = g.surveys.open(ctx, s.part); s.failure == nil {
			s.recordSurvey(s.decider)
		}
	}
	if s.leftOut.warning(l.ID) != "" {
		return nil
	}
	g.count++
	if g.count <= mostNamedIDs {
		g.ids = append(g.ids, l.ID)
	}
	s.report.Matched++
	s.first = min(s.first, l.Offset.Value)
	if s.failure != nil {
		return ctx.Err()
	}
	if g.chunk.part != s.part {
		if err := g.chunk.flush(ctx); err != nil {
			return err
		}
		g.chunk = chunk{part: s.part, decider: s.decider}
	}
	return g.chunk.add(ctx, l)
}

func (g *given) finish(ctx context.Context) error {
	p := g.plan
	if err := g.chunk.flush(ctx); err != nil {
		return err
	}
	p.groupByVhost()
	p.several, p.across = len(p.parts) > 1, p.sharedVhost() == broker.AllVhosts && len(p.parts) > 0
	var failures []error
	for _, pt := range p.parts {
		if pt.failure != nil && !p.goesOnAfter(ctx, pt.failure) {
			return pt.failure
		}
		failures = append(failures, pt.failure)
		pt.planned.sort()
		pt.pin()
		// A stream is read from the first of the letters, so identical messages are numbered again from there.
		if pt.copies {
			pt.req.From = strconv.FormatInt(g.sources[pt.place].first, 10)
			pt.planned.renumber()
		}
	}
	g.describe()
	return commonFailure(failures)
}

// describe makes the plan's request say which letters were given.
func (g *given) describe() {
	p := g.plan
	asked := &p.asked
	if scope := asked.scope(); len(scope.Queues) == 0 && !scope.Dead {
		for _, pt := range p.parts {
			if !slices.Contains(asked.Scope.Queues, pt.place.Name) {
				asked.Scope.Queues = append(asked.Scope.Queues, pt.place.Name)
			}
		}
		asked.Scope.AllVhosts = p.across
	}
	if !asked.Scope.AllVhosts {
		p.client = p.client.InVhost(p.sharedVhost())
	}
	if asked.Filter != nil || asked.Limit == g.count {
		return
	}
	asked.IDs, asked.Limit = g.ids, 0
	if g.count > mostNamedIDs {
		asked.IDs, p.chosen = nil, g.count
	}
}
