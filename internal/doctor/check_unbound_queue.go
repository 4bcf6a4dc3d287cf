package doctor

import (
	"cmp"
	"slices"
	"strings"

	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/opt"
	"github.com/bolthole-dev/bolthole/internal/topology"
)

// unboundQueue reports queues that have no binding and have never had a
// message, while messages flow through exchanges beside them. A queue that is
// published to by its name has had one, or soon will.
func unboundQueue(v *vhostRun) {
	unfedDeadLetterQueues(v)
	var busy []mgmt.Exchange
	byName := false
	for _, x := range v.Exchanges() {
		if x.PublishIn.Total.Value > 0 && x.Name != "" {
			busy = append(busy, x)
		}
		byName = byName || x.Name == "" && x.PublishIn.Total.Value > 0
	}
	if len(busy) == 0 {
		return
	}
	for q := range v.each(v.neverFed) {
		awaited := q.Consumers.Value > 0
		if byName && !awaited {
			continue
		}
		likeliest := likeliestSource(q.Name, busy)
		d := v.aboutQueue(warningIf(awaited && !byName), q).summary("has no binding, and has never had a message").
			evidence("It has %s, 0 bindings and 0 messages published, while %s has taken %s.",
				human.Plural(q.Consumers.Value, "consumer"), likeliest.Name, messages(likeliest.PublishIn.Total.Value)).
			advice("Bind it with the keys that its consumer expects. If it is published to by name, and rarely, all "+
				"is well.").
			fix("only shows the keys that other queues are bound with", v.commandAbout("graph", likeliest.Name))
		if d.Severity == Info {
			d.causedInCluster("idle")
		}
	}
}

// unfedDeadLetterQueues reports those that are named after a queue whose dead letters cannot reach them.
func unfedDeadLetterQueues(v *vhostRun) {
	for q := range v.each(func(q *queue) bool { return q.role == topology.DeadLetterQueue }) {
		owner, isNamed := v.NamedAfter(q.Name)
		if !isNamed || !v.queueNamed(owner).lacksDLX() || len(v.Sources(q.Name)) > 0 || v.fedByMover(q) {
			continue
		}
		d := v.aboutQueue(Info, q).causedInCluster("unfed").summary("no dead letter can reach it").
			evidence("It has no binding and has never been published to, and %s has no dead-letter exchange, so what "+
				"is rejected there is deleted.", owner).
			advice("If a consumer publishes its failures here by name, all is well.")
		route := v.freeName(q.Name, ".dlx")
		if policy, ok := v.queuePolicy(v.queueNamed(owner), table{"dead-letter-exchange": route}); ok {
			d.repair("sends the dead letters of "+owner+" here", v.declareRoute(route, q.Name, ""), policy)
		} else {
			v.fixByDescribing(d, owner)
		}
	}
}

func (v *vhostRun) neverFed(q *queue) bool {
	none := opt.Some[int64](0)
	return q.role == topology.Work && q.Type != mgmt.Stream && !q.temporary() && !q.hasUncounted() &&
		q.mqttClient() == "" && !v.fedByMover(q) &&
		q.Publish.Total == none && q.Deliver.Total == none && q.Messages() == none &&
		len(v.BindingsTo(topology.QueueNode(q.Name))) == 0 && len(v.Sources(q.Name)) == 0
}

// likeliestSource picks the exchange that a queue was most likely meant to be bound to.
func likeliestSource(queue string, busy []mgmt.Exchange) mgmt.Exchange {
	firstWord := func(name string) string { return name[:strings.IndexAny(name+".", ".-_:")] }
	rank := func(x mgmt.Exchange) (rank int) {
		if firstWord(x.Name) == firstWord(queue) {
			rank += 2
		}
		if x.Type != "direct" { // A new subscriber is likelier to want events than commands.
			rank++
		}
		return rank
	}
	return slices.MaxFunc(busy, func(a, b mgmt.Exchange) int { return cmp.Compare(rank(a), rank(b)) })
}
