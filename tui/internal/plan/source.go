package plan

import (
	"context"
	"fmt"
	"iter"
	"sync"

	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/letter"
	"github.com/bolthole-dev/bolthole/redrive"
	"github.com/bolthole-dev/bolthole/tui/internal/letters"
)

// source is the selection that a page makes its plans from, for use in the background.
type source struct {
	sel letters.Selection

	mu    sync.Mutex
	facts *letters.Facts
}

func newPage(sel letters.Selection, verb string) *Page {
	about := fmt.Sprintf("of %s read: %s", human.Count(sel.Count()), sel.What)
	return &Page{ui: sel.UI, client: sel.Client, source: &source{sel: sel}, verb: verb, about: about}
}

// examine goes through the spool only once, however often the plan's options change.
func (s *source) examine(ctx context.Context, report func(redrive.Progress)) (letters.Facts, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.facts == nil {
		facts, err := s.sel.Examine(ctx, func(done, total int) {
			report(redrive.Progress{Done: done, Total: total, Waiting: "Naming them for a command"})
		})
		if err != nil {
			return facts, err
		}
		s.facts = &facts
	}
	return *s.facts, nil
}

// letters reads the chosen letters, and reports how many have been taken.
func (s *source) letters(ctx context.Context, report func(redrive.Progress)) iter.Seq2[*letter.Letter, error] {
	return func(yield func(*letter.Letter, error) bool) {
		progress := redrive.Progress{Total: len(s.sel.Chosen)}
		for l, err := range s.sel.Letters(ctx) {
			if !yield(l, err) {
				return
			}
			progress.Done++
			report(progress)
		}
	}
}
