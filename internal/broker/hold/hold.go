// Package hold takes messages from a queue unacked, acks some, and gives the
// rest back in their order. It does not ask whether that is safe: every read
// goes through package guarded, which does.
package hold

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"sync"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/message"
	"github.com/bolthole-dev/bolthole/internal/opt"
)

var (
	// ErrBound means that a Hold keeps as much as it may.
	ErrBound = errors.New("the scan bound was reached")
	// ErrNoChannel is the ErrBound of a broker that allows a connection few channels.
	ErrNoChannel = fmt.Errorf("%w: the broker's channel_max", ErrBound)
	// ErrNoMemory is the ErrBound of a Hold that has used up its allowance.
	ErrNoMemory = fmt.Errorf("%w: the broker's memory", ErrBound)
)

// Options say how a queue is read.
type Options struct {
	// MaxHeld and MaxBytes, if not 0, bound what is unacked at once.
	MaxHeld  int
	MaxBytes int64
	// StepFrom, if not 0, is the position from which messages are taken one at
	// a time, so that a Break names its message.
	StepFrom int
}

// Held is a message that a Hold has taken and not yet acked or released.
type Held struct {
	message.Message
	Position    int // in the queue, from 1
	Redelivered bool
	// Unreadable, if not "", says why the headers could not be decoded. The
	// Message lacks them, so it must not stand in for the original.
	Unreadable string

	batch *batch
	index int
	size  int64
	cost  int64
}

// Bytes is the size that the message had on the wire. It outlasts an Ack.
func (held *Held) Bytes() int64 { return held.size }

// Counts are a queue's ready messages and consumers.
type Counts struct {
	Ready, Consumers int
	// MayHaveNoLeader says that both counts are 0, perhaps only because the queue did not answer. See Hold.AwaitLeader.
	MayHaveNoLeader bool
}

// Hold reads one queue on a connection of its own. Ack and Acked may be called
// from any goroutine; the other methods from one.
type Hold struct {
	client  *broker.Client
	opts    Options
	link    *broker.Link
	socket  *readSocket
	watched sync.WaitGroup // ends once the reason for the connection's end is recorded
	queue   mgmt.Queue
	atStart Counts

	arrived     chan *Held
	fetching    chan fetched // nil while no fetch runs
	asked       int          // messages of the running fetch and of arrived that Next has not handed out
	last        fetched
	nextChannel func() (batchChannel, error) // waits for the one that is being prepared, if any; only a fetch uses it
	counted     amqp.Queue                   // as of countedAt, less what was asked for since; only a fetch uses it
	countedAt   time.Time
	cancelling  sync.WaitGroup

	sendingAcks sync.Mutex
	acksDue     chan struct{}
	closing     chan struct{}
	ackSender   sync.WaitGroup

	mu                  sync.Mutex
	batches             []*batch // open ones, oldest first
	taken               int
	takenBytes          int64
	held                int
	heldBytes           int64
	heldCost, allowance int64 // of the broker's memory
	cost                func(size int64) int64
	otherConsumers      int // the most consumers, other than ours, that were seen at once
	failure             error
	failed              chan struct{}
}

// Open connects, and takes no message. Count names the queue, and Release must follow.
func Open(ctx context.Context, c *broker.Client, opts Options) (*Hold, error) {
	opts.MaxHeld, opts.MaxBytes = cmp.Or(opts.MaxHeld, math.MaxInt), cmp.Or(opts.MaxBytes, math.MaxInt64)
	h := &Hold{
		client: c, opts: opts, arrived: make(chan *Held, 2*batchMessages),
		acksDue: make(chan struct{}, 1), closing: make(chan struct{}), failed: make(chan struct{}),
		allowance: math.MaxInt64, cost: func(int64) int64 { return 1 },
	}
	var err error
	h.link, err = c.Dial(ctx, "read", func(socket net.Conn) net.Conn {
		h.socket = newReadSocket(socket)
		return h.socket
	})
	if err != nil {
		return nil, err
	}
	closed := h.link.NotifyClose(make(chan *amqp.Error, 1))
	h.watched.Go(func() { h.watch(closed) })
	h.ackSender.Go(h.sendAcksLoop)
	return h, nil
}

