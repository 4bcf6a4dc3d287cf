package guarded

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/broker/publish"
	"github.com/bolthole-dev/bolthole/internal/guard"
	"github.com/bolthole-dev/bolthole/internal/journal"
	"github.com/bolthole-dev/bolthole/internal/message"
	"github.com/bolthole-dev/bolthole/internal/transfer"
)

// renewal puts copies in place of messages, at the back of their queue. A copy starts its count of returns afresh.
type renewal struct {
	*Read
	publisher *publish.Publisher
	transfer  *transfer.Transfer // nil until the first copy is sent
	start     journal.Start
	keyTaken  func(key string) bool

	first   message.Message // the first to be renewed, with which the others' priorities are compared
	ahead   int             // messages ahead of it that go back to the front
	sent    int
	flushed int    // of those sent, how many have their outcome for certain
	whole   bool   // it reached the end of the queue
	skipped int    // messages that were passed over
	why     string // why the first of them was passed over
	refused atomic.Int64
}

func (r *Read) openRenewal(action, reason string) (*renewal, error) {
	ctx := context.Background()
	p, err := publish.Open(ctx, r.client, publish.Options{})
	if err != nil {
		return nil, err
	}
	start := transfer.NewRun(r.client, action, r.name())
	start.Target, start.Reason = "queue "+r.name(), reason
	return &renewal{Read: r, publisher: p, start: start, keyTaken: mgmt.Of(r.client).QueueNames(ctx)}, nil
}

// provablySame returns the messages whose copies would provably be the same as they are, and counts the others as
// skipped.
func (n *renewal) provablySame(messages []*Message) (same []*Message, err error) {
	for _, m := range messages {
		why := cmp.Or(m.Unreadable, guard.MessageDifference(m.Message, n.first, n.facts))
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

// send starts the renewal of messages. It does not wait for their confirms.
func (n *renewal) send(messages []*Message) error {
	if n.transfer == nil && len(messages) > 0 {
		n.transfer = transfer.New(transfer.Options{Run: n.start, Publisher: n.publisher, SourceErr: n.hold.Err})
		if err := n.transfer.Begin(); err != nil {
			return err
		}
	}
	for chunk := range slices.Chunk(messages, transfer.ChunkMessages) {
		started, err := n.transfer.Send(context.Background(), n.moves(chunk))
		n.sent += started
		if err := cmp.Or(err, n.refusal()); err != nil {
			return err
		}
	}
	return nil
}

// flush waits for the outcome of every copy. A nil renewal has none.
func (n *renewal) flush() error {
	if n == nil {
		return nil
	}
	n.flushed = n.sent
	return cmp.Or(n.publisher.Flush(), n.refusal())
}

func (n *renewal) refusal() error {
	if n.refused.Load() > 0 {
		return errors.New("the queue refused a copy")
	}
	return nil
}

func (n *renewal) moves(messages []*Message) []*transfer.Move {
	moves := make([]*transfer.Move, len(messages))
	for i, m := range messages {
		renewed := n.copyOf(m)
		moves[i] = &transfer.Move{
			ID: m.Fingerprint().String(), MessageID: m.MessageId, Copy: &renewed, Original: m, Settled: n.settled,
		}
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
		if !n.client.Answers(n.start.Broker) {
			loss = transfer.RecentAcks
		}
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
