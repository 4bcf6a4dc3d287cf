package view

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/bolthole-dev/bolthole/internal/letter"
	"github.com/bolthole-dev/bolthole/internal/payload"
)

// BodyForm is a way to show a body.
type BodyForm int

// The forms, the most telling first.
const (
	AsJSON BodyForm = iota
	AsText
	AsHex
)

func (f BodyForm) String() string { return [...]string{"JSON", "text", "hex"}[f] }

// FormOf is the most telling form in which a body can be shown.
func FormOf(body []byte) BodyForm {
	switch {
	case !utf8.Valid(body) || bytes.Contains(body, []byte{0}):
		return AsHex
	case json.Valid(body):
		return AsJSON
	}
	return AsText
}

// The bounds of a body that is laid out. Its layout grows with its size times the depth of its brackets.
const largestIndented, deepestIndent = 256 << 10, 64

// IndentJSON lays a body out, unless it is past those bounds or is not JSON.
func IndentJSON(body []byte) string {
	if len(body) > largestIndented {
		return payload.AsJSON(body).Text()
	}
	depth, deepest := 0, 0
	for _, b := range body {
		switch b {
		case '[', '{':
			depth++
			deepest = max(deepest, depth)
		case ']', '}':
			depth = max(depth-1, 0)
		}
	}
	var pretty bytes.Buffer
	if deepest > deepestIndent || json.Indent(&pretty, body, "", "  ") != nil {
		return string(body)
	}
	return pretty.String()
}

// BodyDiff is the lines that another body would take from a letter's, which begin with "- ", and those that it would
// add, which begin with "+ ". It gives no more than most, and no redacted value.
func BodyDiff(l *letter.Letter, body []byte, most int) (lines []string) {
	const widest = 200
	laidOut := func(l *letter.Letter) (text []byte) {
		l.Open(func(c letter.Content) { text = []byte(IndentJSON(c.Bytes) + "\n") })
		return bytes.ReplaceAll(text, []byte(",\n"), []byte("\n")) // or a new last member would change its neighbour
	}
	before, after := laidOut(l.Shown()), laidOut(l.ShownWith(body)) // One that does not decompress is shown as it is.
	_, hunks, _ := strings.Cut(string(diff.Diff("", before, "", after)), "\n@@")
	changed := 0
	for line := range strings.Lines(hunks) {
		if line[0] != '-' && line[0] != '+' {
			continue
		}
		if changed++; changed <= most {
			text := strings.TrimSpace(line[1:])
			lines = append(lines, fmt.Sprintf("%c %.*s%s", line[0], widest, text, If(len(text) > widest, "...")))
		}
	}
	switch {
	case changed == 0:
		return []string{"(the difference is in redacted values or in the layout)"}
	case changed > most:
		lines = append(lines, fmt.Sprintf("(and %d more)", changed-most))
	}
	return lines
}
