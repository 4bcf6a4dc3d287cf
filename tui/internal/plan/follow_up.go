package plan

import (
	"context"

	"github.com/bolthole-dev/bolthole/internal/fix"
	"github.com/bolthole-dev/bolthole/internal/view"
	"github.com/bolthole-dev/bolthole/redrive"
	"github.com/bolthole-dev/bolthole/tui/internal/shell"
)

// Undo opens the plan to take back what a run did.
func Undo(ui *shell.Shell, run view.Run) {
	if len(run.Changes) == 0 {
		followUp(ui, run, "undo", redrive.Undo)
		return
	}
	client := ui.Live.Client
	reconfigure(ui, client, "undo", "run "+run.Run, func(ctx context.Context) (*fix.Plan, error) {
		return fix.PrepareUndo(ctx, client, run)
	})
}

// Resume opens the plan to finish a run.
func Resume(ui *shell.Shell, run view.Run) { followUp(ui, run, "resume", redrive.Resume) }

func followUp(ui *shell.Shell, run view.Run, verb string, build func(view.Run) (redrive.Request, error)) {
	c := &change{Page: &Page{ui: ui, client: ui.Live.Client, verb: verb, about: "run " + run.Run}, req: ui.Base}
	c.options = []option{c.rate(), c.reason(), c.skipSent()}
	if run.Options != nil && verb == "resume" {
		c.req.Rate, c.req.Reason, c.req.SkipSent = run.Options.Rate, run.Reason, run.Options.SkipSent
	}
	c.Prepare = func() Planner {
		given := c.req
		return func(ctx context.Context, report func(redrive.Progress)) (Proposal, error) {
			req, err := build(run)
			if err != nil {
				return Proposal{}, err
			}
			req.Rate, req.Reason, req.SkipSent = given.Rate, given.Reason, given.SkipSent
			req.Force, req.Context, req.Conventions = given.Force, given.Context, given.Conventions
			req.Redact = append(req.Redact, given.Redact...)
			req.Progress = func(scanned, depth int) { report(redrive.Progress{Done: scanned, Total: depth}) }
			defer ui.Hold(func(text string) { report(redrive.Progress{Total: 1, Waiting: text}) })()
			p, err := redrive.Prepare(ctx, c.client, req)
			if err != nil {
				return Proposal{}, err
			}
			return propose(p), nil
		}
	}
	c.begin()
}
