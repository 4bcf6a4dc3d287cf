package cmd

import (
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/safe"
	"github.com/bolthole-dev/bolthole/internal/view"
	"github.com/bolthole-dev/bolthole/redrive"
)

const (
	redrawEvery    = 150 * time.Millisecond
	plainLineEvery = 5 * time.Second
)

// status shows how a long job is going: on a terminal as one line that is
// rewritten, and elsewhere as a plain line now and then.
type status struct {
	w       io.Writer
	mu      sync.Mutex
	noticed string
	shown   time.Time
	drawn   bool
	waiting bool
}

func (a *app) newStatus() *status { return &status{w: a.err, shown: time.Now()} }

func (s *status) show(text string, news bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	terminal, since := isTerminal(s.w), time.Since(s.shown)
	text = safe.Line(text)
	switch {
	case terminal && since >= redrawEvery:
		width, _ := terminalSize(s.w)
		fmt.Fprint(s.w, "\r", ansi.Truncate(text, width-1, ""), ansi.EraseLineRight)
		s.drawn = true
	case !terminal && (since >= plainLineEvery || news):
		fmt.Fprintln(s.w, text)
	default:
		return
	}
	s.shown = time.Now()
}

// notice prints a line that stays, unless it has just been printed.
func (s *status) notice(text string) {
	s.clear()
	s.mu.Lock()
	defer s.mu.Unlock()
	if text != s.noticed {
		fmt.Fprintln(s.w, safe.Line(text))
	}
	s.noticed = text
}

func (s *status) clear() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.drawn {
		fmt.Fprint(s.w, "\r", ansi.EraseLineRight)
	}
	s.drawn = false
}

func (s *status) scanning(scanned, depth int) {
	s.show("read "+outOf(scanned, depth), false)
}

func (s *status) moving(p redrive.Progress) {
	parts := []string{outOf(p.Done, p.Total)}
	if p.Waiting != "" {
		parts = append(parts, p.Waiting)
	} else {
		left := human.Duration(max(p.Left, time.Second)) + " left"
		parts = append(parts, human.Count(int(p.Rate+0.5))+"/s", view.If(p.Left > 0, left))
	}
	s.show(view.Join(parts...), p.Waiting != "" && !s.waiting)
	s.waiting = p.Waiting != ""
}

func outOf(count, total int) string {
	if total == 0 {
		return human.Count(count)
	}
	return human.Count(count) + " of " + human.Count(total)
}
