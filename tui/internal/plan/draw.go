package plan

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/opt"
	"github.com/bolthole-dev/bolthole/redrive"
	"github.com/bolthole-dev/bolthole/tui/internal/draw"
	"github.com/bolthole-dev/bolthole/tui/internal/shell"
)

// View composes the page at each frame, since its figures are live.
func (s *Page) View(width, height int) []draw.Line {
	var d draw.Document
	var command []draw.Line
	switch s.stage {
	case planning:
		subject := s.about
		if s.source != nil {
			subject = human.Plural(len(s.source.sel.Chosen), "message")
		}
		d.Add(draw.Dim.Sprintf("Checking the plan for %s…", subject))
		if p := s.progress; p.Total > 0 {
			d.Add(nil, progressBar(p, width), draw.Cat(draw.Gap(2),
				draw.Dim.Of(cmp.Or(p.Waiting, "Finding the route of each"))))
		}
	case confirming:
		s.describePlan(&d, width)
		command = s.describeCommand(&d, width)
	case running, stopping:
		s.describeProgress(&d, width)
	case finished:
		s.describeOutcome(&d)
	}
	s.Show(d, command...)
	return s.Pager.View(width, height)
}

const warning = "warning: "

// isRoute reports whether a line of a plan says how many go where.
func isRoute(line string) bool { return line[0] >= '0' && line[0] <= '9' }

// setAside takes the details out of a long report, such as one with a line for each of many queues.
// They are shown last, so that they cannot push a warning off the screen.
func setAside(lines []string, isDetail func(string) bool) (lead, details []string) {
	const mostInPlace = 5
	for _, line := range lines {
		if isDetail(line) {
			details = append(details, line)
		} else {
			lead = append(lead, line)
		}
	}
	if len(details) <= mostInPlace {
		return lines, nil
	}
	return lead, details
}

// reportLines colours a plan's or a result's lines after the first.
func reportLines(d *draw.Document, lines []string) {
	for _, text := range lines {
		if rest, ok := strings.CutPrefix(text, warning); ok {
			d.Item(draw.Warning.Of("!"), draw.Warning.Of(rest))
		} else if detail, ok := strings.CutPrefix(text, "  "); ok {
			d.Add(draw.Cat(draw.Gap(4), draw.Hang, detailLine(detail)))
		} else if isRoute(text) {
			d.Item(draw.Good.Of("→"), draw.Plain.Of(text))
		} else {
			d.Item(draw.Dim.Of("·"), draw.Plain.Of(text))
		}
	}
}

// detailLine draws what stands under a line of a plan, such as a diff.
func detailLine(text string) draw.Line {
	switch {
	case strings.HasPrefix(text, "- "):
		return draw.Bad.Of(text)
	case strings.HasPrefix(text, "+ "):
		return draw.Good.Of(text)
	}
	return draw.Plain.Of(text)
}

func (s *Page) describePlan(d *draw.Document, width int) {
	var lead, routes []string
	if s.err != nil {
		d.Add(draw.ErrorLines(s.err)...)
	} else {
		d.Add(draw.Strong.Of(s.plan.Lines[0]), draw.Cat(draw.Gap(2), draw.Dim.Of(s.about)).Clip(width-2), nil)
		lead, routes = setAside(s.plan.Lines[1:], isRoute)
		reportLines(d, lead)
	}
	if len(s.options) > 0 {
		d.Section("Options")
		s.describeOptions(d, width)
	}
	if len(routes) > 0 {
		d.Section("Routes")
		reportLines(d, routes)
	}
}

