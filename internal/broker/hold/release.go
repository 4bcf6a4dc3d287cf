package hold

import (
	"errors"
	"fmt"
	"slices"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/opt"
)

// Released says how a Hold ended.
type Released struct {
	Count int // of the messages that went back
	// Abrupt says that the broker took messages back itself, as after a crash.
	// Some of them may never have arrived.
	Abrupt bool
	// InOrder says that they are known to have gone back in the order in which they came.
	InOrder bool
	// OtherConsumers is the most consumers, other than the Hold's own, that were seen at once.
	OtherConsumers int
	Ready          opt.Opt[int] // the queue's ready count after the release
}

// Release gives back every message that was not acked, and closes the Hold. Call Settle first. It takes no context,
// because interrupting it could lose or reorder messages. Its error is the first failure of the Hold.
func (h *Hold) Release() (Released, error) {
	h.awaitPreparedChannel()
	close(h.closing)
	h.ackSender.Wait()
	r := Released{Count: h.Holding()}
	holders := slices.DeleteFunc(slices.Clone(h.batches), func(b *batch) bool { return b.unacked == 0 })
	dropped := slices.ContainsFunc(holders, func(b *batch) bool { return b.ch.IsClosed() })
	if len(holders) > 0 && !h.link.IsClosed() {
		r.InOrder, r.Ready = h.giveBack(slices.DeleteFunc(holders, func(b *batch) bool { return b.ch.IsClosed() }))
	}
	lost := h.link.IsClosed()
	h.link.Hangup()
	h.watched.Wait()

	h.mu.Lock()
	failure := h.failure
	r.OtherConsumers = h.otherConsumers
	h.mu.Unlock()
	r.Abrupt = dropped || lost && (h.taken > 0 || h.last.consumed)
	r.InOrder = h.queue.Type == mgmt.Classic || !r.Abrupt && (r.InOrder || r.Count == 0)
	switch {
	case broker.ReplyCode(failure) == amqp.InternalError && h.last.consumed && h.last.count < h.last.asked:
		return r, &Break{Queue: h.queue.Name, Position: h.taken + 1, Exact: h.last.asked == 1}
	case lost && errors.Is(h.Err(), ErrAckTimeout): // It is unknown which acks arrived, so no caller may resume.
		return r, fmt.Errorf("lost the connection while reading %s", h.queue.Name)
	}
	return r, h.Err()
}

// giveBack ends the batches in order. A quorum queue learns of each one separately and a moment later, so each waits
// until the queue's counts show that the one before is back. Whoever reads next then finds every message there.
func (h *Hold) giveBack(holders []*batch) (inOrder bool, ready opt.Opt[int]) {
	// A classic queue puts each returned message in its place by walking past those ahead, so last first is fastest.
	if h.queue.Type == mgmt.Classic {
		slices.Reverse(holders)
	}
	ours := 0
	for _, b := range holders {
		ours += b.holders()
	}
	want, known := h.countsBeforeRelease(ours)
	// A quorum queue counts a cancelled consumer for as long as it holds messages.
	// That is the surer sign, since new arrivals raise the ready count too.
	counted := h.queue.Type == mgmt.Quorum && want.Consumers >= ours
	if counted {
		h.noteOtherConsumers(want.Consumers - ours)
	}
	keepWaiting := known && (counted || h.atStart.Consumers == 0)
	arrived := func(now amqp.Queue) bool {
		if h.mayHaveNoLeader(now) && want.Consumers > 0 {
			return false
		}
		ready = opt.Some(now.Messages)
		return counted && now.Consumers <= want.Consumers || !counted && now.Messages >= want.Messages
	}
	for _, b := range holders {
		if err := h.call(func() error { return h.endBatch(b) }); err != nil {
			h.fail(err)
		}
		want.Messages, want.Consumers = want.Messages+b.unacked, want.Consumers-b.holders()
		if keepWaiting {
			keepWaiting, _ = h.await(arrived) // a failed count leaves the order unknown, and no more
		}
	}
	return keepWaiting || len(holders) < 2, ready
}

// countsBeforeRelease gives the counts from which giveBack reckons, given how many of the Hold's consumers hold
// messages. A quorum queue answers before it has applied the last acks, and until then counts the consumers that they
// empty. Reckoning from that would end each batch while the one before is still on its way.
func (h *Hold) countsBeforeRelease(ours int) (counts amqp.Queue, known bool) {
	mayLag := h.queue.Type == mgmt.Quorum && h.taken > h.Holding()
	_, err := h.await(func(now amqp.Queue) bool {
		counts, known = now, !h.mayHaveNoLeader(now)
		return known && (!mayLag || now.Consumers <= ours+h.atStart.Consumers)
	})
	if err != nil {
		h.fail(err)
	}
	return counts, known && err == nil
}

func (h *Hold) endBatch(b *batch) error {
	// Closing a channel uses a return of every message that it holds. Where a nack uses none, the messages are nacked
	// instead, and the empty channel closes with the connection.
	if h.link.Version().NackIsFree() {
		return errors.Join(b.ch.Nack(0, true, true), b.ch.TxCommit())
	}
	return b.ch.Close()
}

// await polls the queue's counts for a few seconds, and reports whether they were reached. Another reader, or expiry,
// can prevent that.
func (h *Hold) await(reached func(amqp.Queue) bool) (bool, error) {
	deadline := time.Now().Add(min(h.link.Timeout, 5*time.Second))
	for pause := time.Millisecond; ; pause = min(2*pause, 50*time.Millisecond) {
		now, err := h.link.Inspect(h.queue.Name)
		if err != nil {
			return false, err
		} else if done := reached(now); done || time.Now().After(deadline) {
			return done, nil
		}
		time.Sleep(pause)
	}
}
