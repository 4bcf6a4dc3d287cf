package cmd

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"

	"github.com/bolthole-dev/bolthole/inspect"
	"github.com/bolthole-dev/bolthole/internal/framework"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/letter"
	"github.com/bolthole-dev/bolthole/internal/payload"
	"github.com/bolthole-dev/bolthole/internal/safe"
	"github.com/bolthole-dev/bolthole/internal/spool"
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

func bodyExcerpt(l *letter.Letter, width int) (text string) {
	l.Open(func(c letter.Content) {
		text = "(" + human.Bytes(l.Size()) + ", not text)"
		if body := c.Best(); utf8.Valid(body) {
			text = excerpt(string(body[:min(len(body), 1024)]), width)
		}
	})
	return text
}

func newLetterTable(rows *spool.Buffer) *longTable {
	return newLongTable(rows,
		"VHOST", "QUEUE", "ID", ">OFFSET", ">AGE", "ORIGIN", "REASON", ">DEATHS", ">REDRIVES", "KEY", "ERROR", "BODY")
}

func letterRow(l *letter.Letter, scope inspect.Scope) []string {
	positive := func(n int64) string { return view.If(n != 0, human.Count(n)) }
	return []string{
		view.If(scope.AllVhosts, l.Vhost), view.If(scope.Several(), l.Queue), l.ID,
		view.If(l.Offset.Known, strconv.FormatInt(l.Offset.Value, 10)), ago(view.AgeFrom(l)), l.Origin,
		string(l.Reason), positive(l.DeathCount()), positive(l.Redrives), excerpt(l.Key, 40),
		excerpt(l.ErrorText(), 60), bodyExcerpt(l, 48),
	}
}

// printGroups goes through the groups twice, first for the widths, since there may be as many as there are letters.
func printGroups(w io.Writer, field string, groups *spool.Groups) error {
	t, now := newTable(">COUNT", ">OLDEST", "FIRST ID", strings.ToUpper(safe.Line(field))), time.Now()
	rows := func(yield func([]string) bool) {
		if !yield(t.rows[0]) {
			return
		}
		for g := range groups.All {
			oldest := cmp.Or(view.If(!g.Oldest.IsZero(), human.Duration(now.Sub(g.Oldest))), "-")
			if !yield([]string{human.Count(g.Count), oldest, g.FirstID, cmp.Or(excerpt(g.Value, 200), "(none)")}) {
				return
			}
		}
	}
	widths := make([]int, len(t.right))
	for row := range rows {
		widen(widths, row)
	}
	for row := range rows {
		if _, err := io.WriteString(w, t.line(row, widths)); err != nil {
			return err
		}
	}
	return groups.Err()
}

// describeLetter gives the failure first, then the history and the headers. printBody follows it.
func describeLetter(l *letter.Letter, scope inspect.Scope, hits []letter.Hit) string {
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
	f := l.Failure
	field("vhost", view.If(scope.AllVhosts, l.Vhost))
	field("queue", view.If(scope.Several(), l.Queue))
	var found []string
	for _, hit := range hits {
		found = append(found, hit.Field+": "+hit.Excerpt)
	}
	field("found in", found...)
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
	_ = printBlock(&out, "stack trace, root cause first", framework.RootCauseFirst(f.Stack)) // a Builder does not fail
	return out.String()
}

// printBlock indents a text under its name. An empty one leaves nothing.
func printBlock(w io.Writer, name, text string) error {
	if text == "" {
		return nil
	}
	_, err := io.WriteString(w, "  "+name+"\n    ")
	for text = strings.TrimRight(text, "\n"); text != "" && err == nil; {
		// A piece must split neither a character nor a CR LF.
		const size = 32 << 10
		end := min(len(text), size)
		for end < min(len(text), size+utf8.UTFMax) && (!utf8.RuneStart(text[end]) || text[end] == '\n') {
			end++
		}
		_, err = io.WriteString(w, strings.ReplaceAll(safe.Block(text[:end]), "\n", "\n    "))
		text = text[end:]
	}
	if err == nil {
		_, err = io.WriteString(w, "\n")
	}
	return err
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

func printBody(w io.Writer, l *letter.Letter) (err error) {
	l.Open(func(c letter.Content) {
		name := view.Join("body", human.Bytes(l.Size()), view.If(c.Err == nil, string(c.Format)))
		if c.Err != nil {
			_, _ = fmt.Fprintf(w, "  %-11s %s\n", "warning", safe.Line(c.Err.Error())) // The next write fails too.
		}
		switch body := c.Best(); view.FormOf(body) {
		case view.AsHex:
			err = printHex(w, name, body)
		case view.AsJSON:
			err = printBlock(w, name, view.IndentJSON(body))
		default:
			err = printBlock(w, name, payload.AsJSON(body).Text())
		}
	})
	return err
}

// printHex writes the lines of hex.Dump a few at a time, since they are five times the size of the body.
func printHex(w io.Writer, name string, body []byte) error {
	var dump bytes.Buffer
	dumper := hex.Dumper(&dump)
	_, err := io.WriteString(w, "  "+name+"\n")
	for len(body) > 0 && err == nil {
		size := min(len(body), 1024*16) // whole lines
		_, _ = dumper.Write(body[:size])
		if body = body[size:]; len(body) == 0 {
			_ = dumper.Close()
		}
		lines := strings.TrimSuffix(dump.String(), "\n")
		_, err = io.WriteString(w, "    "+strings.ReplaceAll(lines, "\n", "\n    ")+"\n")
		dump.Reset()
	}
	return err
}
