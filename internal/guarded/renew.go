package guarded

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync/atomic"

	"github.com/bolthole-dev/bolthole/internal/broker/hold"
	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/broker/publish"
	"github.com/bolthole-dev/bolthole/internal/guard"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/journal"
	"github.com/bolthole-dev/bolthole/internal/message"
	"github.com/bolthole-dev/bolthole/internal/opt"
	"github.com/bolthole-dev/bolthole/internal/transfer"
)

// renewalWindow is the most that a renewal takes at once, and so the most that a fault can leave in doubt.
const renewalWindow = 1500

// renewal puts copies in place of messages, which starts their count of returns afresh.
type renewal struct {
	*Read
	publisher *publish.Publisher
	transfer  *transfer.Transfer // nil until the first copy is sent
	reason    string
	keyTaken  func(key string) bool

	first   message.Message // the first to be renewed, with which the others' priorities are compared
	skipped int             // messages that were passed over
	why     string          // why the first of them was passed over
	refused atomic.Int64
}

func (r *Read) needsRenewal() bool {
	return r.verdict.Renews && slices.ContainsFunc(r.watched, func(m *Message) bool {
		return m.short && !r.hold.Acked(m.Held)
	})
}

// renew renews the first message that is short of returns and all behind it,
// which keeps the order: those ahead of it go back to the front. It returns why
// some message could not be renewed, if one could not.
func (r *Read) renew() (obstacle string) {
	if !r.needsRenewal() {
		return ""
	}
	r.forgetAcked()
	r.watched = r.watched[slices.IndexFunc(r.watched, func(m *Message) bool { return m.short || m.saved > 0 }):]
	n, err := r.openRenewal("a read would have come close to the delivery limit")
	if err == nil {
		err = n.renewToEnd()
		r.effects.Renewed += n.finish(err)
		obstacle = n.why
	}
	if err != nil || obstacle != "" {
		r.effects.NotRenewed = cmp.Or(err, errors.New(obstacle))
	}
	r.verdict.Renews = false // Messages taken from here on will not be renewed, so they need not be kept.
	return obstacle
}

func (r *Read) openRenewal(reason string) (*renewal, error) {
	ctx := context.Background()
	p, err := publish.Open(ctx, r.client, publish.Options{})
	return &renewal{Read: r, publisher: p, reason: reason, keyTaken: mgmt.Of(r.client).QueueNames(ctx)}, err
}

// renewToEnd renews what is held, and then the rest of the queue, a window at a time.
func (n *renewal) renewToEnd() error {
	ready := n.hold.Remaining()
	rest := ready.Value
	// The messages not yet taken are renewed only to keep the order. That is pointless where consumers are taking them,
	// and not allowed past the scan bound.
	if !ready.Known || rest > n.hold.Room() || n.atStart.Consumers > 0 || n.mayCrashAgain() {
		rest = 0
	}
	left := ready.Value - rest
	if rest > 4*renewalWindow {
		n.notice("renewing %s in %s, which are running short of returns",
			human.Plural(len(n.watched)+rest, "message"), n.name())
	}
	takeMore := func(most int) error {
		if n.rescue != nil {
			most = min(most, rescueWindow)
		}
		before := n.taken
		err := n.hold.Take(min(rest, most), n.take)
		rest -= n.taken - before
		if errors.Is(err, io.EOF) {
			rest, err = 0, nil
		}
		return cmp.Or(err, n.rescue.syncIf(true))
	}

	// A whole window is taken and checked before anything is published. Most queues fit in one, and so are renewed
	// wholly or not at all.
	for rest > 0 && len(n.watched) < renewalWindow && n.heldSize() < transfer.ChunkBytes && n.rescue == nil {
		if err := takeMore(renewalWindow - len(n.watched)); errors.Is(err, hold.ErrBound) {
			break
		} else if err != nil {
			return err
		}
	}
	n.first = n.watched[0].Message
	window, err := n.provablySame(n.watched)
	if err != nil || n.skipped > 0 {
		return err
	}

	sent := 0
	for err == nil {
		from := n.taken
		sent += len(window)
		err = n.send(window)
		if err != nil || rest <= 0 {
			break
		}
		if err = takeMore(renewalWindow); err == nil {
			window, err = n.provablySame(n.unacked(func(m *Message) bool { return m.Position > from }))
		}
	}
	n.atEnd = n.atEnd || err == nil && left == 0
	// Whatever else is ready now stands ahead of the copies, or arrived among them.
	if err != nil || n.skipped > 0 || n.hold.Remaining() != opt.Some(sent) {
		n.effects.reordered(Rotated)
	}
	return err
}

// mayCrashAgain reports that the first message is already below its reserve, which suggests that an earlier renewal
// crashed. With no record of reads, nothing else would stop repeated crashes from using up the returns of the whole
// queue.
func (n *renewal) mayCrashAgain() bool {
	return !n.facts.Recorded && !n.forced() && n.verdict.Limit.Value-n.watched[0].spent < n.verdict.Reserve
}

