package cmd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/redrive"
)

func printLines(w io.Writer, lines []string) error {
	_, err := fmt.Fprintln(w, strings.Join(lines, "\n  "))
	return err
}

type changeResult struct {
	versioned
	Run        broker.Opt[string] `json:"run"`
	DryRun     bool               `json:"dry_run"`
	Scanned    int                `json:"scanned"`
	Matched    int                `json:"matched"`
	Moved      int                `json:"moved"`
	Kept       int                `json:"kept"`
	Stayed     int                `json:"stayed"`
	InDoubt    int                `json:"in_doubt"`
	InDoubtIDs []string           `json:"in_doubt_ids"`
	Backup     broker.Opt[string] `json:"backup"`
	Restore    broker.Opt[string] `json:"restore"`
	Offset     broker.Opt[int64]  `json:"offset"`
	Plan       []string           `json:"plan"`
	Warnings   []string           `json:"warnings"`
	Error      broker.Opt[string] `json:"error"`
}

// summarise prints what was done, however the run ended. Its exit code is the
// run's even if nobody reads the summary any more.
func (a *app) summarise(plan *redrive.Plan, r redrive.Result, err error) error {
	if plan == nil {
		for _, warning := range r.Warnings {
			a.warn("%s", warning)
		}
		return err
	}
	var unwritten error
	switch {
	case a.wantsJSON():
		doc := changeResult{
			Run: unlessZero(r.Run), DryRun: r.DryRun, Scanned: r.Scanned, Matched: r.Matched, Moved: r.Moved, Kept: r.Kept, Stayed: r.Stayed,
			InDoubt: r.InDoubt, InDoubtIDs: append([]string{}, r.InDoubtIDs...), Backup: unlessZero(r.Backup), Restore: unlessZero(r.Restore),
			Offset: r.Offset, Plan: plan.Lines(), Warnings: append([]string{}, r.Warnings...),
		}
		if errors.Is(err, context.Canceled) {
			doc.Error = broker.Some("interrupted")
		} else if err != nil {
			doc.Error = broker.Some(err.Error())
		}
		unwritten = a.printJSON(doc)
	case r.DryRun:
		unwritten = printLines(a.out, append(plan.Lines(), "dry run: nothing was changed"))
	case r.Run != "":
		unwritten = printLines(a.out, r.Lines())
	}
	if unwritten != nil && !r.DryRun {
		_ = printLines(a.err, r.Lines())
	}
	return err
}
