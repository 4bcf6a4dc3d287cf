package cmd

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/bolthole-dev/bolthole/inspect"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/letter"
	"github.com/bolthole-dev/bolthole/internal/message"
	"github.com/bolthole-dev/bolthole/internal/safe"
	"github.com/bolthole-dev/bolthole/internal/tap"
	"github.com/bolthole-dev/bolthole/internal/view"
)

func (a *app) tapCommand() *cobra.Command {
	var s selection
	var req tap.Request
	c := &cobra.Command{
		Use:   "tap EXCHANGE [KEY]",
		Short: "Watch copies of what flows through an exchange",
		Long: `Watch copies of what flows through an exchange, until --limit or Ctrl-C. In KEY,
* is one word and # is any number. -o json writes JSON Lines, as export does.

The copies wait in an exclusive queue, which goes when bolthole does and never
holds up a publisher. If it has to drop some, that is said, and the exit code is 3.

A tap takes only what also reaches a real queue, so that alternate exchanges and
mandatory publishers notice nothing. Where that cannot be had, it refuses.`,
		Example: `  bolthole tap orders 'order.*.eu' --limit 20
  bolthole tap orders --filter 'json.amount > 1000' --redact json.card -o json`,
		Args: cobra.RangeArgs(1, 2),
		RunE: func(c *cobra.Command, args []string) (err error) {
			req.Exchange, req.Key = args[0], strings.Join(args[1:], "")
			if req.Request, err = s.parse("", false); err != nil {
				return err
			}
			return a.tap(c.Context(), req)
		},
	}
	s.registerMatching(c, 0)
	c.Flags().BoolVar(&req.Unrouted, "unrouted", false,
		"also show what reaches no queue; a mandatory publisher then gets no return for it")
	return c
}

func (a *app) tap(ctx context.Context, req tap.Request) error {
	client, err := a.connect(ctx)
	if err != nil {
		return err
	}
	t, err := inspect.Tap(ctx, client, req)
	if err != nil {
		return err
	}
	defer t.Close()
	_ = printLines(a.err, append([]string{"Tapping " + safe.Line(req.Exchange) + "; Ctrl-C ends it"},
		strings.Split(safe.Block(strings.Join(t.Notes, "\n")), "\n")...))
	tally, err := t.Each(ctx, func(l *letter.Letter) error { return a.printCopy(interruptible{ctx, a.out}, l) },
		func(text string) { a.warn("%s", text) })
	fmt.Fprintf(a.err, "Showed %s of %s%s.\n", human.Count(tally.Shown), human.Plural(tally.Seen, "message"),
		view.If(tally.Failed > 0, "; the filter failed on "+human.Count(tally.Failed)))
	if err == nil && tally.Dropped {
		return exitPartial
	}
	return err
}

func (a *app) printCopy(w io.Writer, l *letter.Letter) error {
	if a.wantsJSON() {
		return message.NewWriter(w).WriteWithID(l.ID, l.Message)
	}
	_, err := fmt.Fprintf(w, "%s  %s  %s  %s\n", time.Now().Format("15:04:05.000"), excerpt(l.Message.Key, 60),
		human.Bytes(l.Size()), bodyExcerpt(l, 200))
	return err
}
