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

func (t *Topology) markCycles(g *graph) {
	g.cycles = []Cycle{}
	deadLettersTo := func(queue string) []string { return t.DeadLetterRoute(queue).Queues }
	for _, queues := range loops(sortedKeys(t.queueAt), deadLettersTo) {
		exchanges := map[string]bool{}
		for _, queue := range queues {
			t.markReturns(g, queue, queues, exchanges)
		}
		g.cycles = append(g.cycles, Cycle{queues, append([]string{}, sortedKeys(exchanges)...)})
	}

	leadsTo := func(exchange string) (next []string) {
		for _, at := range g.out[ExchangeNode(exchange)] {
			if to := g.edges[at].To; to.Kind == ExchangeKind {
				next = append(next, to.Name)
			}
		}
		return next
	}
	for _, exchanges := range loops(sortedKeys(t.exchangeAt), leadsTo) {
		for _, exchange := range exchanges {
			for _, at := range g.out[ExchangeNode(exchange)] {
				if e := &g.edges[at]; e.To.Kind == ExchangeKind && sortedHas(exchanges, e.To.Name) {
					e.Cycle = true
				}
			}
		}
		g.cycles = append(g.cycles, Cycle{[]string{}, exchanges})
	}
}

// markReturns marks the edges that take a queue's dead letters to the queues of its cycle.
func (t *Topology) markReturns(g *graph, queue string, cycle []string, exchanges map[string]bool) {
	route := t.DeadLetterRoute(queue)
	into := map[Node][]Hop{}
	for _, h := range route.Hops {
		into[h.To] = append(into[h.To], h)
	}
	leadsBack := map[Node]bool{}
	var climb func(Node)
	climb = func(n Node) {
		if leadsBack[n] {
			return
		}
		leadsBack[n] = true
		for _, h := range into[n] {
			if at, ok := g.at[h.link()]; ok {
				g.edges[at].Cycle, exchanges[h.From] = true, true
			}
			climb(ExchangeNode(h.From))
		}
	}
	for _, target := range route.Queues {
		if sortedHas(cycle, target) {
			climb(QueueNode(target))
		}
	}
	for _, at := range g.out[QueueNode(queue)] {
		g.edges[at].Cycle = leadsBack[g.edges[at].To]
	}
}

func sortedHas(names []string, name string) bool {
	_, found := slices.BinarySearch(names, name)
	return found
}

// loops returns the strongly connected sets that hold a loop, each sorted (Tarjan's algorithm).
func loops(names []string, next func(string) []string) [][]string {
	var (
		found [][]string
		stack []string
		place = map[string]int{} // on the stack
		done  = map[string]bool{}
		visit func(string) int
	)
	visit = func(name string) (lowest int) {
		own := len(stack)
		place[name], lowest, stack = own, own, append(stack, name)
		for _, to := range next(name) {
			if at, entered := place[to]; !entered {
				lowest = min(lowest, visit(to))
			} else if !done[to] {
				lowest = min(lowest, at)
			}
		}
		if lowest == own {
			set := slices.Sorted(slices.Values(stack[own:]))
			for _, member := range set {
				done[member] = true
			}
			stack = stack[:own]
			if len(set) > 1 || slices.Contains(next(name), name) {
				found = append(found, set)
			}
		}
		return lowest
	}
	for _, name := range names {
		if !done[name] {
			visit(name)
		}
	}
	slices.SortFunc(found, func(a, b []string) int { return cmp.Compare(a[0], b[0]) })
	return found
}
