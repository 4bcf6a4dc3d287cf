package scan

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bolthole-dev/bolthole/internal/broker/hold"
	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/effect"
	"github.com/bolthole-dev/bolthole/internal/guarded"
	"github.com/bolthole-dev/bolthole/internal/message"
	"github.com/bolthole-dev/bolthole/internal/payload"
)

const (
	// firstStride is how far a search reads ahead at first. It doubles, so that
	// finding an early message costs the later ones no delivery.
	firstStride   = 100
	progressEvery = 500
)

// Options are what a run adds to a Request.
type Options struct {
	// Removes says that Item.Ack will be called.
	Removes bool
	// Run names the run that is reading. Copies that it sent, and that have come back, are skipped and not counted.
	Run string
	// Whole makes the scan incomplete while any message is held by another client, even an ordinary consumer. See
	// Reader.LookAgain.
	Whole bool
}

// Reader hands out the selected letters of a Source, in order. It covers the
// messages that were there when it began. Close must follow.
//
// It reads in rounds: Pause gives everything back, so that nothing is held for
// long, and the next round passes over what earlier ones have dealt with.
type Reader struct {
	// Stride, if not 0, limits reading ahead to this many messages, plus as many as have been left in the queue.
	Stride int

	source *Source
	req    Request
	opts   Options
	tally

	feed     feed // nil between rounds
	stepFrom int  // from this position, if not 0, messages are taken singly to find one that breaks the connection
	left     int  // how many more this round may take
	reread   int  // of those, how many earlier rounds have seen

	skip  census                          // what is in kept, and this round has yet to pass over
	again map[message.Fingerprint][]*Item // handed out earlier and not dealt with; see Again

	lookedAgain bool // the round that waits for what others held has begun

	twins  *census // counts identical messages to number their ids; nil if no id is needed
	wanted *IDSet  // the IDs not yet found

	mu      sync.Mutex
	kept    census       // dealt with, and still in the queue
	staying atomic.Int64 // their number
}

// Read begins a scan. Where that could lose a message, it refuses.
func (s *Source) Read(ctx context.Context, req Request, opts Options) (*Reader, error) {
	r := &Reader{source: s, req: req, opts: opts, wanted: req.Only.clone(), again: map[message.Fingerprint][]*Item{}}
	// A run that takes everything needs no distinct ids, and without this census its memory does not grow with the
	// queue.
	if opts.Run == "" || req.Selective() {
		r.twins = &census{}
	}
	for _, id := range req.IDs {
		r.wanted.Add(id)
	}
	if err := r.resume(ctx); err != nil {
		return nil, effect.Carry(err, r.effects.List())
	}
	r.depth = r.feed.Depth()
	r.Cover(cmp.Or(req.Within, r.depth))
	return r, nil
}

func (r *Reader) resume(ctx context.Context) (err error) {
	r.feed, err = r.source.feed(ctx, guarded.Options{
		Options: hold.Options{MaxHeld: r.req.Scan, MaxBytes: r.req.ScanBytes, StepFrom: r.stepFrom},
		Force:   r.req.Force, LiftLimit: r.req.LiftLimit, Removes: r.opts.Removes, Notice: r.req.Notice,
		Patient: r.lookedAgain, Rotate: r.req.Rotate,
	}, &r.effects)
	if err != nil {
		return err
	}
	r.left, r.reread, r.skip = r.feed.Depth(), r.unfinished()+r.kept.total, r.kept.clone()
	return nil
}

// LookAgain begins one more round, after a Pause, if messages that were there at
// the start were held by others or delayed. It waits for them, up to the timeout.
func (r *Reader) LookAgain(ctx context.Context) (more bool, err error) {
	withheld, some := r.effects.Withheld()
	counted := r.source.Queue.Type == mgmt.Classic || !r.effects.Overlapped && !r.effects.MayHide
	if !r.opts.Whole || r.lookedAgain || r.satisfied() || r.Report().AtBound || !some && !r.effects.MayHide {
		return false, nil
	}
	r.lookedAgain = true
	if err := r.resume(ctx); err != nil {
		return false, err
	}
	// Returned messages go to the front. Where their number is known, reading only that many leaves later arrivals
	// alone.
	back := max(r.left-max(r.reread-r.effects.StillDelayed(), 0), 0)
	if counted {
		back = min(back, withheld)
	}
	r.depth, r.exhausted = r.scanned+back, false
	return true, nil
}

