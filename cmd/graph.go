package cmd

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/problem"
	"github.com/bolthole-dev/bolthole/internal/safe"
	"github.com/bolthole-dev/bolthole/internal/topology"
	"github.com/bolthole-dev/bolthole/internal/topology/diagram"
)

func (a *app) graphCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "graph [NAME]",
		Short: "Draw where messages go when they succeed and when they fail",
		Long: `Draw where messages go when they succeed and when they fail: bindings as solid
lines, dead-letter and alternate exchanges as dashed ones, with cycles marked.

With the NAME of a queue or an exchange, draw only what feeds it and what it feeds.
-o takes text, json, dot or mermaid.`,
		Example: `  bolthole graph
  bolthole graph orders.dlq
  bolthole graph -o dot | dot -Tsvg > topology.svg`,
		Args:        cobra.MaximumNArgs(1),
		Annotations: map[string]string{extraFormats: "dot mermaid"},
		RunE:        func(c *cobra.Command, args []string) error { return a.runGraph(c.Context(), args) },
	}
}

func (a *app) runGraph(ctx context.Context, args []string) error {
	to, err := a.connect(ctx)
	if err != nil {
		return err
	}
	t, err := topology.LoadWith(ctx, to.client, recounted(to.client))
	if err != nil {
		return err
	}
	var focus []topology.Node
	var trees []*topology.Branch
	if len(args) == 0 {
		trees = t.Forest()
	} else if focus, err = findNodes(to.client, t, args[0], topology.QueueKind, topology.ExchangeKind); err != nil {
		return err
	}
	for _, n := range focus {
		trees = append(trees, t.Upstream(n), t.Downstream(n))
	}
	warnings := routeWarnings(t)
	a.warnEach(warnings)

	var text string
	switch {
	case a.wantsJSON():
		return a.printJSON(struct {
			versioned
			Vhost string `json:"vhost"`
			diagram.Diagram
			Warnings []string `json:"warnings"`
		}{Vhost: to.client.Vhost(), Diagram: diagram.New(t, trees), Warnings: warnings})
	case a.output == "dot":
		text = diagram.New(t, trees).DOT()
	case a.output == "mermaid":
		text = diagram.New(t, trees).Mermaid()
	case len(trees) == 0:
		_, err = fmt.Fprintf(a.err, "Vhost %q has no queues, and no exchanges of its own.\n", to.client.Vhost())
		return err
	default:
		text = a.drawGraph(t, focus, trees)
	}
	_, err = io.WriteString(a.out, text)
	return err
}

func (a *app) drawGraph(t *topology.Topology, focus []topology.Node, trees []*topology.Branch) string {
	var parts []string
	for _, n := range focus {
		parts = append(parts, safe.Line(n.Label()+"  "+diagram.Facts(t, n))+"\n", a.drawRoutes(t, n))
	}
	for i := 0; len(focus) == 0 && i < len(trees); i++ {
		drawn := a.treeText(t).Tree(trees[i])
		if last := len(parts) - 1; i > 0 && len(trees[i].Children) == 0 && len(trees[i-1].Children) == 0 {
			parts[last] += drawn // nodes that lead nowhere need no room between them
		} else {
			parts = append(parts, drawn)
		}
	}
	return strings.Join(parts, "\n")
}

func (a *app) treeText(t *topology.Topology) diagram.Text {
	width, _ := terminalSize(a.out)
	return diagram.Text{Topology: t, Width: width, Again: "drawn above"}
}

// drawRoutes draws what feeds a node and what it feeds.
func (a *app) drawRoutes(t *topology.Topology, n topology.Node) string {
	const indent = "  "
	text := a.treeText(t)
	out := text.Branches(t.Downstream(n), indent)
	text.Upstream = true
	in := text.Branches(t.Upstream(n), indent)

	noneIn, noneOut := "publishers only", "none: what is published here is dropped, or returned if mandatory"
	switch q, _ := t.Queue(n.Name); {
	case n == topology.ExchangeNode(""):
		noneOut = "every queue, by its name as the routing key"
	case n.Kind == topology.ExchangeKind:
	case q.Type == mgmt.Stream:
		noneIn, noneOut = "the default exchange only", "none: messages stay until retention removes them"
	case !q.Policies.Known:
		noneIn, noneOut = "the default exchange only", "unknown: a policy may set a dead-letter exchange"
	default:
		noneIn, noneOut = "the default exchange only", "no dead-letter exchange: a message that is rejected or expires is dropped"
	}
	if in == "" {
		in = indent + noneIn + "\n"
	}
	if out == "" {
		out = indent + noneOut + "\n"
	}
	return "Routes in\n" + in + "\nRoutes out\n" + out
}

// routeWarnings say what a drawing may lack.
func routeWarnings(t *topology.Topology) []string {
	warnings := []string{}
	if hidden := slices.DeleteFunc(slices.Clone(t.Queues()), func(q mgmt.Queue) bool { return q.Policies.Known }); len(hidden) > 0 {
		warnings = append(warnings, fmt.Sprintf("the broker does not show which policy applies to %s in vhost %q, so dead-letter routes may be missing",
			human.Plural(len(hidden), "queue"), hidden[0].Vhost))
	}
	for _, e := range t.Exchanges() {
		if e.AlternateUnknown {
			warnings = append(warnings, fmt.Sprintf("policy %q, which could not be read, may give exchange %q an alternate", e.Policy, e.Name))
		}
	}
	return warnings
}

// findNodes returns what has this name: a queue and an exchange may share one.
func findNodes(client *broker.Client, t *topology.Topology, name string, kinds ...topology.Kind) ([]topology.Node, error) {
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
	err := problem.New(problem.Failed, "%s %.300q was %w in vhost %q", strings.Join(wanted, " or "), name, broker.ErrNotFound, client.Vhost())
	suggest := func(words ...string) string {
		return safe.Command(slices.Concat([]string{"bolthole"}, words, client.CommandFlags())...)
	}
	if t.Has(topology.QueueNode(name)) {
		return nil, err.Then("That is a queue. To see how messages reach it: %s", suggest("graph", name))
	}
	if similar := t.Similar(name, kinds...); len(similar) > 0 {
		return nil, err.Then("Similar names: %s", safe.Command(similar...))
	}
	return nil, err.Then("See what there is: %s", suggest("graph"))
}
