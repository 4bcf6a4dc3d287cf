package doctor

import (
	"strings"

	"github.com/bolthole-dev/bolthole/internal/topology"
)

// dlxMissing reports dead-letter exchanges that do not exist. The broker accepts any name.
func dlxMissing(v *vhostRun) {
	for q := range v.each(v.dlxIsMissing) {
		exchange := q.DeadLetterExchange.Value
		dlq := v.freeName(exchange, ".dlq")
		d := v.aboutQueue(Critical, q).causedBy(exchange).summary("its dead-letter exchange does not exist").
			evidence("%s It dead-letters to %s, from %s, but there is no such exchange.",
				v.holds(q), exchange, q.setBy(q.DeadLetterExchange.Source))
		v.describeUnrouted(d, q)
		if !v.tooManyForHints() {
			if similar := v.Similar(exchange, topology.ExchangeKind); len(similar) > 0 {
				d.evidence("A similar name does exist: %s.", similar[0])
			}
		}
		if strings.HasPrefix(exchange, "amq.") { // reserved
			v.fixByDescribing(d.advice("Name another exchange: this name cannot be declared."), q.Name)
			continue
		}
		d.advice("An application that declares that exchange later, with another type, will be refused.").
			repair("declares it as a fanout with a new queue, "+dlq, v.declareRoute(exchange, dlq, ""))
	}
}

func (v *vhostRun) dlxIsMissing(q *queue) bool {
	return q.DeadLetterExchange.Set() && !v.Has(topology.ExchangeNode(q.DeadLetterExchange.Value))
}

// tooManyForHints reports whether the running check should stop giving hints, which cost a search each.
func (e *run) tooManyForHints() bool { return len(e.drafts) > mostSuspects }

// describeUnrouted adds what becomes of a queue's dead letters that reach no queue.
func (v *vhostRun) describeUnrouted(d *draft, q *queue) {
	switch {
	case !v.HoldsDeadLetters(q.Name):
		d.evidence("Such dead letters are discarded without a trace.")
	case q.HeldDead.Value > 0:
		v.describeHeld(d, q)
	default:
		d.evidence("Such dead letters pile up inside the queue, where nobody can read them.")
	}
}
