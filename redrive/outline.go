package redrive

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/bolthole-dev/bolthole/internal/human"
)

// mostPhrases is how many of a kind are listed.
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
	phrases := slices.SortedFunc(maps.Keys(c), func(a, b string) int { return cmp.Or(cmp.Compare(c[b], c[a]), cmp.Compare(a, b)) })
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

// outline adds up the moves of a plan.
type outline struct {
	moving                         int
	ways, changes, warnings, stays counts
	history                        bool // some copies lose their x-death
	loads                          map[*target]load
}

func newOutline() outline {
	return outline{ways: counts{}, changes: counts{}, warnings: counts{}, stays: counts{}, loads: map[*target]load{}}
}

// add reports whether the message will move.
func (o *outline) add(m *move) bool {
	if why := cmp.Or(m.stay, o.overflow(m)); why != "" {
		o.stays[why]++
		return false
	}
	o.moving++
	o.ways[m.route.label]++
	o.history = o.history || !m.restores && m.route != toBackup
	for _, t := range m.route.to {
		o.loads[t] = o.loads[t].with(m)
	}
	for _, change := range m.changes {
		o.changes[change]++
	}
	for _, warning := range slices.Concat(m.route.warnings, m.warnings) {
		o.warnings[warning]++
	}
	return true
}

// overflow foresees a queue that nothing drains running out of room.
func (o *outline) overflow(m *move) string {
	if m.stay == "" {
		for _, t := range m.route.to {
			if t.unattended() && !t.holds(o.loads[t].with(m)) {
				return t.full()
			}
		}
	}
	return ""
}

// some writes a phrase, with its count unless it is true of all that move.
func (o *outline) some(phrase string, count int) string {
	if count == o.moving {
		return phrase
	}
	return fmt.Sprintf("%s (%s)", phrase, human.Plural(count, "message"))
}
