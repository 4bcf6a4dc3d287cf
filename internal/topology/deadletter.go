package topology

import (
	"slices"

	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
)

// deadLetterAddress is the exchange and the keys with which a queue sends on a message that came with these keys.
func deadLetterAddress(s mgmt.Settings, keys []key) (exchange string, _ []key) {
	if s.DeadLetterKey.Set() {
		keys = []key{{text: s.DeadLetterKey.Value}}
	}
	return s.DeadLetterExchange.Value, keys
}

// DeadLetterRoute is everywhere that a queue's dead letters may go, given the
// keys with which messages can enter it, as publishes or as dead letters.
// It has no Hops, and a queue without a dead-letter exchange has the zero Route.
func (t *Topology) DeadLetterRoute(queue string) (route Route) {
	oneDeath(t.flow().stopsAt[QueueNode(queue)], forwards, func(s *stop) {
		matched := slices.ContainsFunc(s.next, func(next *stop) bool { return next.group != nil || next.inQueue() })
		switch {
		case s.inQueue():
			route.Queues = append(route.Queues, s.node.Name)
		case s.unknown != "":
			route.Unknown = append(route.Unknown, s.unknown)
		case s.group == nil && !matched && t.Has(s.node):
			route.DeadEnds = append(route.DeadEnds, s.node.Name)
		}
	})
	route.Queues = sortedSet(route.Queues)
	route.Unknown = sortedSet(route.Unknown)
	route.DeadEnds = sortedSet(route.DeadEnds)
	route.Complete = t.Settings(queue).DeadLetterExchange.Set() && len(route.Unknown) == 0
	return route
}

// DeadLetterKeys are the routing keys that a queue's dead letters are known to leave with, and whether they can have
// no others.
func (t *Topology) DeadLetterKeys(queue string) (keys []string, all bool) {
	all = true
	for _, s := range t.flow().stopsAt[QueueNode(queue)] {
		for _, next := range s.next {
			all = all && !next.key.wild
			if !next.key.wild && !next.key.unlikely {
				keys = append(keys, next.key.text)
			}
		}
	}
	return sortedSet(keys), all && len(keys) > 0
}

// DeadLetterSources names the queues whose dead letters the broker may send to this one.
func (t *Topology) DeadLetterSources(queue string) (sources []string) {
	oneDeath(t.flow().stopsAt[QueueNode(queue)], backwards, func(s *stop) {
		if s.inQueue() {
			sources = append(sources, s.node.Name)
		}
	})
	return sortedSet(sources)
}

// Sources are the DeadLetterSources, and the queue whose consumer parks its failures in this one by a framework's
// naming, as with orders and orders_error.
func (t *Topology) Sources(queue string) []string {
	sources := t.DeadLetterSources(queue)
	if owner, ok := t.NamedAfter(queue); ok && t.Role(queue) == DeadLetterQueue && t.parksFor(queue, owner) {
		return sortedSet(append(sources, owner))
	}
	return sources
}

// parksFor reports whether the consumer of owner can be what publishes to a queue that is named after it.
func (t *Topology) parksFor(queue, owner string) bool {
	if q, _ := t.Queue(queue); q.Publish.Total.Value > 0 || !brokerFedName.MatchString(queue) {
		return true
	}
	// A binding to the owner's own dead-letter exchange is meant for the broker, and the keys say if it works.
	dlx := t.Settings(owner).DeadLetterExchange
	return slices.ContainsFunc(t.to[QueueNode(queue)], func(b mgmt.Binding) bool {
		return !dlx.Set() || b.Source != dlx.Value
	})
}

// Feeders names the queues whose dead letters may reach a queue. One whose
// route cannot be followed, or whose policies are unknown, may reach any, and comes last.
func (t *Topology) Feeders(queue string) []string {
	sources := t.DeadLetterSources(queue)
	feeders, unfollowed := slices.Clone(sources), t.flow().unfollowed()
	for _, q := range t.queues {
		if q.Type != mgmt.Stream && (unfollowed[q.Name] || !q.Policies.Known) && !sortedHas(sources, q.Name) {
			feeders = append(feeders, q.Name)
		}
	}
	return feeders
}

func sortedSet(names []string) []string {
	slices.Sort(names)
	return slices.Compact(names)
}

func sortedHas(names []string, name string) bool {
	_, found := slices.BinarySearch(names, name)
	return found
}
