package tui

import (
	"strings"

	"github.com/bolthole-dev/bolthole/internal/topology"
)

// opensSubject says what enter does with the queue or exchange in hand.
func (a *shell) opensSubject(s pointer) string {
	switch p, ok := s.subject(); {
	case !ok:
		return ""
	case a.live.survey.knows(p).role == topology.DeadLetterQueue:
		return "read dead letters"
	}
	return "details"
}

func (a *shell) openSubject(s pointer) {
	if p, ok := s.subject(); ok {
		a.openPlace(p)
	}
}

// openPlace opens a dead-letter queue on its causes, and anything else on its details.
func (a *shell) openPlace(p place) {
	if a.live.survey.knows(p).role == topology.DeadLetterQueue {
		a.read(p)
	} else {
		a.describe(p)
	}
}

// placeNote says, among choices, what a name is of.
func (a *shell) placeNote(p place) line {
	note := exchangeNote
	if p.isQueue() {
		note = queueNote
	}
	if a.live.everyVhost() {
		return cat(note, dim.of(" in "+p.vhost))
	}
	return note
}

// exchangeChoices offers every exchange, the built-in ones last.
func (a *shell) exchangeChoices(pick func(place)) []*choice {
	var own, builtIn []*choice
	for _, vhost := range a.live.survey.vhosts() {
		for _, e := range a.live.survey.Facts.Topologies[vhost].Exchanges() {
			p := exchangeAt(vhost, e.Name)
			if c := (&choice{p.Label(), a.placeNote(p), func() { pick(p) }}); e.Name == "" || strings.HasPrefix(e.Name, "amq.") {
				builtIn = append(builtIn, c)
			} else {
				own = append(own, c)
			}
		}
	}
	return append(own, builtIn...)
}
