package cmd

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/bolthole-dev/bolthole/inspect"
	"github.com/bolthole-dev/bolthole/internal/problem"
	"github.com/bolthole-dev/bolthole/internal/safe"
)

type queuesOptions struct {
	inspect.QueueRequest // Polling is --watch
	allVhosts            bool
	interval             time.Duration
}

func (a *app) queuesCommand() *cobra.Command {
	var o queuesOptions
	c := &cobra.Command{
		Use:   "queues [PATTERN]",
		Short: "List queues with their counts, consumers and rates",
		Long: `List queues with their counts, consumers and rates. It reads no messages.

PATTERN is part of a name or, with * or ?, a whole name. Case is ignored.
A figure that the broker does not report is "?", and null in JSON.`,
		Example: `  bolthole queues
  bolthole queues --dead --all-vhosts
  bolthole queues 'orders.*' --watch`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(c *cobra.Command, args []string) error {
			o.Pattern = strings.Join(args, "")
			if c.Flags().Changed("interval") && !o.Polling {
				return problem.New(problem.Usage, "--interval is for --watch").Then("Add --watch, or leave it out.")
			}
			return a.runQueues(c.Context(), o)
		},
	}
	c.Flags().BoolVar(&o.Dead, "dead", false, "only dead-letter queues, with the queues that feed them")
	c.Flags().BoolVarP(&o.allVhosts, "all-vhosts", "A", false, "every vhost that the user may see")
	c.Flags().BoolVarP(&o.Polling, "watch", "w", false, "list again and again, until Ctrl-C")
	c.Flags().DurationVar(&o.interval, "interval", 2*time.Second, "pause between the listings of --watch")
	return c
}

func (a *app) runQueues(ctx context.Context, o queuesOptions) error {
	if o.interval < shortestInterval {
		return problem.New(problem.Usage, "--interval %s is too short", o.interval).
			Then("Give %s or more.", shortestInterval)
	}
	client, err := a.connectAcross(ctx, o.allVhosts)
	if err != nil {
		return err
	}
	if o.Polling {
		return a.watchQueues(ctx, client, o)
	}
	list, err := inspect.Queues(ctx, client, o.QueueRequest)
	if err != nil {
		return err
	}
	a.warnEach(list.Warnings)
	switch {
	case a.wantsJSON():
		return a.printJSON(list)
	case len(list.Queues) == 0:
		_, err = fmt.Fprintln(a.err, safe.Line(o.nothingFound(client)))
		return err
	}
	return o.table(list).print(a.out)
}

func (o queuesOptions) nothingFound(client *inspect.Client) string {
	what, where := "queue", fmt.Sprintf("vhost %q", client.Vhost())
	if o.Dead {
		what = "dead-letter queue"
	}
	if o.allVhosts {
		where = "any vhost"
	}
	switch {
	case o.Pattern != "":
		return fmt.Sprintf("No %s in %s matches %q. A pattern is part of a name or, with * or ?, a whole name.", what,
			where, o.Pattern)
	case o.allVhosts:
		return fmt.Sprintf("No %s in %s.", what, where)
	}
	return fmt.Sprintf("No %s in %s. Add --all-vhosts to look in the others.", what, where)
}
