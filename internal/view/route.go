package view

import (
	"fmt"
	"slices"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/topology"
	"github.com/bolthole-dev/bolthole/internal/topology/diagram"
)

// Graph is a vhost's routes, or those around one name.
type Graph struct {
	Versioned
	Vhost string `json:"vhost"`
	diagram.Diagram
	Warnings []string `json:"warnings"`

	Topology *topology.Topology `json:"-"`
	Focus    []topology.Node    `json:"-"` // empty for the whole vhost
	Trees    []*topology.Branch `json:"-"`
}

// GraphOf draws what feeds the nodes and what they feed or, given none, the whole vhost.
func GraphOf(t *topology.Topology, vhost string, focus []topology.Node) Graph {
	g := Graph{Vhost: vhost, Warnings: RouteWarnings(t), Topology: t, Focus: focus}
	if len(focus) == 0 {
		g.Trees = t.Forest()
	}
	for _, n := range focus {
		g.Trees = append(g.Trees, t.Upstream(n), t.Downstream(n))
	}
	g.Diagram = diagram.New(t, g.Trees)
	return g
}

// RouteWarnings say which routes a topology may lack.
func RouteWarnings(t *topology.Topology) []string {
	warnings := []string{}
	hidden, vhost := 0, ""
	for _, q := range t.Queues() {
		if !q.Policies.Known {
			hidden, vhost = hidden+1, q.Vhost
		}
	}
	if hidden > 0 {
		warnings = append(warnings, fmt.Sprintf(
			"the broker does not show which policy applies to %s in vhost %q, so dead-letter routes may be missing",
			human.Plural(hidden, "queue"), vhost))
	}
	for _, e := range t.Exchanges() {
		if e.AlternateUnknown {
			warnings = append(warnings,
				fmt.Sprintf("policy %q, which could not be read, may give exchange %q an alternate", e.Policy, e.Name))
		}
	}
	return warnings
}

// NoRoutes says what it means that no edge leads into a node, and that none leads out.
func NoRoutes(t *topology.Topology, n topology.Node) (in, out string) {
	const byName = "the default exchange only"
	switch q, _ := t.Queue(n.Name); {
	case n == topology.ExchangeNode(""):
		return "publishers only", "every queue, by its name as the routing key"
	case n.Kind == topology.ExchangeKind:
		return "publishers only", "none: what is published here is dropped, or returned if mandatory"
	case q.Type == Stream:
		return byName, "none: messages stay until retention removes them"
	case !q.Policies.Known:
		return byName, "unknown: a policy may set a dead-letter exchange"
	}
	return byName, "no dead-letter exchange: a message that is rejected or expires is dropped"
}

// Route is where a message would go, and why.
type Route struct {
	Versioned
	Exchange string          `json:"exchange"`
	Key      string          `json:"key"`
	Queues   []string        `json:"queues"`
	Complete bool            `json:"complete"`
	Hops     []topology.Hop  `json:"hops"`
	Nearest  []topology.Miss `json:"nearest"`
	Warnings []string        `json:"warnings"`

	Topology *topology.Topology `json:"-"`
	Tree     *topology.Branch   `json:"-"`
	DeadEnds []string           `json:"-"` // the exchanges in which no binding matched
}

// RouteOf follows a message that is never published.
func RouteOf(t *topology.Topology, exchange, key string, headers amqp.Table) Route {
	x := t.Explain(exchange, key, headers)
	return Route{
		Exchange: exchange, Key: key, Queues: x.Queues, Complete: x.Complete,
		Hops: append([]topology.Hop{}, x.Hops...), Nearest: x.Nearest,
		Warnings: append([]string{}, slices.Concat(x.Unknown, x.Notes)...),
		Topology: t, Tree: x.Tree, DeadEnds: x.DeadEnds,
	}
}

// Verdict is the route in a sentence that names at most so many queues. Warnings say why one is not complete.
func (r Route) Verdict(most int) string {
	reached := fmt.Sprintf("Reaches %s: %s", human.Plural(len(r.Queues), "queue"), human.Some(r.Queues, most))
	switch {
	case r.Complete && len(r.Queues) == 0:
		return "Reaches no queue: the broker drops it, or returns it if it is mandatory."
	case r.Complete:
		return reached
	case len(r.Queues) == 0:
		return "Where it goes is unknown:"
	}
	return reached + ", and perhaps more:"
}

// ExchangeType is the type of the exchange that the message is published to.
func (r Route) ExchangeType() string {
	e, _ := r.Topology.Exchange(r.Exchange)
	return e.Type
}
