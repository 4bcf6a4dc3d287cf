package cmd

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/bolthole-dev/bolthole/inspect"
	"github.com/bolthole-dev/bolthole/internal/doctor"
	"github.com/bolthole-dev/bolthole/internal/fix"
)

func (a *app) fixCommand() *cobra.Command {
	var ch change
	var req fix.Request
	c := &cobra.Command{
		Use:   "fix CHECK SUBJECT...",
		Short: "Apply the fix for one of doctor's findings",
		Long: `Apply the fix for one of doctor's findings, through the management API: set a
policy, declare a missing exchange, queue or binding, close a stuck connection or
restart a shovel. No fix deletes a message or a queue.

The plan shows each setting before and after. The finding must still hold when
the plan runs. Afterwards the check is made again, and the exit code is 3 if the
finding is still there. undo puts a policy back.`,
		Example: `  bolthole fix dlx-missing orders --dry-run
  bolthole fix dlq-drops orders.dlq billing.dlq --yes --reason INC-204`,
		Args: cobra.MinimumNArgs(2),
		RunE: func(c *cobra.Command, args []string) error {
			req.Check, req.Subjects = args[0], args[1:]
			if err := doctor.CheckName(req.Check); err != nil {
				return err
			}
			client, err := a.connect(c.Context())
			if err != nil {
				return err
			}
			return a.reconfigure(c.Context(), client, &ch, func() (*fix.Plan, error) {
				return fix.Prepare(c.Context(), client, req)
			})
		},
	}
	ch.flags = c.Flags()
	ch.registerRun()
	ch.flags.DurationVar(&req.Wait, "wait", fix.DefaultWait, "wait at most `DURATION` for the finding to go")
	return c
}

// reconfigure takes a change of settings through its plan, a confirmation, the run and a summary.
func (a *app) reconfigure(
	ctx context.Context, client *inspect.Client, ch *change, prepare func() (*fix.Plan, error),
) error {
	if err := client.MayChange(); err != nil && !ch.dryRun {
		return err
	}
	plan, err := prepare()
	switch {
	case err != nil:
		return err
	case ch.dryRun && a.wantsJSON():
		return a.printJSON(plan.Forecast())
	case ch.dryRun:
		return printLines(a.out, append(plan.Lines(), "dry run: nothing was changed"))
	}
	_ = printLines(a.err, plan.Lines())
	if !ch.yes && plan.Count() > 0 {
		if err := a.confirm(ctx, plan.Count()); err != nil {
			return err
		}
	}
	status := a.newStatus()
	result, err := plan.Run(ctx, ch.req.Reason, status.notice)
	status.clear()
	switch {
	case err != nil && !result.Run.Known:
	case a.wantsJSON():
		_ = a.printJSON(result) // The exit code is the run's, even if nobody reads this any more.
	default:
		_ = printLines(a.out, result.Lines())
	}
	return err
}
