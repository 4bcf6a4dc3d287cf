package tui

import (
	"encoding/base64"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
	"github.com/bolthole-dev/bolthole/tui/internal/letters"
	"github.com/bolthole-dev/bolthole/tui/internal/live"
	"github.com/bolthole-dev/bolthole/tui/internal/screen"
)

func (s *scene) selection() letters.Selection { return s.Top().(letters.Selector).Selection() }

// flagsFor is how a command would name a selection, or "" if it takes ids.
func flagsFor(t *testing.T, sel letters.Selection) string {
	facts, err := sel.Examine(t.Context(), func(int, int) {})
	brokertest.Must(t, err)
	return strings.Join(facts.Request.Flags(), " ")
}

func TestTheCommandSelectsWhatWasChosen(t *testing.T) {
	t.Parallel()
	client := shopClient(t)
	for keys, want := range map[string]string{
		"":                               `--filter error contains "payment gateway timed out"`,
		"j":                              `--filter error contains "not found"`,
		"g json.order enter":             `--filter string(json.order) == "100"`,
		"g json.paid enter":              `--filter string(json.paid) == "false"`,
		"/json.order>127 enter a":        `--filter json.order>127 && error contains "not found"`,
		"g json.order enter space space": `--filter string(json.order) == "100" || string(json.order) == "101"`,
		"g json.client.v enter":          `--filter string(json.client.version) == "7.1"`,
		"g items enter":                  `--filter json.items[0] == "tea"`,
		"g cause enter j":                `--filter cause == "customer <n> not found"`,
		"g nothing enter a":              "--limit 30",
		"enter space space":              "",
	} {
		if got := flagsFor(t, shop(t, client).readDeadLetters().keys(keys).selection()); got != want {
			t.Errorf("after %q the flags are %s, want %s", keys, got, want)
		}
	}
}

func TestAFilterThatWouldSelectMoreIsNotOffered(t *testing.T) {
	t.Parallel()
	sel := shop(t, shopClient(t)).readDeadLetters().selection()
	sel.Chosen = sel.Chosen[1:]
	if flags := flagsFor(t, sel); flags != "" {
		t.Errorf("got %q", flags)
	}
}

func TestGraphsFoldAndLeadToTheirParents(t *testing.T) {
	t.Parallel()
	s := shop(t, shopClient(t))
	for _, step := range []struct{ keys, current, hidden string }{
		{"4 z", "clicks [+]", "orders"},
		{"z /dlq enter j", "orders", "alerts"},
		{"esc h", "orders [+]", "orders.dlq  1,204"},
		{"h", "shop", "orders.dlq  1,204"},
		{"G l j j", "orders.dlq", "[+]"},
	} {
		list, _, _ := strings.Cut(s.keys(step.keys).text(), " ╌╌╌")
		_, current, _ := strings.Cut(list, "▸")
		current, _, _ = strings.Cut(current, "\n")
		if !strings.Contains(current, " "+step.current+"  ") || strings.Contains(list, step.hidden) {
			t.Fatalf("after %q:\n%s", step.keys, list)
		}
	}
}

func TestAFindingsFiguresStayWithItsSubject(t *testing.T) {
	t.Parallel()
	s := shop(t, shopClient(t))
	diagnosis := s.Live.Survey.Diagnosis
	diagnosis.Findings[1].Also = []string{"orders"}
	s.Live.TakeSurvey(live.NewSurvey(diagnosis, night))
	if text := s.keys(":orders enter").text(); !strings.Contains(text, "! no-consumers, as on alerts") ||
		strings.Contains(text, "8,311") {
		t.Error(text)
	}
}

func TestQueuesSortAndNarrow(t *testing.T) {
	t.Parallel()
	client := shopClient(t)
	for keys, want := range map[string]string{
		"2": "alerts clicks orders orders.dlq", "2 s": "clicks alerts orders.dlq orders",
		"2 s S": "orders orders.dlq alerts clicks",
		"2 !":   "alerts orders.dlq", "2 /CLICK enter": "clicks clicks-0 clicks-1",
	} {
		var names []string
		for _, row := range shop(t, client).keys(keys).Top().(*screen.Queues).Rows {
			names = append(names, row.Name)
		}
		if !slices.Equal(names, strings.Fields(want)) {
			t.Errorf("after %q: %q, want %s", keys, names, want)
		}
	}
}

func TestCopyingAndSavingABody(t *testing.T) {
	t.Parallel()
	v, path := deadLetters(t, "classic", 1), filepath.Join(t.TempDir(), "body.json")
	const body = `{"n":0,"tenant":"b"}`
	s := open(t, Options{Client: v.Client(), Env: []string{"TERM=tmux-256color"}}).goTo("dlq", "timeout")
	s.press(enter+enter, "JOURNEY").press("c", "Copied the body")
	sequence := "\x1b]52;c;" + base64.StdEncoding.EncodeToString([]byte(body))
	brokertest.Eventually(t, "OSC 52 is sent, bare and through tmux", func() bool {
		return strings.Count(s.Output(), sequence) == 2 && strings.Contains(s.Output(), "\x1bPtmux;\x1b"+sequence)
	})
	s.press("w"+clearLine+path+enter, "Saved the body").press("w"+clearLine+path+enter, "is already there")
	if saved, err := os.ReadFile(path); err != nil || string(saved) != body {
		t.Errorf("saved %q, %v", saved, err)
	}
}
