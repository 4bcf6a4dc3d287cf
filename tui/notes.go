package tui

import "strings"

// placard fills a screen that has no rows: it is loading, empty or failed.
func placard(width int, lines ...line) []line {
	const most = 40
	return append([]line{nil}, indented(2, wrapAll(lines, width-4, most))...)
}

// keyHint is a key with what it does.
func keyHint(key, label string) line { return cat(heading.of(key), dim.of(" "+label)) }

// rule is a line across the window with text let into it.
func rule(left, right line, width int) line {
	stroke := func(n int) line { return border.of(strings.Repeat("─", max(n, 0))) }
	if len(right) > 0 {
		right = cat(gap(1), right.clip(width*3/5), gap(1), stroke(1))
	}
	if len(left) > 0 {
		left = cat(stroke(1), gap(1), left.clipMiddle(width-right.width()-4), gap(1))
	}
	return cat(left, stroke(width-left.width()-right.width()), right)
}

// errorLines is the cause, then its next steps.
func errorLines(err error) (lines []line) {
	lead := bad.of("✗ ")
	for row := range strings.Lines(err.Error()) {
		lines, lead = append(lines, cat(lead, hang, plain.of(strings.TrimSpace(row)))), dim.of("  · ")
	}
	return lines
}

// caution is a warning in a line.
func caution(text string) line { return cat(warning.of("! "), hang, plain.of(text)) }
