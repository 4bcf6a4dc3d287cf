package redrive

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/message"
	"github.com/bolthole-dev/bolthole/internal/scan"
	"github.com/bolthole-dev/bolthole/internal/view"
	"github.com/bolthole-dev/bolthole/redrive/internal/planner"
)

// mostPhrases is how many different routes, changes, warnings or reasons a plan lists.
const mostPhrases = 50

// counts says of how many messages each phrase is true.
type counts map[string]int

func (c counts) total() (sum int) {
	for _, n := range c {
		sum += n
	}
	return sum
}

// lines lists the phrases, commonest first.
func (c counts) lines(write func(phrase string, count int) string) (lines []string) {
	phrases := slices.SortedFunc(maps.Keys(c), func(a, b string) int {
		return cmp.Or(cmp.Compare(c[b], c[a]), cmp.Compare(a, b))
	})
	rest := c.total()
	for i, phrase := range phrases {
		if i == mostPhrases {
			return append(lines, write(fmt.Sprintf("%s others, not listed", human.Count(len(phrases)-i)), rest))
		}
		lines, rest = append(lines, write(phrase, c[phrase])), rest-c[phrase]
	}
	return lines
}

func stayLine(why string, count int) string {
	return fmt.Sprintf("%s cannot be sent: %s", human.Plural(count, "message"), why)
}

func withCount(phrase string, count int) string {
	return fmt.Sprintf("%s (%s)", phrase, human.Plural(count, "message"))
}

// addRisks counts what could go wrong with a message that moves.
func (c counts) addRisks(m *move) {
	for _, phrases := range [][]string{m.Route.Risks, m.Route.Warnings, m.Warnings} {
		for _, phrase := range phrases {
			c[phrase]++
		}
	}
}

// rooms say how full each target would be after the moves of a plan so far, from all its sources.
type rooms map[scan.Place]*planner.Room

// outline adds up the moves that are planned from one source.
type outline struct {
	moving, staying                  int
	routes, changes, warnings, stays counts
	caveats                          caveats
	history                          bool // some copies lose their x-death
	planned                          plannedMoves
	rooms                            rooms
	keptBack                         view.Transformed // of those that stay
}

func newOutline(shared rooms) outline {
	return outline{
		routes: counts{}, changes: counts{}, warnings: counts{}, stays: counts{}, caveats: caveats{}, rooms: shared,
	}
}

// add reports whether the message will move.
func (o *outline) add(m *move) bool {
	if why := cmp.Or(m.Stay, o.overflow(m)); why != "" {
		o.stays[why]++
		o.staying++
		o.keptBack.Add(m.transformed)
		return false
	}
	o.moving++
	o.routes[m.Route.Label]++
	o.history = o.history || m.Copy.Headers[message.RedrivesHeader] != nil && !m.Restores
	o.planned.add(m.Letter.ID, m.Route.Way)
	for _, t := range m.to {
		o.room(t).Add(&m.Copy)
	}
	for _, t := range m.then {
		o.room(t).Expect(&m.Copy)
	}
	for _, change := range m.Changes {
		o.changes[change]++
	}
	o.warnings.addRisks(m)
	o.caveats.add(m.Letter.Caveats)
	return true
}

func (o *outline) room(t *target) *planner.Room {
	place := scan.Place{Vhost: t.vhost, Name: t.Name}
	if o.rooms[place] == nil {
		room := t.Room
		o.rooms[place] = &room
	}
	return o.rooms[place]
}

// overflow says why a message would not fit, in a queue where the run cannot wait for a consumer to make room.
func (o *outline) overflow(m *move) string {
	for _, t := range slices.Concat(m.to, m.then) {
		if room := o.room(t); (t.Unattended() || slices.Contains(m.then, t)) && !room.Takes(&m.Copy) {
			return room.Full()
		}
	}
	return ""
}

// countUnless writes a phrase with its count, unless it is true of all the messages.
func countUnless(all int) func(phrase string, count int) string {
	return func(phrase string, count int) string {
		if count == all {
			return phrase
		}
		return withCount(phrase, count)
	}
}
