package tui

import (
	"slices"
	"strings"
	"testing"

	"github.com/bolthole-dev/bolthole/tui/internal/plan"
)

func TestAPlanSetsHeaders(t *testing.T) {
	t.Parallel()
	v := deadLetters(t, "classic", 1)
	s := open(t, Options{Client: v.Client()}).goTo("dlq", "FIRST MESSAGE").press("r", "H headers none")
	s.press("Hticket"+enter, "write NAME=VALUE").press("=OPS 1=2"+enter, "sets ticket")
	s.press("HCC=elsewhere"+enter, "cannot set CC").press("HCC"+enter, "--set-header 'ticket=OPS 1=2'").confirm()
	s.sees("Moved 1 message")
	if got := holds(t, v, "work", "0")[0].Headers; got["ticket"] != "OPS 1=2" || got["CC"] != nil {
		t.Errorf("the copy has %v", got)
	}
}

func TestALongCommandIsShownAndCopiedWhole(t *testing.T) {
	t.Parallel()
	command := "bolthole redrive orders.dlq --id " + strings.Repeat("9f3c2a1b77d0,", 200) + "the-last-one"
	s := shop(t, shopClient(t))
	page := s.proposes(plan.Proposal{Count: 201, Lines: []string{"Redrive"}, Command: command})
	_, shown, _ := strings.Cut(s.text(), "c copies it\n")
	shown, _, _ = strings.Cut(shown, "──")
	for !strings.Contains(shown, "last-one") && strings.Contains(s.text(), " more ") {
		above, _, _ := strings.Cut(s.keys("j").text(), "\n──")
		shown += above[strings.LastIndexByte(above, '\n')+1:] + "\n"
	}
	if got := strings.Join(strings.Fields(strings.ReplaceAll(shown, "\\\n", "")), " "); got != command {
		t.Errorf("the rows make %s", got)
	}
	if page.Clipping().Text != command {
		t.Errorf("c would copy %s", page.Clipping().Text)
	}
}

func TestManyRoutesPushNoWarningOffTheScreen(t *testing.T) {
	t.Parallel()
	lines := slices.Concat([]string{"Redrive"}, slices.Repeat([]string{"3 to a queue"}, 30),
		[]string{"warning: it is full"})
	s := shop(t, shopClient(t))
	s.proposes(plan.Proposal{Count: 90, Lines: lines})
	if text := s.text(); !strings.Contains(text, "! it is full") || !strings.Contains(text, "→ 3 to a queue") {
		t.Error(text)
	}
}
