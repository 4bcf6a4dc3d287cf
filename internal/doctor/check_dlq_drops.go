package doctor

import (
	"cmp"
	"slices"

	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/guard"
	"github.com/bolthole-dev/bolthole/internal/topology"
)

// dlqDrops reports dead-letter queues that can delete what they are there to keep.
func dlqDrops(v *vhostRun) {
	for q := range v.each(func(q *queue) bool { return q.role == topology.DeadLetterQueue && q.PoliciesKnown }) {
		limits := slices.DeleteFunc(v.Limits(q.Name), func(l topology.Limit) bool { return !v.losesLetters(q, l) })
		if len(limits) == 0 {
			continue
		}
		worst, losing := limits[0], false
		if slices.ContainsFunc(limits, topology.Limit.OnLength) {
			v.limitExplained[q.Name] = true
			if f := v.Fullness(q.Name); f.Share() >= 1 {
				worst = f.Limit
				losing = true
			}
		}
		d := v.aboutQueue(criticalIf(losing), q).summary("its %s can delete dead letters", worst.Name)
		d.evidence("%s It has %s.", v.holds(q), q.describeLimits(d, limits))
		if losing {
			d.summary("its %s deletes dead letters", worst.Name)
		}
		v.explainLoss(d, q, limits)
		d.advice("A dead-letter queue should keep its messages until someone has decided about them.")
		v.keepDeadLetters(d, q, limits)
	}
}

func (v *vhostRun) losesLetters(q *queue, l topology.Limit) bool {
	if l.Outcome == topology.Refused {
		return slices.ContainsFunc(v.DeadLetterSources(q.Name), func(source string) bool {
			return v.LosesRefused(source, q.Name)
		})
	}
	return l.Outcome != topology.DeadLettered
}

func hasOutcome(limits []topology.Limit, outcome topology.Outcome) bool {
	return slices.ContainsFunc(limits, func(l topology.Limit) bool { return l.Outcome == outcome })
}

func (v *vhostRun) explainLoss(d *draft, q *queue, limits []topology.Limit) {
	if hasOutcome(limits, topology.Deleted) {
		d.evidence("It has no dead-letter exchange of its own.")
	}
	if hasOutcome(limits, topology.Refused) {
		d.evidence("When it is full it refuses dead letters, and the broker discards them.")
	}
	if !slices.ContainsFunc(limits, isDeliveryLimit) {
		return
	}
	inherits := guard.InheritsCounts(v.Version())
	if source, found := v.quorumQueueBefore(q); inherits && found {
		d.Severity = Critical
		d.summary("one look can delete its dead letters").
			evidence("On RabbitMQ %s a dead letter keeps its delivery count, so those from the quorum queue %s can "+
				"arrive past the limit. The first look at them, in the management UI too, then deletes them.",
				v.Version(), source)
	} else if inherits {
		d.evidence("Every read that is cut short, or that rejects a message, counts towards the delivery limit.")
	} else {
		d.evidence("Every look at a message, in the management UI too, counts towards the delivery limit.")
	}
}

// quorumQueueBefore finds a quorum queue whose dead letters reach q, through any number of classic ones.
func (v *vhostRun) quorumQueueBefore(q *queue) (name string, found bool) {
	seen := map[string]bool{q.Name: true}
	for pending := []string{q.Name}; len(pending) > 0; pending = pending[1:] {
		for _, source := range v.DeadLetterSources(pending[0]) {
			if v.queueNamed(source).Type == mgmt.Quorum {
				return source, true
			}
			if !seen[source] {
				seen[source] = true
				pending = append(pending, source)
			}
		}
	}
	return "", false
}

func (v *vhostRun) keepDeadLetters(d *draft, q *queue, limits []topology.Limit) {
	policy, obstacle := v.liftingPolicy(q, limits)
	if policy != nil {
		d.repair("lifts the limits for this queue", policy)
		if limits[0].Key == "message-ttl" && q.Messages().Value > 0 {
			d.advice("Messages that are already in it keep their time of expiry, so export or redrive them.")
		}
		return
	}
	d.advice("%s", cmp.Or(obstacle, "No policy of yours can lift these limits."))
	// Neither a refused dead letter nor a deleted queue is dead-lettered.
	parkable := !hasOutcome(limits, topology.DeletedWithQueue) && !hasOutcome(limits, topology.Refused)
	if !parkable || !v.fixByParking(d, q, ".overflow") {
		d.advice("Declare it again without them.").fix("only saves a copy of its messages", v.exportCommand(q))
	}
}
