package letters

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/bolthole-dev/bolthole/internal/letter"
	"github.com/bolthole-dev/bolthole/internal/spool"
)

// stepTime is how long a sorter works before the screen is shown what it has.
const stepTime = 150 * time.Millisecond

// listing is the letters of a reading after a filter and a grouping, as far as that has got.
type listing struct {
	choice
	spool   *spool.Spool
	at      time.Time // when the letters were read
	letters []spool.Ref
	groups  []*group
	notes   []string // where a bound cost something
	failed  int      // letters on which the filter failed
	failure error    // the first

	place
	final bool  // there is nothing more to come
	err   error // the spool could not be read
}

// choice is what a listing was asked for.
type choice struct {
	edition int    // of the reading
	text    string // of the filter
	filter  *letter.Filter
	field   string // "": not grouped
}

func (c choice) sameAs(other choice) bool {
	return c.edition == other.edition && c.text == other.text && c.field == other.field
}

// place is how far a list has got. Its letters are those that it inherited from a group, and then
// those of the reading, from seen on, that belong to that group too.
type place struct {
	inherited []spool.Ref // still to be looked at
	seen      int
}

// narrowing is one step down: a filter, then one of the groups that it left.
type narrowing struct {
	filter *letter.Filter
	group  *group
}

// sorter makes a listing a step at a time, and so can follow a read that is going on. It keeps no letter. It is
// used by one goroutine at a time.
type sorter struct {
	listing
	belongs []func(*letter.Letter) bool // one for each narrowing
	grouper *grouper                    // nil if the letters are not grouped
}

func newSorter(c choice, from place, steps []narrowing) *sorter {
	s := &sorter{listing: listing{choice: c, place: from}}
	for _, step := range steps {
		inGroup := step.group.membership()
		s.belongs = append(s.belongs, func(l *letter.Letter) bool {
			matched, _ := step.filter.Match(l)
			return matched && inGroup(l)
		})
	}
	if c.field != "" {
		s.grouper = newGrouper(c.field)
	}
	return s
}

// skip takes the letters that need no looking at, and reports whether those were all.
func (s *sorter) skip(refs []spool.Ref) bool {
	if s.filter != nil || s.grouper != nil {
		return false
	}
	if s.inherited != nil {
		s.letters, s.inherited = slices.Clip(s.inherited), nil
	}
	if len(s.belongs) == 0 {
		s.letters, s.seen = refs, len(refs)
	}
	return s.seen == len(refs)
}

// step looks at more letters, for as long as a step takes.
func (s *sorter) step(ctx context.Context, from contents) {
	for began := time.Now(); s.left(from.refs) > 0 && time.Since(began) < stepTime && ctx.Err() == nil; {
		ref, checks := s.next(from.refs)
		l, err := from.spool.Letter(ref)
		if err != nil {
			s.err = err
			return
		}
		if !slices.ContainsFunc(checks, func(belongs func(*letter.Letter) bool) bool { return !belongs(l) }) {
			s.consider(ref, l)
		}
	}
}

// left is how many letters are yet to be looked at.
func (p place) left(refs []spool.Ref) int { return len(p.inherited) + len(refs) - p.seen }

func (s *sorter) next(refs []spool.Ref) (ref spool.Ref, checks []func(*letter.Letter) bool) {
	if len(s.inherited) > 0 {
		ref, s.inherited = s.inherited[0], s.inherited[1:]
		return ref, nil
	}
	s.seen++
	return refs[s.seen-1], s.belongs
}

func (s *sorter) consider(ref spool.Ref, l *letter.Letter) {
	matched, err := s.filter.Match(l)
	if err != nil {
		s.failed, s.failure = s.failed+1, cmp.Or(s.failure, err)
	}
	if !matched {
		return
	}
	s.letters = append(s.letters, ref)
	if s.grouper != nil {
		s.grouper.add(ref, l)
	}
}

// progress is how far the read had got when a step began.
type progress struct {
	contents
	ended, complete bool
	at              time.Time
}

// result is the listing so far. Later steps do not change it.
func (s *sorter) result(read progress) listing {
	l := s.listing
	l.spool, l.at = read.spool, read.at
	l.final = s.err != nil || read.ended && s.left(read.refs) == 0
	if s.grouper != nil {
		everything := l.final && read.complete && s.filter == nil && len(s.belongs) == 0
		l.groups, l.notes = s.grouper.result(read.at, everything)
	}
	return l
}
