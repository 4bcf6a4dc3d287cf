package topology

import (
	"cmp"
	"fmt"

	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
)

// WithMovers returns the topology of this vhost with those shovels and federation links that have an end in it.
func (t *Topology) WithMovers(vhost string, movers mgmt.Movers) *Topology {
	with := new(*t) // The lists and their indexes never change, and are shared.
	with.deferModels()
	with.vhost = vhost
	with.movers = mgmt.Movers{Unknown: movers.Unknown}
	for _, m := range movers.All {
		if m.From.In(vhost) || m.To.In(vhost) {
			with.movers.All = append(with.movers.All, m)
		}
	}
	return with
}

// Movers returns what WithMovers added.
func (t *Topology) Movers() mgmt.Movers { return t.movers }

func (t *Topology) addMovers(g *graph) {
	listed := map[link]bool{}
	for _, m := range t.movers.All {
		e := Edge{From: t.nodeOf(m.From), To: t.nodeOf(m.To), Kind: EdgeKind(m.Kind), Name: m.Name}
		e.State = cmp.Or(m.State, "unknown")
		e.Reason = m.Reason
		e.Halted = m.Halted()
		e.Label = fmt.Sprintf("%s %s", m.Kind, m.Name)
		if m.To.Key != "" {
			e.Label += " as " + m.To.Key
		}
		switch {
		case m.State == "":
			e.Label += ", state unknown"
		case e.Halted:
			e.Label += " ✗ " + m.State
		}
		if m.Reason != "" {
			e.Label += ": " + m.Reason
		}
		if !listed[e.link()] { // Every node of a cluster runs its own copy of a static shovel.
			listed[e.link()] = true
			g.add(e)
		}
	}
}

func (t *Topology) nodeOf(end mgmt.Endpoint) Node {
	switch {
	case end.In(t.vhost) && end.Queue != "":
		return QueueNode(end.Queue)
	case end.In(t.vhost) && end.Exchange.Known:
		return ExchangeNode(end.Exchange.Value)
	}
	return Node{RemoteKind, end.String()}
}
