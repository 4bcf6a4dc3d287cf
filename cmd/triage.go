package cmd

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"github.com/bolthole-dev/bolthole/inspect"
	"github.com/bolthole-dev/bolthole/internal/view"
)

type triageOptions struct {
	selection
	full bool
}

func (a *app) triageCommand() *cobra.Command {
	var opts triageOptions
	c := &cobra.Command{
		Use:   "triage [QUEUE...]",
		Short: "Show what died, why, since when, and what those have in common",
		Long: `Sort the letters of every dead-letter queue, or of the named ones, by cause.

Each cause has its count, its timeline, the queues where it struck, the values
that most of its letters have and few of the others, and the command that
redrives exactly it. Messages are read as peek reads them, and stay where they are.

-o markdown writes the same for a ticket, with the runs made so far.
The exit code is 3 if a queue could not be read, wholly or in part.

` + filterHelp,
		Example: `  bolthole triage
  bolthole triage --since 2h -A
  bolthole triage orders.dlq billing.dlq -o markdown`,
		Annotations: map[string]string{extraFormats: "markdown"},
		RunE:        func(c *cobra.Command, args []string) error { return a.triage(c.Context(), args, opts) },
	}
	opts.register(c, 0, true)
	opts.registerScope(c, true)
	c.Flags().BoolVar(&opts.full, "full", false, "describe every cause in full, beyond what fits on the screen")
	return c
}

func (a *app) triage(ctx context.Context, queues []string, opts triageOptions) error {
	scope, err := opts.scope(queues)
	if err != nil {
		return err
	}
	req, err := opts.parse("", a.force)
	if err != nil {
		return err
	}
	client, err := a.connectAcross(ctx, scope.AllVhosts)
	if err != nil {
		return err
	}
	status := a.newStatus()
	req.Progress, req.Notice = status.scanning, status.notice
	var t *view.Triage
	err = a.offeringLift(ctx, &req, func() (err error) {
		defer status.clear()
		t, err = inspect.Triage(ctx, client, scope, req)
		return err
	})
	switch {
	case t == nil:
		return err
	case err != nil:
	case a.wantsJSON():
		err = a.printJSON(t)
	case a.output == "markdown":
		runs, failed := inspect.History()
		if failed != nil {
			a.warn("%v", failed)
		}
		_, err = io.WriteString(a.out, triageMarkdown(t, client.Address(), runsOfIncident(runs, t, client), opts.full))
	default:
		width, height := terminalSize(a.out)
		_, err = io.WriteString(a.out, triageText(t, width, height, opts.full))
	}
	return a.scanEnd(&inspect.Snapshot{Report: t.Report}, err)
}
