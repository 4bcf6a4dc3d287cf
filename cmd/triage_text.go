package cmd

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/safe"
	"github.com/bolthole-dev/bolthole/internal/scan"
	"github.com/bolthole-dev/bolthole/internal/triage"
	"github.com/bolthole-dev/bolthole/internal/view"
)

const (
	commonOnScreen = 3  // findings of a cause
	causeRows      = 5  // kept for the causes that are not described
	labelWidth     = 10 // of "  common  "
)

// triagePage lays a triage out as lines, which a terminal wraps where they are too long.
type triagePage struct {
	*view.Triage
	width int
	full  bool
}

// triageText describes as many causes as fit on the screen, and gives each of the next a row.
func triageText(t *view.Triage, width, height int, full bool) string {
	p := triagePage{t, width, full}
	lines := p.head()
	room := height - 2 - p.height(lines) // for the command line above, and the next prompt
	rest := t.Causes
	for len(rest) > 0 {
		block, reserved := p.describe(rest[0]), 0
		if len(rest) > 1 {
			reserved = 2 + min(len(rest)-1, causeRows)
		}
		fitsAll := len(rest) == 2 && p.height(block)+p.height(p.describe(rest[1])) <= room
		if !full && len(rest) < len(t.Causes) && p.height(block)+reserved > room && !fitsAll {
			lines = append(lines, p.list(rest, room)...)
			break
		}
		lines, room, rest = append(lines, block...), room-p.height(block), rest[1:]
	}
	return strings.Join(lines, "\n") + "\n"
}

func (p triagePage) height(lines []string) (rows int) {
	for _, line := range lines {
		rows += 1 + max(ansi.StringWidth(line)-1, 0)/p.width
	}
	return rows
}

func (p triagePage) head() []string {
	lines := []string{p.Headline() + "."}
	names := func(what string, queues []scan.Coverage) {
		var labels []string
		for _, q := range queues {
			labels = append(labels, p.Label(q.Name, q.Vhost))
		}
		if len(labels) > 0 {
			lines = append(lines, safe.Line(what+": "+human.Few(labels)+"."))
		}
	}
	wholly, partly := p.Unread()
	names("Not read", wholly)
	names("Read in part", partly)
	for _, note := range p.Notes {
		lines = append(lines, "Note: "+note+".")
	}
	return lines
}

func (p triagePage) describe(c triage.Cause) []string {
	const usualWidth = 80
	title := c.Name
	if p.full {
		title = cmp.Or(c.Error.Value, c.Name)
	}
	lines := []string{"", p.CauseSize(c) + "  " + safe.Line(title)}
	fits := func(text string) bool { return labelWidth+ansi.StringWidth(text) <= min(p.width, usualWidth) }
	add := func(label, text string) { lines = append(lines, fmt.Sprintf("  %-7s %s", label, safe.Line(text))) }

	when, state := view.CauseWhen(c, p.Time), view.CauseState(c, p.Time)
	if both := when + ", " + state; fits(both) {
		add("when", both)
	} else {
		add("when", when)
		add("", state)
	}
	named, common := len(c.Origins), c.Common
	if !p.full {
		named, common = min(named, human.AFew), common[:min(len(common), commonOnScreen)]
		for named > 1 && !fits(view.CauseOrigins(c, named)) {
			named--
		}
	}
	add("from", view.CauseOrigins(c, named))
	for i, value := range common {
		add(view.If(i == 0, "common"), view.CommonLine(value))
	}
	return append(lines, "  "+c.Command)
}

// list gives each cause one row, as far as there is room, and counts the others.
func (p triagePage) list(causes []triage.Cause, room int) []string {
	listed := causes[:min(len(causes), max(room-2, 0))]
	var sizes, states []string
	for _, c := range listed {
		state := "?"
		if c.Stopped.Known {
			state = map[bool]string{true: "stopped", false: "going"}[c.Stopped.Value]
		}
		sizes, states = append(sizes, p.CauseSize(c)), append(states, state)
	}
	lines := []string{""}
	for i, c := range listed {
		widest := len(slices.MaxFunc(sizes, func(a, b string) int { return cmp.Compare(len(a), len(b)) }))
		row := fmt.Sprintf("%*s  %-7s  %s", widest, sizes[i], states[i], safe.Line(c.Name))
		lines = append(lines, ansi.Truncate(row, p.width, "…"))
	}
	return append(lines, view.If(len(listed) < len(causes), "And "+moreCauses(causes[len(listed):])+". ")+
		"--full describes them all.")
}

func moreCauses(causes []triage.Cause) string {
	letters := 0
	for _, c := range causes {
		letters += c.Count
	}
	return human.Plural(len(causes), "more cause") + ", with " + human.Plural(letters, "letter")
}
