package tui

import (
	"encoding/hex"
	"regexp"
	"strings"

	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/view"
)

// bodyShown is how much of a body is laid out; saving gives all of it.
const bodyShown = 1 << 20

// bodyLines lays out the first limit bytes of a body.
func bodyLines(body []byte, form view.BodyForm, limit int) []line {
	var lines []line
	switch shown := body[:min(len(body), limit)]; {
	case len(body) == 0:
		return []line{dim.of("empty")}
	case form == view.AsJSON:
		lines = jsonLines(shown)
	case form == view.AsText:
		lines = plain.lines(string(shown))
	default:
		for row := range strings.Lines(hex.Dump(shown)) {
			const offsetEnd, bytesEnd = 8, 60
			lines = append(lines, cat(dim.of(row[2:offsetEnd]), plain.of(row[offsetEnd:bytesEnd-1]), quoted.of(row[bytesEnd:len(row)-1])))
		}
	}
	if len(body) > limit {
		lines = append(lines, warning.f("… %s more; w saves the whole body", human.Bytes(len(body)-limit)))
	}
	return lines
}

var jsonToken = regexp.MustCompile(`"(?:[^"\\]|\\.)*"?(?:\s*:)?|[{\[]\s*[}\]]|[{}\[\],]|[^\s"{}\[\],]+`)

// jsonLines indents and colours tokens as they were written, so that key order,
// repeated keys and long numbers survive, and so does a text that was cut short.
func jsonLines(text []byte) []line {
	const deepest = 20
	var lines []line
	var row line
	depth := 0
	add := func(token line) {
		if row == nil {
			row = gap(2 * min(depth, deepest))
		}
		row = append(row, token...)
	}
	endRow := func() {
		if row != nil {
			lines, row = append(lines, row), nil
		}
	}
	for _, token := range jsonToken.FindAllString(string(text), -1) {
		switch {
		case token == "{" || token == "[":
			add(dim.of(token))
			endRow()
			depth++
		case token == "}" || token == "]":
			endRow()
			depth--
			add(dim.of(token))
		case token == ",":
			add(dim.of(token))
			endRow()
		case token[0] == '{' || token[0] == '[':
			add(dim.of(token[:1] + token[len(token)-1:]))
		case token[0] == '"' && strings.HasSuffix(token, ":"):
			add(cat(accent.of(strings.TrimRight(token, ": \t\r\n")), dim.of(": "), hang))
		case token[0] == '"':
			add(quoted.of(token))
		default:
			add(literal.of(token))
		}
	}
	endRow()
	return lines
}
