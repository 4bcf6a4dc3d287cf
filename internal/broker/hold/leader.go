package hold

import (
	"context"
	"errors"
	"fmt"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
)

// mayHaveNoLeader reports whether counts of zero may mean that the queue did not answer. The broker gives 0 messages
// and 0 consumers for a quorum queue whose leader is gone or takes over 250 ms. Only starting a consumer, which waits
// for a leader, tells such a queue from an empty one.
func (h *Hold) mayHaveNoLeader(counts amqp.Queue) bool {
	return h.queue.Type == mgmt.Quorum && counts.Messages == 0 && counts.Consumers == 0
}

// AwaitLeader finds out whether a queue that may have no leader is truly empty, and corrects Depth. If it is not empty,
// one message is taken and passed to each.
func (h *Hold) AwaitLeader(ctx context.Context, each func(*Held)) error {
	defer context.AfterFunc(ctx, h.link.Cut)()
	now, err := h.probe(each)
	if errors.Is(err, broker.ErrNoAnswer) {
		return fmt.Errorf("%s may have no leader: %w", h.queue.Name, err)
	}
	h.atStart = now
	return err
}

// probe returns once a quorum queue answers, with its counts as they would be without the probe.
func (h *Hold) probe(each func(*Held)) (Counts, error) {
	var counts Counts
	h.startFetch(1, func(b *batch, got *fetched) error {
		deliveries, err := h.subscribe(b, 1, got)
		if err != nil {
			return fmt.Errorf("it has no leader: %w", err)
		}
		// Counts that really come from the queue include the consumer that has just begun.
		now, err := broker.DeclarePassive(b.ch, h.queue.Name)
		for deadline := time.Now().Add(h.link.Timeout); err == nil && now.Consumers == 0; {
			if time.Now().After(deadline) {
				return fmt.Errorf("%w within %s", broker.ErrNoAnswer, h.link.Timeout)
			}
			time.Sleep(idleCheck)
			now, err = broker.DeclarePassive(b.ch, h.queue.Name)
		}
		if err == nil {
			err = h.unsubscribe(b, deliveries, got)
		}
		counts = Counts{Ready: now.Messages + got.count, Consumers: max(now.Consumers-1, 0)}
		return err
	})
	h.Drain(each)
	return counts, h.Err()
}
