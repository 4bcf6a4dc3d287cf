package scan

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/bolthole-dev/bolthole/internal/broker/hold"
	"github.com/bolthole-dev/bolthole/internal/effect"
	"github.com/bolthole-dev/bolthole/internal/guarded"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/opt"
)

// tally is what a Reader has seen so far.
type tally struct {
	depth, scanned, matched int
	offset                  opt.Opt[int64]
	exhausted               bool           // the source had no more
	bound                   *guarded.Bound // what the last attempt to read met, if anything

	undated  int      // letters that only their lack of a time of death kept from being judged
	failed   failures // of the filter
	tooLarge failures // of bodies to fit the budget for decoding, so that the filter could not judge them

	effects    guarded.Effects
	unreadable []Unreadable
	broken     *hold.Break
}

// failures counts messages, and tells of the first.
type failures struct {
	count int
	id    string
	err   error
}

func (f *failures) add(id string, err error) {
	if f.count == 0 {
		f.id, f.err = id, err
	}
	f.count++
}

// Unreadable is a message whose headers cannot be decoded.
type Unreadable struct {
	Position  int
	MessageID string
	Cause     string
}

// Report says how much of a source a scan covered, and what it did to it.
type Report struct {
	Depth            int // ready at the start; of a stream, what has been read
	Scanned, Matched int
	Complete         bool // every message was looked at
	Cut              bool // some that were asked for are known to have been out of reach
	AtBound          bool // the scan bound is what cut the scan
	Rotatable        bool // Request.Rotate would go on past that bound
	Undated          int  // letters that Since or Until left out, having no known time of death
	Renewed          int
	Offset           opt.Opt[int64] // the last one read from a stream
	InDoubt          []string       // ids that a renewal, cut short, may have left twice
	Warnings         []string
	Effects          []string // those of the warnings that say what the read did to the queue

	Did      effect.List // Effects, as typed values
	Withheld int         // messages that others are known to have held, or a delay to have hidden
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
	did := r.effects
	covered := r.exhausted || r.scanned >= r.depth
	rep := Report{
		Depth: max(r.Depth(), r.scanned), Scanned: r.scanned, Matched: r.matched, Offset: r.offset,
		Did: did.List(), Renewed: did.Renewed, InDoubt: did.InDoubt, Undated: r.undated,
	}
	withheld, unseen := did.Withheld()
	if !r.opts.Whole {
		withheld, unseen = did.Unseen(), did.Unseen() > 0
	}
	rep.Effects, rep.Withheld = rep.Did.Lines(), withheld
	rep.AtBound = !covered && !r.satisfied() && (r.bound != nil || r.req.Scan > 0 && r.scanned == r.req.Scan)
	rep.Cut = rep.AtBound || len(r.unreadable) > 0 ||
		!r.satisfied() && (r.broken != nil || unseen || r.tooLarge.count > 0)
	rep.Complete = covered && !rep.Cut && !did.Overlapped && !unseen
	rep.Warnings = slices.Concat(rep.Effects, did.Gaps())
	warn := func(format string, args ...any) { rep.Warnings = append(rep.Warnings, fmt.Sprintf(format, args...)) }
	name, q := r.source.Name, r.source.Queue
	if r.broken != nil {
		warn("%v. It and those behind it were not read; an AMQP 1.0 client can read or remove it", r.broken)
	}
	for i, u := range r.unreadable {
		if i == human.AFew {
			warn("%s more cannot be read either", human.Count(len(r.unreadable)-human.AFew))
			break
		}
		warn("message %s of %s (message_id %q) cannot be read, and stays: %s. "+
			`The management API's "get messages" shows it`, human.Count(u.Position), name, u.MessageID, u.Cause)
	}
	if rep.AtBound {
		of := ""
		if r.Depth() > 0 {
			of = " of " + human.Count(r.depth)
		}
		bound := cmp.Or(r.bound, &guarded.Asked)
		rep.Rotatable = bound.Rotatable
		warn("partial scan: it stopped after %s%s messages in %s, since %s; %s",
			human.Count(r.scanned), of, name, bound.Why, bound.WayOn)
	}
	if r.source.size.Known && r.source.size.Value == 0 {
		warn("%s holds no messages", name)
	}
	if strays := r.source.strays; len(strays) > 0 {
		warn("passed over in %s, not being named as rabtap or rabbitmq-dump-queue names a message: %s",
			name, human.Few(strays))
	}
	if q.Type == "" && !r.source.Copies() && r.depth == 0 {
		warn("without the management API the type of %s is unknown; if it is a stream, read it with --from first", name)
	}
	if r.undated > 0 {
		warn("%s in %s left out, having no known time of death to compare with --since or --until",
			human.Plural(r.undated, "message"), name)
	}
	if f := r.failed; f.count > 0 {
		warn("the filter failed on %s, left alone; the first is %s: %v", human.Plural(f.count, "message"), f.id, f.err)
	}
	if f := r.tooLarge; f.count > 0 {
		warn("the filter could not judge %s in %s, left alone; the first is %s: %v",
			human.Plural(f.count, "message"), name, f.id, f.err)
	}
	if missing := r.wanted.Len(); missing > 0 && covered {
		warn("%s not in %s now: %s", human.Plural(missing, "selected message"), name, human.Few(r.wanted.Sorted()))
	}
	if gone := r.unfinished(); gone > 0 && r.exhausted {
		warn("%s left %s meanwhile, by expiry or to another reader", human.Plural(gone, "selected message"), name)
	}
	return rep
}
