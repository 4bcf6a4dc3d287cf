package cmd

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/bolthole-dev/bolthole/inspect"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/journal"
	"github.com/bolthole-dev/bolthole/internal/problem"
	"github.com/bolthole-dev/bolthole/internal/safe"
	"github.com/bolthole-dev/bolthole/internal/view"
)

func (a *app) pruneCommand() *cobra.Command {
	var olderThan string
	var ch change
	c := &cobra.Command{
		Use:   "prune",
		Short: "Remove old journals and backups",
		Long: `Remove the journals, backups and rescue files of old runs, after a plan. What a
backup held is then gone for good. A run that was killed or cut short is kept
until it has been resumed to its end.`,
		Example: `  bolthole history prune --older-than 30d`,
		Args:    cobra.NoArgs,
		RunE: func(c *cobra.Command, _ []string) error {
			age, err := human.ParseDuration(olderThan)
			if err != nil || age < 0 {
				return problem.New(problem.Usage, "--older-than takes a duration such as 30d, not %q", olderThan)
			}
			return a.prune(c.Context(), time.Now().Add(-age), ch)
		},
	}
	ch.flags = c.Flags()
	ch.registerConfirmation()
	c.Flags().StringVar(&olderThan, "older-than", "", "remove the runs that ended more than `DURATION` ago")
	_ = c.MarkFlagRequired("older-than")
	return c
}

type pruneResult struct {
	view.Versioned
	DryRun     bool     `json:"dry_run"`
	Runs       []string `json:"runs"`
	Files      []string `json:"files"`
	Bytes      int64    `json:"bytes"`
	Unfinished []string `json:"unfinished"`
}

func (a *app) prune(ctx context.Context, before time.Time, ch change) error {
	runs, err := inspect.History()
	if err != nil {
		a.warn("%v", err)
	}
	plan := journal.PlanPruning(runs, before)
	result := pruneResult{DryRun: ch.dryRun, Runs: []string{}, Files: []string{}, Unfinished: []string{}}
	for _, run := range plan.Unfinished {
		result.Unfinished = append(result.Unfinished, run.Run)
	}
	lines := pruneLines(plan, before)
	if ch.dryRun && !a.wantsJSON() {
		return printLines(a.out, append(lines, "dry run: nothing was removed"))
	}
	_ = printLines(a.err, lines)
	if !ch.dryRun && !ch.yes && len(plan.Runs) > 0 {
		if err := a.confirm(ctx, len(plan.Runs)); err != nil {
			return err
		}
	}
	var failures []error
	for _, run := range plan.Runs {
		if !ch.dryRun {
			if err := run.Remove(); err != nil {
				failures = append(failures, err)
				continue
			}
		}
		result.Runs, result.Files = append(result.Runs, run.Run.Run), append(result.Files, run.Files...)
		result.Bytes += run.Bytes
	}
	if a.wantsJSON() {
		err = a.printJSON(result)
	} else {
		_, err = fmt.Fprintf(a.out, "Removed %s, %s.\n", human.Plural(len(result.Runs), "run"),
			human.Bytes(result.Bytes))
	}
	if len(failures) > 0 {
		return &problem.Error{Kind: problem.Partial, Cause: errors.Join(failures...)}
	}
	return err
}

func pruneLines(plan journal.Pruning, before time.Time) []string {
	var bytes int64
	var lines []string
	for _, run := range plan.Runs {
		bytes += run.Bytes
		if run.Backup != "" {
			lines = append(lines, safe.Line(fmt.Sprintf("warning: with %s goes the backup of its %s from %s",
				run.Run.Run, run.Action, run.Source)))
		}
	}
	for _, run := range plan.Unfinished {
		lines = append(lines, safe.Line("kept, being unfinished: "+run.Run))
	}
	return append([]string{fmt.Sprintf("Remove %s from before %s, %s",
		human.Plural(len(plan.Runs), "run"), human.Time(before), human.Bytes(bytes))}, lines...)
}