func (n *renewal) heldSize() (bytes int64) {
	for _, m := range n.watched {
		bytes += m.Size()
	}
	return bytes
}

// provablySame returns the messages whose copies would provably be the same as they are, and counts the others as
// skipped.
func (n *renewal) provablySame(messages []*Message) (same []*Message, err error) {
	for _, m := range messages {
		why := cmp.Or(m.Unreadable, guard.MessageDifference(m.Message, n.first, n.facts.Version))
		if why == "" {
			if why, err = n.refusalOf(m); err != nil {
				return nil, err
			}
		}
		if why == "" {
			same = append(same, m)
		} else {
			n.skipped++
			n.why = cmp.Or(n.why, "one of them cannot be copied as it is: "+why)
		}
	}
	return same, nil
}

// refusalOf says why the broker would close the channel on a copy, if it would.
func (n *renewal) refusalOf(m *Message) (string, error) {
	ctx := context.Background()
	allowed, err := n.publisher.MayActAs(ctx, publish.Address{Key: n.name()}, m.UserId)
	if err == nil && !allowed {
		return fmt.Sprintf("its user_id is %q, which only that user or an impersonator may publish", m.UserId), nil
	}
	if err == nil {
		err = n.publisher.LearnSize(ctx, len(m.Body))
	}
	if why := n.publisher.Sizes().Refusal(n.copyOf(m)); why != "" {
		return "it is " + why, err
	}
	return "", err
}

func (n *renewal) copyOf(m *Message) message.Message {
	return m.CopyFor(n.name(), m.Key != n.name() && n.keyTaken(m.Key))
}

// send renews messages, and waits for the acks of each window before it publishes the next.
func (n *renewal) send(messages []*Message) error {
	if n.transfer == nil && len(messages) > 0 {
		start := transfer.NewRun(n.client, "renew", n.name())
		start.Target, start.Reason = "queue "+n.name(), n.reason
		n.transfer = transfer.New(transfer.Options{Run: start, Publisher: n.publisher, SourceErr: n.hold.Err})
		if err := n.transfer.Begin(); err != nil {
			return err
		}
	}
	for window := range slices.Chunk(messages, renewalWindow) {
		var err error
		for chunk := range slices.Chunk(window, transfer.ChunkMessages) {
			if _, err = n.transfer.Send(context.Background(), n.moves(chunk)); err != nil {
				break
			}
		}
		if err := cmp.Or(err, n.transfer.Flush(), n.hold.Settle(n.take)); err != nil {
			return err
		}
		if n.refused.Load() > 0 {
			return errors.New("the queue refused a copy")
		}
	}
	return nil
}

func (n *renewal) moves(messages []*Message) []*transfer.Move {
	moves := make([]*transfer.Move, len(messages))
	for i, m := range messages {
		renewed := n.copyOf(m)
		moves[i] = &transfer.Move{ID: m.Fingerprint().String(), Copy: &renewed, Original: m, Settled: n.settled}
	}
	return moves
}

func (n *renewal) settled(outcome publish.Outcome) {
	if outcome == publish.Rejected || outcome == publish.Unroutable {
		n.refused.Add(1)
	}
}

// finish ends the renewal's journal, and returns how many originals are gone.
func (n *renewal) finish(err error) (renewed int) {
	n.publisher.Close()
	if n.transfer == nil {
		return 0
	}
	end, loss := journal.End{Outcome: journal.Done}, transfer.NoLoss
	if n.hold.Err() != nil {
		loss = transfer.LastAcks
	}
	end.Moved, end.InDoubtIDs = n.transfer.Tally(loss)
	if err != nil || len(end.InDoubtIDs) > 0 {
		end.Outcome = journal.Partial
	}
	if err != nil {
		end.Error = err.Error()
	}
	n.transfer.Finish(end)
	n.copied += end.Moved
	n.effects.InDoubt = append(n.effects.InDoubt, end.InDoubtIDs...)
	n.effects.unrecorded(n.transfer.JournalErr())
	return end.Moved
}

// putBackDoomed publishes copies of the messages that their return would
// delete. Such a copy may differ, but the other choice is no message at all.
// What it cannot put back is in the rescue file.
func (r *Read) putBackDoomed() {
	doomed := r.unacked(func(m *Message) bool { return r.verdict.Doomed(m.spent) && m.Unreadable == "" })
	if len(doomed) == 0 || !r.verdict.PutsBack || r.hold.Err() != nil || len(r.effects.InDoubt) > 0 {
		return
	}
	n, err := r.openRenewal("giving them back would have deleted them")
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
		err = n.send(taken)
	}
	r.effects.PutBack += n.finish(err)
	r.effects.NotRenewed = cmp.Or(err, r.effects.NotRenewed)
}
