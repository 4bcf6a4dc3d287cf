package topology

import (
	"maps"
	"slices"
	"strings"
)

// Branch is a node in a drawing of the graph as a tree. Each node's branches
// are drawn once, so a tree is about as large as the graph.
type Branch struct {
	Node     Node
	Edge     Edge // from or, upstream, to the parent; zero at a root
	Children []*Branch

	Loop      bool // Node is one of its own ancestors, and messages can go round
	Elsewhere bool // Node's branches, or those that are not among Children, are drawn at another place
	Missing   bool // Node does not exist
}

// Forest draws the whole vhost, from where applications publish to where dead
// letters end. Built-in exchanges that nothing uses are left out.
func (t *Topology) Forest() []*Branch {
	var entries, queues, rest []Node
	for _, e := range t.Edges() {
		if e.From.Kind == RemoteKind {
			entries = append(entries, e.From)
		}
	}
	slices.SortFunc(entries, func(a, b Node) int { return strings.Compare(a.Name, b.Name) })
	entries = slices.Compact(entries)
	for _, e := range t.exchanges {
		n := ExchangeNode(e.Name)
		switch builtIn := e.Name == "" || strings.HasPrefix(e.Name, "amq."); {
		case builtIn && len(t.Out(n)) == 0:
		case t.isEntry(n):
			entries = append(entries, n)
		default:
			rest = append(rest, n)
		}
	}
	for _, q := range t.queues {
		if n := QueueNode(q.Name); len(t.to[n]) == 0 && (t.Role(q.Name) == Work || len(t.graph().in[n]) == 0) {
			queues = append(queues, n)
		} else {
			rest = append(rest, n)
		}
	}
	d := t.newDrawing()
	d.drawn = make(map[link]bool, len(t.Edges())) // Growing to that would take twice the memory.
	var roots []*Branch
	for _, n := range slices.Concat(entries, queues, rest) {
		if !d.seen[n] || slices.ContainsFunc(t.Out(n), func(e Edge) bool { return !d.drawn[e.link()] }) {
			roots = append(roots, d.downstream(n, Edge{}))
		}
	}
	return roots
}

// isEntry reports whether an exchange is one that work is published to: no
// other exchange feeds it, and it does not serve only failures.
func (t *Topology) isEntry(n Node) bool {
	return !slices.ContainsFunc(t.In(n), func(e Edge) bool { return e.Kind != DeadLetter }) &&
		slices.ContainsFunc(t.Out(n), func(e Edge) bool {
			if e.To.Kind == QueueKind {
				return t.Role(e.To.Name) == Work
			}
			return len(t.In(n)) == 0
		})
}

// Downstream draws what a node feeds.
func (t *Topology) Downstream(n Node) *Branch { return t.newDrawing().downstream(n, Edge{}) }

// Upstream draws what feeds a node: a branch's children are its sources.
func (t *Topology) Upstream(n Node) *Branch { return t.newDrawing().upstream(n, Edge{}) }

type drawing struct {
	*Topology
	seen     map[Node]bool
	expanded map[Node]bool
	open     map[Node]bool // the ancestors of the branch in hand
	drawn    map[link]bool

	followed    map[*stop]bool
	drawnGroups map[*bindingGroup]bool
	sources     map[Node]bool // the queues whose dead letters can reach what is drawn upstream
}

func (t *Topology) newDrawing() *drawing {
	return &drawing{
		Topology: t, seen: map[Node]bool{}, expanded: map[Node]bool{}, open: map[Node]bool{}, drawn: map[link]bool{},
		followed: map[*stop]bool{}, drawnGroups: map[*bindingGroup]bool{}, sources: map[Node]bool{},
	}
}

// fewBranches is how many are worth drawing again, rather than sending the reader elsewhere.
const fewBranches = 2

// downstream draws a node with every edge that leaves it.
func (d *drawing) downstream(n Node, via Edge) *Branch {
	b := d.enter(n, via)
	if b.Loop || d.open[n] || d.expanded[n] {
		b.Elsewhere = !b.Loop && len(d.graph().out[n]) > 0
		return b
	}
	d.expanded[n] = true
	d.open[n] = true
	for _, e := range d.Out(n) {
		if e.Kind != DeadLetter || e.To.Kind != ExchangeKind {
			b.Children = append(b.Children, d.downstream(e.To, e))
			continue
		}
		var deadLetters []*stop
		for _, s := range d.flow().stopsAt[n] {
			deadLetters = append(deadLetters, s.next...)
		}
		b.Children = append(b.Children, d.takenBy(deadLetters, e))
	}
	d.open[n] = false
	return b
}

func (d *drawing) enter(n Node, via Edge) *Branch {
	d.seen[n] = true
	d.drawn[via.link()] = true
	return &Branch{Node: n, Edge: via, Missing: !d.Has(n), Loop: d.open[n] && via.Cycle}
}

