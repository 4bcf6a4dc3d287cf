package hold

import (
	"slices"
	"time"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/message"
)

// sendAcksEvery is the longest that an ack waits for others to join it.
const sendAcksEvery = 250 * time.Millisecond

// Receipt is told the ids of acked messages once the broker has taken their acks.
type Receipt interface{ Removed(ids []string) }

type ack struct {
	index   int
	id      string
	receipt Receipt
}

// Ack removes a message from its queue. The ack is sent soon after, and its id
// then goes to the receipt. In read-only mode it fails the Hold instead.
func (h *Hold) Ack(held *Held, id string, receipt Receipt) {
	if err := h.client.MayChange(); err != nil {
		h.fail(err)
		return
	}
	h.mu.Lock()
	b := held.batch
	held.Message = message.Message{} // the caller may keep held until its ack is settled
	b.acked[held.index], b.unacked = true, b.unacked-1
	b.pending = append(b.pending, ack{held.index, id, receipt})
	h.held, h.heldBytes, h.heldCost = h.held-1, h.heldBytes-held.size, h.heldCost-held.cost
	due := b.due()
	h.mu.Unlock()
	if due {
		h.wakeAckSender()
	}
}

// Acked reports whether Ack has been called for a message.
func (h *Hold) Acked(held *Held) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return held.batch.acked[held.index]
}

// Settle returns once the broker has taken every ack so far. Call Drain first. Confirming the acks can cause one more
// delivery, which is passed to each.
func (h *Hold) Settle(each func(*Held)) error {
	h.sendPending(true)
	h.mu.Lock()
	unconfirmedAcks := slices.ContainsFunc(h.batches, func(b *batch) bool { return len(b.unconfirmedAcks) > 0 })
	h.mu.Unlock()
	if unconfirmedAcks && !h.link.IsClosed() {
		if _, err := h.probe(each); err == nil {
			h.reportConfirmedAcks()
		}
	}
	return h.Err()
}

// due reports whether a batch has enough pending acks to be worth a transaction before the next tick.
func (b *batch) due() bool {
	return b.complete && len(b.pending) > 0 && (b.unacked == 0 || len(b.pending) > len(b.acked)/2)
}

func (h *Hold) wakeAckSender() {
	select {
	case h.acksDue <- struct{}{}:
	default:
	}
}

func (h *Hold) sendAcksLoop() {
	tick := time.NewTicker(sendAcksEvery)
	defer tick.Stop()
	for {
		select {
		case <-h.acksDue:
			h.sendPending(false)
		case <-tick.C:
			h.sendPending(true)
		case <-h.closing:
			return
		}
	}
}

// sendPending sends the acks that are due, or all.
func (h *Hold) sendPending(all bool) {
	h.sendingAcks.Lock()
	defer h.sendingAcks.Unlock()
	h.mu.Lock()
	due := slices.DeleteFunc(slices.Clone(h.batches), func(b *batch) bool {
		return !b.due() && (!all || !b.complete || len(b.pending) == 0)
	})
	h.mu.Unlock()
	for _, b := range due {
		h.sendAcks(b)
	}
}

// sendAcks sends a batch's waiting acks in a transaction that holds nothing
// else. Its commit says that the broker has them, and makes them one command to
// a quorum queue. Sent one by one, all but about 32 of a burst wait in the
// channel, and closing it drops them: a clean run would make duplicates.
func (h *Hold) sendAcks(b *batch) {
	h.mu.Lock()
	acks, before := b.pending, b.prefix
	b.pending, b.sending = nil, true
	for b.prefix < len(b.acked) && b.acked[b.prefix] {
		b.prefix++
	}
	prefix := b.prefix
	h.mu.Unlock()

	queueAnswered := h.queue.Type != mgmt.Quorum
	err := h.call(func() error {
		// One ack covers the front of the batch, where every message is acked.
		// It must name a tag that is still unacked, so not one sent earlier.
		front := -1
		for _, a := range acks {
			if a.index >= before && a.index < prefix {
				front = max(front, a.index)
			}
		}
		if front >= 0 {
			if err := b.ch.Ack(uint64(front+1), true); err != nil {
				return err
			}
		}
		for _, a := range acks {
			if a.index > front {
				if err := b.ch.Ack(uint64(a.index+1), false); err != nil {
					return err
				}
			}
		}
		if err := b.ch.TxCommit(); err != nil || queueAnswered {
			return err
		}
		now, err := broker.DeclarePassive(b.ch, h.queue.Name)
		queueAnswered = !h.mayHaveNoLeader(now)
		return err
	})
	h.mu.Lock()
	b.sending = false
	if err == nil {
		b.unconfirmedAcks = append(b.unconfirmedAcks, acks...)
	}
	h.mu.Unlock()
	if err != nil {
		h.fail(err)
	} else if queueAnswered {
		h.reportConfirmedAcks()
	}
}

// reportConfirmedAcks tells the receipts of the committed acks, once the queue has answered a later request. A commit
// alone shows only that the channel has sent them. If they went to a leader that died, the channel sends them again to
// the next one, but only while it stays open.
func (h *Hold) reportConfirmedAcks() {
	h.mu.Lock()
	removed := map[Receipt][]string{}
	for _, b := range h.batches {
		for _, a := range b.unconfirmedAcks {
			removed[a.receipt] = append(removed[a.receipt], a.id)
		}
		b.unconfirmedAcks = nil
	}
	h.mu.Unlock()
	for receipt, ids := range removed {
		receipt.Removed(ids)
	}
}
