package redrive

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/bolthole-dev/bolthole/internal/effect"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/journal"
	"github.com/bolthole-dev/bolthole/internal/opt"
	"github.com/bolthole-dev/bolthole/internal/problem"
	"github.com/bolthole-dev/bolthole/internal/scan"
)

const overLimit = "--limit was reached before its turn"

// share is one source's part in a Result.
type share struct {
	journal.Share
	label   string
	read    scan.Report
	offset  opt.Opt[int64]
	failure error // behind Skipped, unless that is no fault
	planned bool  // the plan has told of that failure
}

func (pt *part) journalPlace() journal.Place {
	return journal.Place{Name: pt.place.Name, Vhost: pt.place.Vhost}
}

// share is the source's part in a result as far as the plan knows it.
func (pt *part) share(stayed int) share {
	s := share{label: pt.label(), read: pt.report, planned: pt.failure != nil, Share: journal.Share{
		Place: pt.journalPlace(), Scanned: pt.report.Scanned, Matched: pt.report.Matched, Stayed: stayed,
		Complete: pt.report.Complete,
	}}
	if pt.failure != nil {
		s.skip(pt.failure)
	} else if pt.overLimit {
		s.Skipped = opt.Some(overLimit)
	}
	return s
}

func (s *share) skip(failure error) {
	reason, _ := explain(failure)
	s.failure, s.Skipped, s.Complete = failure, opt.Some(reason), false
}

// explain parts an error into its cause and its next steps.
func explain(err error) (cause string, steps []string) {
	cause = err.Error()
	if known, ok := errors.AsType[*problem.Error](err); ok && len(known.Next) > 0 {
		if before, found := strings.CutSuffix(cause, "\n  "+strings.Join(known.Next, "\n  ")); found {
			return before, known.Next
		}
	}
	return cause, nil
}

// skipLines tell of a source that could not be read, and of what to do about it.
func skipLines(label string, failure error) []string {
	cause, steps := explain(failure)
	return append([]string{"warning: " + skipWarning(label, cause)}, prefixed("  ", steps)...)
}

func skipWarning(label, cause string) string { return fmt.Sprintf("skipped %s: %s", label, cause) }

// lines tell of the source in the summary of a job that has several. One that had nothing to do with it gets none.
func (s share) lines() []string {
	facts := []string{"moved " + human.Count(s.Moved)}
	add := func(set bool, format string, args ...any) {
		if set {
			facts = append(facts, fmt.Sprintf(format, args...))
		}
	}
	add(s.Stayed > 0, "%s selected and not moved", human.Count(s.Stayed))
	add(s.InDoubt > 0, "in doubt %s", human.Count(s.InDoubt))
	add(s.offset.Known, "reached offset %d", s.offset.Value)
	line := s.label + ": " + strings.Join(facts, ", ")
	switch {
	case s.failure != nil && !s.planned:
		_, steps := explain(s.failure)
		return append([]string{line + "; skipped: " + s.Skipped.Value}, prefixed("  ", steps)...)
	case s.failure != nil:
		return []string{line + "; skipped: " + s.Skipped.Value}
	case s.Matched == 0:
		return nil
	case s.Skipped.Known:
		return []string{line + "; " + s.Skipped.Value}
	}
	return []string{line}
}

func (r *Result) addShare(s share) {
	r.shares, r.Queues = append(r.shares, s), append(r.Queues, s.Share)
	r.Scanned += s.Scanned
	r.Matched += s.Matched
	r.Moved += s.Moved
	r.Stayed += s.Stayed
	r.Kept += max(s.Scanned-s.Moved-s.InDoubt, 0)
	if s.failure != nil && r.several {
		warning := skipWarning(s.label, s.Skipped.Value)
		r.warn(warning)
		r.shown = append(r.shown, warning) // The source's own line gives it.
	}
}

// sourcesWhere names the sources of which something is true, and counts them.
func (r Result) sourcesWhere(holds func(share) bool) (names string, count int) {
	var labels []string
	for _, s := range r.shares {
		if holds(s) {
			labels = append(labels, s.label)
		}
	}
	return human.Few(labels), len(labels)
}

// effectsIn words effects for a job that may have several vhosts.
func (p *Plan) effectsIn(vhost string, effects effect.List) effect.List {
	effects = slices.Clone(effects)
	for i := range effects {
		effects[i].Text = p.inVhost(vhost, effects[i].Text)[0]
	}
	return effects
}
