package doctor

import (
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/topology"
)

// delayedRetry reports messages that a quorum queue hides after they were returned. That is by design for a work
// queue, but a dead-letter queue then looks empty after every look.
func delayedRetry(v *vhostRun) {
	for q := range v.each(func(q *queue) bool { return q.Delayed.Value > 0 }) {
		d := v.aboutQueue(warningIf(q.role == topology.DeadLetterQueue), q).
			summary("%s hidden by delayed retry", messages(q.Delayed.Value)).
			evidence("It holds %s that a consumer returned. They count as neither ready nor unacked, and nobody can "+
				"read them until their delay ends.", messages(q.Delayed.Value))
		d.size = q.Delayed.Value
		if q.DelayedRetry.Set() {
			d.evidence("Its delayed-retry-type is %q, from %s, with a delay of up to %s.", q.DelayedRetry.Value,
				q.setBy(q.DelayedRetry.Source), human.Duration(q.RetryDelay))
		}
		if left := q.DelayedUntil.Sub(v.now); left > 0 {
			d.evidence("The last is ready again in %s.", human.Duration(left))
		}
		if q.role == topology.DeadLetterQueue {
			d.advice("A look returns messages too, so take delayed retry off this queue.")
		} else {
			d.advice("If the count stays high, find why its consumers return them.")
		}
		v.fixByDescribing(d, q.Name)
	}
}
