// Package triage sorts letters by cause, and finds what those of each cause have in common. It sees each letter once
// and keeps none. Its memory is bounded whatever the letters are, and a figure that a bound has touched says so.
package triage

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bolthole-dev/bolthole/internal/errtext"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/letter"
	"github.com/bolthole-dev/bolthole/internal/message"
	"github.com/bolthole-dev/bolthole/internal/opt"
)

// bounds are the most that a Tally keeps.
type bounds struct {
	causes int
	values int // of all causes together
	places int // queues and origins of all causes together, beyond the few that each may always have
	fields int // values of one body
}

var defaultBounds = bounds{causes: 1000, values: 1 << 16, places: 20_000, fields: 5000}

// Tally counts letters. Its zero value is ready. It is not safe for concurrent use.
type Tally struct {
	bounds  bounds
	letters int
	causes  map[string]*cause
	values  int // how many are kept
	places  int

	folded       cause   // the letters of the causes that were given up, which still count as other letters
	foldedNames  nameSet // those causes
	foldedWeight int     // the greatest weight among them

	gathered gathered
}

// cause is what is kept of the letters that failed in one way.
type cause struct {
	name, errorText string
	reason          message.Reason // "" once two differ
	count           int
	headStart       int // the most letters that it can have lost to folding

	deaths          deaths
	queues, origins places
	noOrigin        int
	values          values
	unopened        int // letters whose body was not looked into, or only in part
}

// Add counts a letter, and returns the name of its cause.
func (t *Tally) Add(l *letter.Letter) string {
	l = l.Shown()
	c := t.causeOf(l)
	t.letters++
	c.count++
	if l.Reason != c.reason {
		c.reason = ""
	}
	c.deaths.add(l.DiedAt)
	t.places += c.queues.add(l.Vhost, l.Queue, t.places < t.bounds.places)
	if l.Origin == "" {
		c.noOrigin++
	} else {
		t.places += c.origins.add(l.Vhost, l.Origin, t.places < t.bounds.places)
	}
	t.addValues(c, l)
	return c.name
}

func (t *Tally) causeOf(l *letter.Letter) *cause {
	name := l.Cause()
	if c := t.causes[name]; c != nil {
		return c
	}
	if t.causes == nil {
		t.causes, t.bounds = map[string]*cause{}, cmp.Or(t.bounds, defaultBounds)
	}
	if len(t.causes) >= t.bounds.causes {
		t.foldRareCauses()
	}
	c := &cause{name: name, errorText: strings.ToValidUTF8(errtext.Normalize(l.ErrorText()), "\ufffd")}
	if len(l.Reason) <= longestName {
		c.reason = l.Reason
	}
	if t.foldedNames.mayHave(name) {
		c.headStart = t.foldedWeight
	}
	t.causes[name] = c
	return c
}

// Result describes the letters so far, as of now. whole says that they are all that there are: a queue's newest
// letters are its last, so a read of only a part cannot tell that a cause has stopped.
func (t *Tally) Result(now time.Time, whole bool) Result {
	r := Result{Letters: t.letters, Causes: []Cause{}, Folded: t.folded.count, Notes: []string{}}
	all := slices.SortedFunc(maps.Values(t.causes), func(a, b *cause) int {
		return cmp.Or(cmp.Compare(b.count, a.count), cmp.Compare(a.name, b.name))
	})
	everyone := t.census()
	for _, c := range all {
		described := Cause{
			Name: c.name, Error: unlessEmpty(c.errorText), Reason: unlessEmpty(string(c.reason)),
			Count: c.count, Approximate: c.headStart > 0,
			Queues: c.queues.list(), MoreQueues: c.queues.unlisted,
			Origins: []Origin{}, MoreOrigins: c.origins.unlisted, NoOrigin: c.noOrigin,
			Common: everyone.commonTo(c), Filter: "cause == " + strconv.Quote(c.name),
		}
		for _, origin := range c.origins.list() {
			described.Origins = append(described.Origins, Origin{Place: origin})
		}
		c.deaths.describe(&described, now, whole)
		r.Causes = append(r.Causes, described)
	}
	if r.Folded > 0 {
		r.Notes = append(r.Notes, fmt.Sprintf("there are more than %s causes: %s of the rarest are counted together",
			human.Count(t.bounds.causes), human.Plural(r.Folded, "letter")))
	}
	if everyone.unopened > 0 {
		r.Notes = append(r.Notes, fmt.Sprintf(
			"the bodies of %s were not compared in full: they cannot be decoded, or have over %s values",
			human.Plural(everyone.unopened, "letter"), human.Count(t.bounds.fields)))
	}
	if slices.ContainsFunc(all, func(c *cause) bool { return c.count >= fewest && 4*c.values.mostMissed > c.count }) {
		r.Notes = append(r.Notes, "there are too many different values to count, so some common ones may be missing")
	}
	return r
}

func unlessEmpty(text string) opt.Opt[string] { return opt.Opt[string]{Value: text, Known: text != ""} }
