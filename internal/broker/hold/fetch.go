package hold

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/message"
)

const (
	batchMessages = 1500
	batchBytes    = 16 << 20
	// batchConsumers limits the consumers on one channel. RabbitMQ 3 takes back a closed channel's messages in the
	// order of their consumers' tags only if there are at most 32.
	batchConsumers = 16
	plentyBatches  = 3
	recountEvery   = time.Second
	tagPrefix      = "bolthole"
	idleCheck      = 200 * time.Millisecond
)

// batch is a run of messages on a channel of their own. Each fetch adds to it
// through a consumer whose prefetch is exactly the number wanted, and which is
// cancelled before any is acked. So nothing is delivered that was not asked
// for, and closing the channels in order gives a quorum queue its messages back
// in order. It also keeps acks cheap: the broker finds each by walking its
// channel's unacked list.
type batch struct {
	batchChannel
	opened time.Time

	// Hold.mu guards the rest.
	complete        bool   // no consumer is taking more
	starts          []int  // the index at which each fetch began
	acked           []bool // by index, which is the delivery tag less one
	unacked         int
	pending         []ack // acked, and not yet sent
	sending         bool
	unconfirmedAcks []ack // committed, and the queue has not answered since
	prefix          int   // this many indexes at the front are acked and sent
}

// holders is how many of the batch's consumers still hold a message.
func (b *batch) holders() (count int) {
	end := len(b.acked)
	for _, start := range slices.Backward(b.starts) {
		if slices.Contains(b.acked[start:end], false) {
			count++
		}
		end = start
	}
	return count
}

// consumerTag names the consumer of the latest fetch. Tags sort in the order of their fetches.
func (b *batch) consumerTag() string { return fmt.Sprintf("%s-%02d", tagPrefix, len(b.starts)) }

// IsReader reports whether a consumer tag is one that a Hold uses.
func IsReader(tag string) bool { return strings.HasPrefix(tag, tagPrefix) }

// fetched is what came of one fetch.
type fetched struct {
	asked, count int
	bytes        int64
	consumed     bool // the broker was asked to deliver
	leftToCancel bool // its consumer has had all that it may, and is being cancelled meanwhile
	exhausted    bool // the queue had no more
}

// roomInLastBatch is how many more messages the newest channel can take. A read
// that keeps to one channel keeps its order even if it is killed.
func (h *Hold) roomInLastBatch() int {
	if len(h.batches) == 0 {
		return 0
	}
	b := h.batches[len(h.batches)-1]
	if b.unacked == 0 || b.unacked < len(b.acked) || len(b.starts) >= batchConsumers {
		return 0
	}
	return batchMessages - len(b.acked)
}

// startFetch runs take on another goroutine, to add up to size messages to a batch.
func (h *Hold) startFetch(size int, take func(*batch, *fetched) error) {
	done := make(chan fetched, 1)
	h.fetching, h.asked = done, h.asked+size
	go func() {
		got := fetched{asked: size}
		err := h.call(func() error {
			b, err := h.openBatch(size)
			if err != nil {
				return err
			}
			defer func() {
				if !got.leftToCancel {
					h.completeBatch(b)
				}
			}()
			return take(b, &got)
		})
		if err != nil {
			h.fail(err)
		}
		done <- got
	}()
}

func (h *Hold) endFetch(got fetched) {
	h.fetching, h.last = nil, got
	h.asked -= got.asked - got.count
}

func (h *Hold) openBatch(size int) (*batch, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.roomInLastBatch() < size {
		h.mu.Unlock()
		batchChannel, err := h.takeChannel(size)
		h.mu.Lock()
		if err != nil {
			return nil, err
		}
		go h.watch(batchChannel.ch.NotifyClose(make(chan *amqp.Error, 1)))
		h.batches = append(h.batches, &batch{batchChannel: batchChannel, opened: time.Now()})
	}
	b := h.batches[len(h.batches)-1]
	b.complete, b.starts = false, append(b.starts, len(b.acked))
	return b, nil
}

func (h *Hold) completeBatch(b *batch) {
	h.mu.Lock()
	b.complete = true
	h.mu.Unlock()
	h.wakeAckSender()
}

// takeReady takes the messages that are ready, as many as were asked for.
func (h *Hold) takeReady(b *batch, got *fetched) error {
	now, err := h.countUnlessPlenty(b, got.asked)
	if err != nil {
		return err
	}
	if now.Messages > got.asked && len(b.acked)+got.asked >= batchMessages {
		h.prepareChannel(batchMessages)
	}
	// Leaving an auto-delete queue as its last consumer deletes it; basic.get is no consumer.
	if h.queue.AutoDelete || h.queue.Type == "" {
		return h.get(b, got)
	}
	if now.Messages == 0 && !h.mayHaveNoLeader(now) {
		got.exhausted = true
		return nil
	}
	return h.consume(b, min(got.asked, max(now.Messages, 1)), got)
}

