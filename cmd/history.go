package cmd

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/bolthole-dev/bolthole/inspect"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/safe"
	"github.com/bolthole-dev/bolthole/internal/view"
)

func (a *app) historyCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "history [RUN]",
		Short: "Show who moved what, when and why",
		Long: `List the runs made from this machine, newest first, or show one with the ids of
its messages in doubt. A run that is "unfinished" was killed, or is still going.

Journals are in BOLTHOLE_STATE_DIR, else in the XDG state folder.`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) == 1 {
				return a.showRun(args[0])
			}
			return a.listRuns()
		},
	}
}

func (a *app) listRuns() error {
	runs, err := inspect.History()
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
		fmt.Fprintln(a.err, "No runs are recorded.")
		return nil
	}
	t := newTable("RUN", ">AGE", "USER", "ACTION", "SOURCE", ">MOVED", ">IN DOUBT", "OUTCOME", "REASON")
	for _, r := range runs {
		t.add(r.Run, ago(r.Started), cmp.Or(r.User, "?"), r.Action, r.Source,
			human.Count(r.Moved), human.Count(r.InDoubt), string(r.Outcome), excerpt(r.Reason, 60))
	}
	return t.print(a.out)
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
