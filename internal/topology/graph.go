package topology

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
)

// EdgeKind is why messages move along an edge.
type EdgeKind string

// The kinds of edge.
const (
	Bound      EdgeKind = "binding"
	Alternate  EdgeKind = "alternate"
	DeadLetter EdgeKind = "dead-letter"
)

// Edge is all the bindings between two nodes, or an alternate or dead-letter
// exchange. Dead-lettering through the default exchange leads straight to the queue.
type Edge struct {
	From  Node     `json:"from"`
	To    Node     `json:"to"`
	Kind  EdgeKind `json:"kind"`
	Label string   `json:"label"` // binding keys, or what makes messages die
	Cycle bool     `json:"cycle"` // a message that takes it can come back to it
}

// link identifies an edge.
type link struct {
	from, to Node
	kind     EdgeKind
}

func (e Edge) link() link { return link{e.From, e.To, e.Kind} }
func (h Hop) link() link  { return link{ExchangeNode(h.From), h.To, h.Via} }

type graph struct {
	edges   []Edge
	at      map[link]int
	out, in map[Node][]int
	cycles  []Cycle
}

// Edges returns every edge: those out of exchanges, then those out of queues.
func (t *Topology) Edges() []Edge { return t.graph().edges }

// Out returns the edges that leave a node.
func (t *Topology) Out(n Node) []Edge { return t.graph().pick(t.graph().out[n]) }

// In returns the edges that reach a node.
func (t *Topology) In(n Node) []Edge { return t.graph().pick(t.graph().in[n]) }

func (g *graph) pick(positions []int) []Edge {
	edges := make([]Edge, len(positions))
	for i, at := range positions {
		edges[i] = g.edges[at]
	}
	return edges
}

func (g *graph) add(l link, label string) {
	g.at[l] = len(g.edges)
	g.out[l.from] = append(g.out[l.from], len(g.edges))
	g.in[l.to] = append(g.in[l.to], len(g.edges))
	g.edges = append(g.edges, Edge{From: l.from, To: l.to, Kind: l.kind, Label: label})
}

func (t *Topology) buildGraph() *graph {
	g := &graph{edges: []Edge{}, at: map[link]int{}, out: map[Node][]int{}, in: map[Node][]int{}}
	for _, e := range t.exchanges {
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
			g.add(link{ExchangeNode(e.Name), to, Bound}, strings.Join(slices.Compact(labels[to]), ", "))
		}
		if e.Alternate.Set() {
			g.add(link{ExchangeNode(e.Name), ExchangeNode(e.Alternate.Value), Alternate}, "unroutable")
		}
	}
	for i, q := range t.queues {
		for _, to := range t.deadLetterTargets(q.Name) {
			g.add(link{QueueNode(q.Name), to, DeadLetter}, t.deathLabel(i))
		}
	}
	t.markCycles(g)
	return g
}

func (t *Topology) deadLetterTargets(queue string) []Node {
	s, route := t.Settings(queue), t.DeadLetterRoute(queue)
	switch {
	case !s.DeadLetterExchange.Set():
		return nil
	case s.DeadLetterExchange.Value == "" && s.DeadLetterKey.Value != "":
		return []Node{QueueNode(s.DeadLetterKey.Value)}
	case s.DeadLetterExchange.Value != "" || len(route.Queues) == 0:
		return []Node{ExchangeNode(s.DeadLetterExchange.Value)}
	}
	targets := make([]Node, len(route.Queues))
	for i, name := range route.Queues {
		targets[i] = QueueNode(name)
	}
	return targets
}

// deathLabel says what sends a queue's messages on, and with which key.
func (t *Topology) deathLabel(i int) string {
	s := t.settingsAt(i)
	var causes []string
	if role := t.Role(t.queues[i].Name); role == RetryLane && !s.MessageTTL.Set() {
		causes = append(causes, "expired")
	} else if role == Work || !s.MessageTTL.Set() {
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
