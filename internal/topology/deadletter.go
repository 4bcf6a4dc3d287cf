package topology

import (
	"fmt"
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
	dyingInto := map[string][]int{}
	for i := range t.queues {
		s := t.settingsAt(i)
		if s.DeadLetterExchange.Set() {
			dyingInto[s.DeadLetterExchange.Value] = append(dyingInto[s.DeadLetterExchange.Value], i)
		}
	}
	known := map[string]Route{} // many queues die alike
	for i, q := range t.queues {
		s := t.settingsAt(i)
		if !s.DeadLetterExchange.Set() {
			continue
		}
		keys := t.deathKeys(i, dyingInto)
		alike := fmt.Sprintf("%#v %#v", s.DeadLetterExchange.Value, keys)
		route, followed := known[alike]
		if !followed {
			route = t.follow(s.DeadLetterExchange.Value, probe{keys: keys, either: true})
			known[alike] = route
			for _, h := range route.Hops {
				m.taken[h.link()] = true
			}
		}
		m.routes[q.Name] = route
		for _, target := range route.Queues {
			m.sources[target] = append(m.sources[target], q.Name)
		}
	}
	return m
}

// deathKeys are the routing keys that a queue's dead letters can have. Any
// queue can be published to by its name, but for a bound queue that counts only
// where the dead-letter exchange has a binding that expects it.
//
// dyingInto holds the queues that dead-letter to each exchange: behind a fanout,
// a dead-letter queue has just their keys. It is nil for those queues in turn.
func (t *Topology) deathKeys(i int, dyingInto map[string][]int) []key {
	name, s := t.queues[i].Name, t.settingsAt(i)
	if s.DeadLetterKey.Set() {
		return []key{{text: s.DeadLetterKey.Value}}
	}
	var keys []key
	for _, b := range t.to[QueueNode(name)] {
		switch e, _ := t.Exchange(b.Source); {
		case e.Type == "direct":
			keys = append(keys, key{text: b.Key})
		case e.Type == "topic":
			keys = append(keys, key{b.Key, hasWildcard(b.Key)})
		case len(dyingInto[e.Name]) == 0 || len(dyingInto[e.Name]) > mostSources ||
			len(t.to[ExchangeNode(e.Name)]) > 0 ||
			t.roleByName(i) != DeadLetterQueue:
			return []key{anyKey}
		default:
			for _, source := range dyingInto[e.Name] {
				keys = append(keys, t.deathKeys(source, nil)...)
			}
		}
	}
	byName := key{text: name}
	if index := t.tries()[s.DeadLetterExchange.Value]; len(keys) == 0 || index != nil && len(index.match(byName)) > 0 {
		keys = append(keys, byName)
	}
	return keys
}

// mostSources bounds the work for one queue; with more, its keys may be any.
const mostSources = 100
