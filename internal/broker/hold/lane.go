package hold

import (
	"slices"
	"sync"

	amqp "github.com/rabbitmq/amqp091-go"
)

// spareChannels are left free for the next lane, and for requests beside the batches.
const spareChannels = 4

// lane is a channel made ready for one batch.
type lane struct {
	ch       *amqp.Channel
	prefetch int
}

func (l *lane) setPrefetch(count int) error {
	if l.prefetch == count {
		return nil
	}
	l.prefetch = count
	return l.ch.Qos(count, 0, false)
}

func (h *Hold) channelFree() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	lanes := len(slices.DeleteFunc(slices.Clone(h.batches), (*batch).spent))
	return lanes == 0 || lanes+spareChannels <= int(h.link.Config.ChannelMax)
}

func (h *Hold) openLane(prefetch int) (l lane, err error) {
	if err := h.closeSpent(); err != nil {
		return l, err
	}
	if l.ch, err = h.link.Channel(); err != nil {
		return l, err
	}
	if err := l.ch.Tx(); err != nil { // see sendAcks
		return l, err
	}
	return l, l.setPrefetch(prefetch)
}

// prepareLane opens the next batch's channel while this batch comes in. Its
// round trips would otherwise leave a distant broker idle between the two.
func (h *Hold) prepareLane(prefetch int) {
	if h.nextLane != nil {
		return
	}
	next := sync.OnceValues(func() (lane, error) { return h.openLane(prefetch) })
	h.nextLane = next
	go func() { _, _ = next() }() // takeLane gets the same result
}

func (h *Hold) takeLane(prefetch int) (lane, error) {
	next := h.nextLane
	h.nextLane = nil
	if next == nil {
		return h.openLane(prefetch)
	}
	return next()
}

// dropLane waits until no lane is being prepared. A lane that is left over closes with the connection.
func (h *Hold) dropLane() {
	if h.nextLane != nil {
		err := h.call(func() error {
			_, err := h.takeLane(0)
			return err
		})
		if err != nil {
			h.fail(err)
		}
	}
}

func (b *batch) spent() bool {
	return b.complete && b.unacked == 0 && len(b.pending) == 0 && !b.sending && len(b.unheard) == 0
}

// closeSpent closes the channels that hold nothing any more.
func (h *Hold) closeSpent() error {
	h.mu.Lock()
	var spent []*batch
	h.batches = slices.DeleteFunc(h.batches, func(b *batch) bool {
		if b.spent() {
			spent = append(spent, b)
		}
		return b.spent()
	})
	h.mu.Unlock()
	for _, b := range spent {
		if err := b.ch.Close(); err != nil {
			return err
		}
	}
	return nil
}
