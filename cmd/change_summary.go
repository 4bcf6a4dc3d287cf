package cmd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/bolthole-dev/bolthole/internal/effect"
	"github.com/bolthole-dev/bolthole/internal/opt"
	"github.com/bolthole-dev/bolthole/internal/view"
	"github.com/bolthole-dev/bolthole/redrive"
)

func printLines(w io.Writer, lines []string) error {
	_, err := fmt.Fprintln(w, strings.Join(lines, "\n  "))
	return err
}

type changeResult struct {
	view.Versioned
	Run        opt.Opt[string]           `json:"run"`
	DryRun     bool                      `json:"dry_run"`
	Scanned    int                       `json:"scanned"`
	Matched    int                       `json:"matched"`
	Moved      int                       `json:"moved"`
	Kept       int                       `json:"kept"`
	Stayed     int                       `json:"stayed"`
	InDoubt    int                       `json:"in_doubt"`
	InDoubtIDs []string                  `json:"in_doubt_ids"`
	Backup     opt.Opt[string]           `json:"backup"`
	Restore    opt.Opt[string]           `json:"restore"`
	Offset     opt.Opt[int64]            `json:"offset"`
	Resume     opt.Opt[string]           `json:"resume"`
	Transform  opt.Opt[view.Transformed] `json:"transform"`
	Consumed   opt.Opt[int]              `json:"consumed"`
	Queues     []view.Share              `json:"queues"`
	Plan       []string                  `json:"plan"`
	Warnings   []string                  `json:"warnings"`
	Effects    effect.List               `json:"effects"`
	Error      opt.Opt[string]           `json:"error"`
}

// summarise prints what was done, however the run ended. Its exit code is the
// run's even if nobody reads the summary any more.
func (a *app) summarise(plan *redrive.Plan, r redrive.Result, err error) error {
	effects, cause := effect.Split(err)
	if plan == nil && (len(effects) == 0 || !a.wantsJSON()) {
		return err
	}
	var planned []string
	if plan != nil {
		planned = plan.Lines()
	} else {
		r.Effects, r.Warnings, r.InDoubtIDs = effects, effects.Lines(), effects.InDoubt()
	}
	var unwritten error
	switch {
	case a.wantsJSON():
		doc := changeResult{
			Run: view.UnlessZero(r.Run), DryRun: r.DryRun,
			Scanned: r.Scanned, Matched: r.Matched, Moved: r.Moved, Kept: r.Kept, Stayed: r.Stayed,
			InDoubt: len(r.InDoubtIDs), InDoubtIDs: append([]string{}, r.InDoubtIDs...),
			Backup: view.UnlessZero(r.Backup), Restore: view.UnlessZero(r.Restore), Offset: r.Offset,
			Resume: view.UnlessZero(r.Resume), Transform: r.Transformed, Consumed: r.Consumed,
			Queues: append([]view.Share{}, r.Queues...),
			Plan:   append([]string{}, planned...), Warnings: append([]string{}, r.Warnings...),
			Effects: append(effect.List{}, r.Effects...),
		}
		if errors.Is(err, context.Canceled) {
			doc.Error = opt.Some("interrupted")
		} else if err != nil {
			doc.Error = opt.Some(cause.Error())
		}
		unwritten = a.printJSON(doc)
	case r.DryRun:
		unwritten = printLines(a.out, append(planned, "dry run: "+r.Effects.Nothing()))
	case r.Run != "":
		unwritten = printLines(a.out, r.Lines())
	default:
		return err
	}
	if unwritten != nil && !r.DryRun {
		_ = printLines(a.err, r.Lines())
	}
	if unwritten != nil || plan == nil {
		return err
	}
	return cause
}
