package cmd

import (
	"cmp"
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/bolthole-dev/bolthole/inspect"
	"github.com/bolthole-dev/bolthole/internal/fix"
	"github.com/bolthole-dev/bolthole/internal/problem"
	"github.com/bolthole-dev/bolthole/internal/view"
	"github.com/bolthole-dev/bolthole/redrive"
)

func (a *app) undoCommand() *cobra.Command {
	var ch change
	c := &cobra.Command{
		Use:   "undo RUN",
		Short: "Put back what a run moved or dropped, as far as it is still there",
		Long: `Take back those of a run's copies that are still waiting, and no other message,
and return each to its source as it was, with its history. The plan says how many
have been consumed already.

For a drop, restore the backup. For an import, or a redrive from a stream, remove
the copies into a backup. For a fix or a lifted limit, restore the policy.`,
		Example: `  bolthole undo k3f7a --dry-run
  bolthole undo 20260301-041500-k3f7a --yes --reason 'wrong queue'`,
		Args: cobra.ExactArgs(1),
		RunE: func(c *cobra.Command, args []string) error { return a.followUp(c.Context(), &ch, args[0], true) },
	}
	ch.registerFollowUp(c)
	return c
}

func (a *app) resumeCommand() *cobra.Command {
	var ch change
	c := &cobra.Command{
		Use:   "resume RUN",
		Short: "Finish a run that was killed or cut short",
		Long: `Finish a run that was killed or cut short, with the same selection and options.
Nothing that its journal shows as confirmed is sent again. What it left in doubt
is, and the plan says so; --skip-sent leaves that out.`,
		Example: `  bolthole resume k3f7a
  bolthole resume 20260301-041500-k3f7a --yes --rate 500`,
		Args: cobra.ExactArgs(1),
		RunE: func(c *cobra.Command, args []string) error { return a.followUp(c.Context(), &ch, args[0], false) },
	}
	ch.registerFollowUp(c)
	return c
}

func (ch *change) registerFollowUp(c *cobra.Command) {
	ch.flags = c.Flags()
	ch.registerRun()
	ch.registerPace()
	ch.registerSkipSent()
	ch.flags.BoolVar(&ch.request.LiftLimit, "lift-limit", false,
		"first set a policy that takes the queue's delivery limit away")
}

// followUp undoes or resumes a run.
func (a *app) followUp(ctx context.Context, ch *change, name string, undo bool) error {
	given, err := ch.parse("", a.force)
	if err != nil {
		return err
	}
	run, err := inspect.FindRun(name)
	if err != nil {
		return &problem.Error{Kind: problem.Usage, Cause: err}
	}
	client, err := a.connectToBrokerOf(ctx, run)
	if err != nil {
		return err
	}
	if undo && len(run.Changes) > 0 {
		return a.reconfigure(ctx, client, ch, func() (*fix.Plan, error) { return fix.PrepareUndo(ctx, client, run) })
	}
	build := redrive.Resume
	if undo {
		build = redrive.Undo
	}
	req, err := build(run)
	if err != nil {
		return err
	}
	req.Rate, req.Reason = cmp.Or(given.Rate, req.Rate), cmp.Or(given.Reason, req.Reason)
	req.Force, req.LiftLimit, req.SkipSent = given.Force, given.LiftLimit, req.SkipSent || given.SkipSent
	return a.changeOn(ctx, client, ch, req)
}

// connectToBrokerOf reaches the broker on which a run was made. Flags that name one are believed, since a tunnel may
// have another port by now. Otherwise the run's own flags are used, and must lead to its address.
func (a *app) connectToBrokerOf(ctx context.Context, run view.Run) (*inspect.Client, error) {
	given := a.connection.given()
	named := given["url"] != "" || given["context"] != ""
	if !named {
		a.connection.adopt(run.Flags)
	}
	client, err := a.connect(ctx)
	switch {
	case err != nil:
		return nil, err
	case run.IsOn(client.Addresses(), client.Profile().Context):
	case named:
		a.warn("run %s was made on %s, and this is %s", run.Run, run.Broker, client.Address())
	default:
		return nil, problem.New(problem.Refused, "run %s was made on %s, and the settings lead to %s",
			run.Run, run.Broker, client.Address()).Then("Name its broker with --context or --url.")
	}
	return client, nil
}

// adopt sets those of some recorded flags that are not on the command line.
func (f *connectionFlags) adopt(recorded []string) {
	var earlier connectionFlags
	earlier.register(new(cobra.Command).Flags())
	_ = earlier.set.Parse(slices.Clone(recorded)) // They were parsed when they were given.
	given := f.given()
	for key, value := range earlier.given() {
		if _, set := given[key]; !set {
			_ = f.set.Set(flagOf(key), value)
		}
	}
}
