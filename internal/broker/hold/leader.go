package hold

import (
	"errors"
	"fmt"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/safe"
)

// silent reports whether counts may stand for no answer. A quorum queue whose
// leader is gone, or takes over 250 ms, is said to have no messages and no
// consumers. Only starting a consumer, which waits for a leader, tells that from empty.
func (h *Hold) silent(counts amqp.Queue) bool {
	return h.queue.Type == mgmt.Quorum && counts.Messages == 0 && counts.Consumers == 0
}

// firstCount makes sure that a queue which seems empty is not merely silent.
// That can cost one message a return, so it is left out where none could be renewed.
func (h *Hold) firstCount(s mgmt.Settings) (amqp.Queue, error) {
	now, err := h.link.Inspect(h.queue.Name)
	spare := s.DeliveryLimitKnown && (!s.DeliveryLimit.Set() || s.DeliveryLimit.Value > 1 && !h.client.ReadOnly())
	if err != nil || !h.silent(now) || !spare {
		return now, err
	}
	var probe *batch
	err = h.link.Call(func() (err error) {
		if probe, now, err = probeLeader(h.link, h.queue.Name); err != nil {
			return err
		}
		return probe.ch.Close()
	})
	if errors.Is(err, broker.ErrNoAnswer) {
		return now, fmt.Errorf("cannot read %s, which may have no leader: %w", h.queue.Name, err)
	}
	if err == nil && probe.unacked > 0 { // a read that began before it is back would pass it by
		h.await(func(later amqp.Queue) bool {
			return later.Messages >= now.Messages || !h.silent(later) && later.Consumers <= now.Consumers
		})
	}
	return now, err
}

// warnStranded tells of a fault in RabbitMQ: when a node dies, a quorum queue
// takes back the messages of its consumers, but not of the cancelled ones.
func (h *Hold) warnStranded(r *Released) {
	if h.queue.Type != mgmt.Quorum || len(h.queue.Members) < 2 || !h.link.IsClosed() {
		return
	}
	member := func(verb string) string {
		return safe.Command("rabbitmq-queues", verb, "-p", h.client.Vhost(), h.queue.Name, "LEADER")
	}
	r.warn("if the node that bolthole was connected to went down, the messages it held stay unacked in %s until that elects a leader with the node back. "+
		"To force that, with the leader that `bolthole describe` shows by then:  %s && %s",
		h.queue.Name, member("delete_member"), member("add_member"))
}

// reportHeard reports the committed acks, now that the queue has answered. A
// commit shows only that the channel has sent them; if that was to a leader
// that died, it sends them again to the next one, provided it is still open.
func (h *Hold) reportHeard() {
	h.mu.Lock()
	var acks []ack
	for _, b := range h.batches {
		acks, b.unheard = append(acks, b.unheard...), nil
	}
	h.mu.Unlock()
	h.reportRemoved(acks)
}

// awaitLeader settles the acks that no answer has followed. If it cannot, they stay in doubt.
func (h *Hold) awaitLeader() {
	unheard := false
	for _, b := range h.batches {
		unheard = unheard || len(b.unheard) > 0
	}
	if !unheard || h.link.IsClosed() {
		return
	}
	var probe *batch
	err := h.call(func() (err error) {
		probe, _, err = probeLeader(h.link, h.queue.Name)
		return err
	})
	if err != nil {
		h.fail(err)
		return
	}
	h.reportHeard()
	h.mu.Lock()
	defer h.mu.Unlock()
	h.batches = append(h.batches, probe) // what it took goes back last, which is its place
}

// probe returns once a quorum queue answers, with its counts as they are without
// the probe. If the queue is not empty after all, the batch holds one message.
func probeLeader(l *broker.Link, queue string) (b *batch, now amqp.Queue, err error) {
	b = &batch{complete: true}
	if b.ch, err = l.Channel(); err != nil {
		return nil, now, err
	}
	if err := errors.Join(b.ch.Tx(), b.setPrefetch(1)); err != nil {
		return nil, now, err
	}
	deliveries, err := b.ch.Consume(queue, consumerTag, false, false, false, false, nil)
	if err != nil {
		return nil, now, fmt.Errorf("it has no leader: %w", err)
	}
	for { // a true answer counts this consumer
		if now, err = broker.DeclarePassive(b.ch, queue); err != nil {
			return nil, now, err
		} else if now.Consumers > 0 {
			break
		}
		time.Sleep(idleCheck)
	}
	if err := b.ch.Cancel(consumerTag, false); err != nil {
		return nil, now, err
	}
	for range deliveries {
		b.unacked++
	}
	now.Messages, now.Consumers = now.Messages+b.unacked, now.Consumers-1
	return b, now, nil
}
