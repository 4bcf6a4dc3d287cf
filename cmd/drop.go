package cmd

import "github.com/spf13/cobra"

func (a *app) dropCommand() *cobra.Command {
	ch := change{}
	ch.req.Drop = true
	c := &cobra.Command{
		Use:   "drop QUEUE",
		Short: "Remove messages, after saving them to a backup",
		Long: `Remove messages from a queue. Each is synced to a backup file first, and the
summary gives the command that restores them.

` + filterHelp,
		Example: `  bolthole drop orders.dlq --filter 'age > duration("30d")' --reason 'past the refund window'
  bolthole drop orders.dlq --id 9f3c2a1b77d0 --yes`,
		Args: cobra.ExactArgs(1),
		RunE: a.changeQueue(&ch),
	}
	ch.register(c, true)
	return c
}
