package doctor

import (
	"slices"

	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/topology"
)

// dlqDrops reports dead-letter queues that delete what they are there to keep.
func dlqDrops(v *vhostExam) {
	for q := range v.each(func(q *queue) bool { return q.role == topology.DeadLetterQueue && q.lacksDLX() }) {
		limits := q.limits()
		if s := q.Expires; s.Set() {
			limits = append(limits, limit{
				"expires", "expiry", "an expiry of the whole queue after " + human.Duration(s.Value) + " unused",
				s.Source,
			})
		}
		if len(limits) == 0 {
			continue
		}
		v.limitExplained[q.Name] = true
		text, cause := q.describeLimits(limits)
		d := v.aboutQueue(criticalIf(q.fullness().share() >= 1), q).causedBy(cause).
			summary("its %s deletes dead letters", limits[0].short).
			evidence("It holds %s. It has %s, and no dead-letter exchange of its own.", q.holding(), text)
		if q.DeliveryLimit.Set() {
			d.evidence("Every look at a message, in the management UI too, counts towards the delivery limit.")
		}
		d.advice("A dead-letter queue should keep its messages until someone has decided about them.")

		// Neither a refused dead letter nor an expired queue is dead-lettered.
		parkable := !q.Expires.Set() &&
			(q.Overflow.Value != mgmt.RejectPublish || !slices.ContainsFunc(limits, limit.onLength))
		if command, ok := v.lift(q, limits); ok {
			d.fix("lifts the limits for this queue", command)
		} else if !parkable || !v.park(d.advice("No policy of yours can lift these limits."), q, ".overflow") {
			d.advice("Declare it again without them.").fix("only saves a copy of its messages", v.export(q))
		}
	}
}

func (v *vhostExam) lift(q *queue, limits []limit) (command string, ok bool) {
	changes := table{}
	for _, l := range limits {
		if !q.yieldsToPolicy(l.key, l.source) {
			return "", false
		}
		changes[l.key] = nil
		if l.key == "delivery-limit" && v.Version().AtLeast(4, 0) {
			changes[l.key] = -1 // without one the default applies
		}
	}
	return v.queuePolicy(q, changes)
}
