package plan

import (
	"context"

	"github.com/bolthole-dev/bolthole/inspect"
	"github.com/bolthole-dev/bolthole/internal/doctor"
	"github.com/bolthole-dev/bolthole/internal/fix"
	"github.com/bolthole-dev/bolthole/redrive"
	"github.com/bolthole-dev/bolthole/tui/internal/shell"
)

// Fix opens the plan to apply a finding's fix.
func Fix(ui *shell.Shell, f *doctor.Finding) {
	req := fix.Request{Check: f.Check, Subjects: f.Fixes, Wait: fix.DefaultWait}
	client := ui.Live.Client.InVhost(f.Vhost)
	reconfigure(ui, client, "apply", "as doctor proposes it", func(ctx context.Context) (*fix.Plan, error) {
		return fix.Prepare(ctx, client, req)
	})
}

// reconfigure opens the plan of a change to settings.
func reconfigure(
	ui *shell.Shell, client *inspect.Client, verb, about string, prepare func(context.Context) (*fix.Plan, error),
) {
	c := &change{Page: &Page{ui: ui, client: client, verb: verb, about: about, noun: "change"}}
	c.options = []option{c.reason()}
	c.Prepare = func() Planner {
		reason := c.req.Reason
		return func(ctx context.Context, _ func(redrive.Progress)) (Proposal, error) {
			p, err := prepare(ctx)
			if err != nil {
				return Proposal{}, err
			}
			run := func(ctx context.Context, report func(redrive.Progress)) (Outcome, error) {
				result, err := p.Run(ctx, reason, func(text string) {
					report(redrive.Progress{Done: p.Count(), Total: p.Count(), Waiting: text})
				})
				return Outcome{Lines: result.Lines()}, err
			}
			return Proposal{Lines: p.Lines(), Command: p.Command(), Count: p.Count(), Run: run}, nil
		}
	}
	c.begin()
}
