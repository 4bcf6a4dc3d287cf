package cmd

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bolthole-dev/bolthole/inspect"
	"github.com/bolthole-dev/bolthole/internal/problem"
	"github.com/bolthole-dev/bolthole/internal/safe"
	"github.com/bolthole-dev/bolthole/internal/topology"
	"github.com/bolthole-dev/bolthole/internal/view"
)

type routeOptions struct {
	file            definitionsFlags
	headers, expect []string
}

func (a *app) routeCommand() *cobra.Command {
	var opts routeOptions
	c := &cobra.Command{
		Use:   "route EXCHANGE KEY",
		Short: "Show where a message would go, and why, without publishing it",
		Long: `Show where a message would go, hop by hop, without publishing it.
Where it matches no binding, the nearest ones are shown.

The default exchange is '' or amq.default. A fanout or headers exchange needs no KEY.`,
		Example: `  bolthole route orders order.created.eu
  bolthole route '' orders.work --header CC=orders.audit
  bolthole route payments.review --header region=eu --header attempt:=3
  bolthole route orders order.paid --definitions definitions.json --expect billing`,
		Args: cobra.RangeArgs(1, 2),
		RunE: func(c *cobra.Command, args []string) error { return a.runRoute(c.Context(), &opts, args) },
	}
	registerHeaders(c, &opts.headers)
	c.Flags().StringArrayVar(&opts.expect, "expect", nil,
		"exit with 5 unless the message is known to reach `QUEUE`; may be repeated")
	opts.file.register(c)
	return c
}

func registerHeaders(c *cobra.Command, pairs *[]string) {
	c.Flags().StringArrayVarP(pairs, "header", "H", nil,
		"a header as `NAME=TEXT`, or NAME:=JSON for a number or a boolean; may be repeated")
}

func (a *app) route(ctx context.Context, opts *routeOptions, exchange, key string) (r view.Route, err error) {
	headers, err := topology.ParseHeaders(opts.headers)
	if err = cmp.Or(err, topology.CheckKey(key)); err != nil {
		return r, err
	}
	file, err := a.definitions(&opts.file, false)
	if err != nil {
		return r, err
	} else if file != nil {
		a.warnEach(file.Warnings)
		return file.Route(exchange, key, headers)
	}
	client, err := a.connect(ctx)
	if err != nil {
		return r, err
	}
	return inspect.Route(ctx, client, exchange, key, headers)
}

func (a *app) runRoute(ctx context.Context, opts *routeOptions, args []string) error {
	r, err := a.route(ctx, opts, args[0], strings.Join(args[1:], ""))
	if err != nil {
		return err
	}
	if kind := r.ExchangeType(); len(args) == 1 && kind != "fanout" && kind != "headers" {
		name := topology.ExchangeNode(r.Exchange).Label()
		return problem.New(problem.Usage, "%s is a %s exchange, which routes by key", name, kind).
			Then("Give the routing key after it; '' is the empty one.")
	}
	if a.wantsJSON() {
		err = a.printJSON(r)
	} else {
		_, err = io.WriteString(a.out, a.drawRoute(r))
	}
	missed := slices.DeleteFunc(opts.expect, func(queue string) bool { return slices.Contains(r.Queues, queue) })
	if err == nil && len(missed) > 0 {
		fmt.Fprintf(a.err, "bolthole: it is expected to reach %s, and is not known to\n", safe.Command(missed...))
		return exitFindings
	}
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
