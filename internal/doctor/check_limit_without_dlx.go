package doctor

import (
	"slices"

	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/topology"
)

// limitWithoutDLX reports queues whose limits delete messages unseen.
func limitWithoutDLX(v *vhostExam) {
	for q := range v.each(func(q *queue) bool {
		return q.role != topology.DeadLetterQueue && q.lacksDLX() && !q.temporary()
	}) {
		// A full queue that refuses messages tells the publisher, and a queue of one keeps the latest value.
		lengthIsFine := q.Overflow.Value != mgmt.DropHead || q.MaxLength.Value == 1 || v.limitExplained[q.Name]
		limits := slices.DeleteFunc(q.limits(), func(l limit) bool { return l.onLength() && lengthIsFine })
		if len(limits) == 0 {
			continue
		}
		text, cause := q.describeLimits(limits)
		d := v.aboutQueue(warningIf(limits[0].source != mgmt.FromDefault), q).causedBy(cause).
			summary("its %s deletes messages unseen", limits[0].short).
			evidence("It has %s, and no dead-letter exchange, so a message past the limit is deleted without a "+
				"trace. It holds %s.", text, q.holding()).
			advice("Unless these messages may be lost, give it a dead-letter exchange.")
		if !v.park(d, q, ".dlq") {
			v.describe(d, q.Name)
		}
	}
}
