package cmd

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bolthole-dev/bolthole/inspect"
	"github.com/bolthole-dev/bolthole/internal/problem"
	"github.com/bolthole-dev/bolthole/internal/safe"
	"github.com/bolthole-dev/bolthole/internal/topology"
	"github.com/bolthole-dev/bolthole/internal/view"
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
	c.Flags().StringArrayVarP(&headers, "header", "H", nil,
		"a header as `NAME=TEXT`, or NAME:=JSON for a number or a boolean; may be repeated")
	return c
}

func (a *app) runRoute(ctx context.Context, args, headerPairs []string) error {
	headers, err := topology.ParseHeaders(headerPairs)
	if err != nil {
		return err
	}
	client, err := a.connect(ctx)
	if err != nil {
		return err
	}
	r, err := inspect.Route(ctx, client, args[0], strings.Join(args[1:], ""), headers)
	if err != nil {
		return err
	}
	if kind := r.ExchangeType(); len(args) == 1 && kind != "fanout" && kind != "headers" {
		name := topology.ExchangeNode(r.Exchange).Label()
		return problem.New(problem.Usage, "%s is a %s exchange, which routes by key", name, kind).
			Then("Give the routing key after it; '' is the empty one.")
	}
	if a.wantsJSON() {
		return a.printJSON(r)
	}
	_, err = io.WriteString(a.out, a.drawRoute(r))
	return err
}

func (a *app) drawRoute(r view.Route) string {
	var out strings.Builder
	text := a.treeText(r.Topology)
	text.Again = "reached already"
	fmt.Fprintf(&out, "%s\n%s\n", text.Tree(r.Tree), safe.Line(r.Verdict(len(r.Queues))))
	for _, line := range r.Warnings {
		fmt.Fprintf(&out, "  %s\n", safe.Line(line))
	}
	for _, exchange := range r.DeadEnds {
		nearest := newTable("  BINDING", "TO", "")
		for _, miss := range r.Nearest {
			if miss.From == exchange {
				nearest.add("  "+miss.Binding, miss.To.Label(), miss.Why)
			}
		}
		if len(nearest.rows) > 1 {
			fmt.Fprintf(&out, "\nNo binding of %s matches. The nearest:\n",
				safe.Line(topology.ExchangeNode(exchange).Label()))
			_ = nearest.print(&out) // a Builder does not fail
		}
	}
	return out.String()
}
