package cmd

import (
	"context"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/bolthole-dev/bolthole/internal/problem"
	"github.com/bolthole-dev/bolthole/internal/scan"
	"github.com/bolthole-dev/bolthole/tui"
)

func (a *app) runUI(c *cobra.Command, _ []string) error {
	if !isTerminal(a.in) || !isTerminal(a.out) || a.wantsJSON() {
		return problem.New(problem.Usage, "the UI needs a terminal; with ssh add -t, with kubectl exec add -it").
			Then("What is wrong:        bolthole doctor").
			Then("Dead-letter queues:   bolthole queues --dead").
			Then("Why messages died:    bolthole peek QUEUE --group-by error").
			Then("Send them back:       bolthole redrive QUEUE --dry-run").
			Then("Every command:        bolthole --help")
	}
	client, err := a.connect(c.Context())
	if err != nil {
		return err
	}
	if _, err := scan.NewParser(client, a.reading, nil); err != nil {
		return err
	}
	debug.SetGCPercent(20) // the UI is mostly idle, and may share a pod's memory limit with the broker
	return tui.Run(c.Context(), tui.Options{
		Client: client, Force: a.force, Reading: a.reading, Contexts: a.contextNames(),
		Switch: func(ctx context.Context, name string) (tui.Options, error) {
			client, err := a.connectTo(ctx, name)
			return tui.Options{Client: client}, err
		},
	})
}
