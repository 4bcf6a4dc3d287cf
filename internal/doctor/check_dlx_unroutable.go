package doctor

import (
	"slices"
	"strings"

	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/topology"
)

// dlxUnroutable reports queues whose dead letters, or some of them, reach no queue.
func dlxUnroutable(v *vhostRun) {
	for q := range v.each(func(q *queue) bool { return q.DeadLetterExchange.Set() && !v.dlxIsMissing(q) }) {
		exchange, route := q.DeadLetterExchange.Value, v.DeadLetterRoute(q.Name)
		keys, all := v.DeadLetterKeys(q.Name)
		none := route.Complete && len(route.Queues) == 0
		lost := slices.DeleteFunc(keys, func(key string) bool { return !v.goesNowhere(exchange, key) })
		if !none && len(lost) == 0 {
			continue
		}
		for _, end := range route.DeadEnds {
			v.dropsExplained[end] = len(v.BindingsFrom(end)) == 0 && end != ""
		}
		d := v.aboutQueue(criticalIf(none), q).summary("some of its dead letters reach no queue").
			evidence("It dead-letters to %s, which has %s.", exchangeLabel(exchange), v.describeBindings(exchange))
		if none {
			d.summary("its dead letters reach no queue")
		}
		if len(lost) > 0 {
			d.evidence("None matches the routing key of its dead letters: %s.", nameList(quoted(lost)))
		}
		v.describeUnrouted(d, q)
		if exchange != "" && len(v.BindingsFrom(exchange)) == 0 {
			d.causedBy(exchange)
		}
		if q.role == topology.RetryLane {
			d.advice("This is a retry lane: point its dead-letter exchange and key at the work queue.")
		} else {
			d.advice("A dead letter keeps its routing key unless the queue sets dead-letter-routing-key.")
		}
		v.routeDeadLetters(d, q, lost, all)
	}
}

// goesNowhere reports whether a key reaches no queue, whatever the message's headers.
func (v *vhostRun) goesNowhere(exchange, key string) bool {
	route := v.Route(exchange, key, nil)
	return route.Complete && len(route.Queues) == 0 && !slices.ContainsFunc(route.DeadEnds, func(end string) bool {
		x, _ := v.Exchange(end)
		return x.Type == "headers" && len(v.BindingsFrom(end)) > 0
	})
}

func (v *vhostRun) describeBindings(exchange string) string {
	if exchange == "" {
		return "a binding for each queue's name"
	}
	return human.Plural(len(v.BindingsFrom(exchange)), "binding")
}

func (v *vhostRun) routeDeadLetters(d *draft, q *queue, lost []string, all bool) {
	exchange := q.DeadLetterExchange.Value
	bindings := v.BindingsFrom(exchange)
	switch {
	case exchange == "" && q.DeadLetterKey.Value != "" && !strings.HasPrefix(q.DeadLetterKey.Value, "amq."):
		d.causedBy("queue "+q.DeadLetterKey.Value).
			repair("declares the queue that the key names", v.declareRoute("", q.DeadLetterKey.Value))
	case q.role == topology.RetryLane && len(v.DeadLetterSources(q.Name)) > 0:
		v.returnToSource(d, q, lost)
	case exchange != "" && all && len(bindings) > 0 && v.RoutesByKey(exchange):
		dlq := v.deadLetterQueueFor(q, bindings)
		d.repair("binds "+dlq+" with those keys", v.declareRoute(exchange, dlq, lost...))
	case !v.fixByCatching(d, exchange, ".dlq") && !v.fixByParking(d, q, ".dlq"):
		v.fixByDescribing(d, q.Name)
	}
}

// returnToSource gives a lane the fix that sends its messages back to the queue that they failed in, if only one
// queue feeds it. Catching them in a new queue would stop the loss, but still retry nothing.
func (v *vhostRun) returnToSource(d *draft, lane *queue, lost []string) {
	exchange, sources := lane.DeadLetterExchange.Value, v.DeadLetterSources(lane.Name)
	if len(sources) == 1 && len(lost) > 0 && exchange != "" && v.RoutesByKey(exchange) {
		d.repair("binds "+sources[0]+" with those keys", v.declareRoute(exchange, sources[0], lost...))
		return
	}
	policy, ok := v.queuePolicy(lane, table{"dead-letter-routing-key": sources[0]})
	if ok && len(sources) == 1 && exchange == "" && lane.DeadLetterKey.Source != mgmt.FromArgument {
		d.repair("gives them the name of "+sources[0]+" as their key", policy)
	} else if !v.fixByCatching(d, exchange, ".dlq") && !v.fixByParking(d, lane, ".dlq") {
		v.fixByDescribing(d, lane.Name)
	}
}

// deadLetterQueueFor names the queue for q's dead letters: the one that takes the rest
// of them or the exchange's only one, else a new one.
func (v *vhostRun) deadLetterQueueFor(q *queue, bindings []mgmt.Binding) string {
	candidates := v.DeadLetterRoute(q.Name).Queues
	if first, last := bindings[0], bindings[len(bindings)-1]; len(candidates) == 0 && !first.ToExchange &&
		first.Destination == last.Destination {
		candidates = []string{first.Destination}
	}
	if len(candidates) == 1 && v.Role(candidates[0]) == topology.DeadLetterQueue {
		return candidates[0]
	}
	return v.freeName(q.Name, ".dlq")
}

func quoted(keys []string) []string {
	all := make([]string, len(keys))
	for i, key := range keys {
		all[i] = `"` + key + `"`
	}
	return all
}
