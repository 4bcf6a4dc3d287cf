package guarded

import (
	"cmp"
	"errors"
	"io"
	"slices"
	"strconv"
	"time"

	"github.com/bolthole-dev/bolthole/internal/broker/hold"
	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/guard"
	"github.com/bolthole-dev/bolthole/internal/opt"
	"github.com/bolthole-dev/bolthole/internal/problem"
)

// mostAfterInterrupt is how many more messages an interrupted read goes through, to keep its queue's order.
const mostAfterInterrupt = 100_000

// Release gives back every message that was not acked, after renewing or saving those that need it. It takes no
// context, because interrupting it could lose messages. Its error is the first failure of the connection.
func (r *Read) Release() error {
	if r.readerLock.end != nil {
		defer r.readerLock.end()
	}
	if r.memory.stop != nil {
		defer r.memory.stop()
	}
	if err := r.settle(r.take); err != nil {
		r.endRenewal(err)
	}
	if r.hold.Err() == nil {
		r.readOnToKeepOrder()
		r.renewRest()
		r.readOnToKeepOrder()
		r.putBackDoomed()
	}
	r.forgetAcked()
	unsaved := r.rescue.syncIf(true)
	back, err := r.hold.Release()
	r.closeRescue(back)
	r.noteReturn(back)
	r.noteSeam()
	r.noteReturnCosts()
	r.noteInRecord(back, err)
	if broken, ok := errors.AsType[*hold.Break](err); ok {
		return problem.With(err, r.breakAdvice(broken))
	}
	if r.forced() {
		return cmp.Or(err, unsaved)
	}
	return err
}

// readOnToKeepOrder makes sure that what goes back keeps its place. A quorum queue puts a
// returned message ahead of those never delivered, but behind those returned
// earlier: reading 8 and then 5 would leave 6 7 8 1 2 3 4 5. So it reads on to
// a message that was never delivered, unless that would endanger more of them.
func (r *Read) readOnToKeepOrder() {
	told := false
	for count := 1; r.facts.Queue.Type == mgmt.Quorum && !r.atEnd && r.hold.Holding() > 0; count *= 4 {
		harmless := r.verdict.Action != guard.Refuse && r.stopped == nil && r.rescue == nil
		if !harmless || r.needsRenewal() || r.interrupted() && r.Depth()-r.taken > mostAfterInterrupt {
			return
		}
		if r.taken > mostAfterInterrupt && !told {
			told = true
			r.notice("reading on through what was read before in %s, so that it keeps its order", r.name())
		}
		err := r.hold.Take(min(count, renewalWindow), r.take)
		if errors.Is(err, io.EOF) || errors.Is(err, hold.ErrBound) && r.hold.Remaining() == opt.Some(0) {
			r.atEnd = true
		}
		if err != nil {
			return // Release reports the error if the connection failed.
		}
		count = min(count, renewalWindow)
	}
}

// noteReturn says what giving the messages back did to the queue.
func (r *Read) noteReturn(back hold.Released) {
	e, q := r.effects, r.facts.Queue
	s := q.Settings(r.facts.Version)
	e.Limit = cmp.Or(r.verdict.Limit.Value, e.Limit)
	leaveUnread := e.OwnTTLs || s.MessageTTL.Set() || s.MaxLength.Set() || s.MaxBytes.Set()
	if back.OtherConsumers > r.atStart.Consumers || e.Vanished > 0 && !leaveUnread {
		e.Overlapped, e.Missed, e.Vanished = true, max(e.Missed, e.Vanished), 0
	}
	if q.Type != mgmt.Classic {
		switch {
		case back.Abrupt:
			e.reordered(TakenBack)
		case back.Count > 0 && (!back.InOrder || !r.atEnd && q.Type == mgmt.Quorum):
			e.reordered(OutOfPlace)
		case r.record.cutShort() && r.taken > 0:
			e.reordered(EarlierCrash)
		}
	}
	e.Stranded = e.Stranded || back.Abrupt && len(q.Members) > 1
	if r.delays(back) {
		e.Delayed, e.Delay, e.delayedUntil = e.Delayed+back.Count, s.RetryDelay, time.Now().Add(s.RetryDelay)
	}
	// A queue does not count what is held against its length limit, so publishers can fill that room.
	// A quorum queue that was full refuses them until it is down to four fifths.
	nearlyFull := s.MaxBytes.Set() || s.MaxLength.Set() && int64(back.Ready.Value) >= s.MaxLength.Value/5*4
	if nearlyFull && s.Overflow.Value != mgmt.DropHead && back.Ready.Known {
		e.Overfilled += max(r.arrivals(back), 0)
	}
}

// arrivals is how many more messages are ready than the read can account for; fewer make it negative.
func (r *Read) arrivals(back hold.Released) int {
	acked := r.taken - back.Count
	return back.Ready.Value - (r.Depth() - acked + r.copied)
}

// delays reports whether a delayed retry hides the messages that went back. The setting names which it delays: the
// broker calls a nacked message "returned", and one from a lost connection "failed".
func (r *Read) delays(back hold.Released) bool {
	retry := r.facts.Queue.Settings(r.facts.Version).DelayedRetry
	spared := map[bool]string{false: "failed", true: "returned"}[back.Abrupt]
	return back.Count > 0 && retry.Set() && retry.Value != spared
}

func (r *Read) noteInRecord(back hold.Released, err error) {
	rec := r.record
	if rec == nil || !rec.begun {
		return
	}
	found := readOutcome{whole: r.atEnd && !r.effects.Overlapped && r.effects.Hidden == 0, obstacle: r.obstacle}
	found.consumer = r.consumerLimit()
	for spent, count := range r.spent {
		if count > 0 && !r.verdict.Doomed(spent) {
			found.spent = max(found.spent, spent+r.verdict.ReadCost)
		}
	}
	if r.delays(back) {
		found.hidden, found.until = int64(back.Count), time.Now().Add(r.effects.Delay)
	}
	if broken, ok := errors.AsType[*hold.Break](err); ok && broken.Exact {
		rec.noteBreak(broken)
	}
	if !back.Abrupt {
		rec.finish(found)
	}
	if !back.Abrupt && found.whole && r.taken == 0 {
		rec.clear()
	}
	if r.verdict.Limited && r.facts.Recorded {
		r.effects.unrecorded(rec.err)
	}
}

// unacked returns the watched messages that are still held and for which keep is true.
func (r *Read) unacked(keep func(*Message) bool) []*Message {
	r.forgetAcked()
	return slices.DeleteFunc(slices.Clone(r.watched), func(m *Message) bool { return !keep(m) })
}

func (r *Read) breakAdvice(b *hold.Break) string {
	if b.Exact {
		return "An AMQP 1.0 client can read or remove it."
	}
	return "To find it, and see those ahead of it:  " + r.suggest("peek", r.name(), "--limit", strconv.Itoa(r.Depth()))
}
