// Package screen holds the tabs, and the pages that they open on a queue, an
// exchange, a finding or a route. None of them reads a message.
package screen

import (
	"strings"

	"github.com/bolthole-dev/bolthole/internal/topology"
	"github.com/bolthole-dev/bolthole/tui/internal/draw"
	"github.com/bolthole-dev/bolthole/tui/internal/letters"
	"github.com/bolthole-dev/bolthole/tui/internal/live"
	"github.com/bolthole-dev/bolthole/tui/internal/shell"
)

// opensSubject says what enter does with the queue or exchange in hand.
func opensSubject(ui *shell.Shell, s shell.Pointer) string {
	switch p, ok := s.Subject(); {
	case !ok:
		return ""
	case ui.Live.Survey.Knows(p).Role == topology.DeadLetterQueue:
		return "read dead letters"
	}
	return "details"
}

func openSubject(ui *shell.Shell, s shell.Pointer) {
	if p, ok := s.Subject(); ok {
		OpenPlace(ui, p)
	}
}

// OpenPlace opens a dead-letter queue on its causes, and anything else on its details.
func OpenPlace(ui *shell.Shell, p live.Place) {
	if ui.Live.Survey.Knows(p).Role == topology.DeadLetterQueue {
		letters.Open(ui, p)
	} else {
		Describe(ui, p)
	}
}

// PlaceNote says, among choices, what a name is of.
func PlaceNote(ui *shell.Shell, p live.Place) draw.Line {
	note := shell.ExchangeNote
	if p.IsQueue() {
		note = shell.QueueNote
	}
	if ui.Live.EveryVhost() {
		return draw.Cat(note, draw.Dim.Of(" in "+p.Vhost))
	}
	return note
}

// ExchangeChoices offers every exchange, the built-in ones last.
func ExchangeChoices(ui *shell.Shell, pick func(live.Place)) []*shell.Choice {
	var own, builtIn []*shell.Choice
	for _, vhost := range ui.Live.Survey.Vhosts() {
		for _, e := range ui.Live.Survey.Facts.Topologies[vhost].Exchanges() {
			p := live.ExchangeAt(vhost, e.Name)
			if c := (shell.NewChoice(p.Label(), PlaceNote(ui, p), func() { pick(p) })); e.Name == "" ||
				strings.HasPrefix(e.Name, "amq.") {
				builtIn = append(builtIn, c)
			} else {
				own = append(own, c)
			}
		}
	}
	return append(own, builtIn...)
}
