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
	var focus []topology.Node
	for _, name := range names {
		nodes, err := findNodes(ctx, c, t, name, topology.QueueKind, topology.ExchangeKind)
		if err != nil {
			return view.Graph{}, err
		}
		focus = append(focus, nodes...)
	}
	return view.GraphOf(t, c.Vhost(), focus), nil
}

// Route returns where a message would go. Nothing is published.
func Route(ctx context.Context, c *Client, exchange, key string, headers amqp.Table) (view.Route, error) {
	if err := topology.CheckKey(key); err != nil {
		return view.Route{}, err
	}
	t, err := topology.Load(ctx, c)
	if err != nil {
		return view.Route{}, err
	}
	found, err := findNodes(ctx, c, t, exchange, topology.ExchangeKind)
	if err != nil {
		return view.Route{}, err
	}
	return view.RouteOf(t, found[0].Name, key, headers), nil
}

// findNodes returns what has this name: a queue and an exchange may share one.
func findNodes(
	ctx context.Context, c *Client, t *topology.Topology, name string, kinds ...topology.Kind,
) ([]topology.Node, error) {
	var found []topology.Node
	var wanted []string
	for _, kind := range kinds {
		n := topology.Node{Kind: kind, Name: name}
		if n == topology.ExchangeNode("amq.default") { // as the management UI and permissions call it
			n.Name = ""
		}
		wanted = append(wanted, string(kind))
		if t.Has(n) {
			found = append(found, n)
		}
	}
	if len(found) > 0 {
		return found, nil
	}
	err := problem.New(problem.Failed, "%s %.300q was %w in vhost %q", strings.Join(wanted, " or "), name,
		broker.ErrNotFound, c.Vhost())
	err.Next = mgmt.Of(c).Elsewhere(ctx, name, wanted...)
	suggest := func(words ...string) string {
		return safe.Command(slices.Concat([]string{"bolthole"}, words, c.CommandFlags())...)
	}
	if t.Has(topology.QueueNode(name)) {
		return nil, err.Then("That is a queue. To see how messages reach it: %s", suggest("graph", name))
	}
	if similar := t.Similar(name, kinds...); len(similar) > 0 {
		return nil, err.Then("Similar names: %s", safe.Command(similar...))
	}
	return nil, err.Then("See what there is: %s", suggest("graph"))
}