// Next returns the next selected letter, or io.EOF. It returns hold.ErrBound
// while too much is held; acks make room. Unless told to wait, it returns nil
// when no message is at hand.
func (r *Reader) Next(ctx context.Context, wait bool) (*Item, error) {
	for r.unscanned() > 0 || len(r.again) > 0 {
		if r.feed == nil {
			if err := r.resume(ctx); err != nil {
				return nil, err
			}
		}
		want := min(r.left, r.readAheadLimit()+r.reread)
		if want <= 0 {
			r.exhausted = r.left <= 0
			break
		}
		if !wait && !r.feed.Ready() {
			return nil, nil
		}
		item, err := r.feed.next(ctx, want)
		r.bound, _ = errors.AsType[*guarded.Bound](err)
		r.exhausted = errors.Is(err, io.EOF)
		if err != nil {
			return nil, err
		}
		item = r.consider(item)
		if item != nil {
			return item, nil
		}
	}
	return nil, io.EOF
}

// satisfied reports whether all that was asked for has been found.
func (r *Reader) satisfied() bool {
	return r.req.Limit > 0 && r.matched >= r.req.Limit || r.req.named() && r.wanted.Len() == 0
}

// unscanned is how many more messages the scan may look at for the first time.
func (r *Reader) unscanned() int {
	switch {
	case r.satisfied():
		return 0
	case r.req.Scan > 0:
		return min(r.depth, r.req.Scan) - r.scanned
	}
	return r.depth - r.scanned
}

// readAheadLimit is how many of the unscanned messages are worth taking from the broker now.
func (r *Reader) readAheadLimit() int {
	most := r.unscanned()
	if r.Stride > 0 && r.feed.Rotates() { // what stays is not held, and would be read at the pace of what is sent
		most = min(most, r.Stride)
	} else if r.Stride > 0 {
		most = min(most, r.Stride+int(r.staying.Load()))
	}
	needed := max(r.req.Limit-r.matched, r.wanted.Len())
	switch {
	case needed <= 0:
		return most
	case r.req.Selective():
		return min(most, max(needed, r.scanned, firstStride))
	}
	return min(most, needed)
}

// Finished reports whether all that is selected has been handed out.
func (r *Reader) Finished() bool { return r.unscanned() <= 0 || r.exhausted }

// Expected estimates how many letters will be selected in all.
func (r *Reader) Expected() int {
	if r.Finished() || r.scanned == 0 {
		return r.matched
	}
	expected := r.matched * min(r.Depth(), r.scanned+r.unscanned()) / r.scanned
	return min(expected, cmp.Or(r.req.Limit, expected))
}

// Err is what has ended the present round, if anything has.
func (r *Reader) Err() error {
	if r.feed == nil {
		return nil
	}
	return r.feed.Err()
}

// consider returns the item to hand out for a message, or nil to pass it over.
func (r *Reader) consider(item *Item) *Item {
	if r.opts.Run != "" && item.SentBy(r.opts.Run) {
		item.pass()
		return nil
	}
	r.left--
	fingerprint := item.Message.Fingerprint()
	if waiting := r.again[fingerprint]; len(waiting) > 0 {
		r.again[fingerprint] = waiting[1:]
		if len(waiting) == 1 {
			delete(r.again, fingerprint)
		}
		r.reread--
		waiting[0].held = item.held
		return waiting[0]
	}
	if r.skip.remove(fingerprint) {
		r.reread--
		item.pass()
		return nil
	}
	if r.unscanned() <= 0 {
		item.pass()
		return nil
	}
	item.fingerprint, item.ID = fingerprint, fingerprint.String()
	if r.twins != nil {
		item.ID = TwinID(item.ID, r.twins.add(fingerprint))
	}
	r.offset = item.Offset
	r.scanned++
	if r.req.Progress != nil && r.scanned%progressEvery == 0 {
		r.req.Progress(r.scanned, r.Depth())
	}
	if r.passUnreadable(item) || !r.selects(item) {
		r.Keep(item)
		return nil
	}
	r.matched++
	return item
}

