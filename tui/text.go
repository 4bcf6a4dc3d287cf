package tui

import (
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/bolthole-dev/bolthole/internal/safe"
)

// span is text in one tone. Screens make spans with Tone.Of alone, which is
// what keeps a broker's escape sequences from reaching the terminal.
type span struct {
	text string
	tone tone
}

// line is what screens draw with. Only the theme turns it into terminal codes. It is
// cut, wrapped and searched as spans, and not by Lip Gloss as painted text, so that a
// frame paints only the rows in view and a row can still be repainted under the cursor.
type line []span

// of is text in this tone, with its control characters made visible.
func (t tone) of(text string) line {
	if text == "" {
		return nil
	}
	return line{{safe.Line(text), t}}
}

// f formats as fmt.Sprintf does.
func (t tone) f(format string, args ...any) line { return t.of(fmt.Sprintf(format, args...)) }

// lines is for text with line breaks of its own.
func (t tone) lines(text string) []line {
	var out []line
	for row := range strings.Lines(text) {
		out = append(out, t.of(strings.ReplaceAll(strings.TrimRight(row, "\r\n"), "\t", "    ")))
	}
	return out
}

// hang marks the column at which the rest of a wrapped line continues.
var hang = line{{tone: hanging}}

// cat puts parts one after the other.
func cat(parts ...line) line { return slices.Concat(parts...) }

// gap is blank space.
func gap(width int) line { return plain.of(strings.Repeat(" ", max(width, 0))) }

// join puts sep between the parts that are not empty.
func join(sep line, parts ...line) line {
	var out line
	for _, part := range parts {
		if len(part) > 0 && len(out) > 0 {
			out = append(out, sep...)
		}
		out = append(out, part...)
	}
	return out
}

// dotted joins parts with a dot between them.
func dotted(parts ...line) line { return join(faint.of(" · "), parts...) }

func (l line) String() string {
	var text strings.Builder
	for _, s := range l {
		text.WriteString(s.text)
	}
	return text.String()
}

func (l line) width() int {
	width := 0
	for _, s := range l {
		width += ansi.StringWidth(s.text)
	}
	return width
}

// slice returns the part between two byte offsets of l.String().
func (l line) slice(from, to int) line {
	var out line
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
	n := 0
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

// clip shortens l to width, and shows that it did.
func (l line) clip(width int) line {
	text := l.String()
	if fitting(text, width) == len(text) {
		return l
	}
	if width < 1 {
		return nil
	}
	return append(l.slice(0, fitting(text, width-1)), span{"…", dim})
}

// clipMiddle keeps both ends, since queue names tend to differ in the last word.
func (l line) clipMiddle(width int) line {
	over := l.width() - width
	if over <= 0 || width < 8 {
		return l.clip(width)
	}
	text, head := l.String(), (width-1)/3
	return cat(l.slice(0, fitting(text, head)), dim.of("…"), l.slice(fitting(text, head+over+1), len(text))).clip(width)
}

// fit makes l exactly width wide.
func (l line) fit(width int) line {
	l = l.clip(width)
	return cat(l, gap(width-l.width()))
}

func (l line) fitRight(width int) line {
	l = l.clip(width)
	return cat(gap(width-l.width()), l)
}

// spread puts left and right at the two ends of width; left gives way.
func spread(left, right line, width int) line {
	if len(right) == 0 {
		return left.clip(width)
	}
	right = right.clip(width)
	return cat(left.clip(width-right.width()-1).fit(width-right.width()), right)
}

// wrap breaks l at spaces where it can. Later rows start under the hang mark,
// or else under the first word.
func (l line) wrap(width int) []line {
	text := l.String()
	if len(text) <= width || width < 4 {
		return []line{l}
	}
	first := len(text) - len(strings.TrimLeft(text, " "))
	indent := first
	if i := slices.Index(l, hang[0]); i >= 0 {
		first, indent = len(l[:i].String()), l[:i].width()
	}
	indent = min(indent, width/2)

	var rows []line
	for from, margin := 0, 0; from < len(text); margin = indent {
		to := from + max(fitting(text[from:], width-margin), 1)
		next := to
		if to < len(text) {
			if space := from + strings.LastIndexByte(text[from:to+1], ' '); space > max(from+(to-from)/3, first) {
				to, next = space, space+1
			}
		}
		rows = append(rows, cat(gap(margin), l.slice(from, to)))
		from = next
	}
	return rows
}

// wrapAll wraps lines until it has limit rows.
func wrapAll(lines []line, width, limit int) []line {
	var rows []line
	for _, l := range lines {
		rows = append(rows, l.wrap(width)...)
		if len(rows) > limit {
			break
		}
	}
	return rows[:max(min(len(rows), limit), 0)]
}

func indented(by int, lines []line) []line {
	out := make([]line, len(lines))
	for i, l := range lines {
		out[i] = cat(gap(by), l)
	}
	return out
}

// tail keeps the end of l, and shows that its start is cut.
func (l line) tail(width int) line {
	over := l.width() - width
	if over <= 0 {
		return l
	}
	text := l.String()
	return cat(dim.of("…"), l.slice(fitting(text, over+1), len(text)))
}
