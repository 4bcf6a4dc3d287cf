package guarded

import (
	"cmp"
	"errors"
	"io"
	"slices"

	"github.com/bolthole-dev/bolthole/internal/broker/hold"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/opt"
	"github.com/bolthole-dev/bolthole/internal/transfer"
)

// renewalWindow is the most that a renewal takes at once.
const renewalWindow = 1500

// The most that a read keeps in memory of messages that it can renew or rescue only at its end.
const (
	mostWatched      = 100_000
	mostWatchedBytes = 256 << 20
)

func (r *Read) needsRenewal() bool {
	return r.renewal != nil || r.verdict.Renews && slices.ContainsFunc(r.watched, func(m *Message) bool {
		return m.short && !r.hold.Acked(m.Held)
	})
}

// renewsOnTheWay reports whether messages may be renewed before the read ends. Copies that overtook would be read as
// if they were the rest of the queue, and what is at risk must stay at hand for the rescue.
func (r *Read) renewsOnTheWay() bool {
	return (r.rotates || r.verdict.Renews && !r.overtaking) && r.rescue == nil
}

// watchesTooMuch reports whether the read has to wait for its caller to pass, or ack, the messages at the front.
func (r *Read) watchesTooMuch() bool {
	if r.renewsOnTheWay() {
		return len(r.watched) >= 4*renewalWindow || r.watchedBytes >= 4*transfer.ChunkBytes
	}
	over := func() bool { return len(r.watched) >= mostWatched || r.watchedBytes >= mostWatchedBytes }
	if over() {
		r.forgetAcked()
	}
	return over()
}

// renewPassed renews the watched messages that the caller has done with, in order, so that a read of any depth keeps
// only a window of them. The first window is checked whole before anything is published. With forRoom it does not wait
// for a window to fill, and waits for the acks; it then reports whether there may be room for more.
func (r *Read) renewPassed(forRoom bool) bool {
	due := len(r.watched) >= renewalWindow || r.watchedBytes >= transfer.ChunkBytes ||
		r.renewal != nil && (len(r.watched) >= transfer.ChunkMessages || !r.hold.Ready())
	if !r.renewsOnTheWay() || !due && !forRoom {
		return false
	}
	done, staying := 0, []*Message(nil)
	for ; done < len(r.watched); done++ {
		if m := r.watched[done]; m.passed.Load() {
			staying = append(staying, m)
		} else if !r.hold.Acked(m.Held) {
			break
		}
	}
	if r.renewal == nil && !r.rotates {
		staying = fromFirstShort(staying)
	}
	if r.renewal == nil && r.rotates && (!forRoom || r.watchesTooMuch()) && r.restFits(done, staying) {
		staying = nil
	}
	r.watchedBytes -= sizeOf(r.watched[:done])
	clear(r.watched[:done])
	r.watched = r.watched[done:]

	var err error
	if len(staying) > 0 {
		err = r.renew(staying)
	}
	awaited := r.renewal != nil && r.renewal.flushed < r.renewal.sent
	if forRoom {
		err = cmp.Or(err, r.renewal.flush())
	}
	if err != nil {
		r.endRenewal(cmp.Or(err, r.settle(r.takeAhead)))
	}
	return done > 0 || awaited
}

// settle waits until the broker has answered every copy and taken every ack. What it delivers meanwhile goes to each.
func (r *Read) settle(each func(*hold.Held)) error {
	r.hold.Drain(each)
	return cmp.Or(r.renewal.flush(), r.hold.Settle(each))
}

// fromFirstShort drops the messages that can go back to the front as they are.
func fromFirstShort(messages []*Message) []*Message {
	if i := slices.IndexFunc(messages, func(m *Message) bool { return m.short || m.saved > 0 }); i >= 0 {
		return messages[i:]
	}
	return nil
}

// renew sends copies of the next messages. If they are the first, and one cannot be copied, it sends none. Most queues
// fit in one window, and so are renewed wholly or not at all.
func (r *Read) renew(messages []*Message) (err error) {
	first := r.renewal == nil
	if first {
		if err := r.beginRenewal(messages[0]); err != nil {
			return err
		}
	}
	n := r.renewal
	same, err := n.provablySame(messages)
	if err == nil && first && n.skipped > 0 {
		err = errors.New(n.why)
	}
	if err != nil {
		return err
	}
	return n.send(same)
}

func (r *Read) beginRenewal(first *Message) (err error) {
	action, reason := "renew", "a read would have come close to the delivery limit"
	if r.rotates {
		action, reason = "rotate", "the broker could not spare the memory to hold the whole queue"
		r.notice("rotating %s: what stays moves to the back, until the whole queue has gone round", r.name())
	}
	if r.renewal, err = r.openRenewal(action, reason); err == nil {
		r.renewal.first = first.Message
		r.renewal.ahead = r.stayingAhead(first)
	}
	return err
}

// stayingAhead is about how many of the messages ahead of m are held, and so will go back to the front.
func (r *Read) stayingAhead(m *Message) int {
	return max(m.Position-1-int(r.acked.Load()), 0)
}

// renewRest renews the first message that is short of returns and all behind it, or finishes the renewal that has
// begun. That keeps the order: those ahead of it go back to the front.
func (r *Read) renewRest() {
	if !r.needsRenewal() {
		return
	}
	r.forgetAcked()
	if r.renewal == nil {
		r.watched = fromFirstShort(r.watched)
	}
	r.endRenewal(r.renewToEnd())
}

