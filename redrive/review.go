package redrive

import (
	"fmt"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/scan"
)

// review notes on a route what its queues could do to the messages.
func (p *planner) review(r *route, headers amqp.Table) {
	warn := func(format string, args ...any) { r.warnings = append(r.warnings, fmt.Sprintf(format, args...)) }
	for _, t := range r.to {
		s := t.settings
		switch idle := t.consumers.Known && t.unattended(); {
		case idle && s.MessageTTL.Set():
			warn("%s has no consumers and a message TTL of %s, so messages will expire there%s", t.name, human.Duration(s.MessageTTL.Value), p.afterDeath(t))
		case idle:
			warn("%s has no consumers, so messages will wait there", t.name)
		case s.MessageTTL.Set():
			warn("%s has a message TTL of %s", t.name, human.Duration(s.MessageTTL.Value))
		}
		if p.req.MaxDepth > 0 && !t.ready.Known {
			r.stay = fmt.Sprintf("--max-depth cannot be kept: this user may not ask how much %s holds", t.name)
		}
		if p.topology == nil || t.queue.Type == mgmt.Stream {
			continue
		}
		if !s.PoliciesKnown {
			warn("the policies of %s are not shown to this user: a length limit or a TTL there could discard messages", t.name)
		} else if p.deadEnd(t, r, headers) {
			r.deadEnds = append(r.deadEnds, t)
		}
		if s.Expires.Set() && t.unattended() {
			warn("%s is deleted, with its messages, once unused for %s", t.name, human.Duration(s.Expires.Value))
		}
		if t.limited() && !t.unattended() {
			warn("%s has a length limit (%s): the run waits for room, but other publishers can still fill it", t.name, t.limit())
		}
	}
}

func (p *planner) afterDeath(t *target) string {
	if next := p.topology.DeadLetterRoute(t.name).Queues; len(next) > 0 {
		return " and go to " + scan.FewOf(next)
	}
	return ""
}

// deadEnd reports whether a message sent along r, on dying in t, would reach no queue.
func (p *planner) deadEnd(t *target, r *route, headers amqp.Table) bool {
	s := t.settings
	if !s.DeadLetterExchange.Set() {
		return true
	}
	key := s.DeadLetterKey.Value
	if !s.DeadLetterKey.Set() {
		key = r.key
	}
	way := p.topology.Route(s.DeadLetterExchange.Value, key, headers)
	if r.bcc && !s.DeadLetterKey.Set() && len(way.Queues) == 0 { // the BCC key rides along
		way = p.topology.Route(s.DeadLetterExchange.Value, t.name, headers)
	}
	return way.Complete && len(way.Queues) == 0
}

// checkLosses keeps a message back that its target is sure to discard, and
// warns of one that it might.
func (p *planner) checkLosses(m *move) {
	for _, t := range m.route.to {
		if limit := t.settings.MaxBytes; t.limited() && limit.Set() && int64(len(m.copy.Body)) > limit.Value {
			m.stay = fmt.Sprintf("larger than the length limit of %s (%s)", t.name, t.limit())
		}
	}
	for _, t := range m.route.deadEnds {
		switch expires := t.settings.MessageTTL.Set() || m.copy.Expiration != ""; {
		case expires && t.unattended() && !p.source.Copies():
			m.stay = fmt.Sprintf("they would expire and be lost in %s, which has no consumers and no dead-letter route", t.name)
		case m.restores || m.letter.Failure.Framework != "" && m.letter.Reason == "": // its framework would park it again
		case t.settings.DeadLetterExchange.Set():
			m.warnings = append(m.warnings, fmt.Sprintf("a second failure would be lost: %s dead-letters to exchange %q, which routes these to no queue",
				t.name, t.settings.DeadLetterExchange.Value))
		default:
			m.warnings = append(m.warnings, fmt.Sprintf("a second failure would be lost: %s has no dead-letter exchange", t.name))
		}
	}
}
