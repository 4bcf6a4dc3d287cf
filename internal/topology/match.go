package topology

import (
	"fmt"
	"slices"

	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
)

// bindingGroup is those of an exchange's bindings that take the same keys.
type bindingGroup struct {
	key      key
	bindings []int // positions among the exchange's bindings
}

// match is what an exchange does with a key, whatever the message's headers are.
type match struct {
	groups  []*bindingGroup // that may take the message
	mayMiss bool            // none of them may
	unknown string          // why the exchange cannot be simulated
	work    int
}

func routesByKey(e mgmt.Exchange) bool { return e.Type == "direct" || e.Type == "topic" }

// RoutesByKey reports whether an exchange compares routing keys with binding keys.
func (t *Topology) RoutesByKey(exchange string) bool {
	e, _ := t.Exchange(exchange)
	return routesByKey(e)
}

// keysTakenBy stands for the routing keys that a binding lets through.
func keysTakenBy(e mgmt.Exchange, b mgmt.Binding) key {
	if !routesByKey(e) {
		return anyKey
	}
	return key{text: b.Key, wild: e.Type == "topic" && IsPattern(b.Key)}
}

func (t *Topology) buildTries() map[string]*trie {
	tries := make(map[string]*trie, len(t.exchanges))
	for _, e := range t.exchanges {
		tries[e.Name] = &trie{}
		for i, b := range t.from[e.Name] {
			tries[e.Name].add(keysTakenBy(e, b), i)
		}
	}
	return tries
}

func (t *Topology) match(e mgmt.Exchange, k key) (m match) {
	m.groups, m.work = t.tries()[e.Name].match(k)
	takesAll := func(g *bindingGroup) bool { return !k.wild || g.key == anyKey || g.key == k }
	m.mayMiss = !slices.ContainsFunc(m.groups, takesAll)
	switch e.Type {
	case "direct", "topic", "fanout":
	case "headers":
		m.mayMiss = true
	default:
		m.mayMiss = true
		m.unknown = fmt.Sprintf("exchange %q has the type %q, which cannot be simulated", e.Name, e.Type)
	}
	return m
}

// statelessTypes are the types of exchange that are known to keep nothing of what they route.
var statelessTypes = []string{"direct", "topic", "fanout", "headers", "x-consistent-hash", "x-modulus-hash", "x-random"}

// Stateless reports whether every exchange that could route a message with this key and no headers keeps nothing of it.
func (t *Topology) Stateless(exchange, routingKey string) bool {
	if t.Route(exchange, routingKey, nil).Complete {
		return true
	}
	seen := map[string]bool{}
	for pending := []string{exchange}; len(pending) > 0; pending = pending[1:] {
		e, found := t.Exchange(pending[0])
		if !found || seen[e.Name] {
			continue
		}
		seen[e.Name] = true
		if e.AlternateUnknown || !slices.Contains(statelessTypes, e.Type) {
			return false
		}
		m := t.match(e, key{text: routingKey})
		for _, group := range m.groups {
			for _, i := range group.bindings {
				if b := t.from[e.Name][i]; b.ToExchange {
					pending = append(pending, b.Destination)
				}
			}
		}
		if m.mayMiss && e.Alternate.Set() {
			pending = append(pending, e.Alternate.Value)
		}
	}
	return true
}
