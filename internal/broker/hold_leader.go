package broker

import (
	"fmt"

	amqp "github.com/rabbitmq/amqp091-go"
)

// silent reports whether counts may stand for no answer. A quorum queue whose
// leader is gone, or takes over 250 ms, is said to have no messages and no
// consumers. Only starting a consumer, which waits for a leader, tells that from empty.
func (h *Hold) silent(counts amqp.Queue) bool {
	return h.queue.Type == Quorum && counts.Messages == 0 && counts.Consumers == 0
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
	if err := h.call(func() error { return h.link.awaitLeader(h.queue.Name) }); err != nil {
		h.fail(err)
	} else {
		h.reportHeard()
	}
}

// awaitLeader returns once a quorum queue answers. If the queue is not empty
// after all, one message is delivered and goes back.
func (l *link) awaitLeader(queue string) error {
	ch, err := l.Channel()
	if err != nil {
		return err
	}
	defer ch.Close()
	if err := ch.Qos(1, 0, false); err != nil {
		return err
	}
	if _, err := ch.Consume(queue, consumerTag, false, false, false, false, nil); err != nil {
		return fmt.Errorf("it has no leader: %w", err)
	}
	return ch.Cancel(consumerTag, false)
}
