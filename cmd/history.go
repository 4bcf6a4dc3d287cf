package cmd

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/bolthole-dev/bolthole/inspect"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/problem"
	"github.com/bolthole-dev/bolthole/internal/safe"
	"github.com/bolthole-dev/bolthole/internal/view"
)

func (a *app) historyCommand() *cobra.Command {
	var since string
	c := &cobra.Command{
		Use:   "history [RUN]",
		Short: "Show who moved what, when and why",
		Long: `List the runs made from this machine, newest first, or show one with its queues,
the messages in doubt and the command that restores its backup.

A run with no end is "running" or "killed". It is only "unfinished" where that
cannot be told, as for a run of the first release.

Journals are in BOLTHOLE_STATE_DIR, else in the XDG state folder.`,
		Example: `  bolthole history --since 2h
  bolthole history 20260301-041500-k3f7a -o json`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(c *cobra.Command, args []string) error {
			switch given := c.Flags().Changed("since"); {
			case len(args) == 1 && given:
				return problem.New(problem.Usage, "--since is for the list, so no run can be named beside it")
			case len(args) == 1:
				return a.showRun(args[0])
			case !given:
				return a.listRuns(time.Time{})
			}
			at, err := human.ParseTime(since, time.Now())
			if err != nil {
				return problem.New(problem.Usage, "--since: %w", err)
			}
			return a.listRuns(at)
		},
	}
	c.Flags().StringVar(&since, "since", "",
		"list only the runs since `TIME`: 04:00, \"2026-03-01 04:00 UTC\", or a duration ago such as 2h")
	c.AddCommand(a.pruneCommand())
	return c
}

func (a *app) listRuns(since time.Time) error {
	runs, err := inspect.HistorySince(since)
	if err != nil {
		a.warn("%v", err)
	}
	if a.wantsJSON() {
		return a.printJSON(struct {
			view.Versioned
			Runs []view.Run `json:"runs"`
		}{Runs: runs})
	}
	if len(runs) == 0 {
		fmt.Fprintf(a.err, "No runs are recorded%s.\n", view.If(!since.IsZero(), " since "+human.Time(since)))
		return nil
	}
	t := newTable("RUN", ">AGE", "USER", "ACTION", "VHOST", "SOURCE", "TARGET",
		">MOVED", ">IN DOUBT", "OUTCOME", "REASON")
	restores := newTable("", "")
	for _, r := range runs {
		t.add(r.Run, ago(r.Started), cmp.Or(r.User, "?"), r.Action, view.RunVhost(&r), r.Source, excerpt(r.Target, 40),
			human.Count(r.Moved), human.Count(r.InDoubt), view.RunOutcome(&r), excerpt(r.Reason, 60))
		if r.Restore.Known {
			restores.add(r.Run, r.Restore.Value)
		}
	}
	if err := t.print(a.out); err != nil {
		return err
	}
	if text := titledTable("To restore a backup", restores); text != "" {
		_, err := fmt.Fprint(a.out, "\n", text)
		return err
	}
	return nil
}

func (a *app) showRun(name string) error {
	r, err := inspect.FindRun(name)
	if err != nil {
		return err
	}
	if a.wantsJSON() {
		return a.printJSON(struct {
			view.Versioned
			view.Run
		}{Run: r})
	}
	var out strings.Builder
	for _, fact := range view.RunFacts(&r, func(at time.Time) string { return at.Format(time.RFC3339) }) {
		for i, value := range fact.Values {
			fmt.Fprintf(&out, "%-10s %s\n", view.If(i == 0, fact.Label), safe.Line(value))
		}
	}
	_, err = fmt.Fprint(a.out, out.String())
	return err
}
