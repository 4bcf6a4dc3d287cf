package doctor

import (
	"maps"
	"slices"

	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/safe"
)

// classicMirroring reports policies that mirror classic queues, which RabbitMQ 4.0 no longer does.
func classicMirroring(v *vhostRun) {
	mirrored := slices.Collect(v.each(func(q *queue) bool { return q.Mirroring.Set() && !q.Exclusive }))
	byPolicy := groupBy(mirrored, func(q *queue) string {
		if q.Mirroring.Source == mgmt.FromOperatorPolicy {
			return q.Policies.OperatorName
		}
		return q.Policies.Name
	})
	for _, policy := range slices.Sorted(maps.Keys(byPolicy)) {
		var names []string
		for _, q := range byPolicy[policy] {
			names = append(names, q.Name)
		}
		d := v.about(Warning, OfPolicy, policy).
			summary("mirrors %s; 4.0 does not", human.Plural(len(names), "classic queue")).
			evidence("It sets ha-mode %s for %s: %s.", byPolicy[policy][0].Mirroring.Value,
				human.Plural(len(names), "queue"), nameList(names))
		if v.Version().AtLeast(4, 0) {
			d.summary("no longer mirrors its %s", human.Plural(len(names), "queue")).
				evidence("RabbitMQ %s ignores that, so each has one copy.", v.Version())
		} else {
			d.evidence("A mirror that takes over unsynchronised loses messages, and from RabbitMQ 4.0 each queue has " +
				"one copy.")
		}
		d.advice("Declare quorum queues in their place, and move publishers and consumers over.").
			fix("only lists what there is to move",
				safe.Command("rabbitmqctl", "list_queues", "--vhost", v.vhost, "name", "type", "policy", "messages"))
	}
}
