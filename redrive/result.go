package redrive

import (
	"fmt"
	"slices"
	"time"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/problem"
	"github.com/bolthole-dev/bolthole/internal/safe"
	"github.com/bolthole-dev/bolthole/internal/scan"
)

// Result says what a run did.
type Result struct {
	Run    string // "" if none began
	DryRun bool
	Copied bool // the source is a stream or a file, and keeps its messages

	Scanned, Matched int
	Moved            int
	Kept             int // of those scanned, the ones that are known not to have moved
	Stayed           int // of those kept, the ones that were selected
	// InDoubt may now exist twice: in the source, and in the target or the backup.
	InDoubt    int
	InDoubtIDs []string

	Warnings []string
	Backup   string            // the file that holds the originals, if one was needed
	Restore  string            // the command that puts them back
	Offset   broker.Opt[int64] // of a stream: all up to here is dealt with
	Elapsed  time.Duration

	action action
	source string
	shown  []string // warnings that the plan has given already
}

func (p *Plan) newResult(report scan.Report) Result {
	return Result{
		Scanned: report.Scanned, Matched: report.Matched, InDoubtIDs: []string{},
		Warnings: append([]string{}, slices.Concat(p.cautions(), p.report.Warnings)...), shown: slices.Concat(p.cautions(), p.report.Warnings),
		action: p.req.action(), source: p.source.Name, Copied: p.source.Copies(),
	}
}

// verdict is the error for a run that met no fault, and yet did not do all that was asked.
func (r Result) verdict(moved int, cut bool) error {
	stayed := "stayed"
	if r.DryRun {
		stayed = "would stay"
	}
	switch {
	case r.InDoubt > 0:
		return problem.New(problem.Partial, "%s may now exist twice", human.Plural(r.InDoubt, "message"))
	case r.Stayed > 0 && moved == 0:
		return problem.New(problem.Refused, "none of the selected messages can be sent, so nothing was changed")
	case r.Stayed > 0:
		return problem.New(problem.Partial, "%s %s in %s", human.Plural(r.Stayed, "selected message"), stayed, r.source)
	case cut:
		return problem.New(problem.Partial, "part of %s could not be looked at", r.source)
	}
	return nil
}

// Lines are the result in words, safe to print. The first is its summary. Of
// the warnings, which begin with "warning: ", it leaves out those that the plan gave.
func (r Result) Lines() []string {
	verb := map[action]string{redriving: "Moved", dropping: "Dropped", importing: "Imported"}[r.action]
	if r.Copied && r.action == redriving {
		verb = "Copied"
	}
	lines := []string{
		fmt.Sprintf("%s %s from %s in %s", verb, human.Plural(r.Moved, "message"), r.source, human.Duration(r.Elapsed)),
		fmt.Sprintf("scanned %s, matched %s, moved %s, kept %s, in doubt %s",
			human.Count(r.Scanned), human.Count(r.Matched), human.Count(r.Moved), human.Count(r.Kept), human.Count(r.InDoubt)),
	}
	add := func(set bool, format string, args ...any) {
		if set {
			lines = append(lines, fmt.Sprintf(format, args...))
		}
	}
	add(r.InDoubt > 0, "in doubt, so perhaps there twice: %s", scan.FewOf(r.InDoubtIDs))
	add(r.Offset.Known, "reached offset %d; the stream keeps its messages. To go on from there: --from %d", r.Offset.Value, r.Offset.Value+1)
	add(r.Backup != "", "backup: %s", r.Backup)
	add(r.Backup != "", "to restore:  %s", r.Restore)
	add(r.Run != "", "run %s", r.Run)
	for _, warning := range r.Warnings {
		add(!slices.Contains(r.shown, warning), "warning: %s", warning)
	}
	for i, line := range lines {
		lines[i] = safe.Line(line)
	}
	return lines
}
