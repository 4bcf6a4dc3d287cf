package planner

import (
	"slices"

	"github.com/bolthole-dev/bolthole/internal/letter"
)

// release finds where a letter would go when its wait in a retry lane is over. It reports false where the usual rules
// apply instead: outside a lane, with a target given, or if the letter would reach its origin, which then gets it
// alone.
func (p *Planner) release(l *letter.Letter) (to destination, released bool) {
	o, t := p.order, p.facts.Topology
	if !o.Lane || t == nil || o.ToQueue != "" || o.ToExchange != "" {
		return destination{}, false
	}
	lane := t.Settings(o.Source)
	if !lane.DeadLetterExchange.Set() {
		return destination{}, false
	}
	to = destination{exchange: lane.DeadLetterExchange.Value, key: l.Message.Key}
	if lane.DeadLetterKey.Set() {
		to.key = lane.DeadLetterKey.Value
	}
	way := t.Route(to.exchange, to.key, l.Message.Headers)
	switch {
	case l.Origin != "" && (len(way.Queues) == 0 || slices.Contains(way.Queues, l.Origin)):
		return destination{}, false
	case to.exchange == "":
		to.queue = to.key
	case way.Complete && len(way.Queues) == 1:
		to.queue = way.Queues[0]
	}
	// A lane that leads back to itself would never let go of them.
	return to, to.queue != o.Source && (to.queue != "" || to.exchange != "")
}
