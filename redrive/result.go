package redrive

import (
	"fmt"
	"slices"
	"time"

	"github.com/bolthole-dev/bolthole/internal/effect"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/journal"
	"github.com/bolthole-dev/bolthole/internal/opt"
	"github.com/bolthole-dev/bolthole/internal/problem"
	"github.com/bolthole-dev/bolthole/internal/safe"
	"github.com/bolthole-dev/bolthole/internal/view"
)

// Result says what a run did.
type Result struct {
	Run    string // "" if none began
	DryRun bool
	Copied bool // every source is a stream or a file, and keeps its messages

	Scanned, Matched int
	Moved            int
	Kept             int // of those scanned, the ones that are known not to have moved
	Stayed           int // of those kept, the ones that were selected
	// InDoubt may now exist twice: in the source, and in the target or the backup.
	InDoubt    int
	InDoubtIDs []string
	Queues     []journal.Share // the same counts for each source, and why any was skipped

	// Effects are what the run and its plan did apart from moving messages, such as renewing some. Each is also in
	// Warnings, in words.
	Effects  effect.List
	Warnings []string
	Backup   string         // the file that holds the originals, if one was needed
	Restore  string         // the command that puts them back
	Offset   opt.Opt[int64] // in a stream, every selected message up to this offset has been copied
	Elapsed  time.Duration

	Resume      string                    // the command that finishes a run which was cut short
	Transformed opt.Opt[view.Transformed] // known if there was a transform
	Consumed    opt.Opt[int]              // of an undo: the copies that were no longer waiting

	verb      string
	fromFile  bool
	publishes bool // one typed message
	source    string
	several   bool
	shares    []share
	shown     []string // warnings that the plan has given already
}

// newResult begins with all that the plan has found and done, but for its counts.
func (p *Plan) newResult() Result {
	r := Result{
		fromFile: p.asked.File != nil, publishes: p.asked.message != nil, source: p.source(), several: p.several,
		Warnings: []string{}, InDoubtIDs: []string{}, Queues: []journal.Share{},
		Copied: len(p.parts) > 0 && !slices.ContainsFunc(p.parts, func(pt *part) bool { return !pt.copies }),
	}
	_, r.verb = p.asked.verbs()
	r.Transformed.Known = p.transform != nil
	r.Consumed.Value, r.Consumed.Known = p.consumed()
	for _, pt := range p.parts {
		r.warn(p.inVhost(pt.place.Vhost, slices.Concat(pt.cautions(), pt.report.Warnings)...)...)
		r.add(p.effectsIn(pt.place.Vhost, pt.report.Did))
	}
	r.warn(p.warnings...)
	r.shown = slices.Clone(r.Warnings)
	return r
}

func (r *Result) warn(warnings ...string) {
	for _, warning := range warnings {
		if !slices.Contains(r.Warnings, warning) {
			r.Warnings = append(r.Warnings, warning)
		}
	}
}

func (r *Result) add(effects effect.List) {
	r.Effects = append(r.Effects, effects...)
	r.InDoubtIDs = r.Effects.InDoubt()
	r.InDoubt = len(r.InDoubtIDs)
	r.warn(effects.Lines()...)
}

// verdict is the error for a run that met no fault, and yet did not do all that was asked.
func (r Result) verdict(moved int) error {
	stayed := "stayed"
	if r.DryRun {
		stayed = "would stay"
	}
	skippedIn, skipped := r.sourcesWhere(func(s share) bool { return s.failure != nil })
	stayedIn, _ := r.sourcesWhere(func(s share) bool { return s.Stayed > 0 })
	cutIn, cut := r.sourcesWhere(func(s share) bool { return s.read.Cut })
	withheld := 0
	for _, s := range r.shares {
		if s.read.Cut {
			withheld += s.read.Withheld
		}
	}
	if r.fromFile {
		stayedIn, cutIn = r.source, r.source
	}
	switch {
	case r.InDoubt > 0:
		return problem.New(problem.Partial, "%s may now exist twice", human.Plural(r.InDoubt, "message"))
	case r.Effects.Harmed():
		return problem.New(problem.Partial, "the broker has deleted messages, or may have")
	case skipped > 0:
		return problem.New(problem.Partial, "%s of %s could not be done: %s",
			human.Count(skipped), human.Plural(len(r.shares), "queue"), skippedIn)
	case r.Stayed > 0 && r.publishes:
		return problem.New(problem.Failed, "no queue took the message")
	case r.Stayed > 0 && moved == 0:
		return problem.New(problem.Refused, "none of the selected messages can be sent, so %s", r.Effects.Nothing())
	case r.Stayed > 0:
		return problem.New(problem.Partial, "%s %s in %s", human.Plural(r.Stayed, "selected message"), stayed, stayedIn)
	case withheld > 0:
		return problem.New(problem.Partial, "%s in %s could not be looked at, being held by others or delayed",
			human.Plural(withheld, "message"), cutIn)
	case cut > 0:
		return problem.New(problem.Partial, "part of %s could not be looked at", cutIn)
	}
	return nil
}

// Lines are the result in words, safe to print. The first is its summary. Of
// the warnings, which begin with "warning: ", it leaves out those that the plan gave, except on how imported messages
// may differ from their originals.
func (r Result) Lines() []string {
	verb := r.verb
	if r.Copied && !r.fromFile {
		verb = "Copied"
	}
	source := r.source
	_, active := r.sourcesWhere(func(s share) bool { return s.Moved > 0 })
	if !r.fromFile && active > 0 && active < len(r.shares) {
		source = human.Count(active) + " of " + source
	}
	lines := []string{
		fmt.Sprintf("%s %s from %s in %s", verb, human.Plural(r.Moved, "message"), source, human.Duration(r.Elapsed)),
		fmt.Sprintf("scanned %s, matched %s, moved %s, kept %s, in doubt %s",
			human.Count(r.Scanned), human.Count(r.Matched), human.Count(r.Moved), human.Count(r.Kept),
			human.Count(r.InDoubt)),
	}
	add := func(set bool, format string, args ...any) {
		if set {
			lines = append(lines, fmt.Sprintf(format, args...))
		}
	}
	if r.several {
		for _, s := range r.shares {
			lines = append(lines, s.lines()...)
		}
	}
	add(r.Transformed.Known, "%s", transformLine(r.Transformed.Value))
	add(r.Consumed.Known, "already consumed: %s", human.Count(r.Consumed.Value))
	add(r.InDoubt > 0, "in doubt, so perhaps there twice: %s", human.Few(r.InDoubtIDs))
	add(r.Offset.Known && !r.several,
		"reached offset %d; the stream keeps its messages. To go on from there: --from %d",
		r.Offset.Value, r.Offset.Value+1)
	add(r.Backup != "", "backup: %s", r.Backup)
	add(r.Backup != "", "to restore:  %s", r.Restore)
	add(r.Run != "", "run %s", r.Run)
	add(r.Resume != "", "to finish:  %s", r.Resume)
	for _, warning := range r.Warnings {
		add(!slices.Contains(r.shown, warning), "warning: %s", warning)
	}
	for i, line := range lines {
		lines[i] = safe.Line(line)
	}
	return lines
}
