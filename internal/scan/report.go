package scan

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/human"
)

// tally is what a Reader has seen so far.
type tally struct {
	depth, scanned, matched int
	renewed                 int
	offset                  broker.Opt[int64]
	exhausted               bool // the source had no more
	bound                   bool // the last attempt to read met the scan bound
	noChannel               bool // and that was the broker's, not ours

	failures int // of the filter; the first is kept
	failedID string
	failure  error
	warnings []string
	inDoubt  []string
}

// Report says how much of a source a scan covered, and what it did to it.
type Report struct {
	Depth            int // ready at the start; of a stream, what has been read
	Scanned, Matched int
	Complete         bool // every message was looked at
	Cut              bool // the scan bound ended it before all that was asked for was found
	Renewed          int
	Offset           broker.Opt[int64] // the last one read from a stream
	InDoubt          []string          // ids that a renewal, cut short, may have left twice
	Warnings         []string
	Effects          []string // those of the warnings that say what the read did to the queue
}

// Depth is how many messages there were at the start, or 0 if that is unknown.
func (r *Reader) Depth() int {
	if r.depth == unknownDepth {
		return 0
	}
	return r.depth
}

// Report describes the scan so far. What giving messages back did is in it after Close.
func (r *Reader) Report() Report {
	rep := Report{
		Depth: max(r.Depth(), r.scanned), Scanned: r.scanned, Matched: r.matched, Renewed: r.renewed, Offset: r.offset,
		Complete: r.exhausted || r.scanned >= r.depth, InDoubt: r.inDoubt, Effects: slices.Compact(slices.Clone(r.warnings)),
	}
	rep.Warnings = slices.Clone(rep.Effects)
	warn := func(format string, args ...any) { rep.Warnings = append(rep.Warnings, fmt.Sprintf(format, args...)) }
	name, q := r.source.Name, r.source.Queue
	if rep.Cut = !rep.Complete && !r.satisfied() && (r.bound || r.scanned == r.req.Scan); rep.Cut {
		of := ""
		if r.Depth() > 0 {
			of = " of " + human.Count(r.depth)
		}
		bound, knob := "the scan bound", "--scan or --scan-bytes"
		if r.noChannel {
			bound, knob = "the broker's limit on channels", "its channel_max"
		}
		warn("partial scan: %s was reached after %s%s messages in %s; raise %s to look further", bound, human.Count(r.scanned), of, name, knob)
	}
	if r.source.size.Known && r.source.size.Value == 0 {
		warn("%s holds no messages", name)
	}
	if q.Type == "" && !r.source.Copies() && r.depth == 0 {
		warn("without the management API the type of %s is unknown; if it is a stream, read it with --from first", name)
	}
	if r.failures > 0 {
		warn("the filter failed on %s, left alone; the first is %s: %v", human.Plural(r.failures, "message"), r.failedID, r.failure)
	}
	if missing := slices.Sorted(maps.Keys(r.wanted)); len(missing) > 0 && rep.Complete {
		warn("%s not in %s now: %s", human.Plural(len(missing), "selected message"), name, FewOf(missing))
	}
	if gone := r.unfinished(); gone > 0 && r.exhausted {
		warn("%s left %s meanwhile, by expiry or to another reader", human.Plural(gone, "selected message"), name)
	}
	if !r.source.Copies() && q.Unacked.Value > 0 && q.Consumers.Value > 0 {
		warn("consumers of %s hold about %s unacked, which cannot be read", name, human.Plural(q.Unacked.Value, "message"))
	}
	return rep
}

// FewOf lists the first few ids.
func FewOf(ids []string) string {
	const few = 5
	if len(ids) > few {
		return fmt.Sprintf("%s and %s more", strings.Join(ids[:few], ", "), human.Count(len(ids)-few))
	}
	return strings.Join(ids, ", ")
}
