package cmd

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bolthole-dev/bolthole/inspect"
	"github.com/bolthole-dev/bolthole/internal/safe"
	"github.com/bolthole-dev/bolthole/internal/topology"
	"github.com/bolthole-dev/bolthole/internal/topology/diagram"
	"github.com/bolthole-dev/bolthole/internal/view"
)

func (a *app) graphCommand() *cobra.Command {
	var file definitionsFlags
	c := &cobra.Command{
		Use:   "graph [NAME]",
		Short: "Draw where messages go when they succeed and when they fail",
		Long: `Draw where messages go when they succeed and when they fail: bindings as solid
lines, dead-letter and alternate exchanges as dashed ones, shovels and federation
links as double ones, with cycles marked.

With the NAME of a queue or an exchange, draw only what feeds it and what it feeds.
-o takes text, json, dot or mermaid.`,
		Example: `  bolthole graph
  bolthole graph orders.dlq
  bolthole graph --definitions definitions.json -o dot | dot -Tsvg > topology.svg`,
		Args:        cobra.MaximumNArgs(1),
		Annotations: map[string]string{extraFormats: "dot mermaid"},
		RunE:        func(c *cobra.Command, args []string) error { return a.runGraph(c.Context(), &file, args) },
	}
	file.register(c)
	return c
}

func (a *app) graph(ctx context.Context, flags *definitionsFlags, names []string) (view.Graph, error) {
	file, err := a.definitions(flags, false)
	if err != nil {
		return view.Graph{}, err
	} else if file != nil {
		return file.Graph(names...)
	}
	client, err := a.connect(ctx)
	if err != nil {
		return view.Graph{}, err
	}
	return inspect.Graph(ctx, client, names...)
}

func (a *app) runGraph(ctx context.Context, file *definitionsFlags, names []string) error {
	g, err := a.graph(ctx, file, names)
	if err != nil {
		return err
	}
	a.warnEach(g.Warnings)

	var text string
	switch {
	case a.wantsJSON():
		return a.printJSON(g)
	case a.output == "dot":
		text = g.DOT()
	case a.output == "mermaid":
		text = g.Mermaid()
	case len(g.Trees) == 0:
		_, err = fmt.Fprintf(a.err, "Vhost %q has no queues, and no exchanges of its own.\n", g.Vhost)
		return err
	default:
		text = a.drawGraph(g.Topology, g.Focus, g.Trees)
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

	noneIn, noneOut := view.NoRoutes(t, n)
	return "Routes in\n" + cmp.Or(in, indent+noneIn+"\n") + "\nRoutes out\n" + cmp.Or(out, indent+noneOut+"\n")
}
