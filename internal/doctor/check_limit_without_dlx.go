package doctor

import (
	"slices"

	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/topology"
)

// limitWithoutDLX reports queues whose limits delete messages unseen.
func limitWithoutDLX(v *vhostRun) {
	for q := range v.each(func(q *queue) bool {
		return q.role != topology.DeadLetterQueue && q.lacksDLX() && !q.temporary()
	}) {
		lengthIsFine := q.MaxLength.Value == 1 || v.limitExplained[q.Name] // A queue of one keeps the latest value.
		limits := slices.DeleteFunc(v.Limits(q.Name), func(l topology.Limit) bool {
			return l.Outcome != topology.Deleted || l.OnLength() && lengthIsFine
		})
		if len(limits) == 0 {
			continue
		}
		d := v.aboutQueue(warningIf(limits[0].Source != mgmt.FromDefault), q)
		d.summary("its %s deletes messages unseen", limits[0].Name).
			evidence("It has %s, and no dead-letter exchange, so a message past the limit is deleted without a "+
				"trace. %s", q.describeLimits(d, limits), v.holds(q)).
			advice("Unless these messages may be lost, give it a dead-letter exchange.")
		if !v.fixByParking(d, q, ".dlq") {
			v.fixByDescribing(d, q.Name)
		}
	}
}
