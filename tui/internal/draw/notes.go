package draw

import "strings"

// Placard fills a screen that has no rows: it is loading, empty or failed.
func Placard(width int, lines ...Line) []Line {
	const most = 40
	return append([]Line{nil}, Indented(2, WrapAll(lines, width-4, most))...)
}

// KeyHint is a key with what it does.
func KeyHint(key, label string) Line { return Cat(Heading.Of(key), Dim.Of(" "+label)) }

// Rule is a line across the window with text let into it.
func Rule(left, right Line, width int) Line {
	stroke := func(n int) Line { return border.Of(strings.Repeat("─", max(n, 0))) }
	if len(right) > 0 {
		right = Cat(Gap(1), right.Clip(width*3/5), Gap(1), stroke(1))
	}
	if len(left) > 0 {
		left = Cat(stroke(1), Gap(1), left.ClipMiddle(width-right.Width()-4), Gap(1))
	}
	return Cat(left, stroke(width-left.Width()-right.Width()), right)
}

// ErrorLines is the cause, then its next steps.
func ErrorLines(err error) (lines []Line) {
	lead := Bad.Of("✗ ")
	for row := range strings.Lines(err.Error()) {
		lines, lead = append(lines, Cat(lead, Hang, Plain.Of(strings.TrimSpace(row)))), Dim.Of("  · ")
	}
	return lines
}

// Caution is a warning in a line.
func Caution(text string) Line { return Cat(Warning.Of("! "), Hang, Plain.Of(text)) }