// Version is that of the node that the Hold is connected to.
func (h *Hold) Version() broker.Version { return h.link.Version() }

// Cluster is the name of that node's cluster.
func (h *Hold) Cluster() string { return h.link.Cluster() }

// Count makes q the queue to read, and asks it for its counts. A Queue with
// only a name stands for one of which nothing is known. It may be called again
// until a message is taken.
func (h *Hold) Count(ctx context.Context, q mgmt.Queue) (Counts, error) {
	defer context.AfterFunc(ctx, h.link.Cut)()
	h.queue = q
	now, err := h.link.Inspect(q.Name)
	if err != nil {
		return Counts{}, cmp.Or(ctx.Err(), h.client.ExplainQueueError(q.Name, err))
	}
	h.atStart = Counts{now.Messages, now.Consumers, h.mayHaveNoLeader(now)}
	return h.atStart, nil
}

// Depth is how many messages were ready at the start.
func (h *Hold) Depth() int { return h.atStart.Ready }

// Ready reports whether Next has a message at hand.
func (h *Hold) Ready() bool { return len(h.arrived) > 0 }

// Holding is how many messages are taken and not acked.
func (h *Hold) Holding() int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.held
}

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
// After a failure it hands out what had arrived, and then the error.
func (h *Hold) Next(ctx context.Context, want int) (*Held, error) {
	for ctx.Err() == nil {
		if h.fetching == nil {
			err := h.Err()
			if err == nil {
				err = h.readAhead(want)
			}
			if err != nil && h.asked == 0 {
				return nil, err
			}
		}
		select {
		case held := <-h.arrived:
			return h.handOut(held), nil
		case got := <-h.fetching:
			h.endFetch(got)
		case <-ctx.Done():
		}
	}
	return nil, ctx.Err()
}

func (h *Hold) handOut(held *Held) *Held {
	h.asked--
	h.socket.add(-held.size)
	return held
}

// readAhead starts the next fetch once the last one's messages are being handed out.
func (h *Hold) readAhead(want int) error {
	if h.last.exhausted {
		return io.EOF
	}
	if h.asked > min(h.last.count, want/2) {
		return nil
	}
	size, err := h.fetchSize(want - h.asked)
	if err != nil {
		return err
	} else if !h.channelFree() {
		return ErrNoChannel
	}
	// Near the scan bound, waiting for acks to make room is better than opening channels for a few messages each.
	if size < min(h.asked, want-h.asked) {
		return nil
	}
	h.startFetch(size, h.takeReady)
	return nil
}

// Drain waits for the running fetch, and passes to each the messages that Next has not handed out.
func (h *Hold) Drain(each func(*Held)) {
	for h.fetching != nil || len(h.arrived) > 0 {
		select {
		case held := <-h.arrived:
			each(h.handOut(held))
		case got := <-h.fetching:
			h.endFetch(got)
		}
	}
	h.cancelling.Wait()
}

// Take holds up to count more messages, and passes them to each. Call Drain first. It returns io.EOF if the queue ran
// out, or ErrBound.
func (h *Hold) Take(count int, each func(*Held)) error {
	if err := h.Err(); err != nil {
		return err
	}
	h.last.exhausted = false
	if err := h.readAhead(count); err != nil {
		return err
	}
	h.Drain(each)
	if h.last.exhausted {
		return io.EOF
	}
	return h.Err()
}

// Remaining is the queue's ready count now.
func (h *Hold) Remaining() opt.Opt[int] {
	now, err := h.link.Inspect(h.queue.Name)
	if err != nil {
		h.fail(err)
	}
	return opt.Opt[int]{Value: now.Messages, Known: err == nil && (!h.mayHaveNoLeader(now) || h.Holding() == 0)}
}
