package tui

import (
	"errors"
	"flag"
	"fmt"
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
	"github.com/bolthole-dev/bolthole/internal/opt"
	"github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
	"github.com/bolthole-dev/bolthole/redrive"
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
	"plan":         func(s *scene) { s.planned(); s.keys("2") },
	"progress": func(s *scene) {
		page := s.planned()
		page.stage, page.progress, s.running = running, redrive.Progress{Done: 9, Total: 24, Rate: 5, Left: 3 * time.Second, Waiting: "orders holds 50"}, page
	},
	"result": func(s *scene) {
		page, some := s.planned(), opt.Some[int64]
		page.finish(outcome{lines: []string{"Moved 24 messages from orders.dlq in 5 s", "run 20260314-031400-abcde"}, removed: 24}, nil)
		page.after = targetWatch{before: some(30), queues: []followed{{"orders", some(0), some(2), []int64{0, 20, 9, 0}}, {"orders.dlq", some(8), some(0), []int64{30, 6, 6, 8}}}}
	},
	"history": func(s *scene) {
		h, kept := s.parked[historyTab][0].(*history), 6
		h.readAt, h.loaded, h.runs = night, true, []journal.Run{{
			Start: journal.Start{Run: "20260314-030200-abcde", Action: "redrive", Started: night.Add(-12 * time.Minute), User: "ops", Host: "bastion",
				BrokerUser: "ops", Broker: "amqps://mq.example:5671", Context: "prod-eu", Vhost: "shop", Source: "orders.dlq", Target: "origin", Reason: "gateway is back"},
			End: journal.End{Outcome: journal.Partial, Moved: 23, Kept: &kept, InDoubt: 1, InDoubtIDs: []string{"9f3c2a1b0004"}},
		}}
		s.keys("6")
	},
	"offline": func(s *scene) {
		s.live.err, s.now = errors.New("mq.example:15671 does not answer"), func() time.Time { return night.Add(42 * time.Second) }
		s.keys("2")
	},
	"loading": func(s *scene) {
		s.readDeadLetters()
		r := s.top().(*letterList).reading
		r.busy, r.scanned, r.depth = true, 400, 1204
	},
	"empty": func(s *scene) {
		s.live.takeSurvey(newSurvey(&doctor.Facts{}, doctor.Report{}, nil, night))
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

func TestNoKeyBreaksAnyScreen(t *testing.T) {
	t.Parallel()
	client := shopClient(t)
	for name, stage := range screens {
		s := shop(t, client)
		stage(s)
		for range 3 {
			for _, key := range strings.Fields("space z h l s S G k n N ! b a g pgdown pgup home esc") {
				s.prompt = nil
				if _, isPlan := s.top().(*runPage); !isPlan {
					s.press(key)
				}
				if text := s.settle().text(); strings.Count(text, "\n") != usualHeight {
					t.Fatalf("%s after %s:\n%s", name, key, text)
				}
			}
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
		rich, poor = strings.NewReplacer("注文サービス", "????????????", "茶", "??").Replace(ansi.Strip(rich)), ansi.Strip(poor)
		if strings.Count(rich, "?") != strings.Count(poor, "?") {
			t.Errorf("%s has a glyph without a stand-in:\n%s", name, poor)
		}
	}
}

func TestALightBackgroundGetsDarkInk(t *testing.T) {
	t.Parallel()
	s := shop(t, shopClient(t))
	s.Update(tea.BackgroundColorMsg{Color: ansi.BrightWhite})
	if asked, told := s.View().Content, shop(t, s.live.client, "BOLTHOLE_THEME=light").View().Content; asked != told || asked == shop(t, s.live.client).View().Content {
		t.Error("the terminal's answer did not choose the light theme")
	}
	for tone, ink := range inks {
		if r, g, b, _ := ink.light.RGBA(); (r+2*g+b)/4 > 0xb000 {
			t.Errorf("tone %d is too pale for a white page", tone)
		}
	}
}

func TestKeyReferenceIsCurrent(t *testing.T) {
	doc := "# Keys\n\nPress `?` in the UI for the keys of the screen in view, and for why one is disabled. Where two rows\n" +
		"name the same key and both apply, the earlier has it. `go test ./tui -update` writes this page.\n"
	for _, group := range actionTable(nil) {
		doc += "\n## " + group.title + "\n\n| Keys | Action |\n|---|---|\n"
		for _, act := range group.actions {
			if row := fmt.Sprintf("| `%s` | %s |\n", strings.ReplaceAll(act.allKeys(), " ", "` `"), act.help); !strings.HasSuffix(doc, row) {
				doc += row
			}
		}
	}
	golden(t, "../docs/keys.md", doc)
}
