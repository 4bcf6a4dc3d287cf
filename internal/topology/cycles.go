package topology

import (
	"cmp"
	"slices"
)

// Cycle is a set of queues whose dead letters can go round among them or, when
// Queues is empty, a set of exchanges bound in a loop. The broker passes a
// message through each exchange once, so the second kind is harmless.
type Cycle struct {
	Queues    []string `json:"queues"`
	Exchanges []string `json:"exchanges"`
}

// Cycles returns the loops that messages can take. A dead-letter exchange that
// is also a queue's source makes none unless the keys lead back.
func (t *Topology) Cycles() []Cycle { return t.graph().cycles }

// rings are the cycles that dead letters can take.
type rings struct {
	cycles []Cycle
	queues map[string]bool
	links  map[link]bool
}

func (t *Topology) findRings() rings {
	r := rings{queues: map[string]bool{}, links: map[link]bool{}}
	// Each key has a loop of its own. Loops that share a queue are shown as one cycle.
	linked, exchanges := map[string][]string{}, map[string][]string{}
	for _, loop := range loops(t.flow().stops, forwards) {
		at := slices.IndexFunc(loop, (*stop).inQueue)
		if at < 0 {
			continue
		}
		first := loop[at].node.Name
		r.markLinks(loop)
		for _, s := range loop {
			if name := s.node.Name; s.inQueue() {
				r.queues[name] = true
				linked[first] = append(linked[first], name)
				linked[name] = append(linked[name], first)
			} else if name != "" {
				exchanges[first] = append(exchanges[first], name)
			}
		}
	}
	for _, queues := range loops(sortedKeys(linked), func(name string) []string { return linked[name] }) {
		through := []string{}
		for _, name := range queues {
			through = append(through, exchanges[name]...)
		}
		r.cycles = append(r.cycles, Cycle{sortedSet(queues), sortedSet(through)})
	}
	slices.SortFunc(r.cycles, func(a, b Cycle) int { return cmp.Compare(a.Queues[0], b.Queues[0]) })
	return r
}

func (r rings) markLinks(loop []*stop) {
	inLoop := setOf(loop)
	for _, s := range loop {
		for _, next := range s.next {
			if !inLoop[next] || next.group != nil {
				continue
			}
			l := s.linkTo(next)
			if next.node == ExchangeNode("") && s.inQueue() { // The graph leads straight to the queue.
				l.to = next.next[0].node
			}
			r.links[l] = true
		}
	}
}

func (t *Topology) markCycles(g *graph) {
	g.cycles = append([]Cycle{}, t.rings().cycles...)
	for i, e := range g.edges {
		g.edges[i].Cycle = t.rings().links[e.link()]
	}
	betweenExchanges := func(e Edge) bool {
		return e.To.Kind == ExchangeKind && (e.Kind == Bound || e.Kind == Alternate)
	}
	leadsTo := func(exchange string) (next []string) {
		for _, at := range g.out[ExchangeNode(exchange)] {
			if e := g.edges[at]; betweenExchanges(e) {
				next = append(next, e.To.Name)
			}
		}
		return next
	}
	for _, exchanges := range loops(sortedKeys(t.exchangeAt), leadsTo) {
		slices.Sort(exchanges)
		for _, exchange := range exchanges {
			for _, at := range g.out[ExchangeNode(exchange)] {
				if e := &g.edges[at]; betweenExchanges(*e) && sortedHas(exchanges, e.To.Name) {
					e.Cycle = true
				}
			}
		}
		g.cycles = append(g.cycles, Cycle{[]string{}, exchanges})
	}
}

func setOf[T comparable](items []T) map[T]bool {
	set := make(map[T]bool, len(items))
	for _, item := range items {
		set[item] = true
	}
	return set
}

// loops returns the strongly connected sets that hold a loop (Tarjan's algorithm).
func loops[T comparable](items []T, next func(T) []T) [][]T {
	var (
		found [][]T
		stack []T
		place = map[T]int{} // on the stack
		done  = map[T]bool{}
		visit func(T) int
	)
	visit = func(item T) (lowest int) {
		own := len(stack)
		place[item] = own
		lowest = own
		stack = append(stack, item)
		for _, to := range next(item) {
			if at, entered := place[to]; !entered {
				lowest = min(lowest, visit(to))
			} else if !done[to] {
				lowest = min(lowest, at)
			}
		}
		if lowest == own {
			set := stack[own:]
			for _, member := range set {
				done[member] = true
			}
			if len(set) > 1 || slices.Contains(next(item), item) {
				found = append(found, slices.Clone(set))
			}
			stack = stack[:own]
		}
		return lowest
	}
	for _, item := range items {
		if !done[item] {
			visit(item)
		}
	}
	return found
}