// describeCommand adds the command's heading to d, and returns its rows.
func (s *Page) describeCommand(d *draw.Document, width int) []draw.Line {
	switch command := s.plan.Command; {
	case s.err != nil || command == "":
		return nil
	case len(command) > shell.ClipboardLimit:
		d.Section("As a command", draw.KeyHint("w", "saves it"))
		d.Add(draw.Dim.Sprintf("  At %s it is too long to show or to copy.", human.Bytes(len(command))))
		return nil
	case s.folded.width != width:
		s.folded = folded{width: width}
		for _, row := range foldCommand(command, width) {
			s.folded.rows = append(s.folded.rows, draw.Literal.Of(row))
		}
	}
	d.Section("As a command", draw.KeyHint("c", "copies it"))
	return s.folded.rows
}

// folded is a plan's command as it was last laid out.
type folded struct {
	width int
	rows  []draw.Line
}

func (s *Page) describeOptions(d *draw.Document, width int) {
	const cell = 25
	var row draw.Line
	for _, o := range s.options {
		value := draw.Dim.Of(o.usual)
		if text := o.value(); text != "" {
			value = draw.Warning.Of(text)
		}
		text := draw.Cat(draw.Heading.Of(keyOf(o.name)), draw.Plain.Of(" "+o.name+" "), value, draw.Gap(2))
		text = draw.Cat(text, draw.Gap((cell-text.Width()%cell)%cell))
		if len(row) > 0 && row.Width()+text.Width() > width-4 {
			d.Add(draw.Cat(draw.Gap(2), row))
			row = nil
		}
		row = draw.Cat(row, text)
	}
	d.Add(draw.Cat(draw.Gap(2), row))
}

func progressBar(p redrive.Progress, width int) draw.Line {
	return draw.Cat(draw.Gap(2), draw.Bar(int64(p.Done), int64(p.Total), min(width-14, 64), draw.Good),
		draw.Strong.Sprintf("  %d%%", 100*p.Done/max(p.Total, 1)))
}

func (s *Page) describeProgress(d *draw.Document, width int) {
	p := s.progress
	d.Add(draw.Strong.Of(s.plan.Lines[0]), nil)
	d.Add(progressBar(p, width))
	figures := []draw.Line{draw.Plain.Sprintf("%s of %s", human.Count(p.Done), human.Count(p.Total))}
	if p.Rate > 0 {
		figures = append(figures, draw.Cat(draw.PerSecond(opt.Some(p.Rate)), draw.Dim.Of("/s")))
	}
	if p.Left > 0 {
		figures = append(figures, draw.Dim.Of(human.Duration(p.Left)+" left"))
	}
	d.Add(draw.Cat(draw.Gap(2), draw.Dotted(figures...)), nil)
	s.after.describe(d, nil)
	d.Add(nil)
	if s.stage == stopping {
		d.Add(draw.Cat(draw.Gap(2), draw.Caution("Stopping: settling the messages that are on their way…")))
	} else if p.Waiting != "" {
		d.Add(draw.Cat(draw.Gap(2), draw.Caution(p.Waiting)))
	}
}

func (s *Page) describeOutcome(d *draw.Document) {
	lines, mark := s.outcome.Lines, draw.Good.Of("✓ ")
	if s.err != nil || s.outcome.unsure {
		mark = draw.Warning.Of("! ")
	}
	var lead, details []string
	if len(lines) > 0 {
		d.Add(draw.Cat(mark, draw.Hang, draw.Strong.Of(lines[0])))
		lead, details = setAside(lines[1:], func(line string) bool {
			return line != lines[1] && !strings.HasPrefix(line, warning) // The first has the totals.
		})
		reportLines(d, lead)
	}
	if errors.Is(s.err, context.Canceled) {
		d.Add(draw.Cat(draw.Gap(2), draw.Warning.Of("You stopped the run.")))
	} else if s.err != nil {
		d.Add(draw.ErrorLines(s.err)...)
	}
	if len(s.after.queues) > 0 && len(lines) > 0 {
		d.Section("Since the run", draw.Dim.Of("live"))
		s.after.describe(d, &s.outcome)
	}
	if len(details) > 0 {
		d.Section("Details")
		reportLines(d, details)
	}
}
