package fix

import (
	"context"
	"slices"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/journal"
	"github.com/bolthole-dev/bolthole/internal/opt"
	"github.com/bolthole-dev/bolthole/internal/problem"
	"github.com/bolthole-dev/bolthole/internal/repair"
	"github.com/bolthole-dev/bolthole/internal/safe"
	"github.com/bolthole-dev/bolthole/internal/view"
)

// Plan is changes to a broker's settings that have been checked, and wait to be confirmed.
type Plan struct {
	client          *broker.Client
	steps           repair.Steps
	title, done     string
	notes, warnings []string
	command         string

	start func() journal.Start
	again func(context.Context) (*Plan, error) // plans the same afresh
	await func(context.Context) error          // waits for the findings to go; nil where there are none
}

// Count is the number of changes.
func (p *Plan) Count() int { return len(p.steps.Changes()) }

// Command is the command line that makes this plan.
func (p *Plan) Command() string { return p.command }

// Lines are the plan in words, safe to print. The first is its title.
func (p *Plan) Lines() []string {
	lines := slices.Concat([]string{p.title}, p.notes, view.ChangeLines(p.steps.Changes()))
	return printable(lines, p.warnings)
}

func printable(lines, warnings []string) []string {
	for _, warning := range warnings {
		lines = append(lines, "warning: "+warning)
	}
	for i, line := range lines {
		lines[i] = safe.Line(line)
	}
	return lines
}

// Result is what a run changed or, for a dry run, would change.
type Result struct {
	view.Versioned
	Run      opt.Opt[string]  `json:"run"`
	DryRun   bool             `json:"dry_run"`
	Changes  []journal.Change `json:"changes"`
	Resolved bool             `json:"resolved"`
	Undo     opt.Opt[string]  `json:"undo"`
	Plan     []string         `json:"plan"`
	Warnings []string         `json:"warnings"`
	Error    opt.Opt[string]  `json:"error"`

	title string
}

// Forecast is the result of a dry run.
func (p *Plan) Forecast() Result {
	return Result{
		DryRun: true, Changes: p.steps.Changes(), Plan: p.Lines(), Warnings: append([]string{}, p.warnings...),
	}
}

// Run makes the changes, provided that a fresh plan has the same ones, and then waits for the findings to go. It
// calls waiting before it waits. Where a change was made, the Result has a Run, beside any error.
func (p *Plan) Run(ctx context.Context, reason string, waiting func(text string)) (Result, error) {
	r := Result{Changes: []journal.Change{}, Plan: p.Lines(), Warnings: []string{}, title: "Nothing was changed"}
	if err := p.client.MayChange(); err != nil || len(p.steps) == 0 {
		return r, err
	}
	fresh, err := p.again(ctx)
	if err != nil {
		return r, err
	}
	if !slices.Equal(view.ChangeLines(fresh.steps.Changes()), view.ChangeLines(p.steps.Changes())) {
		return r, problem.New(problem.Refused, "the broker has changed since the plan was made, so nothing was done").
			Then("Make the plan again: %s", p.command)
	}
	start := p.start()
	start.Reason = reason
	did, err := fresh.steps.Run(ctx, p.client, start, func() error {
		if p.await == nil {
			return nil
		}
		waiting("the changes are made; running the check again")
		return p.await(ctx)
	})
	if len(did.Taken) == 0 {
		return r, err
	}
	r.Run, r.Changes, r.Resolved = opt.Some(start.Run), did.Taken.Changes(), err == nil && p.await != nil
	r.title = p.done + view.If(len(did.Taken) < len(p.steps), ", in part")
	if slices.ContainsFunc(r.Changes, func(c journal.Change) bool { return c.Policy != nil }) {
		r.Undo = opt.Some(start.UndoCommand())
	}
	if did.Unrecorded != nil {
		r.Warnings, r.Undo = []string{"the run is not on record: " + did.Unrecorded.Error()}, opt.Opt[string]{}
	}
	if err != nil {
		r.Error = opt.Some(err.Error())
	}
	return r, err
}

// Lines are the result in words, safe to print. The first is its title.
func (r Result) Lines() []string {
	lines := []string{r.title}
	if r.Run.Known {
		lines[0] += " (run " + r.Run.Value + ")"
	}
	for _, change := range r.Changes {
		lines = append(lines, change.Subject+": "+change.After)
	}
	if r.Resolved {
		lines = append(lines, "resolved: the check no longer finds it")
	}
	if r.Undo.Known {
		lines = append(lines, "to put the policy back: "+r.Undo.Value)
	}
	return printable(lines, r.Warnings)
}
