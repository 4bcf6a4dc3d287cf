package hold

import (
	"errors"
	"fmt"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/message"
)

const (
	batchMessages = 1500
	batchBytes    = 16 << 20
	// guessedSize stands for the size of a message until one is known.
	guessedSize = 1 << 20
	idleCheck   = 200 * time.Millisecond
	consumerTag = "bolthole"
)

// batch is a run of messages, taken on a channel of their own by a consumer
// whose prefetch is exactly their number and which is cancelled before any is
// acked. So nothing is delivered that was not asked for, and closing the
// channels in order gives a quorum queue its messages back in order. It also
// keeps acks cheap: the broker finds each by walking its channel's unacked list.
type batch struct {
	lane
	opened time.Time

	// Hold.mu guards the rest.
	complete bool    // its consumer is gone
	acked    []bool  // by position, which is the delivery tag less one
	held     []*Held // by position, nil once acked; kept only for a guard
	unacked  int
	pending  []ack // acked, and not yet sent
	sending  bool
	unheard  []ack // committed, and the queue has not answered since
	prefix   int   // this many positions at the front are acked and sent
}

// fetched is what came of one batch.
type fetched struct {
	asked, count int
	bytes        int64
	exhausted    bool // the queue had no more
	returned     bool // the last message had been delivered before
}

// batchSize is how many messages the next batch may have, at most want.
func (h *Hold) batchSize(want int) int {
	each := int64(guessedSize)
	if h.last.count > 0 {
		each = h.last.bytes/int64(h.last.count) + 1
	} else if h.queue.ReadyBytes.Value > 0 && h.queue.Ready.Value > 0 {
		each = h.queue.ReadyBytes.Value/h.queue.Ready.Value + 1
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	bytes := min(batchBytes, h.opts.MaxBytes-h.heldBytes)
	if bytes <= 0 {
		return 0
	}
	return min(want, batchMessages, h.opts.MaxHeld-h.held, int(max(bytes/each, 1)))
}

func (h *Hold) fetch(size int) fetched {
	got := fetched{asked: size, returned: h.last.returned}
	err := h.call(func() error {
		b, now, err := h.openBatch(size)
		if err != nil {
			return err
		}
		defer h.completeBatch(b)
		if now.Messages > size {
			h.prepareLane(size)
		}
		// Leaving an auto-delete queue as its last consumer deletes it; basic.get is no consumer.
		if h.queue.AutoDelete || h.queue.Type == "" {
			return h.getBatch(b, &got)
		}
		if got.exhausted = now.Messages == 0 && !h.silent(now); got.exhausted {
			return nil
		}
		return h.consumeBatch(b, min(size, max(now.Messages, 1)), &got)
	})
	if err != nil {
		h.fail(err)
	}
	return got
}

func (h *Hold) openBatch(size int) (b *batch, now amqp.Queue, err error) {
	b = &batch{}
	if b.lane, err = h.takeLane(size); err != nil {
		return nil, now, err
	}
	b.opened = time.Now()
	go h.watch(b.ch.NotifyClose(make(chan *amqp.Error, 1)))
	h.mu.Lock()
	h.batches = append(h.batches, b)
	h.mu.Unlock()
	now, err = broker.DeclarePassive(b.ch, h.queue.Name)
	return b, now, err
}

func (h *Hold) completeBatch(b *batch) {
	h.mu.Lock()
	b.complete = true
	h.mu.Unlock()
	h.wakeSettler()
}

func (h *Hold) getBatch(b *batch, got *fetched) error {
	for got.count < got.asked && !got.exhausted {
		d, ok, err := b.ch.Get(h.queue.Name, false)
		if err != nil {
			return err
		}
		if got.exhausted = !ok; ok {
			h.receive(b, &d, got)
		}
	}
	return nil
}

func (h *Hold) consumeBatch(b *batch, size int, got *fetched) error {
	if err := b.setPrefetch(size); err != nil {
		return err
	}
	deliveries, err := b.ch.Consume(h.queue.Name, consumerTag, false, false, false, false, nil)
	if err != nil {
		return err
	}
	idle := time.NewTicker(idleCheck)
	defer idle.Stop()
	// Another consumer, or a TTL, may take what was counted. Twice empty with no
	// delivery between means that none is still on its way.
	seen, empty, lastSeen := 0, 0, time.Now()
	var starved error
	for got.count < size && !got.exhausted && starved == nil {
		select {
		case d, ok := <-deliveries:
			if !ok {
				_, err := broker.DeclarePassive(b.ch, h.queue.Name)
				return errors.Join(err, errors.New("the broker cancelled the consumer"))
			}
			h.receive(b, &d, got)
		case <-idle.C:
			if got.count > seen || h.intake.silence() < idleCheck/2 {
				seen, empty, lastSeen = got.count, 0, time.Now()
				continue
			}
			now, err := broker.DeclarePassive(b.ch, h.queue.Name)
			if err != nil {
				return err
			}
			if now.Messages == 0 && !h.silent(now) {
				empty++
			}
			got.exhausted = empty > 2
			if time.Since(lastSeen) > max(h.link.Timeout, 5*idleCheck) {
				starved = fmt.Errorf("it has %d ready, but delivered none within %s", now.Messages, h.link.Timeout)
			}
		}
	}
	if err := b.ch.Cancel(consumerTag, false); err != nil {
		return err
	}
	for d := range deliveries {
		h.receive(b, &d, got)
	}
	return starved
}

func (h *Hold) receive(b *batch, d *amqp.Delivery, got *fetched) {
	held := &Held{Message: message.FromDelivery(d), batch: b, index: got.count, ReturnsLeft: h.guard.returnsLeft(d)}
	held.size = held.Size()
	got.count, got.bytes, got.returned = got.count+1, got.bytes+held.size, d.Redelivered

	h.mu.Lock()
	b.acked, b.unacked = append(b.acked, false), b.unacked+1
	if h.guard != nil {
		b.held = append(b.held, held)
	}
	h.held, h.heldBytes = h.held+1, h.heldBytes+held.size
	h.mu.Unlock()
	h.intake.add(held.size)
	h.arrived <- held
}
