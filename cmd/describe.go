package cmd

import (
	"context"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bolthole-dev/bolthole/inspect"
	"github.com/bolthole-dev/bolthole/internal/topology"
	"github.com/bolthole-dev/bolthole/internal/view"
)

func (a *app) describeCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "describe NAME",
		Short: "Show a queue's or an exchange's settings, consumers and routes",
		Long: `Show a queue's or an exchange's settings, consumers and routes. It reads no messages.

Settings are the ones in effect, each with the argument, policy or operator
policy that it comes from. The default exchange is '' or amq.default.`,
		Example: `  bolthole describe orders.dlq
  bolthole describe orders.work -o json | jq .queue.settings`,
		Args: cobra.ExactArgs(1),
		RunE: func(c *cobra.Command, args []string) error { return a.runDescribe(c.Context(), args[0]) },
	}
}

func (a *app) runDescribe(ctx context.Context, name string) error {
	client, err := a.connect(ctx)
	if err != nil {
		return err
	}
	d, err := inspect.Describe(ctx, client, name)
	if err != nil {
		return err
	}
	a.warnEach(d.Warnings)
	switch {
	case a.wantsJSON():
		return a.printJSON(d)
	case d.Topology == nil:
		return queuesOptions{}.table(view.QueueList{Queues: []view.Queue{d.Queue.Queue}}).print(a.out)
	}
	var parts []string
	if q := d.Queue; q != nil {
		parts = append(queueSections(q), a.drawRoutes(d.Topology, topology.QueueNode(q.Name)))
	}
	if e := d.Exchange; e != nil {
		parts = append(parts, exchangeSections(d.Topology, e)...)
		parts = append(parts, a.drawRoutes(d.Topology, topology.ExchangeNode(e.Name)))
	}
	parts = slices.DeleteFunc(parts, func(part string) bool { return part == "" })
	_, err = io.WriteString(a.out, strings.Join(parts, "\n"))
	return err
}
