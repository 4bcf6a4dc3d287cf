package cmd

import "github.com/spf13/cobra"

func (a *app) redriveCommand() *cobra.Command {
	var ch change
	c := &cobra.Command{
		Use:   "redrive QUEUE...",
		Short: "Send dead letters back to where they failed",
		Long: `Send each dead letter back to the queue where it failed, and to no other, with
its original routing key.

A plan comes first. A message leaves its queue only once its copy is routed and
confirmed; one that the move would lose stays. What is not selected stays in its
order. From a stream, messages are copied. From a retry lane, they are released
to where they would have gone.

Several queues, or --dead, are one job: one plan, one run and one summary.
--limit, --rate and --canary apply to the whole. A queue that cannot be read is
named and skipped, and the exit code is then 3.

` + filterHelp,
		Example: `  bolthole redrive orders.dlq --dry-run
  bolthole redrive orders.dlq --filter 'error contains "timeout"' --canary 5 --rate 100
  bolthole redrive --dead -A --since 2h --canary 20
  bolthole redrive orders.dlq --yes --reason 'database is back' -o json`,
		RunE: a.changeQueues(&ch),
	}
	ch.register(c, true)
	ch.registerSending()
	return c
}
