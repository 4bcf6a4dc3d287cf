package cmd

import "github.com/spf13/cobra"

func (a *app) dropCommand() *cobra.Command {
	ch := change{}
	ch.req.Drop = true
	c := &cobra.Command{
		Use:   "drop QUEUE...",
		Short: "Remove messages, after saving them to a backup",
		Long: `Remove messages from queues. Each is synced to a backup file first, and the
summary gives the command that restores each to its own queue and vhost.

Several queues, or --dead, are one job, as for redrive.

` + filterHelp,
		Example: `  bolthole drop orders.dlq --filter 'age > duration("30d")' --reason 'past the refund window'
  bolthole drop orders.dlq --id 9f3c2a1b77d0 --yes
  bolthole drop --dead --until 30d --dry-run`,
		RunE: a.changeQueues(&ch),
	}
	ch.register(c, true)
	return c
}