// takenBy draws the exchange at the end of an edge with only the edges that these dead letters take from it.
func (d *drawing) takenBy(deadLetters []*stop, via Edge) *Branch {
	n := via.To
	b := d.enter(n, via)
	if b.Loop || n.Name == "" {
		return b
	}
	ways, omitted := d.waysOut(deadLetters)
	b.Elsewhere = omitted || len(deadLetters) == 0 && len(d.graph().out[n]) > 0
	if len(ways) > fewBranches && !slices.ContainsFunc(ways, func(w *way) bool { return !d.drawn[w.edge.link()] }) {
		b.Elsewhere = true
		return b
	}
	wasOpen := d.open[n]
	d.open[n] = true
	for _, w := range ways {
		if w.edge.To.Kind == QueueKind {
			b.Children = append(b.Children, d.downstream(w.edge.To, w.edge))
		} else {
			b.Children = append(b.Children, d.takenBy(w.deadLetters, w.edge))
		}
	}
	d.open[n] = wasOpen
	return b
}

// way is an edge out of an exchange, labelled with just the bindings that some dead letters match.
type way struct {
	edge        Edge
	labels      []string
	deadLetters []*stop // those that have not been followed from here before
}

// waysOut lists the edges that dead letters take from their exchange, in the graph's order. Of what has been drawn
// before it omits all but a few, so that many queues with the same dead-letter exchange do not repeat its branches.
func (d *drawing) waysOut(deadLetters []*stop) (ways []*way, omitted bool) {
	byPosition := map[int]*way{}
	take := func(from, to *stop, again bool) *way {
		at := d.graph().at()[from.linkTo(to)]
		if byPosition[at] == nil {
			byPosition[at] = &way{edge: d.graph().edges[at]}
		}
		if !again {
			byPosition[at].deadLetters = append(byPosition[at].deadLetters, to)
		}
		return byPosition[at]
	}
	seen, groups := map[*stop]bool{}, map[*bindingGroup]bool{}
	for _, s := range deadLetters {
		if seen[s] {
			continue
		}
		again := d.followed[s]
		seen[s] = true
		d.followed[s] = true
		if again && len(s.next) > fewBranches {
			omitted = true
			continue
		}
		exchange, _ := d.Exchange(s.node.Name)
		for _, next := range s.next {
			switch {
			case next.group == nil:
				take(s, next, again)
			case d.drawnGroups[next.group] && len(next.next) > fewBranches:
				omitted = true
			case !seen[next]:
				seen[next] = true
				groups[next.group] = true
				for i, to := range next.next {
					w := take(next, to, again)
					w.labels = append(w.labels, bindingLabel(exchange, d.from[exchange.Name][next.group.bindings[i]]))
				}
			}
		}
	}
	maps.Copy(d.drawnGroups, groups)
	for _, at := range sortedKeys(byPosition) {
		w := byPosition[at]
		if w.labels != nil {
			w.edge.Label = joinLabels(sortedSet(w.labels))
		}
		ways = append(ways, w)
	}
	return ways, omitted
}

// upstream draws a node with what feeds it. Of the queues that dead-letter to an exchange other than the root, it
// draws those whose dead letters can reach the root, or a queue on the way to it.
func (d *drawing) upstream(n Node, via Edge) *Branch {
	b := &Branch{Node: n, Edge: via, Missing: !d.Has(n)}
	if d.expanded[n] {
		b.Loop = d.open[n] && via.Cycle
		b.Elsewhere = !b.Loop && len(d.graph().in[n]) > 0
		return b
	}
	direct := n.Kind != ExchangeKind || via.Kind != Bound && via.Kind != Alternate
	if direct && !d.sources[n] {
		d.findSources(n)
	}
	d.expanded[n] = true
	d.open[n] = true
	for _, e := range d.In(n) {
		if e.Kind != DeadLetter || direct || d.sources[e.From] {
			b.Children = append(b.Children, d.upstream(e.From, e))
		}
	}
	d.open[n] = false
	return b
}

// findSources adds the queues whose dead letters can reach a node, after any number of deaths.
func (d *drawing) findSources(n Node) {
	for pending := slices.Clone(d.flow().stopsAt[n]); len(pending) > 0; pending = pending[1:] {
		for _, s := range pending[0].previous {
			if s.inQueue() && !d.sources[s.node] {
				d.sources[s.node] = true
				pending = append(pending, d.flow().stopsAt[s.node]...)
			} else if !s.inQueue() && !d.followed[s] {
				d.followed[s] = true
				pending = append(pending, s)
			}
		}
	}
}

// Walk calls visit for the branch and all below it, parents first.
func (b *Branch) Walk(visit func(*Branch)) {
	visit(b)
	for _, child := range b.Children {
		child.Walk(visit)
	}
}
