// Package diagram draws a topology as text, DOT or Mermaid. Every name and
// key stays text in each of them.
package diagram

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/opt"
	"github.com/bolthole-dev/bolthole/internal/topology"
)

// Diagram is a topology, or a part of one, as nodes and edges.
type Diagram struct {
	Nodes  []Node           `json:"nodes"`
	Edges  []topology.Edge  `json:"edges"`
	Cycles []topology.Cycle `json:"cycles"`
}

// Node is a queue or an exchange with its figures.
type Node struct {
	topology.Node
	Type    string `json:"type"`
	Missing bool   `json:"missing"` // something routes to it, and it does not exist
	*QueueFigures

	facts string
}

// QueueFigures are what only a queue has.
type QueueFigures struct {
	Role      topology.Role  `json:"role"`
	Ready     opt.Opt[int64] `json:"ready"`
	Unacked   opt.Opt[int64] `json:"unacked"`
	HeldDead  opt.Opt[int64] `json:"held_dead"`
	Delayed   opt.Opt[int64] `json:"delayed"`
	Consumers opt.Opt[int64] `json:"consumers"`
}

// New returns the diagram of what is in the trees.
func New(t *topology.Topology, trees []*topology.Branch) Diagram {
	d := Diagram{Nodes: []Node{}, Edges: t.EdgesIn(trees), Cycles: []topology.Cycle{}}
	nodes := map[topology.Node]bool{}
	for _, tree := range trees {
		tree.Walk(func(b *topology.Branch) {
			if !nodes[b.Node] {
				nodes[b.Node] = true
				d.Nodes = append(d.Nodes, newNode(t, b.Node))
			}
		})
	}
	hasQueue := func(name string) bool { return nodes[topology.QueueNode(name)] }
	hasExchange := func(name string) bool { return nodes[topology.ExchangeNode(name)] }
	for _, c := range t.Cycles() {
		if slices.ContainsFunc(c.Queues, hasQueue) ||
			len(c.Queues) == 0 && slices.ContainsFunc(c.Exchanges, hasExchange) {
			d.Cycles = append(d.Cycles, c)
		}
	}
	return d
}

func newNode(t *topology.Topology, n topology.Node) Node {
	node := Node{Node: n, Missing: !t.Has(n), facts: Facts(t, n)}
	if n.Kind == topology.ExchangeKind {
		e, _ := t.Exchange(n.Name)
		node.Type = e.Type
	} else if q, ok := t.Queue(n.Name); ok && n.Kind == topology.QueueKind {
		node.Type = string(q.Type)
		node.QueueFigures = &QueueFigures{t.Role(n.Name), q.Ready, q.Unacked, q.HeldDead, q.Delayed, q.Consumers}
	}
	return node
}

// Facts is what is worth knowing of a node at a glance.
func Facts(t *topology.Topology, n topology.Node) string {
	if !t.Has(n) {
		return "✗ no such " + string(n.Kind)
	}
	switch n.Kind {
	case topology.ExchangeKind:
		return exchangeFacts(t, n.Name)
	case topology.RemoteKind:
		return "not shown here"
	}
	q, _ := t.Queue(n.Name)
	role := t.Role(n.Name)
	facts := []string{q.Ready.Format(human.Count) + " ready"}
	if t.FromFile() {
		facts = []string{string(q.Type)}
	} else if q.Type == mgmt.Stream {
		facts = []string{"stream of " + q.Ready.Format(human.Count)}
	} else if q.Unacked.Value > 0 {
		facts = append(facts, human.Count(q.Unacked.Value)+" unacked")
	}
	if hidden := q.Hidden(); hidden != "" {
		facts = append(facts, hidden)
	}
	switch {
	case q.Consumers.Value > 0:
		facts = append(facts, human.Plural(q.Consumers.Value, "consumer"))
	case role != topology.Work || q.Type == mgmt.Stream:
	case q.Consumers.Known:
		facts = append(facts, "no consumer")
	}
	if role != topology.Work {
		facts = append([]string{role.Short()}, facts...)
	}
	if trouble := topology.Trouble(q); trouble != "" {
		facts = append(facts, "✗ "+trouble)
	}
	return strings.Join(facts, ", ")
}

func exchangeFacts(t *topology.Topology, name string) string {
	e, _ := t.Exchange(name)
	facts := []string{cmp.Or(e.Type, "direct")}
	if s, ok := t.SuperStream(name); ok {
		facts = []string{"super stream", "skew " + Skew(s)}
	}
	if e.PublishIn.Rate.Value > 0 {
		facts = append(facts, topology.Rate(e.PublishIn.Rate.Value)+"/s")
	}
	if name != "" && len(t.BindingsFrom(name)) == 0 && !e.Alternate.Set() {
		facts = append(facts, "no bindings")
	}
	return strings.Join(facts, ", ")
}

// Skew writes how much larger than the mean a super stream's largest partition is.
func Skew(s topology.SuperStream) string {
	return s.Skew.Format(func(skew float64) string { return fmt.Sprintf("%.1f×", skew) })
}
