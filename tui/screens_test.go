package tui

import (
	"errors"
	"flag"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/bolthole-dev/bolthole/internal/doctor"
	"github.com/bolthole-dev/bolthole/internal/journal"
	"github.com/bolthole-dev/bolthole/internal/scan"
	"github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
	"github.com/bolthole-dev/bolthole/internal/view"
	"github.com/bolthole-dev/bolthole/tui/internal/live"
	"github.com/bolthole-dev/bolthole/tui/internal/screen"
)

var update = flag.Bool("update", false, "rewrite the golden screens and docs/keys.md")

func golden(t *testing.T, path, got string) {
	t.Helper()
	if *update {
		brokertest.Must(t, os.WriteFile(path, []byte(got), 0o644))
	}
	want, err := os.ReadFile(path)
	brokertest.Must(t, err)
	if strings.ReplaceAll(string(want), "\r\n", "\n") != got {
		t.Errorf("%s is out of date; if this is right, run go test ./tui -update\n%s", path, got)
	}
}

func pressing(keys string) func(*scene)  { return func(s *scene) { s.keys(keys) } }
func inLetters(keys string) func(*scene) { return func(s *scene) { s.readDeadLetters().keys(keys) } }

func inPlan(keys string) func(*scene) {
	return func(s *scene) {
		s.planned()
		s.keys(keys)
	}
}

func inIncident(report scan.Report, keys string) func(*scene) {
	return func(s *scene) { s.readIncident(report).keys(keys) }
}

var oneRefused = scan.Report{Cut: true, Warnings: []string{
	"skipped refunds.dlq: cannot read refunds.dlq safely: its delivery limit is 0\n" +
		"  Lift the limit:  bolthole peek refunds.dlq --lift-limit",
}}

var screens = map[string]func(*scene){
	"overview":     pressing(""),
	"finding":      pressing("enter"),
	"queues":       pressing("2 j j"),
	"queue":        pressing("2 j j enter"),
	"super-stream": pressing("2 j enter"),
	"dead-letters": pressing("3"),
	"graph":        pressing("4"),
	"focus":        pressing("3 f"),
	"route":        pressing("t shop enter order.eu.placed enter"),
	"consumers":    pressing("5"),
	"go-to":        pressing(": ord"),
	"causes":       inLetters(""),
	"group-by":     inLetters("g"),
	"messages":     inLetters("enter space space"),
	"message":      inLetters("enter enter"),
	"hex":          inLetters("enter enter b b /tea enter G"),
	"bad-filter":   inLetters("/reasn==1&&key==2 enter"),
	"help":         inLetters("?"),
	"plan":         inPlan("2"),
	"progress":     inPlan("24 enter"),
	"result":       inPlan("24 enter esc"),
	"history": func(s *scene) {
		s.parked[historyTab][0].(*screen.History).Take([]view.Run{{
			Start: journal.Start{
				Run: "20260314-030200-abcde", Action: "redrive", Started: night.Add(-12 * time.Minute), User: "ops",
				Host: "bastion", BrokerUser: "ops", Broker: "amqps://mq.example:5671", Context: "prod-eu",
				Vhost: "shop", Source: "orders.dlq", Target: "origin", Reason: "gateway is back",
			},
			End: journal.End{
				Outcome: journal.Partial, Moved: 23, Kept: new(6), InDoubt: 1, InDoubtIDs: []string{"9f3c2a1b0004"},
			},
		}}, nil)
		s.keys("6")
	},
	"offline": func(s *scene) {
		s.Live.Err, s.Now = errors.New("mq.example:15671 does not answer"), func() time.Time {
			return night.Add(42 * time.Second)
		}
		s.keys("2")
	},
	"loading": func(s *scene) {
		r := s.keys("3 enter").reading()
		r.Busy, r.Scanned, r.Depth = true, 400, 1204
	},
	"reading": func(s *scene) {
		r := s.readDeadLetters().reading()
		r.Busy, r.Scanned, r.Depth = true, 30, 1204
	},
	"partial":          func(s *scene) { s.readAPart() },
	"rotate":           func(s *scene) { s.readAPart().keys("R") },
	"all-dead-letters": func(s *scene) { s.spread() },
	"incident":         inIncident(scan.Report{Complete: true}, ""),
	"incident-letters": inIncident(scan.Report{Complete: true}, "enter"),
	"incident-refused": inIncident(oneRefused, ""),
	"warnings":         inIncident(oneRefused, "W"),
	"empty": func(s *scene) {
		s.Live.TakeSurvey(live.NewSurvey(&view.Diagnosis{Facts: &doctor.Facts{}}, night))
		s.keys("3")
	},
}

func TestGoldenScreens(t *testing.T) {
	t.Parallel()
	client := shopClient(t)
	for name, stage := range screens {
		var got string
		for _, size := range []tea.WindowSizeMsg{{Width: 80, Height: 24}, {Width: 160, Height: 50}} {
			s := shop(t, client)
			s.Update(size)
			stage(s)
			got += fmt.Sprintf("=== %d×%d\n%s", size.Width, size.Height, s.text())
		}
		golden(t, "testdata/"+name+".txt", got)
	}
}

