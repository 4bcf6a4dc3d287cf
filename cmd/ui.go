package cmd

import (
	"context"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/bolthole-dev/bolthole/internal/problem"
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
	t, err := a.connect(c.Context())
	if err != nil {
		return err
	}
	debug.SetGCPercent(20) // the UI is mostly idle, and may share a pod's memory limit with the broker
	opts := uiOptions(t)
	opts.Force, opts.Contexts = a.force, a.contextNames()
	opts.Switch = func(ctx context.Context, name string) (tui.Options, error) {
		t, err := a.connectTo(ctx, name)
		return uiOptions(t), err
	}
	return tui.Run(c.Context(), opts)
}

func uiOptions(t target) tui.Options {
	return tui.Options{Client: t.client, Context: t.context, Colour: t.colour, Conventions: t.conventions}
}
