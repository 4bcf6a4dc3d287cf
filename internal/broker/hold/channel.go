package hold

import (
	"cmp"
	"slices"
	"sync"

	amqp "github.com/rabbitmq/amqp091-go"
	"golang.org/x/sync/errgroup"
)

// spareChannels are left free for the next batch, and for requests beside the batches.
const spareChannels = 4

// batchChannel is a channel made ready for one batch.
type batchChannel struct {
	ch       *amqp.Channel
	prefetch int
}

func (l *batchChannel) setPrefetch(count int) error {
	if l.prefetch == count {
		return nil
	}
	l.prefetch = count
	return l.ch.Qos(count, 0, false)
}

func (h *Hold) channelFree() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	inUse := len(slices.DeleteFunc(slices.Clone(h.batches), (*batch).finished))
	return inUse == 0 || inUse+spareChannels <= int(h.link.Config.ChannelMax)
}

func (h *Hold) openChannel(prefetch int) (l batchChannel, err error) {
	if l.ch, err = h.link.Channel(); err != nil {
		return l, err
	}
	if err := l.ch.Tx(); err != nil { // see sendAcks
		return l, err
	}
	return l, l.setPrefetch(prefetch)
}

// prepareChannel opens the next batch's channel while this batch comes in. Its
// round trips would otherwise leave a distant broker idle between the two.
func (h *Hold) prepareChannel(prefetch int) {
	if h.nextChannel != nil {
		return
	}
	next := sync.OnceValues(func() (batchChannel, error) {
		var closing errgroup.Group
		closing.Go(h.closeFinishedBatches)
		l, err := h.openChannel(prefetch)
		return l, cmp.Or(closing.Wait(), err)
	})
	h.nextChannel = next
	go func() { _, _ = next() }() // takeChannel gets the same result
}

func (h *Hold) takeChannel(prefetch int) (batchChannel, error) {
	next := h.nextChannel
	h.nextChannel = nil
	if next == nil {
		if err := h.closeFinishedBatches(); err != nil {
			return batchChannel{}, err
		}
		return h.openChannel(prefetch)
	}
	return next()
}

// awaitPreparedChannel waits for the channel that prepareChannel is opening, if any. That channel is not used, and
// closes with the connection.
func (h *Hold) awaitPreparedChannel() {
	if h.nextChannel != nil {
		err := h.call(func() error {
			_, err := h.takeChannel(0)
			return err
		})
		if err != nil {
			h.fail(err)
		}
	}
}

// finished reports whether every message of the batch is acked, and every ack confirmed.
func (b *batch) finished() bool {
	return b.complete && b.unacked == 0 && len(b.pending) == 0 && !b.sending && len(b.unconfirmedAcks) == 0
}

// closeFinishedBatches closes the channels that hold nothing any more.
func (h *Hold) closeFinishedBatches() error {
	h.mu.Lock()
	var finished []*batch
	h.batches = slices.DeleteFunc(h.batches, func(b *batch) bool {
		if b.finished() {
			finished = append(finished, b)
		}
		return b.finished()
	})
	h.mu.Unlock()
	for _, b := range finished {
		if err := b.ch.Close(); err != nil {
			return err
		}
	}
	return nil
}
