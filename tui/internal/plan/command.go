package plan

import (
	"strings"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
)

// quoting is the kind of quotes that a place in a command line is in.
type quoting struct{ opens, closes string }

var (
	unquoted      = quoting{}
	singleQuoted  = quoting{"'", "'"}
	escapesQuoted = quoting{"$'", "'"}
)

// piece is a part of a command line that cannot be broken, and the quotes that are open after it.
type piece struct {
	text  string
	after quoting
}

// pieces takes apart a line that safe.Command wrote.
func pieces(command string) (all []piece) {
	in := unquoted
	for rest := command; rest != ""; {
		_, size := utf8.DecodeRuneInString(rest)
		switch {
		case in == unquoted && strings.HasPrefix(rest, "$'"):
			size, in = 2, escapesQuoted
		case in == unquoted && rest[0] == '\'':
			in = singleQuoted
		case rest[0] == '\'':
			in = unquoted
		case rest[0] == '\\' && in == unquoted:
			size = len(`\'`)
		case rest[0] == '\\' && in == escapesQuoted:
			size = len(`\000`)
		}
		size = min(size, len(rest))
		all, rest = append(all, piece{rest[:size], in}), rest[size:]
	}
	return all
}

// foldCommand breaks a command line into rows that a shell reads as the same command, so that it can be selected with
// the mouse where the terminal has no clipboard. It breaks between words where it can. A row that goes on fills the
// width, since a blank that was selected after its backslash would end the command.
func foldCommand(command string, width int) (rows []string) {
	const indent = "     "
	rest, row := pieces(command), indent[:3]
	for {
		fit, wordEnd, cells := 0, 0, len(row)
		for ; fit < len(rest); fit++ {
			p := rest[fit]
			cells += ansi.StringWidth(p.text)
			if fit > 0 && cells+len(p.after.closes) >= width {
				break
			}
			if p.text == " " && p.after == unquoted && !strings.HasPrefix(wordBefore(rest[:fit]), "--") {
				wordEnd = fit + 1 // but a flag stays with its value
			}
		}
		if fit == len(rest) {
			return append(rows, row+join(rest))
		}
		if wordEnd > 0 {
			row += join(rest[:wordEnd])
			row += strings.Repeat(" ", max(width-1-ansi.StringWidth(row), 0))
			rows, rest, row = append(rows, row+`\`), rest[wordEnd:], indent
			continue
		}
		in := rest[fit-1].after
		rows, rest, row = append(rows, row+join(rest[:fit])+in.closes+`\`), rest[fit:], in.opens
	}
}

func join(pieces []piece) string {
	var text strings.Builder
	for _, p := range pieces {
		text.WriteString(p.text)
	}
	return text.String()
}

func wordBefore(pieces []piece) string {
	text := join(pieces)
	return text[strings.LastIndexByte(text, ' ')+1:]
}
