package cmd

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/journal"
	"github.com/bolthole-dev/bolthole/internal/safe"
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
	runs, err := journal.List()
	if err != nil {
		a.warn("%v", err)
	}
	if a.wantsJSON() {
		return a.printJSON(struct {
			versioned
			Runs []journal.Run `json:"runs"`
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
	r, err := journal.Read(name)
	if err != nil {
		return err
	}
	if a.wantsJSON() {
		return a.printJSON(struct {
			versioned
			journal.Run
		}{Run: r})
	}
	var out strings.Builder
	field := func(name string, values ...string) {
		for _, value := range values {
			if value != "" {
				fmt.Fprintf(&out, "%-10s %s\n", name, safe.Line(value))
				name = ""
			}
		}
	}
	known := func(n *int) string {
		if n == nil {
			return "?"
		}
		return human.Count(*n)
	}
	field("run", r.Run)
	if p := r.Policy; p != nil {
		field("action", fmt.Sprintf("%s on %s", r.Action, r.Source))
		field("policy", p.Lines()...)
	} else {
		field("action", fmt.Sprintf("%s from %s to %s", r.Action, r.Source, r.Target))
		field("selection", cmp.Or(r.Selection, "all"))
	}
	field("reason", r.Reason)
	field("by", fmt.Sprintf("%s on %s, as broker user %s", cmp.Or(r.User, "?"), cmp.Or(r.Host, "?"), cmp.Or(r.BrokerUser, "?")))
	field("broker", fmt.Sprintf("%s, vhost %s", r.Broker, r.Vhost))
	field("context", r.Context)
	field("started", r.Started.Format(time.RFC3339))
	if r.Ended != nil {
		field("ended", r.Ended.Format(time.RFC3339))
	}
	if r.Outcome == journal.Unfinished {
		field("outcome", "unfinished: it was killed, or is still going")
	} else {
		field("outcome", append([]string{string(r.Outcome)}, strings.Split(r.Error, "\n")...)...)
	}
	field("counts", fmt.Sprintf("scanned %s, matched %s, moved %s, kept %s, in doubt %s",
		known(r.Scanned), known(r.Matched), human.Count(r.Moved), known(r.Kept), human.Count(r.InDoubt)))
	field("backup", r.Backup)
	field("warnings", r.Warnings...)
	field("in doubt", r.InDoubtIDs...)
	_, err = fmt.Fprint(a.out, out.String())
	return err
}
