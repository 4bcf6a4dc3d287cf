package cmd

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"
	"pgregory.net/rapid"

	"github.com/bolthole-dev/bolthole/internal/journal"
	"github.com/bolthole-dev/bolthole/internal/opt"
	"github.com/bolthole-dev/bolthole/internal/safe"
	"github.com/bolthole-dev/bolthole/internal/scan"
	"github.com/bolthole-dev/bolthole/internal/triage"
	"github.com/bolthole-dev/bolthole/internal/view"
)

// incident has so many causes of ten letters, with text in every place where the broker's can be.
func incident(causes int, text string) *view.Triage {
	now := time.Now()
	t := &view.Triage{Time: now, Queues: []scan.Coverage{
		{Name: text, Vhost: text, Scanned: 10 * causes, Matched: 10 * causes, Skipped: opt.Some(text)},
		{Name: text, Vhost: text + "2", Skipped: opt.Some(text)},
	}}
	t.Letters = 10 * causes
	place := triage.Place{Name: text, Vhost: text, Count: 10}
	for n := range causes {
		t.Causes = append(t.Causes, triage.Cause{
			Name: fmt.Sprint("cause ", n, " ", text), Error: opt.Some(text), Count: 10,
			First: opt.Some(now.Add(-time.Hour)), Last: opt.Some(now.Add(-time.Minute)), Stopped: opt.Some(true),
			Timeline: triage.Timeline{Counts: make([]int, triage.TimelineSteps)},
			Queues:   []triage.Place{place}, Origins: []triage.Origin{{Place: place},
				{Place: triage.Place{Vhost: "/"}}},
			Common:  []triage.Common{{Field: text, Value: text, Share: 1, Rest: opt.Some(0.0)}},
			Command: safe.Command("bolthole", "redrive", "--dead", "--filter", text),
		})
	}
	return t
}

func TestTriageFitsTheScreenAndAccountsForEveryCause(t *testing.T) {
	more := regexp.MustCompile(`And (\d+) more cause`)
	for _, text := range []string{"orders", strings.Repeat("注文", 15)} {
		for causes := range 41 {
			out := triageText(incident(causes, text), 80, 24, false)
			if rows := strings.Count(ansi.Hardwrap(out, 80, true), "\n"); rows > 22 {
				t.Fatalf("%d causes take %d rows:\n%s", causes, rows, out)
			}
			hidden := 0
			if m := more.FindStringSubmatch(out); m != nil {
				hidden, _ = strconv.Atoi(m[1])
			}
			if strings.Count(out, "  cause ")+hidden != causes || causes > 0 &&
				!strings.Contains(out, "bolthole redrive") {
				t.Fatalf("%d causes are shown as:\n%s", causes, out)
			}
		}
	}
	for name, out := range map[string]string{
		"--full": triageText(incident(40, "q"), 80, 24, true),
		"a pipe": triageText(incident(40, "q"), math.MaxInt32, math.MaxInt32, false),
	} {
		if got := strings.Count(out, "bolthole redrive"); got != 40 {
			t.Errorf("%s gets %d of 40 causes", name, got)
		}
	}
}

// outsideCode is what is left of Markdown without its fenced blocks and code spans, by CommonMark's rules.
func outsideCode(markdown string) string {
	var out strings.Builder
	backticks, fence := regexp.MustCompile("`+"), ""
	for line := range strings.Lines(markdown) {
		switch {
		case fence != "":
			if bare := strings.TrimSpace(line); strings.HasPrefix(bare, fence) && strings.Trim(bare, "`") == "" {
				fence = ""
			}
		case strings.HasPrefix(line, "```"):
			fence = backticks.FindString(line)
		default:
			open, from := 0, 0
			for _, run := range backticks.FindAllStringIndex(line, -1) {
				if length := run[1] - run[0]; open == 0 {
					out.WriteString(line[from:run[0]])
					open, from = length, run[0]
				} else if length == open {
					open, from = 0, run[1]
				}
			}
			out.WriteString(line[from:])
		}
	}
	return out.String()
}

func TestBrokerTextStaysTextInATriage(t *testing.T) {
	piece := rapid.SampledFrom([]string{
		"`", "``", "```", " ", "\n", "\r", "\n\n# ", "\n```\n", `\`, "|", "<img src=x>", "[a](b)", "@all", "\x1b[2J", "\u202e",
	})
	ticketWith := func(text string) string {
		run := view.Run{
			Start: journal.Start{Run: text, Action: text, Source: text, User: text, Selection: text, Reason: text},
			End:   journal.End{Outcome: journal.Outcome(text)},
		}
		return triageMarkdown(incident(2, text), text, []view.Run{run}, false)
	}
	digits := regexp.MustCompile(`\d+`) // The clock moves.
	prose := func(text string) string { return digits.ReplaceAllString(outsideCode(ticketWith(text)), "0") }
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(piece, 1, 6).Draw(t, "text"), "")
		if got, want := prose(text), prose("plain"); got != want {
			t.Fatalf("outside code there is\n%s\nwant\n%s", got, want)
		}
		for _, out := range []string{ticketWith(text), triageText(incident(9, text), 80, 24, false)} {
			if strings.ContainsAny(out, "\x1b\r\u202e") {
				t.Fatalf("a terminal would obey %q", out)
			}
		}
	})
}
