package cmd

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/problem"
	"github.com/bolthole-dev/bolthole/internal/safe"
	"github.com/bolthole-dev/bolthole/internal/topology"
)

func (a *app) routeCommand() *cobra.Command {
	var headers []string
	c := &cobra.Command{
		Use:   "route EXCHANGE KEY",
		Short: "Show where a message would go, and why, without publishing it",
		Long: `Show where a message would go, hop by hop, without publishing it.
Where it matches no binding, the nearest ones are shown.

The default exchange is '' or amq.default. A fanout or headers exchange needs no KEY.`,
		Example: `  bolthole route orders order.created.eu
  bolthole route '' orders.work --header CC=orders.audit
  bolthole route payments.review --header region=eu --header attempt:=3`,
		Args: cobra.RangeArgs(1, 2),
		RunE: func(c *cobra.Command, args []string) error { return a.runRoute(c.Context(), args, headers) },
	}
	c.Flags().StringArrayVarP(&headers, "header", "H", nil, "a header as `NAME=TEXT`, or NAME:=JSON for a number or a boolean; may be repeated")
	return c
}

func (a *app) runRoute(ctx context.Context, args, headerPairs []string) error {
	key := strings.Join(args[1:], "")
	if err := topology.CheckKey(key); err != nil {
		return err
	}
	headers, err := topology.ParseHeaders(headerPairs)
	if err != nil {
		return err
	}
	to, err := a.connect(ctx)
	if err != nil {
		return err
	}
	t, err := topology.Load(ctx, to.client)
	if err != nil {
		return err
	}
	found, err := findNodes(to.client, t, args[0], topology.ExchangeKind)
	if err != nil {
		return err
	}
	exchange, _ := t.Exchange(found[0].Name)
	if len(args) == 1 && exchange.Type != "fanout" && exchange.Type != "headers" {
		return problem.New(problem.Usage, "%s is a %s exchange, which routes by key", found[0].Label(), exchange.Type).
			Then("Give the routing key after it; '' is the empty one.")
	}
	x := t.Explain(exchange.Name, key, headers)
	if a.wantsJSON() {
		return a.printJSON(struct {
			versioned
			Exchange string          `json:"exchange"`
			Key      string          `json:"key"`
			Queues   []string        `json:"queues"`
			Complete bool            `json:"complete"`
			Hops     []topology.Hop  `json:"hops"`
			Nearest  []topology.Miss `json:"nearest"`
			Warnings []string        `json:"warnings"`
		}{
			Exchange: exchange.Name, Key: key, Queues: x.Queues, Complete: x.Complete,
			Hops: append([]topology.Hop{}, x.Hops...), Nearest: x.Nearest, Warnings: append(x.Notes, x.Unknown...),
		})
	}
	_, err = io.WriteString(a.out, a.drawRoute(t, x))
	return err
}

func (a *app) drawRoute(t *topology.Topology, x topology.Explanation) string {
	var out strings.Builder
	text := a.treeText(t)
	text.Again = "reached already"
	fmt.Fprintf(&out, "%s\n%s\n", text.Tree(x.Tree), safe.Line(routeVerdict(x)))
	for _, line := range append(x.Unknown, x.Notes...) {
		fmt.Fprintf(&out, "  %s\n", safe.Line(line))
	}
	for _, exchange := range x.DeadEnds {
		nearest := newTable("  BINDING", "TO", "")
		for _, miss := range x.Nearest {
			if miss.From == exchange {
				nearest.add("  "+miss.Binding, miss.To.Label(), miss.Why)
			}
		}
		if len(nearest.rows) > 1 {
			fmt.Fprintf(&out, "\nNo binding of %s matches. The nearest:\n", safe.Line(topology.ExchangeNode(exchange).Label()))
			_ = nearest.print(&out) // a Builder does not fail
		}
	}
	return out.String()
}

func routeVerdict(x topology.Explanation) string {
	reached := fmt.Sprintf("Reaches %s: %s", human.Plural(len(x.Queues), "queue"), strings.Join(x.Queues, ", "))
	switch {
	case x.Complete && len(x.Queues) == 0:
		return "Reaches no queue: the broker drops it, or returns it if it is mandatory."
	case x.Complete:
		return reached
	case len(x.Queues) == 0:
		return "Where it goes is unknown:"
	}
	return reached + ", and perhaps more:"
}
