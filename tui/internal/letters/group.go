package letters

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/letter"
	"github.com/bolthole-dev/bolthole/internal/spool"
	"github.com/bolthole-dev/bolthole/internal/triage"
	"github.com/bolthole-dev/bolthole/tui/internal/live"
)

const (
	// byTellingField stands for the field that best tells a reading's letters apart.
	byTellingField = "\x00"
	// byCause groups as triage does, with what it finds out about each cause.
	byCause = "cause"
)

// A field may have a value for every letter, and a value may be a whole body. These bound what is kept of them.
const (
	mostGroups     = 10_000
	mostValueBytes = 8 << 20
	longestValue   = 8 << 10
)

// group is the letters that share a value, with what its row shows.
type group struct {
	field   string
	value   string // "" for those that have none; the start of a long one
	key     string
	letters []spool.Ref
	// exactTerm, if not "", is a condition that selects the group where its value alone does not make one.
	exactTerm string

	oldest   time.Time    // the earliest death; zero is unknown
	origins  []live.Place // the first few
	reasons  []string
	redriven int
	cause    *triage.Cause // where the field is byCause

	// besides, if not nil, makes this the group of every value that there was no room for: those without a key here.
	besides map[string]*group
}

// keyOf tells values apart without keeping a long one.
func keyOf(value string) string {
	if len(value) <= longestValue {
		return value
	}
	return fmt.Sprintf("%s%x", value[:longestValue], sha256.Sum256([]byte(value)))
}

// valuer must be given a field that letter.NewGrouping has taken.
func valuer(field string) letter.Grouping {
	valueOf, _ := letter.NewGrouping(field)
	return valueOf
}

// membership makes the test for further letters of the group. It is for one goroutine.
func (g *group) membership() func(*letter.Letter) bool {
	valueOf, key, besides := valuer(g.field), g.key, g.besides
	return func(l *letter.Letter) bool {
		if besides != nil {
			return besides[keyOf(valueOf(l))] == nil
		}
		return keyOf(valueOf(l)) == key
	}
}

// grouper sorts letters into groups.
type grouper struct {
	field   string
	valueOf letter.Grouping
	tally   *triage.Tally // where the field is byCause

	groups []*group
	byKey  map[string]*group // it does not change once there is a rest
	bytes  int
	rest   *group
}

func newGrouper(field string) *grouper {
	g := &grouper{field: field, valueOf: valuer(field), byKey: map[string]*group{}}
	if field == byCause {
		g.tally = &triage.Tally{}
		g.valueOf = g.tally.Add
	}
	return g
}

func (g *grouper) add(ref spool.Ref, l *letter.Letter) {
	in := g.groupOf(keyOf(g.valueOf(l)))
	if len(in.letters) == 0 && g.field == "error" && in.value != "" {
		in.exactTerm = byCause + " == " + strconv.Quote(l.Cause())
	}
	in.letters = append(in.letters, ref)
	in.origins, in.reasons = note(in.origins, live.QueueAt(l.Vhost, l.Origin)), note(in.reasons, string(l.Reason))
	if l.Redrives > 0 {
		in.redriven++
	}
	if !l.DiedAt.IsZero() && (in.oldest.IsZero() || l.DiedAt.Before(in.oldest)) {
		in.oldest = l.DiedAt
	}
}

func (g *grouper) groupOf(key string) *group {
	if found := cmp.Or(g.byKey[key], g.rest); found != nil {
		return found
	}
	if len(g.groups) == mostGroups || g.bytes > mostValueBytes {
		g.rest = &group{field: g.field, key: "\x00other values", besides: g.byKey}
		return g.rest
	}
	key = strings.Clone(key) // it may be a part of a body
	made := &group{field: g.field, key: key, value: key[:min(len(key), longestValue)]}
	g.groups, g.byKey[key], g.bytes = append(g.groups, made), made, g.bytes+len(key)
	return made
}

const fewNoted = 4

func note[T comparable](seen []T, value T) []T {
	if len(seen) < fewNoted && !slices.Contains(seen, value) {
		return append(seen, value)
	}
	return seen
}

// result copies the groups, the largest first. everything says that no letter of the queues is missing.
func (g *grouper) result(now time.Time, everything bool) (groups []*group, notes []string) {
	causes := map[string]*triage.Cause{}
	if g.tally != nil {
		found := g.tally.Result(now, everything)
		for i, c := range found.Causes {
			causes[c.Name] = &found.Causes[i]
		}
		notes = found.Notes
	}
	for _, original := range g.groups {
		copied := *original
		copied.cause = causes[copied.value]
		groups = append(groups, &copied)
	}
	slices.SortStableFunc(groups, func(a, b *group) int { return cmp.Compare(len(b.letters), len(a.letters)) })
	if g.rest != nil {
		groups = append(groups, new(*g.rest))
		notes = append(notes, fmt.Sprintf("only the first %s have a row each; the last row has the rest",
			human.Plural(len(g.groups), "value")))
	}
	return groups, notes
}
