package cmd

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/problem"
	"github.com/bolthole-dev/bolthole/internal/safe"
	"github.com/bolthole-dev/bolthole/internal/topology"
)

type queuesOptions struct {
	pattern         string
	dead, allVhosts bool
	watch           bool
	interval        time.Duration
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
			o.pattern = strings.Join(args, "")
			if c.Flags().Changed("interval") && !o.watch {
				return problem.New(problem.Usage, "--interval is for --watch").Then("Add --watch, or leave it out.")
			}
			if o.allVhosts && c.Flags().Changed("vhost") {
				return problem.New(problem.Usage, "--all-vhosts and --vhost contradict each other").Then("Give one of them.")
			}
			return a.runQueues(c.Context(), o)
		},
	}
	c.Flags().BoolVar(&o.dead, "dead", false, "only dead-letter queues, with the queues that feed them")
	c.Flags().BoolVarP(&o.allVhosts, "all-vhosts", "A", false, "every vhost that the user may see")
	c.Flags().BoolVarP(&o.watch, "watch", "w", false, "list again and again, until Ctrl-C")
	c.Flags().DurationVar(&o.interval, "interval", 2*time.Second, "pause between the listings of --watch")
	return c
}

func (a *app) runQueues(ctx context.Context, o queuesOptions) error {
	if o.interval < shortestInterval {
		return problem.New(problem.Usage, "--interval %s is too short", o.interval).Then("Give %s or more.", shortestInterval)
	}
	to, err := a.connect(ctx)
	if err != nil {
		return err
	}
	if o.allVhosts {
		to.client = to.client.InVhost(broker.AllVhosts)
	}
	if o.watch {
		return a.watchQueues(ctx, to.client, o)
	}
	list, err := o.list(ctx, to.client)
	if err != nil {
		return err
	}
	a.warnEach(list.Warnings)
	switch {
	case a.wantsJSON():
		return a.printJSON(list)
	case len(list.Queues) == 0:
		_, err = fmt.Fprintln(a.err, safe.Line(o.nothingFound(to.client)))
		return err
	}
	return o.table(list).print(a.out)
}

func (a *app) warnEach(warnings []string) {
	for _, warning := range warnings {
		a.warn("%s", warning)
	}
}

type queueList struct {
	versioned
	Time         time.Time              `json:"time"`
	Queues       []queueSummary         `json:"queues"`
	SuperStreams []topology.SuperStream `json:"super_streams"`
	Warnings     []string               `json:"warnings"`
}

func (o queuesOptions) list(ctx context.Context, client *broker.Client) (queueList, error) {
	list := queueList{Queues: []queueSummary{}, SuperStreams: []topology.SuperStream{}, Warnings: []string{}}
	listQueues := recounted(client)
	if o.watch {
		listQueues = mgmt.Of(client).QueuesNow // no new AMQP connection for each listing
	}
	overview, each, err := topology.LoadEach(ctx, client, listQueues)
	list.Time = time.Now().UTC().Truncate(time.Second)
	if errors.Is(err, broker.ErrNoAPI) && o.pattern != "" && !o.isGlob() && !o.dead && !o.allVhosts {
		q, warning, err := countWithoutAPI(ctx, client, o.pattern, err)
		list.Queues, list.Warnings = []queueSummary{q}, []string{warning}
		return list, err
	} else if err != nil {
		return list, err
	}

	matches := o.matcher()
	for _, vhost := range slices.Sorted(maps.Keys(each)) {
		t := each[vhost]
		for _, q := range t.Queues() {
			if matches(q.Name) && (!o.dead || t.Role(q.Name) == topology.DeadLetterQueue) {
				list.Queues = append(list.Queues, summarizeQueue(t, q))
			}
		}
		if o.dead {
			list.Warnings = append(list.Warnings, routeWarnings(t)...)
			continue
		}
		for _, s := range t.SuperStreams() {
			if slices.ContainsFunc(s.Partitions, func(p topology.Partition) bool { return matches(p.Stream) }) {
				list.SuperStreams = append(list.SuperStreams, s)
			}
		}
	}
	if !overview.Statistics {
		list.Warnings = append(list.Warnings, statisticsOff)
	}
	return list, nil
}

func (o queuesOptions) isGlob() bool { return strings.ContainsAny(o.pattern, "*?") }

func (o queuesOptions) matcher() func(name string) bool {
	expression := regexp.QuoteMeta(strings.ToValidUTF8(o.pattern, "\uFFFD"))
	if o.isGlob() {
		expression = "^" + strings.NewReplacer(`\*`, ".*", `\?`, ".", `\\`, `\\`).Replace(expression) + "$"
	}
	return regexp.MustCompile("(?is)" + expression).MatchString
}

func (o queuesOptions) nothingFound(client *broker.Client) string {
	what, where := "queue", fmt.Sprintf("vhost %q", client.Vhost())
	if o.dead {
		what = "dead-letter queue"
	}
	if o.allVhosts {
		where = "any vhost"
	}
	switch {
	case o.pattern != "":
		return fmt.Sprintf("No %s in %s matches %q. A pattern is part of a name or, with * or ?, a whole name.", what, where, o.pattern)
	case o.allVhosts:
		return fmt.Sprintf("No %s in %s.", what, where)
	}
	return fmt.Sprintf("No %s in %s. Add --all-vhosts to look in the others.", what, where)
}
