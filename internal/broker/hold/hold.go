// Package hold takes messages from a queue unacked, acks some, and gives the rest back.
package hold

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/message"
	"github.com/bolthole-dev/bolthole/internal/problem"
)

// The scan bound: the most that a Hold keeps unacked unless told otherwise.
const (
	DefaultMaxHeld  = 100_000
	DefaultMaxBytes = 256 << 20
)

var (
	// ErrBound means that a Hold keeps as much as it may.
	ErrBound = errors.New("the scan bound was reached")
	// ErrNoChannel is the ErrBound of a broker that allows a connection few channels.
	ErrNoChannel = fmt.Errorf("%w: the broker's channel_max", ErrBound)
	// ErrAckTimeout means that the broker took back messages held past its consumer_timeout.
	ErrAckTimeout = errors.New("the broker's acknowledgement timeout passed")
)

// Options say how a queue is read.
type Options struct {
	MaxHeld  int
	MaxBytes int64
	// Force reads a queue that the guard would refuse.
	Force bool
	// Removed permits Ack. It is told the labels of acked messages once the broker has taken their acks.
	Removed func(labels []string)
}

// Held is a message that a Hold has taken and not yet acked or released.
type Held struct {
	message.Message
	// ReturnsLeft is how often it can still go back to its queue after this
	// read. It is unknown where there is no delivery limit.
	ReturnsLeft broker.Opt[int64]

	batch *batch
	index int
	size  int64
}

// Hold is the one way to read a queue. It takes messages unacked, and at
// Release gives back, in their order, those that were not acked. It guards
// them against a delivery limit, for which each such return counts.
//
// Ack may be called from any goroutine; the other methods from one.
type Hold struct {
	client    *broker.Client
	queue     mgmt.Queue
	opts      Options
	guard     *guard
	link      *broker.Link
	intake    *intake
	depth     int
	consumers int // others, when it opened

	arrived  chan *Held
	fetching chan fetched // nil while no fetch runs
	asked    int          // messages of the running fetch and of arrived that Next has not handed out
	last     fetched
	nextLane func() (lane, error) // waits for the one that is being prepared, if any; only a fetch uses it

	settle  chan struct{}
	settled chan struct{}

	mu        sync.Mutex
	batches   []*batch // open ones, oldest first
	held      int
	heldBytes int64
	closing   bool
	failure   error
	failed    chan struct{}
}

// Open prepares to read a queue, as Client.Queue describes it; a Queue with
// only a name stands for one of which nothing is known. Where reading could
// lose a message it refuses, before any is read. Release must follow.
func Open(ctx context.Context, c *broker.Client, q mgmt.Queue, opts Options) (*Hold, error) {
	if opts.Removed != nil {
		if err := c.MayChange(); err != nil {
			return nil, err
		}
	}
	opts.MaxHeld, opts.MaxBytes = cmp.Or(opts.MaxHeld, DefaultMaxHeld), cmp.Or(opts.MaxBytes, DefaultMaxBytes)
	h := &Hold{
		client: c, queue: q, opts: opts, arrived: make(chan *Held, 2*batchMessages),
		settle: make(chan struct{}, 1), settled: make(chan struct{}), failed: make(chan struct{}),
	}
	var err error
	h.link, err = c.Dial(ctx, "read", func(socket net.Conn) net.Conn {
		h.intake = newIntake(socket)
		return h.intake
	})
	if err != nil {
		return nil, err
	}
	if err := h.check(ctx); err != nil {
		h.link.Hangup()
		return nil, err
	}
	go h.watch(h.link.NotifyClose(make(chan *amqp.Error, 1)))
	go h.settleLoop()
	return h, nil
}

func (h *Hold) check(ctx context.Context) error {
	defer context.AfterFunc(ctx, h.link.Cut)()
	settings := h.queue.Settings(h.link.Version())
	now, err := h.firstCount(settings)
	if err != nil {
		return h.client.ExplainQueueError(h.queue.Name, err)
	}
	h.depth, h.consumers = now.Messages, now.Consumers
	if settings.SingleActiveConsumer.Value && now.Consumers > 0 {
		return problem.New(problem.Refused, "cannot read %s: it has a single active consumer, and delivers to no other (%d ready)",
			h.queue.Name, now.Messages).Then("Stop its consumers, then try again.")
	}
	if h.depth > 0 {
		h.guard, err = newGuard(ctx, h.client, h.queue, settings, h.link.Version(), h.opts.Force)
	}
	return err
}

