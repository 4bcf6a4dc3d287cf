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
	Elsewhere bool // Node's branches are drawn at another place
	Missing   bool // Node does not exist
}

// Forest draws the whole vhost, from where applications publish to where dead
// letters end. Built-in exchanges that nothing uses are left out.
func (t *Topology) Forest() []*Branch {
	var entries, queues, rest []Node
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
		if n := QueueNode(q.Name); len(t.to[n]) == 0 && t.Role(q.Name) == Work {
			queues = append(queues, n)
		} else {
			rest = append(rest, n)
		}
	}
	d := t.newDrawing()
	var roots []*Branch
	for _, n := range slices.Concat(entries, queues, rest) {
		if !d.seen[n] || slices.ContainsFunc(t.Out(n), func(e Edge) bool { return !d.drawn[e.link()] }) {
			roots = append(roots, d.downstream(n, Edge{}, nil))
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
func (t *Topology) Downstream(n Node) *Branch { return t.newDrawing().downstream(n, Edge{}, nil) }

// Upstream draws what feeds a node: a branch's children are its sources.
func (t *Topology) Upstream(n Node) *Branch { return t.newDrawing().upstream(n, Edge{}, n) }

type drawing struct {
	*Topology
	seen     map[Node]bool
	expanded map[Node]bool
	open     map[Node]bool // the ancestors of the branch in hand
	drawn    map[link]bool
	paths    map[*Hop]map[Node][]Edge // by a route's first hop, since many queues share one
}

func (t *Topology) newDrawing() *drawing {
	return &drawing{t, map[Node]bool{}, map[Node]bool{}, map[Node]bool{}, map[link]bool{}, map[*Hop]map[Node][]Edge{}}
}

// fewBranches is how many are worth drawing again, rather than sending the reader elsewhere.
const fewBranches = 2

// downstream draws a branch. Below a dead-letter edge, taken holds the edges
// that this queue's dead letters take, and only those are drawn.
func (d *drawing) downstream(n Node, via Edge, taken map[Node][]Edge) *Branch {
	b := &Branch{Node: n, Edge: via, Missing: !d.Has(n)}
	d.seen[n], d.drawn[via.link()] = true, true
	narrowed := taken != nil && n.Kind == ExchangeKind
	edges := taken[n]
	if !narrowed {
		taken = nil
		if !d.open[n] && !d.expanded[n] {
			edges = d.Out(n)
		}
	}
	allDrawn := len(edges) > fewBranches && !slices.ContainsFunc(edges, func(e Edge) bool { return !d.drawn[e.link()] })
	switch {
	case d.open[n] && via.Cycle:
		b.Loop = true
		return b
	case narrowed && allDrawn || !narrowed && (d.open[n] || d.expanded[n]):
		b.Elsewhere = len(d.graph().out[n]) > 0
		return b
	case narrowed:
		delete(taken, n)
	default:
		d.expanded[n] = true
	}
	wasOpen := d.open[n]
	d.open[n] = true
	for _, e := range edges {
		if e.Kind == DeadLetter {
			taken = d.deadLetterEdges(n.Name)
		}
		b.Children = append(b.Children, d.downstream(e.To, e, taken))
	}
	d.open[n] = wasOpen
	return b
}

// deadLetterEdges are the edges that a queue's dead letters may take, by the exchange they leave.
func (d *drawing) deadLetterEdges(queue string) map[Node][]Edge {
	hops, edges := d.DeadLetterRoute(queue).Hops, map[Node][]Edge{}
	if len(hops) == 0 {
		return edges
	}
	if d.paths[&hops[0]] == nil {
		added := map[link]bool{}
		for _, h := range hops {
			if at, ok := d.graph().at[h.link()]; ok && !added[h.link()] {
				added[h.link()] = true
				edges[ExchangeNode(h.From)] = append(edges[ExchangeNode(h.From)], d.graph().edges[at])
			}
		}
		d.paths[&hops[0]] = edges
	}
	return maps.Clone(d.paths[&hops[0]])
}

// upstream draws a branch. Of the queues that dead-letter to an exchange, it
// draws those whose dead letters can reach goal: the nearest queue below, else the root.
func (d *drawing) upstream(n Node, via Edge, goal Node) *Branch {
	b := &Branch{Node: n, Edge: via, Missing: !d.Has(n)}
	if d.expanded[n] {
		b.Loop = d.open[n] && via.Cycle
		b.Elsewhere = !b.Loop && len(d.graph().in[n]) > 0
		return b
	}
	if n.Kind == QueueKind {
		goal = n
	}
	d.expanded[n], d.open[n] = true, true
	for _, e := range d.In(n) {
		if e.Kind != DeadLetter || n == goal ||
			slices.ContainsFunc(d.DeadLetterRoute(e.From.Name).Hops, func(h Hop) bool { return h.To == goal }) {
			b.Children = append(b.Children, d.upstream(e.From, e, goal))
		}
	}
	d.open[n] = false
	return b
}

// Walk calls visit for the branch and all below it, parents first.
func (b *Branch) Walk(visit func(*Branch)) {
	visit(b)
	for _, child := range b.Children {
		child.Walk(visit)
	}
}
