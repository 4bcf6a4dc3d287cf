package tui

import (
	"context"
	"errors"
	"strings"

	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/opt"
)

// view composes the page at each frame, since its figures are live.
func (s *runPage) view(width, height int) []line {
	var d document
	switch s.stage {
	case planning:
		d.add(dim.f("Checking the plan for %s…", human.Plural(len(s.sel.chosen), "message")))
	case confirming:
		s.describePlan(&d, width)
	case running, stopping:
		s.describeProgress(&d, width)
	case finished:
		s.describeOutcome(&d)
	}
	s.show(d)
	return s.pager.view(width, height)
}

// reportLines colours a plan's or a result's lines after the first.
func reportLines(d *document, lines []string) {
	for _, text := range lines {
		if rest, ok := strings.CutPrefix(text, "warning: "); ok {
			d.item(warning.of("!"), warning.of(rest))
		} else if text[0] >= '0' && text[0] <= '9' { // how many go where
			d.item(good.of("→"), plain.of(text))
		} else {
			d.item(dim.of("·"), plain.of(text))
		}
	}
}

func (s *runPage) describePlan(d *document, width int) {
	if s.err != nil {
		d.add(errorLines(s.err)...)
	} else {
		d.add(strong.of(s.plan.lines[0]), cat(gap(2), dim.f("of %s read: %s", human.Count(len(s.sel.letters)), s.sel.what)).clip(width-2), nil)
		reportLines(d, s.plan.lines[1:])
	}
	if len(s.options) > 0 {
		d.section("Options")
		s.describeOptions(d, width)
	}
	if s.err == nil && s.plan.command != "" {
		const rows = 3
		d.section("As a command", keyHint("c", "copies it"))
		d.add(cat(gap(2), literal.of(brief(s.plan.command))).clip(rows * (width - 12)))
	}
}

func (s *runPage) describeOptions(d *document, width int) {
	const cell = 25
	var row line
	for _, o := range s.options {
		value := dim.of(o.usual)
		if text := o.value(); text != "" {
			value = warning.of(text)
		}
		text := cat(heading.of(optionKey(o.name)), plain.of(" "+o.name+" "), value, gap(2))
		text = cat(text, gap((cell-text.width()%cell)%cell))
		if len(row) > 0 && row.width()+text.width() > width-4 {
			d.add(cat(gap(2), row))
			row = nil
		}
		row = cat(row, text)
	}
	d.add(cat(gap(2), row))
}

func (s *runPage) describeProgress(d *document, width int) {
	p := s.progress
	d.add(strong.of(s.plan.lines[0]), nil)
	d.add(cat(gap(2), bar(int64(p.Done), int64(p.Total), min(width-14, 64), good), strong.f("  %d%%", 100*p.Done/max(p.Total, 1))))
	figures := []line{plain.f("%s of %s", human.Count(p.Done), human.Count(p.Total))}
	if p.Rate > 0 {
		figures = append(figures, cat(perSecond(opt.Some(p.Rate)), dim.of("/s")))
	}
	if p.Left > 0 {
		figures = append(figures, dim.of(human.Duration(p.Left)+" left"))
	}
	d.add(cat(gap(2), dotted(figures...)), nil)
	s.after.describe(d, nil)
	d.add(nil)
	if s.stage == stopping {
		d.add(cat(gap(2), caution("Stopping: settling the messages that are on their way…")))
	} else if p.Waiting != "" {
		d.add(cat(gap(2), caution(p.Waiting)))
	}
}

func (s *runPage) describeOutcome(d *document) {
	lines, mark := s.outcome.lines, good.of("✓ ")
	if s.err != nil || s.outcome.unsure {
		mark = warning.of("! ")
	}
	if len(lines) > 0 {
		d.add(cat(mark, hang, strong.of(lines[0])))
		reportLines(d, lines[1:])
	}
	if errors.Is(s.err, context.Canceled) {
		d.add(cat(gap(2), warning.of("You stopped the run.")))
	} else if s.err != nil {
		d.add(errorLines(s.err)...)
	}
	if len(s.after.queues) > 0 && len(lines) > 0 {
		d.section("Since the run", dim.of("live"))
		s.after.describe(d, &s.outcome)
	}
}
