package redrive

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/safe"
)

const changesOnALine = 4

// Lines are the plan in words, safe to print. The first is its title. A line
// that needs attention begins with "warning: ".
func (p *Plan) Lines() []string {
	lines := []string{p.title()}
	if p.sample {
		lines = append(lines, fmt.Sprintf("this plan shows the first %s; each later one gets the same checks",
			human.Count(p.moving+p.stays.total())))
	}
	lines = append(lines, p.routes.lines(func(way string, count int) string {
		return human.Count(count) + " to " + way
	})...)
	if changes := p.changeList(); len(changes) > changesOnALine {
		for _, change := range changes {
			lines = append(lines, "change: "+change)
		}
	} else if len(changes) > 0 {
		lines = append(lines, "changes: "+strings.Join(changes, "; "))
	}
	if rest := p.report.Depth - p.report.Matched; rest > 0 && !p.sample && !p.copies {
		lines = append(lines, "not selected, and left in place: "+human.Count(rest))
	}
	if p.copies && p.req.File == nil {
		lines = append(lines, "a stream keeps its messages, so these are copied; a second run would copy them again")
	}
	if pace := p.pace(); len(pace) > 0 {
		lines = append(lines, strings.Join(pace, "; "))
	}
	warnings := slices.Concat(p.stays.lines(stayLine), p.cautions(), p.caveats.lines(), p.report.Warnings)
	for _, warning := range warnings {
		lines = append(lines, "warning: "+warning)
	}
	for i, line := range lines {
		lines[i] = safe.Line(line)
	}
	return lines
}

func (p *Plan) title() string {
	verb := string(p.req.action())
	count := human.Plural(p.Count(), "message")
	switch {
	case p.sample && p.Count() == 0:
		count = "the selected messages"
	case p.sample:
		count = "up to " + count
	case p.report.Depth > p.moving:
		count = human.Count(p.moving) + " of " + human.Plural(p.report.Depth, "message")
	}
	return fmt.Sprintf("%s%s %s from %s", strings.ToUpper(verb[:1]), verb[1:], count, p.req.Queue)
}

// cautions are what could go wrong with the messages that do move.
func (p *Plan) cautions() []string {
	if p.moving == 0 {
		return nil
	}
	return slices.Concat(p.warnings.lines(p.countUnlessAll), p.notes)
}

func (p *Plan) changeList() (changes []string) {
	if p.history {
		changes = append(changes, "removes x-death and CC", "adds x-bolthole-run and x-bolthole-redrives")
	}
	if len(p.req.SetHeaders) > 0 && p.moving > 0 {
		changes = append(changes, "sets "+strings.Join(slices.Sorted(maps.Keys(p.req.SetHeaders)), ", "))
	}
	return append(p.changes.lines(p.countUnlessAll), changes...)
}

func (p *Plan) pace() (pace []string) {
	if p.req.Rate > 0 {
		pace = append(pace, fmt.Sprintf("at most %s a second", formatRate(p.req.Rate)))
	}
	if p.req.MaxDepth > 0 {
		pace = append(pace, fmt.Sprintf("pauses while a target holds %s or more", human.Count(p.req.MaxDepth)))
	}
	if p.req.Canary > 0 {
		pace = append(pace, fmt.Sprintf("sends %s first, and watches for %s", human.Count(p.req.Canary),
			human.Duration(p.req.canaryWait())))
	}
	return pace
}
