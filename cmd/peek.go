package cmd

import (
	"cmp"
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/bolthole-dev/bolthole/inspect"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/letter"
	"github.com/bolthole-dev/bolthole/internal/spool"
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
		Use:   "peek QUEUE...",
		Short: "Read messages and leave them in their queue",
		Long: `Read messages and leave them in their queue, in their order.

` + scopeHelp + `

A read of a quorum queue can count against its delivery limit. Where that might
delete a message, peek renews it if a copy is provably the same, and otherwise
refuses to read. --lift-limit takes the limit away with a policy.

` + filterHelp,
		Example: `  bolthole peek orders.dlq --group-by error
  bolthole peek orders.dlq --filter 'error contains "timeout"' --limit 10
  bolthole peek orders.dlq --id 9f3c2a1b77d0
  bolthole peek --dead --since 2h --group-by queue
  bolthole peek events --from 10m -o json`,
		RunE: func(c *cobra.Command, args []string) error { return a.peek(c.Context(), args, opts) },
	}
	opts.register(c, peekLimit, true)
	opts.registerScope(c, false)
	c.Flags().StringVar(&opts.groupBy, "group-by", "",
		"count the whole scan by `FIELD`: error, queue, origin, reason, key, headers.NAME or json.PATH")
	c.Flags().BoolVar(&opts.full, "full", false, "show each message's history, headers and body, as --id does")
	return c
}

func (a *app) peek(ctx context.Context, queues []string, opts peekOptions) (err error) {
	var valueOf letter.Grouping
	grouped := opts.flags.Changed("group-by")
	if grouped {
		if valueOf, err = letter.NewGrouping(opts.groupBy); err != nil {
			return err
		}
	}
	client, scope, req, err := a.connectToRead(ctx, &opts.selection, queues)
	if err != nil {
		return err
	}
	listed, full := max(req.Limit, len(req.IDs)), opts.full || len(req.IDs) > 0
	if (grouped || len(req.IDs) > 0) && !opts.flags.Changed("limit") {
		req.Limit = 0
	}

	list := newListing(ctx, client)
	defer list.kept.Close()
	table := newLetterTable(list.kept)
	show := func(l *letter.Letter) error {
		switch {
		case grouped && (!a.wantsJSON() || list.count >= listed):
			return nil
		case a.wantsJSON():
			return list.addAsJSON(l)
		case full:
			return list.addInFull(l, scope)
		}
		return table.add(letterRow(l.Shown(), scope))
	}
	var groups *spool.Groups
	if grouped {
		records := spool.NewBuffer(ctx, client)
		defer records.Close()
		groups = spool.NewGroups(records)
	}
	snapshot, err := a.readEach(ctx, client, scope, req, func(l *letter.Letter) error {
		if err := show(l); err != nil || !grouped {
			return err
		}
		return groups.Add(valueOf(l), l)
	})
	if snapshot == nil || err != nil && !a.wantsJSON() {
		return a.scanEnd(snapshot, err)
	}

	printed := buffered(ctx, a.out, func(w io.Writer) error {
		switch {
		case a.wantsJSON():
			return list.printJSON(w, view.PeekOf(scope, snapshot.Report, snapshot.Queues, err), groups)
		case snapshot.Matched == 0:
			return nil
		case grouped:
			return printGroups(w, opts.groupBy, groups)
		case full:
			return list.copyTo(w)
		}
		return table.print(w, "-")
	})
	if printed == nil && !a.wantsJSON() {
		fmt.Fprintln(a.err, peekSummary(snapshot, scope, req))
	}
	return a.scanEnd(snapshot, cmp.Or(err, printed))
}

func peekSummary(s *inspect.Snapshot, scope inspect.Scope, req inspect.Request) string {
	read, where := "Read "+human.Plural(s.Scanned, "message"), view.If(scope.Several(), " in "+queuesRead(s, "queue"))
	switch {
	case s.Complete && s.Scanned == 0 && s.Queue.Type == view.Stream:
		return "The stream has no messages from " + cmp.Or(req.From, "first") + " on."
	case s.Complete && s.Scanned == 0:
		return "No messages are ready" + where + "."
	case s.Depth > s.Scanned && scope.Several():
		read = fmt.Sprintf("Read %s of %s,", human.Count(s.Scanned), human.Plural(s.Depth, "message"))
	case s.Depth > s.Scanned:
		read = fmt.Sprintf("Read the first %s of %s", human.Count(s.Scanned), human.Plural(s.Depth, "message"))
	}
	read += where
	if req.Selective() {
		read += "; " + human.Count(s.Matched) + " matched"
	}
	if !s.Complete && req.Limit > 0 && s.Matched == req.Limit {
		read += "; --limit reads more"
	}
	return read + "."
}
