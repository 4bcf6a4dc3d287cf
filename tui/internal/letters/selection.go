package letters

import (
	"context"
	"iter"
	"slices"

	"github.com/bolthole-dev/bolthole/inspect"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/letter"
	"github.com/bolthole-dev/bolthole/internal/spool"
	"github.com/bolthole-dev/bolthole/tui/internal/live"
)

// Selection is the letters that an action is for: exactly those that were shown.
type Selection struct {
	*Reading
	Chosen []spool.Ref // in the order of the read
	What   string      // how they were chosen, for the plan

	// These are the reading as it was, for the background.
	from    contents
	request inspect.Request
	inOrder bool // a command meets the same letters first

	conditions conditions // may select the same ones in a command
}

// A Selector is a screen with letters in hand.
type Selector interface {
	Selection() Selection
	CannotSelect() string
	Source() *Reading
}

func (r *Reading) Source() *Reading { return r }

func (r *Reading) selection(chosen []spool.Ref, what string) Selection {
	req := r.Req
	req.Limit, req.Rotate = 0, r.rotated // The letters lie as deep as they did.
	return Selection{
		Reading: r, Chosen: chosen, What: what, from: r.contents, request: req,
		inOrder: r.complete() || !r.Scope.Several(),
	}
}

func (r *Reading) only(ref spool.Ref) Selection {
	return r.selection([]spool.Ref{ref}, "message "+r.outline(ref).ID)
}

// Selection is the marked rows, or else the row under the cursor.
func (s *List) Selection() Selection {
	sel := s.selection(s.shown.letters, "every message listed")
	for _, step := range s.steps {
		sel.conditions = sel.conditions.withFilter(step.filter).withGroups(step.group)
	}
	sel.conditions = sel.conditions.withFilter(s.shown.filter)
	if !s.isGrouped() {
		if marks := s.messages.MarkCount(); marks == 0 {
			ref, _ := s.messages.Current()
			return s.only(ref)
		} else if marks < len(sel.Chosen) {
			return s.selection(s.messages.Marked(), "the marked messages")
		}
		return sel
	}
	groups := s.groups.Marked()
	if g, _ := s.groups.Current(); len(groups) == 0 {
		groups = []*group{g}
	}
	switch g := groups[0]; {
	case len(groups) == 1:
		sel.Chosen, sel.What = g.letters, "those with "+g.field+" "+g.name().String()
	case len(groups) < len(s.groups.Rows):
		sel.Chosen, sel.What = nil, human.Plural(len(groups), "marked group")
		for _, g := range groups {
			sel.Chosen = append(sel.Chosen, g.letters...)
		}
		slices.Sort(sel.Chosen)
	default:
		return sel
	}
	sel.conditions = sel.conditions.withGroups(groups...)
	return sel
}

// Letters reads the chosen letters from the spool.
func (s Selection) Letters(ctx context.Context) iter.Seq2[*letter.Letter, error] {
	return s.from.spool.Letters(ctx, s.Chosen)
}

// Facts is what only a pass over a selection's letters can tell.
type Facts struct {
	// Request is the shortest way to name the letters in a command: a limit, or a filter
	// that selects these and no others of the reading. With neither, it takes their ids.
	Request inspect.Request
	// Queues are where the letters are, and Origins where they failed. Each is nil if there are more than mostPlaces.
	Queues, Origins []live.Place
	// Renumbers says that identical letters stay behind, whose ids change once these are gone.
	Renumbers bool
}

const mostPlaces = 100

// Examine goes through the spool, and so belongs in the background. It calls report after each letter.
func (s Selection) Examine(ctx context.Context, report func(done, total int)) (Facts, error) {
	facts, filters, refs := Facts{Request: s.request}, s.conditions.filters(), s.from.refs
	twins := map[string]bool{}
	err := s.from.outlines(ctx, without(s.from.twins, s.Chosen),
		func(l *letter.Letter) { twins[fingerprint(l)] = true })
	if err != nil {
		return facts, err
	}
	if len(filters) == 0 {
		refs = s.Chosen
	}
	for i, ref := range refs {
		_, chosen := slices.BinarySearch(s.Chosen, ref)
		if !chosen && len(filters) == 0 {
			continue
		}
		l, err := s.from.spool.Letter(ref)
		if err != nil {
			return facts, err
		} else if ctx.Err() != nil {
			return facts, ctx.Err()
		}
		filters = slices.DeleteFunc(filters, func(f *letter.Filter) bool {
			matched, _ := f.Match(l) // A command leaves a letter alone if its filter fails on it.
			return matched != chosen
		})
		if chosen {
			facts.Queues = listed(facts.Queues, l.Vhost, l.Queue)
			facts.Origins = listed(facts.Origins, l.Vhost, l.Origin)
			facts.Renumbers = facts.Renumbers || twins[fingerprint(l)]
		}
		report(i+1, len(refs))
	}
	if len(filters) > 0 {
		facts.Request.Filter = filters[0]
	} else if len(s.Chosen) == s.from.Count() && s.inOrder {
		facts.Request.Limit = len(s.Chosen)
	}
	facts.Queues, facts.Origins = unlessTooMany(facts.Queues), unlessTooMany(facts.Origins)
	return facts, nil
}

func listed(places []live.Place, vhost, queue string) []live.Place {
	if p := live.QueueAt(vhost, queue); queue != "" && len(places) <= mostPlaces && !slices.Contains(places, p) {
		return append(places, p)
	}
	return places
}

func unlessTooMany(places []live.Place) []live.Place {
	if len(places) > mostPlaces {
		return nil
	}
	return places
}

// Forget takes the chosen letters, which a run has removed, out of the reading.
func (s Selection) Forget() {
	s.refs, s.twins = without(s.refs, s.Chosen), without(s.twins, s.Chosen)
	s.edition++
}