// countUnlessPlenty gives the queue's counts. While many batches are left it mostly reckons them from the last answer,
// since a distant broker would sit idle for each question.
func (h *Hold) countUnlessPlenty(b *batch, wanted int) (now amqp.Queue, err error) {
	now = h.counted
	if now.Messages < plentyBatches*batchMessages || time.Since(h.countedAt) > recountEvery {
		h.cancelling.Wait()
		now, err = h.countOtherConsumers(b)
		h.countedAt = time.Now()
	}
	h.counted = now
	h.counted.Messages -= wanted
	return now, err
}

// countOtherConsumers asks for the queue's counts, and notes how many of its consumers cannot be ours. A quorum queue
// counts a cancelled consumer for as long as it holds messages.
func (h *Hold) countOtherConsumers(b *batch) (amqp.Queue, error) {
	ours := 0
	h.mu.Lock()
	for _, other := range h.batches {
		ours += len(other.starts)
	}
	h.mu.Unlock()
	now, err := broker.DeclarePassive(b.ch, h.queue.Name)
	if h.queue.Type == mgmt.Classic {
		ours = 1
	}
	h.noteOtherConsumers(now.Consumers - (ours - 1)) // ours includes this fetch's consumer, which has not begun.
	return now, err
}

func (h *Hold) noteOtherConsumers(count int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.otherConsumers = max(h.otherConsumers, count)
}

func (h *Hold) get(b *batch, got *fetched) error {
	for got.count < got.asked && !got.exhausted {
		got.consumed = true
		d, ok, err := b.ch.Get(h.queue.Name, false)
		if err != nil {
			return err
		}
		got.exhausted = !ok
		if ok {
			h.receive(b, &d, got)
		}
	}
	return nil
}

func (h *Hold) subscribe(b *batch, size int, got *fetched) (<-chan amqp.Delivery, error) {
	if err := b.setPrefetch(size); err != nil {
		return nil, err
	}
	got.consumed = true
	return b.ch.Consume(h.queue.Name, b.consumerTag(), false, false, false, false, nil)
}

func (h *Hold) unsubscribe(b *batch, deliveries <-chan amqp.Delivery, got *fetched) error {
	if err := b.ch.Cancel(b.consumerTag(), false); err != nil {
		return err
	}
	for d := range deliveries {
		h.receive(b, &d, got)
	}
	return nil
}

func (h *Hold) consume(b *batch, size int, got *fetched) error {
	deliveries, err := h.subscribe(b, size, got)
	if err != nil {
		return err
	}
	idle := time.NewTicker(idleCheck)
	defer idle.Stop()
	// Another consumer, or a TTL, may take the messages that were counted. If the queue is found empty three times with
	// no delivery between, none is still on its way.
	seen, empty, lastSeen := 0, 0, time.Now()
	var starved error
	for got.count < size && !got.exhausted && starved == nil {
		select {
		case d, ok := <-deliveries:
			if !ok {
				_, err := broker.DeclarePassive(b.ch, h.queue.Name)
				return cmp.Or(err, errCancelled)
			}
			h.receive(b, &d, got)
		case <-idle.C:
			if got.count > seen || h.socket.silence() < idleCheck/2 {
				seen, empty, lastSeen = got.count, 0, time.Now()
				continue
			}
			now, err := broker.DeclarePassive(b.ch, h.queue.Name)
			if err != nil {
				return err
			}
			if now.Messages == 0 && !h.mayHaveNoLeader(now) {
				empty++
			}
			got.exhausted = empty > 2
			if time.Since(lastSeen) > max(h.link.Timeout, 5*idleCheck) {
				starved = fmt.Errorf("it has %d ready, but delivered none within %s", now.Messages, h.link.Timeout)
			}
		}
	}
	if got.count == size && len(b.acked) >= batchMessages {
		h.cancelMeanwhile(b, got)
		return nil
	}
	return cmp.Or(h.unsubscribe(b, deliveries, got), starved)
}

// cancelMeanwhile cancels the last consumer of a full batch while the next fetch begins on another channel. It has
// used up its prefetch, and the batch sends no ack until it is complete, so nothing more can be delivered to it.
func (h *Hold) cancelMeanwhile(b *batch, got *fetched) {
	got.leftToCancel = true
	tag := b.consumerTag()
	h.cancelling.Go(func() {
		defer h.completeBatch(b)
		if err := h.call(func() error { return b.ch.Cancel(tag, false) }); err != nil {
			h.fail(err)
		}
	})
}

func (h *Hold) receive(b *batch, d *amqp.Delivery, got *fetched) {
	held := &Held{Message: message.FromDelivery(d), Redelivered: d.Redelivered, batch: b}
	held.Unreadable = message.Text(held.Headers[unreadableHeader])
	delete(held.Headers, unreadableHeader)
	held.size = held.Size()
	got.count, got.bytes = got.count+1, got.bytes+held.size

	h.mu.Lock()
	h.taken, h.held, h.heldBytes = h.taken+1, h.held+1, h.heldBytes+held.size
	held.cost = h.cost(held.size)
	h.takenBytes, h.heldCost = h.takenBytes+held.size, h.heldCost+held.cost
	held.index, held.Position = len(b.acked), h.taken
	b.acked, b.unacked = append(b.acked, false), b.unacked+1
	h.mu.Unlock()
	h.socket.add(held.size)
	h.arrived <- held
}