func TestEveryScreenFitsAnyWindow(t *testing.T) {
	t.Parallel()
	client := shopClient(t)
	for name, stage := range screens {
		s := shop(t, client)
		stage(s)
		for _, width := range []int{1, 2, 3, 7, 20, 41, 79, 149, 150, 400} {
			for _, height := range []int{1, 2, 5, 11, 12, 24, 34, 120} {
				s.Update(tea.WindowSizeMsg{Width: width, Height: height})
				rows := strings.Split(s.View().Content, "\n")
				if len(rows) != height {
					t.Errorf("%s at %d×%d has %d rows", name, width, height, len(rows))
				}
				for _, row := range rows {
					if ansi.StringWidth(row) > width {
						t.Errorf("%s at %d×%d is too wide: %q", name, width, height, row)
					}
				}
			}
		}
	}
}

func TestRandomKeysBreakNoScreen(t *testing.T) {
	t.Parallel()
	client := shopClient(t)
	// Left out are the keys that write files or quit. The digits confirm the plan now and then.
	keys := strings.Fields(`enter enter esc esc space up down pgup pgdown home tab backspace 24 24 1 3 4 5 6
		z h l s S G j k n N ! b a g i f t H m y v u p A L F R W x o c / ? :`)
	pressedOn := map[string]int{
		"nothing has moved yet": 0, "9 of 24": 0, "Moved 24 messages": 0, "find the causes": 0, "in common": 0,
		"This is a write": 0, "reading…": 0, "warnings ─": 0,
	}
	for name, stage := range screens {
		s, random := shop(t, client), rand.New(rand.NewPCG(uint64(crc32.ChecksumIEEE([]byte(name))), 0))
		stage(s)
		var pressed []string
		text := s.text()
		for range 60 {
			for phrase := range pressedOn {
				pressedOn[phrase] += strings.Count(text, phrase)
			}
			pressed = append(pressed, keys[random.IntN(len(keys))])
			text = s.keys(pressed[len(pressed)-1]).text()
			if strings.Count(text, "\n") != usualHeight {
				t.Fatalf("%s after %s:\n%s", name, pressed, text)
			}
		}
	}
	for phrase, times := range pressedOn {
		if times == 0 {
			t.Errorf("no key was pressed on the screen that says %q", phrase)
		}
	}
}

func TestPlainTerminalsLoseNoMeaning(t *testing.T) {
	t.Parallel()
	client, colour := shopClient(t), regexp.MustCompile(`\x1b\[[\d;]*\b(3\d|4\d|9\d)[\d;]*m`)
	for name, stage := range screens {
		full, plain := shop(t, client), shop(t, client, "NO_COLOR=1", "LC_ALL=C")
		stage(full)
		stage(plain)
		rich, poor := full.View().Content, plain.View().Content
		if !colour.MatchString(rich) || colour.MatchString(poor) {
			t.Errorf("%s: NO_COLOR made no difference", name)
		}
		if strings.ContainsFunc(poor, func(r rune) bool { return r > unicode.MaxASCII }) {
			t.Errorf("%s is not ASCII:\n%s", name, poor)
		}
		// Only the two wide names and the one wide body may be lost: every glyph of ours has a stand-in.
		rich, poor = strings.NewReplacer("注文サービス", "????????????", "茶", "??").Replace(ansi.Strip(rich)),
			ansi.Strip(poor)
		if strings.Count(rich, "?") != strings.Count(poor, "?") {
			t.Errorf("%s has a glyph without a stand-in:\n%s", name, poor)
		}
	}
}

func TestALightBackgroundGetsDarkInk(t *testing.T) {
	t.Parallel()
	s := shop(t, shopClient(t))
	s.Update(tea.BackgroundColorMsg{Color: ansi.BrightWhite})
	if asked, told := s.View().Content, shop(t, s.Live.Client, "BOLTHOLE_THEME=light").View().Content; asked != told ||
		asked == shop(t, s.Live.Client).View().Content {
		t.Error("the terminal's answer did not choose the light theme")
	}
}

func TestKeyReferenceIsCurrent(t *testing.T) {
	doc := "# Keys\n\nPress `?` in the UI for the keys of the screen in view, and for why one is disabled. Where two " +
		"rows\n" +
		"name the same key and both apply, the earlier has it. `go test ./tui -update` writes this page.\n"
	for _, group := range actionTable(nil) {
		doc += "\n## " + group.title + "\n\n| Keys | Action |\n|---|---|\n"
		for _, act := range group.actions {
			if row := fmt.Sprintf("| `%s` | %s |\n", strings.ReplaceAll(act.allKeys(), " ", "` `"),
				act.help); !strings.HasSuffix(doc, row) {
				doc += row
			}
		}
	}
	golden(t, "../docs/keys.md", doc)
}