// unreadToRenew is how many of the messages not yet taken are to be renewed, which is only to keep the order, and how
// many that leaves.
func (r *Read) unreadToRenew() (rest, left int) {
	ready := r.hold.Remaining()
	rest = ready.Value
	if n := r.renewal; n != nil { // whatever has arrived since may be among its copies
		rest = max(min(rest-n.sent, r.Depth()-r.taken), 0)
	}
	switch {
	case !ready.Known, r.atStart.Consumers > 0: // consumers make it pointless
	case !r.rotates && (rest > r.hold.Room(0) || r.mayCrashAgain()):
	default:
		return rest, 0
	}
	return 0, rest
}

// renewToEnd renews what is held, and then the rest of the queue, a window at a time.
func (r *Read) renewToEnd() error {
	rest, left := r.unreadToRenew()
	end := r.taken + rest
	mostUninterrupted := mostAfterInterrupt
	if r.rotates { // whoever asked for it knows that it can be cut short
		mostUninterrupted = 4 * renewalWindow
	} else if rest > 4*renewalWindow {
		r.notice("renewing %s in %s, which are running short of returns",
			human.Plural(len(r.watched)+rest, "message"), r.name())
	}
	for from := 0; from == 0 || r.taken < end; {
		if r.interrupted() && end-r.taken > mostUninterrupted {
			end, left = r.taken, end-r.taken
		}
		window, err := r.fillWindow(from, end)
		if errors.Is(err, io.EOF) {
			end = r.taken
		} else if err != nil {
			return err
		}
		from = r.taken
		for part := range slices.Chunk(window, renewalWindow) {
			err := r.renew(part)
			if err := cmp.Or(err, r.settle(r.take)); err != nil {
				return err
			}
		}
		r.watched = r.unacked(func(m *Message) bool { return m.Position > from || r.verdict.AtRisk(m.spent) })
	}
	r.atEnd = r.atEnd || left == 0
	if r.renewal != nil {
		r.renewal.whole = left == 0
	}
	return nil
}

// fillWindow returns the watched messages behind one position, after taking more, up to a window or another position.
func (r *Read) fillWindow(from, end int) (window []*Message, err error) {
	for {
		window = r.unacked(func(m *Message) bool { return m.Position > from })
		most := min(end-r.taken, renewalWindow-len(window))
		if r.rescue != nil {
			most = min(most, rescueWindow-len(window))
		}
		if errors.Is(err, hold.ErrBound) && len(window) > 0 {
			return window, nil
		} else if err != nil || most <= 0 || sizeOf(window) >= transfer.ChunkBytes {
			return window, err
		}
		err = r.hold.Take(most, r.take)
		err = cmp.Or(r.rescue.syncIf(true), err)
	}
}

// endRenewal ends the renewal, if one has begun, and notes what it did. Nothing is renewed after it.
func (r *Read) endRenewal(err error) {
	n, e, rotated := r.renewal, r.effects, r.rotates
	if n == nil && r.hold.Err() != nil {
		return
	}
	r.renewal, r.rotates, r.verdict.Renews = nil, false, false
	count, mingled := 0, false
	if n != nil {
		count, r.obstacle = n.finish(err), n.why
		// Whatever else is ready now stands ahead of the copies, or arrived among them.
		mingled = n.sent > 0 && (n.skipped > 0 || n.whole && r.hold.Remaining() != opt.Some(n.sent))
		if err == nil && n.why != "" {
			err = errors.New(n.why)
		}
	}
	cut := n != nil && n.sent > 0 && !n.whole
	if rotated {
		e.Rotation.Count, e.Rotation.Failed = e.Rotation.Count+count, cmp.Or(err, e.Rotation.Failed)
		if cut {
			r.seam = &Seam{ID: n.first.Fingerprint().String(), MessageID: n.first.MessageId, After: n.ahead}
		}
		if mingled {
			e.reordered(Mingled)
		}
	} else {
		e.Renewed, e.NotRenewed = e.Renewed+count, cmp.Or(err, e.NotRenewed)
		if cut || mingled {
			e.reordered(Rotated)
		}
	}
	r.watched = r.unacked(func(m *Message) bool { return r.verdict.AtRisk(m.spent) })
	r.watchedBytes = sizeOf(r.watched)
}

// mayCrashAgain reports that the first message is already below its reserve, which suggests that an earlier renewal
// crashed. With no record of reads, nothing else would stop repeated crashes from using up the returns of the whole
// queue.
func (r *Read) mayCrashAgain() bool {
	return !r.facts.Recorded && !r.forced() && len(r.watched) > 0 &&
		r.verdict.Limit.Value-r.watched[0].spent < r.verdict.Reserve
}

// putBackDoomed publishes copies of the messages that their return would
// delete. Such a copy may differ, but the other choice is no message at all.
// What it cannot put back is in the rescue file.
func (r *Read) putBackDoomed() {
	doomed := r.unacked(func(m *Message) bool { return r.verdict.Doomed(m.spent) && m.Unreadable == "" })
	if len(doomed) == 0 || !r.verdict.PutsBack || r.hold.Err() != nil || len(r.effects.InDoubt) > 0 {
		return
	}
	n, err := r.openRenewal("renew", "giving them back would have deleted them")
	if err != nil {
		r.effects.NotRenewed = err
		return
	}
	var taken []*Message
	for _, m := range doomed {
		var why string
		if why, err = n.refusalOf(m); err != nil {
			break
		} else if why == "" {
			taken = append(taken, m)
		}
	}
	if err == nil {
		err = cmp.Or(n.send(taken), n.flush(), r.settle(r.take))
	}
	r.effects.PutBack += n.finish(err)
	r.effects.NotRenewed = cmp.Or(err, r.effects.NotRenewed)
}
