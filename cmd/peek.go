package cmd

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/bolthole-dev/bolthole/inspect"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/letter"
	"github.com/bolthole-dev/bolthole/internal/view"
)

const peekLimit = 100

type peekOptions struct {
	selection
	groupBy string
	full    bool
}

func (a *app) peekCommand() *cobra.Command {
	var opts peekOptions
	c := &cobra.Command{
		Use:   "peek QUEUE",
		Short: "Read messages and leave them in their queue",
		Long: `Read messages and leave them in their queue, in their order.

A read of a quorum queue can count against its delivery limit. Where that might
delete a message, peek renews it if a copy is provably the same, and otherwise
refuses to read. --lift-limit takes the limit away with a policy.

` + filterHelp,
		Example: `  bolthole peek orders.dlq --group-by error
  bolthole peek orders.dlq --filter 'error contains "timeout"' --limit 10
  bolthole peek orders.dlq --id 9f3c2a1b77d0
  bolthole peek events --from 10m -o json`,
		Args: cobra.ExactArgs(1),
		RunE: func(c *cobra.Command, args []string) error { return a.peek(c.Context(), args[0], opts) },
	}
	opts.register(c, peekLimit, true)
	c.Flags().StringVar(&opts.groupBy, "group-by", "",
		"count the whole scan by `FIELD`: error, origin, reason, key, headers.NAME or json.PATH")
	c.Flags().BoolVar(&opts.full, "full", false, "show each message's history, headers and body, as --id does")
	return c
}

func (a *app) peek(ctx context.Context, queue string, opts peekOptions) error {
	req, err := opts.parse(queue, a.force)
	if err != nil {
		return err
	}
	grouped, listed := opts.flags.Changed("group-by"), max(req.Limit, len(req.IDs))
	if grouped {
		if _, err := letter.NewGrouping(opts.groupBy); err != nil {
			return err
		}
	}
	if (grouped || len(req.IDs) > 0) && !opts.flags.Changed("limit") {
		req.Limit = 0
	}
	client, err := a.connect(ctx)
	if err != nil {
		return err
	}
	status := a.newStatus()
	req.Progress, req.Notice = status.scanning, status.notice
	var snapshot *inspect.Snapshot
	err = a.offeringLift(ctx, &req, func() (err error) {
		defer status.clear()
		snapshot, err = inspect.Peek(ctx, client, req)
		return err
	})
	if err != nil {
		return a.scanEnd(snapshot, err)
	}

	var groups []letter.Group
	if grouped {
		groups, _ = letter.GroupBy(snapshot.Letters, opts.groupBy)
	}
	letters := snapshot.Letters[:min(len(snapshot.Letters), listed)]
	switch {
	case a.wantsJSON():
		return a.scanEnd(snapshot, a.printJSON(view.PeekOf(queue, snapshot.Report, letters, groups)))
	case len(letters) == 0:
	case grouped:
		err = groupTable(opts.groupBy, groups).print(a.out)
	case opts.full || len(req.IDs) > 0:
		err = printLetters(a.out, letters)
	default:
		err = letterTable(letters).print(a.out)
	}
	if err == nil {
		fmt.Fprintln(a.err, peekSummary(snapshot, req))
	}
	return a.scanEnd(snapshot, err)
}

func peekSummary(s *inspect.Snapshot, req inspect.Request) string {
	read := "Read " + human.Plural(s.Scanned, "message")
	switch {
	case s.Complete && s.Scanned == 0 && s.Queue.Type == view.Stream:
		return "The stream has no messages from " + cmp.Or(req.From, "first") + " on."
	case s.Complete && s.Scanned == 0:
		return "No messages are ready."
	case s.Depth > s.Scanned:
		read = fmt.Sprintf("Read the first %s of %s", human.Count(s.Scanned), human.Plural(s.Depth, "message"))
	}
	if req.Selective() {
		read += "; " + human.Count(s.Matched) + " matched"
	}
	if !s.Complete && s.Matched == req.Limit {
		read += "; --limit reads more"
	}
	return read + "."
}
