package inspect

import (
	"context"
	"slices"
	"strings"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/problem"
	"github.com/bolthole-dev/bolthole/internal/safe"
	"github.com/bolthole-dev/bolthole/internal/topology"
	"github.com/bolthole-dev/bolthole/internal/view"
)

// Graph returns where messages go when they succeed and when they fail: in the
// whole vhost, or only into and out of the queues and exchanges that are named.
func Graph(ctx context.Context, c *Client, names ...string) (view.Graph, error) {
	t, err := topology.LoadWith(ctx, c, recounted(c))
	if err != nil {
		return view.Graph{}, err
	}
	return mapOf(ctx, c, t.WithMovers(c.Vhost(), mgmt.Of(c).Movers(ctx))).graph(names)
}

// Route returns where a message would go. Nothing is published.
func Route(ctx context.Context, c *Client, exchange, key string, headers amqp.Table) (view.Route, error) {
	t, err := topology.Load(ctx, c)
	if err != nil {
		return view.Route{}, err
	}
	return mapOf(ctx, c, t).route(exchange, key, headers)
}

// vhostMap is a vhost's topology, from a broker or from a file, with what it takes to explain a name that is not in it.
type vhostMap struct {
	*topology.Topology
	name      string
	flags     []string // that lead a command here
	elsewhere func(name string, kinds ...string) []string
}

func mapOf(ctx context.Context, c *Client, t *topology.Topology) vhostMap {
	return vhostMap{t, c.Vhost(), c.CommandFlags(), func(name string, kinds ...string) []string {
		return mgmt.Of(c).Elsewhere(ctx, name, kinds...)
	}}
}

func (m vhostMap) graph(names []string) (view.Graph, error) {
	var focus []topology.Node
	for _, name := range names {
		nodes, err := m.find(name, topology.QueueKind, topology.ExchangeKind)
		if err != nil {
			return view.Graph{}, err
		}
		focus = append(focus, nodes...)
	}
	return view.GraphOf(m.Topology, m.name, focus), nil
}

func (m vhostMap) route(exchange, key string, headers amqp.Table) (view.Route, error) {
	if err := topology.CheckKey(key); err != nil {
		return view.Route{}, err
	}
	found, err := m.find(exchange, topology.ExchangeKind)
	if err != nil {
		return view.Route{}, err
	}
	return view.RouteOf(m.Topology, found[0].Name, key, headers), nil
}

// find returns what has this name: a queue and an exchange may share one.
func (m vhostMap) find(name string, kinds ...topology.Kind) ([]topology.Node, error) {
	var found []topology.Node
	var wanted []string
	for _, kind := range kinds {
		n := topology.Node{Kind: kind, Name: name}
		if n == topology.ExchangeNode("amq.default") { // as the management UI and permissions call it
			n.Name = ""
		}
		wanted = append(wanted, string(kind))
		if m.Has(n) {
			found = append(found, n)
		}
	}
	if len(found) > 0 {
		return found, nil
	}
	err := problem.New(problem.Failed, "%s %.300q was %w in vhost %q", strings.Join(wanted, " or "), name,
		broker.ErrNotFound, m.name)
	err.Next = m.elsewhere(name, wanted...)
	suggest := func(words ...string) string {
		return safe.Command(slices.Concat([]string{"bolthole"}, words, m.flags)...)
	}
	if m.Has(topology.QueueNode(name)) {
		return nil, err.Then("That is a queue. To see how messages reach it: %s", suggest("graph", name))
	}
	if similar := m.Similar(name, kinds...); len(similar) > 0 {
		return nil, err.Then("Similar names: %s", safe.Command(similar...))
	}
	return nil, err.Then("See what there is: %s", suggest("graph"))
}
