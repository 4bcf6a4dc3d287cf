package cmd

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"

	"github.com/bolthole-dev/bolthole/internal/framework"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/letter"
	"github.com/bolthole-dev/bolthole/internal/safe"
	"github.com/bolthole-dev/bolthole/internal/view"
)

// excerpt is the start of a text, on one line.
func excerpt(text string, width int) string {
	short := safe.Line(strings.Join(strings.Fields(text[:min(len(text), 16*width)]), " "))
	return ansi.Truncate(short, width, "...")
}

func ago(at time.Time) string {
	if at.IsZero() {
		return ""
	}
	return human.Duration(time.Since(at))
}

func bodyExcerpt(l *letter.Letter) string {
	if body, _ := l.Body(); utf8.Valid(body) {
		return excerpt(string(body[:min(len(body), 1024)]), 48)
	}
	return "(" + human.Bytes(len(l.Message.Body)) + ", not text)"
}

// letterTable leaves out the columns that no letter has a value for.
func letterTable(letters []*letter.Letter) *table {
	type column struct {
		title string
		cell  func(*letter.Letter) string
	}
	positive := func(n int64) string {
		if n == 0 {
			return ""
		}
		return human.Count(n)
	}
	columns := slices.DeleteFunc([]column{
		{"ID", func(l *letter.Letter) string { return l.ID }},
		{">OFFSET", func(l *letter.Letter) string {
			return strings.Trim(l.Offset.Format(func(n int64) string { return strconv.FormatInt(n, 10) }), "?")
		}},
		{">AGE", func(l *letter.Letter) string { return ago(view.AgeFrom(l)) }},
		{"ORIGIN", func(l *letter.Letter) string { return l.Origin }},
		{"REASON", func(l *letter.Letter) string { return string(l.Reason) }},
		{">DEATHS", func(l *letter.Letter) string { return positive(l.DeathCount()) }},
		{">REDRIVES", func(l *letter.Letter) string { return positive(l.Redrives) }},
		{"KEY", func(l *letter.Letter) string { return excerpt(l.Key, 40) }},
		{"ERROR", func(l *letter.Letter) string { return excerpt(l.ErrorText(), 60) }},
		{"BODY", bodyExcerpt},
	}, func(c column) bool {
		return !slices.ContainsFunc(letters, func(l *letter.Letter) bool { return c.cell(l) != "" })
	})
	cells := make([]string, len(columns))
	for i, c := range columns {
		cells[i] = c.title
	}
	t := newTable(cells...)
	for _, l := range letters {
		for i, c := range columns {
			cells[i] = cmp.Or(c.cell(l), "-")
		}
		t.add(cells...)
	}
	return t
}

func groupTable(field string, groups []letter.Group) *table {
	t := newTable(">COUNT", ">OLDEST", "FIRST ID", strings.ToUpper(safe.Line(field)))
	for _, g := range groups {
		t.add(human.Count(len(g.Letters)), cmp.Or(ago(g.Oldest), "-"), g.Letters[0].ID,
			cmp.Or(excerpt(g.Value, 200), "(none)"))
	}
	return t
}

func printLetters(w io.Writer, letters []*letter.Letter) error {
	for i, l := range letters {
		if _, err := io.WriteString(w, strings.Repeat("\n", min(i, 1))+describeLetter(l)); err != nil {
			return err
		}
	}
	return nil
}

// describeLetter gives the failure first, then the history, the headers and the body.
func describeLetter(l *letter.Letter) string {
	var out strings.Builder
	out.WriteString(l.ID + "\n")
	field := func(name string, lines ...string) {
		for _, line := range lines {
			if line != "" {
				fmt.Fprintf(&out, "  %-11s %s\n", name, safe.Line(line))
				name = ""
			}
		}
	}
	block := func(name, text string) {
		if text != "" {
			fmt.Fprintf(&out, "  %s\n    %s\n", name,
				strings.ReplaceAll(safe.Block(strings.TrimRight(text, "\n")), "\n", "\n    "))
		}
	}
	f := l.Failure
	field("origin", cmp.Or(l.Origin, f.Ambiguous, "not recorded"))
	field("published", fmt.Sprintf("to %s with key %q", cmp.Or(l.Exchange, "the default exchange"), l.Key))
	field("error", l.ErrorText())
	field("framework", f.Framework)
	if f.HasRetries {
		field("retries", human.Count(f.Retries))
	}
	if l.Redrives > 0 {
		field("redriven", human.Plural(l.Redrives, "time"))
	}
	if l.ReturnsLeft.Known {
		field("budget",
			human.Plural(l.ReturnsLeft.Value, "more return")+" before the delivery limit, as this read found it")
	}
	if l.Offset.Known {
		field("offset", strconv.FormatInt(l.Offset.Value, 10))
	}
	field("history", journeyLines(l)...)
	field("properties", fieldLines(view.Properties(l))...)
	field("headers", fieldLines(view.Headers(l))...)
	block("stack trace, root cause first", framework.RootCauseFirst(f.Stack))
	body, err := l.Body()
	if err != nil {
		field("warning", err.Error())
	}
	block("body, "+human.Bytes(len(l.Message.Body)), readableBody(body))
	return out.String()
}

func journeyLines(l *letter.Letter) (lines []string) {
	for _, step := range view.Journey(l) {
		at := "time unknown"
		if !step.At.IsZero() {
			at = step.At.UTC().Format(time.RFC3339)
		}
		lines = append(lines, fmt.Sprintf("%s  %s x%d in %s", at, step.What, step.Count, step.Queue)+
			view.If(step.ParkedBy != "", ", and parked by "+step.ParkedBy))
	}
	return lines
}

func fieldLines(fields []view.Field) (lines []string) {
	for _, f := range fields {
		lines = append(lines,
			f.Name+": "+cmp.Or(view.If(f.InError, "(shown as the error or its stack trace)"), f.Value))
	}
	return lines
}

// deepestIndent bounds the brackets of a body that is laid out: nesting makes the layout grow with its square.
const deepestIndent = 64

func readableBody(body []byte) string {
	switch view.FormOf(body) {
	case view.AsHex:
		return hex.Dump(body)
	case view.AsText:
		return string(body)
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
