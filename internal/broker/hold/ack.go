package hold

import (
	"slices"
	"strings"
	"time"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/message"
)

// settleEvery is the longest that an ack waits for others to join it.
const settleEvery = 250 * time.Millisecond

type ack struct {
	index int
	label string
}

// Ack removes a message from its queue. The ack is sent soon after, and the
// label then goes to Options.Removed.
func (h *Hold) Ack(held *Held, label string) {
	if h.opts.Removed == nil {
		panic("broker: Ack on a Hold that was opened only to read")
	}
	h.ack(held, label)
}

func (h *Hold) ack(held *Held, label string) {
	h.mu.Lock()
	b := held.batch
	held.Message = message.Message{} // the caller may keep held until its ack is settled
	b.acked[held.index], b.unacked = true, b.unacked-1
	if b.held != nil {
		b.held[held.index] = nil
	}
	b.pending = append(b.pending, ack{held.index, label})
	h.held, h.heldBytes = h.held-1, h.heldBytes-held.size
	due := b.due()
	h.mu.Unlock()
	if due {
		h.wakeSettler()
	}
}

func (b *batch) due() bool {
	return b.complete && len(b.pending) > 0 && (b.unacked == 0 || len(b.pending) > len(b.acked)/2)
}

func (h *Hold) wakeSettler() {
	select {
	case h.settle <- struct{}{}:
	default:
	}
}

func (h *Hold) settleLoop() {
	defer close(h.settled)
	tick := time.NewTicker(settleEvery)
	defer tick.Stop()
	for last := false; !last; {
		all := false
		select {
		case <-h.settle:
		case <-tick.C:
			all = true
		}
		h.mu.Lock()
		last = h.closing
		due := slices.DeleteFunc(slices.Clone(h.batches), func(b *batch) bool {
			return !b.due() && (!all && !last || !b.complete || len(b.pending) == 0)
		})
		h.mu.Unlock()
		for _, b := range due {
			h.sendAcks(b)
		}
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

	heard := h.queue.Type != mgmt.Quorum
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
		if err := b.ch.TxCommit(); err != nil || heard {
			return err
		}
		now, err := broker.DeclarePassive(b.ch, h.queue.Name)
		heard = !h.silent(now)
		return err
	})
	h.mu.Lock()
	if b.sending = false; err == nil {
		b.unheard = append(b.unheard, acks...)
	}
	h.mu.Unlock()
	if err != nil {
		h.fail(err)
	} else if heard {
		h.reportHeard()
	}
}

func (h *Hold) reportRemoved(acks []ack) {
	labels := make([]string, 0, len(acks))
	var renewed []string
	for _, a := range acks {
		if id, ok := strings.CutPrefix(a.label, renewedLabel); ok {
			renewed = append(renewed, id)
		} else {
			labels = append(labels, a.label)
		}
	}
	if len(renewed) > 0 {
		h.guard.record.close(renewed, true)
	}
	if len(labels) > 0 {
		h.opts.Removed(labels)
	}
}
