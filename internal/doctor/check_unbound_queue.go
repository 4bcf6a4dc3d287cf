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
func unboundQueue(v *vhostExam) {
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
			fix("only shows the keys that other queues are bound with", v.bolthole("graph", likeliest.Name))
		if d.Severity == Info {
			d.causedBy("idle")
		}
	}
}

func (v *vhostExam) neverFed(q *queue) bool {
	none := opt.Some[int64](0)
	return q.role == topology.Work && q.Type != mgmt.Stream && !q.temporary() &&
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
		if x.Type != "direct" { // events have many subscribers; commands have one
			rank++
		}
		return rank
	}
	return slices.MaxFunc(busy, func(a, b mgmt.Exchange) int { return cmp.Compare(rank(a), rank(b)) })
}
