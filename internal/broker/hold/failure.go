package hold

import (
	"errors"
	"fmt"
	"strings"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/problem"
)

// ErrAckTimeout means that the broker took back messages held past its consumer_timeout.
var ErrAckTimeout = errors.New("the broker's acknowledgement timeout passed")

var errCancelled = errors.New("the broker cancelled the consumer")

// Break is a connection that the broker ended with an internal error while it
// was delivering. RabbitMQ does that when it cannot convert a message.
type Break struct {
	Queue string
	// Position is that of the first message that did not arrive.
	Position int
	// Exact says that only one message had been asked for, so the one at Position is the cause.
	Exact bool
}

func (b *Break) Error() string {
	which := fmt.Sprintf("message %s", human.Count(b.Position))
	if !b.Exact {
		which += " or a later one"
	}
	return fmt.Sprintf("the broker crashes (541 INTERNAL_ERROR) and closes the connection when it delivers %s of %s; "+
		"it does so for an AMQP 1.0 value that it cannot convert, such as a UUID among the application properties",
		which, b.Queue)
}

// call runs requests that wait for the broker. Their answers queue behind
// deliveries, so the timeout counts from when the broker last sent anything.
func (h *Hold) call(requests func() error) error {
	done := make(chan struct{})
	defer close(done)
	go func() {
		for wait := h.link.Timeout; wait > 0; wait = h.link.Timeout - h.socket.silence() {
			select {
			case <-done:
				return
			case <-time.After(wait):
			}
		}
		h.fail(fmt.Errorf("%w within %s", broker.ErrNoAnswer, h.link.Timeout))
		h.link.Cut()
	}()
	return requests()
}

func (h *Hold) watch(closed <-chan *amqp.Error) {
	if err := <-closed; err != nil {
		h.fail(err)
	}
}

// fail records the first thing that went wrong.
func (h *Hold) fail(err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.failure == nil {
		close(h.failed)
	}
	// A call on a closed channel can fail before the broker's reason for closing it arrives.
	if h.failure == nil || errors.Is(h.failure, amqp.ErrClosed) {
		h.failure = err
	}
}

// Err is the first thing that went wrong, if anything has, in words that name its cause.
func (h *Hold) Err() error {
	select {
	case <-h.failed:
		h.mu.Lock()
		defer h.mu.Unlock()
		return h.explain(h.failure)
	default:
		return nil
	}
}

func (h *Hold) explain(err error) error {
	name, text := h.queue.Name, err.Error()
	switch code := broker.ReplyCode(err); {
	case problem.KindOf(err) == problem.Refused:
		return err
	case code == amqp.PreconditionFailed && strings.Contains(text, "timed out"):
		return fmt.Errorf("read %s: %w", name, ErrAckTimeout)
	case code == amqp.AccessRefused && strings.Contains(text, "exclusive use"):
		return problem.New(problem.Refused,
			"cannot read %s: it has an exclusive consumer, and delivers to no other", name).
			Then("Stop that consumer, then try again.")
	case code == amqp.NotFound || code == amqp.AccessRefused || code == amqp.ResourceLocked:
		return h.client.ExplainQueueError(name, err)
	case code == amqp.NotAllowed && strings.Contains(text, "channels"):
		return problem.New(problem.Failed, "the broker closed the connection that was reading %s: %w", name, err).
			Then("A read takes a channel for every %s messages, and two more. Read less with --scan, or raise "+
				"the user's max-channels limit.", human.Count(batchMessages))
	}
	return fmt.Errorf("lost the connection while reading %s: %w", name, err)
}