// passUnreadable reports whether an item lacks its headers. It can be neither judged nor copied, so it stays.
func (r *Reader) passUnreadable(item *Item) bool {
	if item.held == nil || item.held.Unreadable == "" {
		return false
	}
	r.unreadable = append(r.unreadable, Unreadable{r.scanned, item.Message.MessageId, item.held.Unreadable})
	return true
}

func (r *Reader) selects(item *Item) bool {
	if r.req.named() && !r.wanted.take(item.ID) {
		return false
	}
	if r.req.Except != nil && r.req.Except(item.ID) || slices.ContainsFunc(r.req.NotSentBy, item.SentBy) {
		return false
	}
	matched, err := r.req.Filter.Match(item.Letter)
	if _, large := errors.AsType[*payload.TooLargeError](err); large {
		r.tooLarge.add(item.ID, err)
	} else if err != nil {
		r.failed.add(item.ID, err)
	}
	if !matched || !r.req.timed() {
		return matched
	}
	if item.DiedAt.IsZero() {
		r.undated++
		return false
	}
	return r.req.covers(item.DiedAt)
}

// Keep notes that an item stays in its queue, so that a later round passes it
// over. It may be called from any goroutine.
func (r *Reader) Keep(item *Item) {
	if item.held != nil {
		r.remember(item)
		r.staying.Add(1)
	}
}

func (r *Reader) remember(item *Item) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.kept.add(item.fingerprint)
	item.pass()
}

// Again makes the next round hand out these same items when it meets their messages, without counting or filtering them
// a second time.
func (r *Reader) Again(items []*Item) {
	for _, item := range items {
		r.again[item.fingerprint] = append(r.again[item.fingerprint], item)
	}
}

// unfinished is how many of the items given to Again have not been handed out since.
func (r *Reader) unfinished() (count int) {
	for _, items := range r.again {
		count += len(items)
	}
	return count
}

// HeldFor is the age of the message that has been held longest.
func (r *Reader) HeldFor() time.Duration {
	if r.feed != nil {
		if since := r.feed.Since(); !since.IsZero() {
			return time.Since(since)
		}
	}
	return 0
}

// Pause gives back all that is held. Its error is the first that the round met.
func (r *Reader) Pause() error {
	if r.source.Copies() {
		return nil
	}
	return r.Close()
}

// Close ends the scan, giving back all that is held.
func (r *Reader) Close() error {
	if r.feed == nil {
		return nil
	}
	err := r.feed.Release()
	r.feed = nil
	return err
}

// Each calls visit for every selected letter while it returns true, then closes
// the Reader. A message that breaks the connection ends it early, and is in the Report.
func (r *Reader) Each(ctx context.Context, visit func(*Item) bool) error {
	err := r.eachInRound(ctx, visit)
	more := false
	if err == nil {
		more, err = r.LookAgain(ctx)
	}
	if more {
		err = r.eachInRound(ctx, visit)
	}
	broken, ok := errors.AsType[*hold.Break](err)
	if ok && !broken.Exact {
		// Messages ahead of the one that broke the connection may not have arrived. A second round takes them singly.
		r.stepFrom = broken.Position
		err = r.eachInRound(ctx, visit)
		if _, refused := errors.AsType[*guarded.Refusal](err); refused {
			err = broken
		}
		broken, ok = errors.AsType[*hold.Break](err)
	}
	if ok {
		r.broken = broken
		return nil
	}
	return err
}

func (r *Reader) eachInRound(ctx context.Context, visit func(*Item) bool) error {
	item, err := r.Next(ctx, true)
	for ; err == nil; item, err = r.Next(ctx, true) {
		if item.held != nil {
			r.remember(item)
		}
		if !visit(item) {
			r.bound = &guarded.Asked
			break
		}
	}
	if closing := r.Close(); closing != nil || errors.Is(err, io.EOF) || errors.Is(err, hold.ErrBound) {
		return closing
	}
	return err
}