// Depth is how many messages were ready when the Hold opened.
func (h *Hold) Depth() int { return h.depth }

// Ready reports whether Next has a message at hand.
func (h *Hold) Ready() bool { return len(h.arrived) > 0 }

// Since is when the message held longest was taken; it is zero when none is held.
func (h *Hold) Since() time.Time {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, b := range h.batches {
		if b.unacked > 0 {
			return b.opened
		}
	}
	return time.Time{}
}

// Next returns the next message, io.EOF if the queue has no more, or ErrBound.
// want is the most that the caller may still take, this one included. The Hold
// reads ahead, but never past that, since every delivery counts against a limit.
func (h *Hold) Next(ctx context.Context, want int) (*Held, error) {
	if h.depth == 0 { // no guard was set up, so what has come since must not be read
		return nil, io.EOF
	}
	for {
		if err := errors.Join(ctx.Err(), h.Err()); err != nil {
			return nil, err
		}
		if h.fetching == nil {
			if err := h.readAhead(want); err != nil && h.asked == 0 {
				return nil, err
			}
		}
		select {
		case held := <-h.arrived:
			h.asked--
			h.intake.add(-held.size)
			return held, nil
		case h.last = <-h.fetching:
			h.fetching = nil
			h.asked -= h.last.asked - h.last.count
		case <-h.failed:
		case <-ctx.Done():
		}
	}
}

// readAhead starts the next fetch once the last batch is being handed out.
func (h *Hold) readAhead(want int) error {
	if h.last.exhausted {
		return io.EOF
	}
	if h.asked > min(h.last.count, want/2) {
		return nil
	}
	size := h.batchSize(want - h.asked)
	if size <= 0 {
		return ErrBound
	} else if !h.channelFree() {
		return ErrNoChannel
	}
	if size < min(h.asked, want-h.asked) { // near the bound: wait for room rather than spend channels on scraps
		return nil
	}
	done := make(chan fetched, 1)
	h.fetching, h.asked = done, h.asked+size
	go func() { done <- h.fetch(size) }()
	return nil
}

// call runs requests that wait for the broker. Their answers queue behind
// deliveries, so the timeout counts from when the broker last sent anything.
func (h *Hold) call(requests func() error) error {
	done := make(chan struct{})
	defer close(done)
	go func() {
		for wait := h.link.Timeout; wait > 0; wait = h.link.Timeout - h.intake.silence() {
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

// fail records the first thing that went wrong, in words that name its cause.
func (h *Hold) fail(err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	// A call on a closed channel can fail before the broker's reason for closing it arrives.
	vague := errors.Is(h.failure, amqp.ErrClosed)
	if h.failure == nil {
		close(h.failed)
	}
	if h.failure == nil || vague {
		h.failure = h.explain(err)
	}
}

// Err is the first thing that went wrong, if anything has.
func (h *Hold) Err() error {
	select {
	case <-h.failed:
		h.mu.Lock()
		defer h.mu.Unlock()
		return h.failure
	default:
		return nil
	}
}

func (h *Hold) explain(err error) error {
	name, text := h.queue.Name, err.Error()
	switch code := broker.ReplyCode(err); {
	case code == amqp.PreconditionFailed && strings.Contains(text, "timed out"):
		return fmt.Errorf("read %s: %w", name, ErrAckTimeout)
	case code == amqp.AccessRefused && strings.Contains(text, "exclusive use"):
		return problem.New(problem.Refused, "cannot read %s: it has an exclusive consumer, and delivers to no other", name).
			Then("Stop that consumer, then try again.")
	case code == amqp.NotFound || code == amqp.AccessRefused || code == amqp.ResourceLocked:
		return h.client.ExplainQueueError(name, err)
	case strings.Contains(text, amqp.ErrSyntax.Reason):
		return problem.New(problem.Failed, "cannot read past a message in %s: it has a header of a type that AMQP 0-9-1 clients "+
			"disagree on, such as the 64-bit integer 'L' that some Python clients write", name).
			Then("RabbitMQ 3.13 and later convert that type; until then the management API's \"get messages\" reads it.")
	}
	return fmt.Errorf("lost the connection while reading %s: %w", name, err)
}
