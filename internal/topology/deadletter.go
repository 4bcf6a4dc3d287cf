package topology

import (
	"slices"
)

type deadLetterMap struct {
	routes  map[string]Route
	sources map[string][]string
	taken   map[link]bool // by some dead letter
}

// DeadLetterRoute is everywhere that a queue's dead letters may go, given the
// keys with which messages can enter it. A queue without a dead-letter
// exchange has the zero Route.
func (t *Topology) DeadLetterRoute(queue string) Route { return t.deadLetters().routes[queue] }

// Sources names the queues whose dead letters may reach this one, and the one
// that a framework's naming ties it to, as orders_error is to orders.
func (t *Topology) Sources(queue string) []string {
	sources := t.deadLetters().sources[queue]
	if t.Role(queue) != DeadLetterQueue {
		return sources
	}
	if owner, ok := t.namedAfter(queue); ok && !slices.Contains(sources, owner) {
		return slices.Sorted(slices.Values(append([]string{owner}, sources...)))
	}
	return sources
}

func (t *Topology) traceDeadLetters() deadLetterMap {
	m := deadLetterMap{routes: map[string]Route{}, sources: map[string][]string{}, taken: map[link]bool{}}
	for i, q := range t.queues {
		s := t.settings[i]
		if !s.DeadLetterExchange.Set() {
			continue
		}
		keys := []key{{text: s.DeadLetterKey.Value}}
		if !s.DeadLetterKey.Set() {
			keys = t.entryKeys(q.Name, s.DeadLetterExchange.Value)
		}
		route := t.follow(s.DeadLetterExchange.Value, probe{keys: keys, either: true})
		m.routes[q.Name] = route
		for _, h := range route.Hops {
			m.taken[h.link()] = true
		}
		for _, target := range route.Queues {
			m.sources[target] = append(m.sources[target], q.Name)
		}
	}
	return m
}

// entryKeys are the routing keys that messages in a queue can have. Any queue
// can be published to by its name, but for a bound queue that counts only
// where the dead-letter exchange has a binding that expects it.
func (t *Topology) entryKeys(queue, deadLetterExchange string) []key {
	var keys []key
	for _, b := range t.to[QueueNode(queue)] {
		switch e, _ := t.Exchange(b.Source); e.Type {
		case "direct":
			keys = append(keys, key{text: b.Key})
		case "topic":
			keys = append(keys, key{b.Key, hasWildcard(b.Key)})
		default:
			return []key{anyKey}
		}
	}
	byName := key{text: queue}
	if index := t.tries()[deadLetterExchange]; len(keys) == 0 || index != nil && len(index.match(byName)) > 0 {
		keys = append(keys, byName)
	}
	return keys
}
