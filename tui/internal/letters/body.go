package letters

import (
	"bytes"
	"encoding/hex"
	"regexp"
	"strings"

	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/view"
	"github.com/bolthole-dev/bolthole/tui/internal/draw"
)

// How much of a body is laid out, in bytes and in rows. Saving gives all of it.
const bodyShown, rowsShown = 1 << 20, 20_000

// withinRows is how many bytes of a body make no more than rowsShown rows.
func withinRows(body []byte, form view.BodyForm) int {
	breaks := "\n"
	switch form {
	case view.AsHex:
		return min(len(body), 16*rowsShown)
	case view.AsJSON:
		breaks = ",{}[]"
	}
	end := 0
	for range rowsShown {
		next := bytes.IndexAny(body[end:], breaks)
		if next < 0 {
			return len(body)
		}
		end += next + 1
	}
	return end
}

// bodyLines lays out the first limit bytes of a body.
func bodyLines(body []byte, form view.BodyForm, limit int) []draw.Line {
	var lines []draw.Line
	limit = withinRows(body[:min(len(body), limit)], form)
	switch shown := body[:limit]; {
	case len(body) == 0:
		return []draw.Line{draw.Dim.Of("empty")}
	case form == view.AsJSON:
		lines = jsonLines(shown)
	case form == view.AsText:
		lines = draw.Plain.Lines(string(shown))
	default:
		for row := range strings.Lines(hex.Dump(shown)) {
			const offsetEnd, bytesEnd = 8, 60
			lines = append(lines, draw.Cat(draw.Dim.Of(row[2:offsetEnd]), draw.Plain.Of(row[offsetEnd:bytesEnd-1]),
				draw.Quoted.Of(row[bytesEnd:len(row)-1])))
		}
	}
	if len(body) > limit {
		lines = append(lines, draw.Warning.Sprintf("… %s more; w saves the whole body", human.Bytes(len(body)-limit)))
	}
	return lines
}

var jsonToken = regexp.MustCompile(`"(?:[^"\\]|\\.)*"?(?:\s*:)?|[{\[]\s*[}\]]|[{}\[\],]|[^\s"{}\[\],]+`)

// jsonLines indents and colours tokens as they were written, so that key order,
// repeated keys and long numbers survive, and so does a text that was cut short.
func jsonLines(text []byte) []draw.Line {
	const deepest = 20
	var lines []draw.Line
	var row draw.Line
	depth := 0
	add := func(token draw.Line) {
		if row == nil {
			row = draw.Gap(2 * min(depth, deepest))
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
			add(draw.Dim.Of(token))
			endRow()
			depth++
		case token == "}" || token == "]":
			endRow()
			depth--
			add(draw.Dim.Of(token))
		case token == ",":
			add(draw.Dim.Of(token))
			endRow()
		case token[0] == '{' || token[0] == '[':
			add(draw.Dim.Of(token[:1] + token[len(token)-1:]))
		case token[0] == '"' && strings.HasSuffix(token, ":"):
			add(draw.Cat(draw.Accent.Of(strings.TrimRight(token, ": \t\r\n")), draw.Dim.Of(": "), draw.Hang))
		case token[0] == '"':
			add(draw.Quoted.Of(token))
		default:
			add(draw.Literal.Of(token))
		}
	}
	endRow()
	return lines
}
