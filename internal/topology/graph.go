package topology

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
)

// EdgeKind is why messages move along an edge.
type EdgeKind string

// The kinds of edge.
const (
	Bound      EdgeKind = "binding"
	Alternate  EdgeKind = "alternate"
	DeadLetter EdgeKind = "dead-letter"
	Shovel              = EdgeKind(mgmt.Shovel)
	Federation          = EdgeKind(mgmt.Federation)
)

// Edge is all the bindings between two nodes, an alternate or dead-letter exchange, a shovel or a
// federation link. Dead-lettering through the default exchange leads straight to the queue.
type Edge struct {
	From  Node     `json:"from"`
	To    Node     `json:"to"`
	Kind  EdgeKind `json:"kind"`
	Label string   `json:"label"` // binding keys, or what makes messages die
	Cycle bool     `json:"cycle"` // a message that takes it can come back to it

	// Only a shovel or a federation link has these. The name of a link is that of its upstream.
	Name   string `json:"name,omitempty"`
	State  string `json:"state,omitempty"`
	Reason string `json:"reason,omitempty"`
	Halted bool   `json:"-"`
}

// link identifies an edge.
type link struct {
	from, to Node
	kind     EdgeKind
	name     string
}

func (e Edge) link() link { return link{e.From, e.To, e.Kind, e.Name} }

type graph struct {
	edges   []Edge
	at      func() map[link]int // only the way of a dead letter needs it
	out, in map[Node][]int
	cycles  []Cycle
}

// Edges returns every edge: those out of exchanges, those out of queues, then shovels and federation links.
func (t *Topology) Edges() []Edge { return t.graph().edges }

// Out returns the edges that leave a node.
func (t *Topology) Out(n Node) []Edge { return t.graph().pick(t.graph().out[n]) }

// In returns the edges that reach a node.
func (t *Topology) In(n Node) []Edge { return t.graph().pick(t.graph().in[n]) }

func (g *graph) pick(positions []int) []Edge {
	// Edges out of one node mostly lie together, and a screen may ask for ten thousand with every frame.
	if n := len(positions); n > 0 && positions[n-1]-positions[0] == n-1 {
		return slices.Clip(g.edges[positions[0]:][:n])
	}
	edges := make([]Edge, len(positions))
	for i, at := range positions {
		edges[i] = g.edges[at]
	}
	return edges
}

func (g *graph) add(e Edge) {
	g.out[e.From] = append(g.out[e.From], len(g.edges))
	g.in[e.To] = append(g.in[e.To], len(g.edges))
	g.edges = append(g.edges, e)
}

func (g *graph) positions() map[link]int {
	at := make(map[link]int, len(g.edges))
	for i, e := range g.edges {
		at[e.link()] = i
	}
	return at
}

// EdgesIn returns the edges that are drawn in these trees, each once and with its whole label.
func (t *Topology) EdgesIn(trees []*Branch) []Edge {
	drawn := map[link]bool{}
	for _, tree := range trees {
		tree.Walk(func(b *Branch) { drawn[b.Edge.link()] = true })
	}
	return slices.DeleteFunc(slices.Clone(t.Edges()), func(e Edge) bool { return !drawn[e.link()] })
}

func (t *Topology) buildGraph() *graph {
	g := &graph{edges: make([]Edge, 0, len(t.to)), out: map[Node][]int{}, in: make(map[Node][]int, len(t.to))}
	g.at = sync.OnceValue(g.positions)
	for _, e := range t.exchanges {
		from := ExchangeNode(e.Name)
		var order []Node
		labels := map[Node][]string{}
		for _, b := range t.from[e.Name] {
			to := destination(b)
			if labels[to] == nil {
				order = append(order, to)
			}
			labels[to] = append(labels[to], bindingLabel(e, b))
		}
		for _, to := range order {
			g.add(Edge{From: from, To: to, Kind: Bound, Label: joinLabels(labels[to])})
		}
		if e.Alternate.Set() {
			g.add(Edge{From: from, To: ExchangeNode(e.Alternate.Value), Kind: Alternate, Label: "unroutable"})
		}
	}
	for i, q := range t.queues {
		for _, to := range t.deadLetterTargets(q.Name) {
			g.add(Edge{From: QueueNode(q.Name), To: to, Kind: DeadLetter, Label: t.deathLabel(i)})
		}
	}
	t.addMovers(g)
	t.markCycles(g)
	return g
}

func joinLabels(labels []string) string { return strings.Join(slices.Compact(labels), ", ") }

func (t *Topology) deadLetterTargets(queue string) (targets []Node) {
	switch s := t.Settings(queue); {
	case !s.DeadLetterExchange.Set():
		return nil
	case s.DeadLetterExchange.Value != "":
		return []Node{ExchangeNode(s.DeadLetterExchange.Value)}
	case s.DeadLetterKey.Value != "":
		return []Node{QueueNode(s.DeadLetterKey.Value)}
	}
	route := t.DeadLetterRoute(queue)
	for _, name := range route.Queues {
		targets = append(targets, QueueNode(name))
	}
	if len(targets) == 0 || !route.Complete {
		targets = append(targets, ExchangeNode(""))
	}
	return targets
}

// deathLabel says what sends a queue's messages on, and with which key.
func (t *Topology) deathLabel(i int) string {
	s := t.settingsAt(i)
	var causes []string
	if role := t.Role(t.queues[i].Name); role == RetryLane && !s.MessageTTL.Set() {
		causes = append(causes, "expired")
	} else if role == Work || role == CatchAll || !s.MessageTTL.Set() {
		causes = append(causes, "rejected")
	}
	if s.MessageTTL.Set() {
		causes = append(causes, "after "+exactly(s.MessageTTL.Value))
	}
	if (s.MaxLength.Set() || s.MaxBytes.Set()) && s.Overflow.Value != mgmt.RejectPublish {
		causes = append(causes, "full")
	}
	label := strings.Join(causes, ", ")
	if s.DeadLetterKey.Set() && s.DeadLetterExchange.Value != "" {
		label += " as " + cmp.Or(s.DeadLetterKey.Value, `""`)
	}
	return label
}

// bindingLabel is the part of a binding that its exchange looks at.
func bindingLabel(e mgmt.Exchange, b mgmt.Binding) string {
	switch e.Type {
	case "fanout":
		return ""
	case "headers":
		compared, anyOne := conditions(b.Arguments)
		var terms []string
		for _, name := range sortedKeys(compared) {
			terms = append(terms, name+"="+headerLabel(compared[name]))
		}
		if anyOne {
			return "any(" + strings.Join(terms, " ") + ")"
		}
		return "all(" + strings.Join(terms, " ") + ")"
	}
	return cmp.Or(b.Key, `""`)
}

// headerLabel quotes strings, since "1" does not match 1.
func headerLabel(value any) string {
	switch value.(type) {
	case string, []byte:
		return fmt.Sprintf("%q", value)
	}
	return fmt.Sprint(value)
}

func sortedKeys[K cmp.Ordered, V any](m map[K]V) []K { return slices.Sorted(maps.Keys(m)) }
