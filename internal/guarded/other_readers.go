package guarded

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"github.com/rogpeppe/go-internal/lockedfile"

	"github.com/bolthole-dev/bolthole/internal/broker/hold"
	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/state"
)

const (
	// readerWait is how long a reader on another machine, which no lock can hold back, is given to finish.
	readerWait = 3 * time.Second
	// quietWait is how long a wait may last before it is worth a notice.
	quietWait = 500 * time.Millisecond
)

// readerLock is a file lock that keeps readers of one queue from overlapping, if they share a state folder. The
// operating system releases it when its process ends, even by a crash.
type readerLock struct {
	end    func() // nil if it is not held
	missed bool   // another reader kept it too long
}

// fileName names a queue's files in the state folder. It uses the cluster's name, so that every address of a broker
// gives the same files.
func fileName(cluster, vhost, queue string) string {
	return fmt.Sprintf("%.16x", sha256.Sum256(fmt.Appendf(nil, "%q %q %q", cluster, vhost, queue)))
}

// acquireReaderLock waits for other readers, up to the timeout. Where no folder is writable there is no lock, and only
// the broker's counts show an overlap.
func (r *Read) acquireReaderLock(ctx context.Context, file string) error {
	path, err := state.Touch(recordFolder, file+".lock")
	if err != nil {
		return nil //nolint:nilerr // see above
	}
	got, gaveUp := make(chan func()), make(chan struct{})
	defer close(gaveUp)
	go func() {
		unlock, err := lockedfile.MutexAt(path).Lock()
		if err != nil { // a file system without locks
			unlock = func() {}
		}
		select {
		case got <- unlock:
		case <-gaveUp:
			unlock()
		}
	}()
	slow, late := time.After(quietWait), time.After(r.client.Timeout())
	for {
		select {
		case r.readerLock.end = <-got:
			return nil
		case <-slow:
			r.notice("waiting for another bolthole, which is reading %s", r.name())
		case <-late:
			r.readerLock.missed = true
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// awaitOthers counts the queue, after a short wait for messages that another reader holds or a delayed retry hides.
func (r *Read) awaitOthers(ctx context.Context) (err error) {
	if r.atStart, err = r.hold.Count(ctx, r.facts.Queue); err != nil {
		return err
	}
	recount := func(over func() bool) func() (bool, error) {
		return func() (bool, error) {
			err := r.describe(ctx)
			if err == nil {
				r.atStart, err = r.hold.Count(ctx, r.facts.Queue)
			}
			return over(), err
		}
	}
	alone := func() bool { return !r.otherReader() }
	switch {
	case r.opts.Patient:
		err = r.awaitEveryMessage(ctx, recount)
	case !alone() && !r.readerLock.missed:
		_, err = poll(ctx, min(readerWait, r.client.Timeout()), recount(alone))
	}
	if err != nil {
		return err
	}

	count, until := r.hidden()
	if wait := time.Until(until); count > 0 && r.atStart.Consumers == 0 && wait < r.client.Timeout() {
		r.notice("waiting %s for %s that a delayed retry hides in %s", human.Duration(wait),
			human.Plural(count, "message"), r.name())
		due := int64(r.atStart.Ready) + count
		back := func() bool { return int64(r.atStart.Ready) >= due }
		if _, err := poll(ctx, wait+time.Second, recount(back)); err != nil {
			return err
		}
		count, until = r.hidden()
		if back() {
			count = 0
		}
	}

	e, q := r.effects, r.facts.Queue
	e.Hidden, e.HiddenUntil, e.Attended = count, until, r.atStart.Consumers > 0 && alone()
	e.Overlapped = e.Overlapped || r.readerLock.missed || !alone()
	// After a patient wait, count only the messages that are still out of reach and that no earlier round has read.
	if r.opts.Patient {
		e.Hidden = max(count-int64(e.StillDelayed()), 0)
		e.Overlapped, e.Missed, e.WithConsumers = !alone(), 0, 0
	}
	switch {
	case e.Attended:
		e.WithConsumers = q.Unacked.Value
	case !alone() && (q.Type == mgmt.Classic || r.readerListed() || r.opts.Patient):
		e.Missed = max(e.Missed, int(q.Unacked.Value))
	}
	// If messages are ready though the queue has consumers, those probably hold some, whatever the lagging statistics
	// say.
	e.MayHide = q.Type == mgmt.Quorum && !r.opts.Patient &&
		(e.Attended && r.atStart.Ready > 0 || q.Settings(r.facts.Version).DelayedRetry.Set())
	return nil
}

// awaitEveryMessage is the wait of Options.Patient. A quorum queue updates its unacked and delayed counts only every
// mgmt.QuorumTick, so a count of 0 is believed only after that long.
func (r *Read) awaitEveryMessage(ctx context.Context, recount func(func() bool) func() (bool, error)) error {
	began, patience := time.Now(), r.client.Timeout()
	if r.facts.Queue.Type == mgmt.Quorum {
		patience = max(patience, mgmt.QuorumTick)
	}
	allBack := func() bool {
		q := r.facts.Queue
		held := q.Unacked.Value > 0
		if q.Type != mgmt.Quorum {
			return !held
		}
		holders, delays := r.atStart.Consumers > 0, q.Settings(r.facts.Version).DelayedRetry.Set()
		return !holders && !delays || time.Since(began) >= mgmt.QuorumTick && (!holders || !held && !r.otherReader())
	}
	if allBack() {
		return nil
	}
	r.notice("waiting up to %s for messages in %s that may be held by others, or delayed",
		human.Duration(patience), r.name())
	_, err := poll(ctx, patience, recount(allBack))
	return err
}

// otherReader reports whether another tool seems to be reading a queue that has no ordinary consumer. On a quorum queue
// the sign is a consumer count above 0, which includes a reader's cancelled consumers. On a classic queue it is the
// unacked count, which is current there.
func (r *Read) otherReader() bool {
	q := r.facts.Queue
	if slices.ContainsFunc(q.ConsumerTags, func(tag string) bool { return !hold.IsReader(tag) }) {
		return false
	}
	if q.Type == mgmt.Classic {
		return q.Unacked.Value > 0 && q.CountsCurrent && (r.atStart.Consumers == 0 || r.readerListed())
	}
	return r.atStart.Consumers > 0 && q.Type == mgmt.Quorum
}

func (r *Read) readerListed() bool {
	return slices.ContainsFunc(r.facts.Queue.ConsumerTags, hold.IsReader)
}

// hidden is how many messages a delayed retry hides, and until when. The
// statistics lag, so the record tells of those that our last read gave back.
func (r *Read) hidden() (count int64, until time.Time) {
	if q := r.facts.Queue; time.Now().Before(q.DelayedUntil) {
		count, until = q.Delayed.Value, q.DelayedUntil
	} else if delayed := q.HiddenCount.Value - q.HeldDead.Value; r.opts.Patient && delayed > 0 {
		// The statistics do not say yet when these are due, so a whole delay is assumed.
		count, until = delayed, time.Now().Add(q.Settings(r.facts.Version).RetryDelay)
	}
	if ours, oursUntil := r.record.hidden(); time.Now().Before(oursUntil) {
		count = max(count, ours)
		if oursUntil.After(until) {
			until = oursUntil
		}
	}
	return count, until
}

// noteQueueRanOut notes a queue that had fewer messages than were counted at the start.
func (r *Read) noteQueueRanOut() {
	r.atEnd = true
	if r.atStart.Consumers == 0 && r.taken < r.Depth() {
		r.effects.Vanished = max(r.effects.Vanished, r.Depth()-r.taken)
	}
}

// poll calls done until it returns true or an error, or the time is up.
func poll(ctx context.Context, patience time.Duration, done func() (bool, error)) (bool, error) {
	deadline := time.Now().Add(patience)
	for pause := 20 * time.Millisecond; ; pause = min(2*pause, 250*time.Millisecond) {
		if ok, err := done(); ok || err != nil || time.Now().After(deadline) {
			return ok, err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return false, ctx.Err()
		}
	}
}
