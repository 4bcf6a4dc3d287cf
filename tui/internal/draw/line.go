// Package draw is what screens draw with: lines of text in tones, documents and
// figures, and the theme that paints them. Text becomes a Line only by way of a
// Tone, which keeps a broker's escape sequences from reaching the terminal.
package draw

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"

	"github.com/bolthole-dev/bolthole/internal/safe"
)

// span is text in one tone. Screens make spans with Tone.Of alone, which is
// what keeps a broker's escape sequences from reaching the terminal.
type span struct {
	text string
	tone Tone
}

// Line is what screens draw with. Only the theme turns it into terminal codes. It is
// cut, wrapped and searched as spans, and not by Lip Gloss as painted text, so that a
// frame paints only the rows in view and a row can still be repainted under the cursor.
type Line []span

// Of is text in this tone, with its control characters made visible.
func (t Tone) Of(text string) Line {
	if text == "" {
		return nil
	}
	return Line{{safe.Line(text), t}}
}

// Sprintf formats as fmt.Sprintf does.
func (t Tone) Sprintf(format string, args ...any) Line { return t.Of(fmt.Sprintf(format, args...)) }

// Lines is like Of, for text with line breaks of its own.
func (t Tone) Lines(text string) []Line {
	var out []Line
	for row := range strings.Lines(text) {
		out = append(out, t.Of(strings.ReplaceAll(strings.TrimRight(row, "\r\n"), "\t", "    ")))
	}
	return out
}

// Hang marks the column at which the rest of a wrapped line continues.
var Hang = Line{{tone: hanging}}

// Cat puts parts one after the other.
func Cat(parts ...Line) Line { return slices.Concat(parts...) }

// Gap is blank space.
func Gap(width int) Line {
	if width <= 0 {
		return nil
	}
	return Line{{strings.Repeat(" ", width), Plain}}
}

// Join puts sep between the parts that are not empty.
func Join(sep Line, parts ...Line) Line {
	var out Line
	for _, part := range parts {
		if len(part) > 0 && len(out) > 0 {
			out = append(out, sep...)
		}
		out = append(out, part...)
	}
	return out
}

// Dotted joins parts with a dot between them.
func Dotted(parts ...Line) Line { return Join(Faint.Of(" · "), parts...) }

func (l Line) String() string {
	var text strings.Builder
	for _, s := range l {
		text.WriteString(s.text)
	}
	return text.String()
}

func (l Line) Width() int {
	width := 0
	for _, s := range l {
		width += cellsOf(s.text)
	}
	return width
}

// cellsOf is the width of text.
func cellsOf(text string) int {
	plain := plainPrefix(text)
	if plain == len(text) {
		return plain
	}
	return plain + ansi.StringWidth(text[plain:])
}

// plainPrefix is how many bytes at the start of text are a cell each. Most text is all such, and finding its graphemes
// would be a third of the work of a frame.
func plainPrefix(text string) int {
	for i := range len(text) {
		if text[i] < ' ' || text[i] > '~' {
			return max(i-1, 0) // This may be an accent on the one before.
		}
	}
	return len(text)
}

// slice returns the part between two byte offsets of l.String().
func (l Line) slice(from, to int) Line {
	var out Line
	for _, s := range l {
		if lo, hi := max(from, 0), min(to, len(s.text)); lo < hi {
			out = append(out, span{s.text[lo:hi], s.tone})
		}
		from, to = from-len(s.text), to-len(s.text)
	}
	return out
}

// fitting returns how many bytes of text fit in width cells.
func fitting(text string, width int) int {
	n := max(min(plainPrefix(text[:min(len(text), max(width, 0)+1)]), width), 0)
	width -= n
	for n < len(text) {
		cluster, cells := ansi.FirstGraphemeCluster(text[n:], ansi.GraphemeWidth)
		width -= cells
		if width < 0 {
			break
		}
		n += len(cluster)
	}
	return n
}

// Clip shortens l to width, and shows that it did.
func (l Line) Clip(width int) Line {
	if l.surelyFits(width) {
		return l
	}
	text := l.String()
	if fitting(text, width) == len(text) {
		return l
	}
	if width < 1 {
		return nil
	}
	return append(l.slice(0, fitting(text, width-1)), span{"…", Dim})
}

// surelyFits is a quick test for a line that needs no cutting. A long text is not measured to its end.
func (l Line) surelyFits(width int) bool {
	for _, s := range l {
		if len(s.text) > utf8.UTFMax*width {
			return false
		}
		width -= cellsOf(s.text)
	}
	return width >= 0
}

// ClipMiddle keeps both ends, since queue names tend to differ in the last word.
func (l Line) ClipMiddle(width int) Line {
	over := l.Width() - width
	if over <= 0 || width < 8 {
		return l.Clip(width)
	}
	text, head := l.String(), (width-1)/3
	return Cat(l.slice(0, fitting(text, head)), Dim.Of("…"), l.slice(fitting(text, head+over+1), len(text))).Clip(width)
}

// Fit makes l exactly width wide.
func (l Line) Fit(width int) Line {
	l = l.Clip(width)
	return Cat(l, Gap(width-l.Width()))
}

func (l Line) FitRight(width int) Line {
	l = l.Clip(width)
	return Cat(Gap(width-l.Width()), l)
}

// Spread puts left and right at the two ends of width; left gives way.
func Spread(left, right Line, width int) Line {
	if len(right) == 0 {
		return left.Clip(width)
	}
	right = right.Clip(width)
	return Cat(left.Clip(width-right.Width()-1).Fit(width-right.Width()), right)
}

// Wrap breaks l at spaces where it can. Later rows start under the hang mark,
// or else under the first word.
func (l Line) Wrap(width int) []Line {
	text := l.String()
	if len(text) <= width || width < 4 {
		return []Line{l}
	}
	first := len(text) - len(strings.TrimLeft(text, " "))
	indent := first
	if i := slices.Index(l, Hang[0]); i >= 0 {
		first, indent = len(l[:i].String()), l[:i].Width()
	}
	indent = min(indent, width/2)

	var rows []Line
	for from, margin := 0, 0; from < len(text); margin = indent {
		to := from + max(fitting(text[from:], width-margin), 1)
		next := to
		if to < len(text) {
			if space := from + strings.LastIndexByte(text[from:to+1], ' '); space > max(from+(to-from)/3, first) {
				to, next = space, space+1
			}
		}
		rows = append(rows, Cat(Gap(margin), l.slice(from, to)))
		from = next
	}
	return rows
}

// WrapAll wraps lines until it has limit rows.
func WrapAll(lines []Line, width, limit int) []Line {
	var rows []Line
	for _, l := range lines {
		rows = append(rows, l.Wrap(width)...)
		if len(rows) > limit {
			break
		}
	}
	return rows[:max(min(len(rows), limit), 0)]
}

// Indented moves lines to the right.
func Indented(by int, lines []Line) []Line {
	out := make([]Line, len(lines))
	for i, l := range lines {
		out[i] = Cat(Gap(by), l)
	}
	return out
}

// Tail keeps the end of l, and shows that its start is cut.
func (l Line) Tail(width int) Line {
	over := l.Width() - width
	if over <= 0 {
		return l
	}
	text := l.String()
	return Cat(Dim.Of("…"), l.slice(fitting(text, over+1), len(text)))
}
