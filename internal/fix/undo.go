package fix

import (
	"context"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/journal"
	"github.com/bolthole-dev/bolthole/internal/problem"
	"github.com/bolthole-dev/bolthole/internal/repair"
	"github.com/bolthole-dev/bolthole/internal/transfer"
)

// PrepareUndo plans to put back the policies that a fix, or the lifting of a limit, has set.
func PrepareUndo(ctx context.Context, c *broker.Client, run journal.Run) (*Plan, error) {
	if !run.SetsPolicy() {
		return nil, problem.New(problem.Refused, "cannot undo run %s: it set no policy, and nothing else is put back",
			run.Run)
	}
	c = c.InVhost(run.Vhost)
	p := &Plan{
		client: c, title: "Restore the policy that run " + run.Run + " changed",
		done: "Restored the policy", command: run.UndoCommand(),
		start: func() journal.Start {
			start := transfer.NewRun(c, "undo", run.Source)
			start.Undoes, start.Target = run.Run, "the old policy"
			return start
		},
		again: func(ctx context.Context) (*Plan, error) { return PrepareUndo(ctx, c, run) },
	}
	var err error
	if p.steps, p.notes, err = repair.Restoring(ctx, c, run.Changes); err != nil {
		return nil, err
	}
	if len(p.steps) > 0 {
		p.warnings = []string{"the trouble comes back with the old policy, and its limits can delete messages again"}
	}
	return p, p.steps.Check(ctx, c)
}
