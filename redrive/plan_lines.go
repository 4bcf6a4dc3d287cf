package redrive

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/safe"
	"github.com/bolthole-dev/bolthole/redrive/internal/planner"
)

const changesOnALine = 4

// Lines are the plan in words, safe to print. The first is its title. A line
// that needs attention begins with "warning: ".
func (p *Plan) Lines() []string {
	lines := []string{p.title()}
	if p.sampled() {
		lines = append(lines, fmt.Sprintf("this plan shows the first %s; each later one gets the same checks",
			human.Count(p.sum(func(pt *part) int { return pt.moving + pt.staying }))))
	}
	for _, pt := range p.parts {
		lines = append(lines, pt.routeLines()...)
	}
	if changes := p.changeList(); len(changes) > changesOnALine {
		lines = append(lines, prefixed("change: ", changes)...)
	} else if len(changes) > 0 {
		lines = append(lines, "changes: "+strings.Join(changes, "; "))
	}
	if p.transform != nil {
		lines = append(lines, transformLine(p.transformed.Transformed))
	}
	lines = append(lines, p.transformed.diffs...)
	if rest := p.sum((*part).unselected); rest > 0 && !p.sampled() {
		lines = append(lines, "not selected, and left in place: "+human.Count(rest))
	}
	lines = append(lines, p.sourceRemarks()...)
	if pace := p.pace(); len(pace) > 0 {
		lines = append(lines, strings.Join(pace, "; "))
	}
	lines = append(lines, p.warningLines()...)
	for i, line := range lines {
		lines[i] = safe.Line(line)
	}
	return lines
}

func (p *Plan) title() string {
	verb, _ := p.asked.verbs()
	count := human.Plural(p.Count(), "message")
	switch depth := p.sum(func(pt *part) int { return pt.report.Depth }); {
	case p.sampled() && p.Count() == 0:
		count = "the selected messages"
	case p.sampled():
		count = "up to " + count
	case depth > p.Count():
		count = human.Count(p.Count()) + " of " + human.Plural(depth, "message")
	}
	return fmt.Sprintf("%s %s from %s", verb, count, p.source())
}

func (pt *part) routeLines() []string {
	from, to := " to ", ""
	if p := pt.plan; p.asked.Restore && p.across {
		to = fmt.Sprintf(", in vhost %q", pt.place.Vhost)
	} else if p.several && !p.asked.Restore {
		from = " from " + pt.label() + " to "
	}
	return pt.routes.lines(func(way string, count int) string { return human.Count(count) + from + way + to })
}

func (pt *part) unselected() int {
	if pt.copies || pt.failure != nil {
		return 0
	}
	return max(pt.report.Depth-pt.report.Matched, 0)
}

// sourceRemarks say what is out of the ordinary in how sources are treated.
func (p *Plan) sourceRemarks() []string {
	remarks := slices.Concat(p.remarks, p.undoRemarks())
	if s := p.asked.sequel; s != nil && s.remark != "" {
		remarks = append(remarks, s.remark)
	}
	var unread []string
	for _, pt := range p.parts {
		if pt.copies && p.asked.File == nil {
			remarks = append(remarks, pt.named([]string{
				"a stream keeps its messages, so these are copied; a second run would copy them again",
			})...)
		}
		const how = "what is not selected moves to the back of the queue, in its order"
		if pt.rotates {
			remarks = append(remarks,
				fmt.Sprintf("%s is more than the broker can spare to hold, so the run will rotate it: %s",
					pt.label(), how))
		} else if p.asked.Rotate && pt.classic && pt.hasWork() && (pt.sample || pt.report.Scanned == 0) {
			remarks = append(remarks, fmt.Sprintf("if the broker cannot spare to hold what stays in %s, the run will "+
				"rotate it: %s", pt.label(), how))
		}
		if p.asked.SkipSent && len(pt.earlier) > 0 {
			remarks = append(remarks, pt.named([]string{"what earlier runs sent or left in doubt is left out"})...)
		}
		if pt.overLimit {
			unread = append(unread, pt.label())
		}
	}
	if len(unread) > 0 {
		remarks = append(remarks, "--limit is reached before "+human.Few(unread))
	}
	return remarks
}

func (p *Plan) warningLines() (lines []string) {
	seen := map[string]bool{}
	add := func(warnings []string) {
		for _, warning := range warnings {
			if !seen[warning] {
				seen[warning], lines = true, append(lines, "warning: "+warning)
			}
		}
	}
	for _, pt := range p.parts {
		add(pt.named(pt.stays.lines(stayLine)))
		add(p.inVhost(pt.place.Vhost, pt.cautions()...))
		add(pt.named(pt.caveats.lines()))
		add(p.inVhost(pt.place.Vhost, pt.report.Warnings...))
	}
	add(p.warnings)
	lines = foldUnattended(lines)
	for _, pt := range p.parts {
		if pt.failure != nil {
			lines = append(lines, skipLines(pt.label(), pt.failure)...)
		}
	}
	return lines
}

// foldUnattended makes one warning of many that a target has no consumers, which would hide the graver ones.
func foldUnattended(lines []string) []string {
	var rest, targets []string
	for _, line := range lines {
		if target, _, found := strings.Cut(line, planner.Unattended); found {
			targets = append(targets, strings.TrimPrefix(target, "warning: "))
		} else {
			rest = append(rest, line)
		}
	}
	if len(targets) <= human.AFew {
		return lines
	}
	return append(rest, fmt.Sprintf("warning: %s targets have no consumers, so messages will wait there: %s",
		human.Count(len(targets)), human.Few(targets)))
}

// cautions are what could go wrong with the messages that do move.
func (pt *part) cautions() []string {
	if pt.moving == 0 {
		return nil
	}
	return slices.Concat(pt.warnings.lines(countUnless(pt.moving)), pt.notes)
}

func (p *Plan) changeList() (changes []string) {
	all, moving := counts{}, p.sum(func(pt *part) int { return pt.moving })
	for _, pt := range p.parts {
		for change, count := range pt.changes {
			all[change] += count
		}
	}
	if slices.ContainsFunc(p.parts, func(pt *part) bool { return pt.history }) {
		changes = append(changes, "removes x-death and CC", "adds x-bolthole-run and x-bolthole-redrives")
	}
	if len(p.asked.SetHeaders) > 0 && moving > 0 {
		changes = append(changes, "sets "+strings.Join(slices.Sorted(maps.Keys(p.asked.SetHeaders)), ", "))
	}
	return append(all.lines(countUnless(moving)), changes...)
}

func (p *Plan) pace() (pace []string) {
	req := p.asked
	if req.Rate > 0 {
		pace = append(pace, fmt.Sprintf("at most %s a second", formatRate(req.Rate)))
	}
	if req.MaxDepth > 0 {
		pace = append(pace, fmt.Sprintf("pauses while a target holds %s or more", human.Count(req.MaxDepth)))
	}
	if req.Canary > 0 {
		first := human.Count(req.Canary) + " first"
		if picks, destinations := p.canaries.choose(req.Canary); len(picks) > 0 {
			first = fmt.Sprintf("%s first, some to each of %s",
				human.Count(len(picks)), human.Plural(destinations, "target"))
		}
		pace = append(pace, fmt.Sprintf("sends %s, and watches for %s", first, human.Duration(req.canaryWait())))
	}
	return pace
}
