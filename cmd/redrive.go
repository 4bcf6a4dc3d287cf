package cmd

import "github.com/spf13/cobra"

func (a *app) redriveCommand() *cobra.Command {
	var ch change
	c := &cobra.Command{
		Use:   "redrive QUEUE",
		Short: "Send dead letters back to where they failed",
		Long: `Send each dead letter back to the queue where it failed, and to no other, with
its original routing key.

A plan comes first. A message leaves QUEUE only once its copy is routed and
confirmed; one that the move would lose stays. What is not selected stays in its
order. From a stream, messages are copied.

` + filterHelp,
		Example: `  bolthole redrive orders.dlq --dry-run
  bolthole redrive orders.dlq --filter 'error contains "timeout"' --canary 5 --rate 100
  bolthole redrive orders.dlq --yes --reason 'database is back' -o json`,
		Args: cobra.ExactArgs(1),
		RunE: a.changeQueue(&ch),
	}
	ch.register(c, true)
	ch.registerSending()
	return c
}
