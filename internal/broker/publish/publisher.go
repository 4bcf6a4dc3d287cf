// Package publish writes messages: mandatory, confirmed and pipelined.
package publish

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/message"
)

// The window: the most that is sent and not yet confirmed. It is also the most that a fault can leave in doubt, so
// it grows only by what a distant broker needs to be kept busy.
const (
	nearWindow = 1000
	mostWindow = 4000
	// perRoundTrip is how much longer the round trip must be for one more message: 50,000 a second.
	perRoundTrip = 20 * time.Microsecond
	windowBytes  = 32 << 20
)

var (
	// ErrBlocked means that a memory or disk alarm keeps the broker from taking publishes.
	ErrBlocked  = errors.New("publishing is blocked by a resource alarm")
	errTooLarge = errors.New("too large to publish")
)

// Outcome is what became of a publish.
type Outcome int

// Only Confirmed means that a queue has the message. An outcome that was never set is in doubt.
const (
	InDoubt Outcome = iota // it may or may not have arrived
	Confirmed
	Unroutable // it reached no queue
	Rejected   // a queue refused it, as a full one does
)

// Options say how a Publisher meets a resource alarm.
type Options struct {
	// AlarmWait is how long an alarm is waited out; the default is the client's timeout.
	AlarmWait time.Duration
}

// Publisher is the one way to write messages: mandatory, confirmed and
// pipelined. It has a connection of its own, because an alarm blocks a
// publishing connection whole, acks included. One goroutine uses it.
type Publisher struct {
	link        *broker.Link
	writeBuffer *writeBuffer
	ch          *amqp.Channel
	returns     chan amqp.Return
	most        int // messages in the window
	alarmWait   time.Duration
	probeWait   time.Duration   // how long a probe waits out an alarm; by default not at all
	users       map[string]bool // what MayActAs has learned
	sizes       message.Sizes   // what LearnSize has learned
	closeOnce   sync.Once
	done        sync.WaitGroup

	mu       sync.Mutex
	changed  *sync.Cond
	window   []*pending // oldest first
	bytes    int64
	progress time.Time // when the window last moved, or the alarm last changed
	alarm    string
	failure  error
	closing  bool
}

type pending struct {
	message.Message
	size          int64
	confirm       *amqp.DeferredConfirmation
	sent          chan struct{}
	done          func(Outcome)
	returned      bool
	maybeReturned bool // a returned message looked the same as this one
}

// Open connects. When ctx ends, publishes on their way are still
// waited for, unless an alarm holds them up. Close must follow.
func Open(ctx context.Context, c *broker.Client, opts Options) (*Publisher, error) {
	if err := c.MayChange(); err != nil {
		return nil, err
	}
	var out *writeBuffer
	l, err := c.Dial(ctx, "publish", func(socket net.Conn) net.Conn {
		out = newWriteBuffer(socket)
		return out
	})
	if err != nil {
		return nil, err
	}
	p := &Publisher{
		link: l, writeBuffer: out, alarmWait: max(opts.AlarmWait, l.Timeout), probeWait: opts.AlarmWait,
		users: map[string]bool{"": true}, sizes: message.Sizes{Frame: l.Config.FrameSize},
	}
	p.changed = sync.NewCond(&p.mu)
	if err := l.Call(func() (err error) {
		began := time.Now()
		if p.ch, err = l.Channel(); err != nil {
			return err
		}
		opened := time.Now()
		err = p.ch.Confirm(false)
		p.most = min(nearWindow+int(min(opened.Sub(began), time.Since(opened))/perRoundTrip), mostWindow)
		return err
	}); err != nil {
		l.Hangup()
		return nil, fmt.Errorf("prepare to publish: %w", err)
	}
	// This channel must hold a whole window. If it stays full, the AMQP client drops a return, and the confirm then
	// reports an unroutable message as delivered.
	p.returns = p.ch.NotifyReturn(make(chan amqp.Return, p.most))
	closed, blocked := p.ch.NotifyClose(make(chan *amqp.Error, 1)), l.NotifyBlocked(make(chan amqp.Blocking, 8))
	p.done.Go(p.collect)
	p.done.Go(func() { p.supervise(ctx, closed, blocked) })
	return p, nil
}

// Send publishes m to its Exchange with its Key, after waiting for room in the
// window. If it returns nil, done is called once, in order of sending, on
// another goroutine. An error means that nothing was sent.
func (p *Publisher) Send(ctx context.Context, m message.Message, done func(Outcome)) error {
	if why := p.sizes.Refusal(m); why != "" {
		return errors.New(why)
	}
	pub := &pending{Message: m, size: int64(len(m.Body)), done: done, sent: make(chan struct{})}
	p.mu.Lock()
	for p.failure == nil && len(p.window) > 0 && (len(p.window) >= p.most || p.bytes+pub.size > windowBytes) {
		p.changed.Wait()
	}
	if err := errors.Join(ctx.Err(), p.failure); err != nil {
		p.mu.Unlock()
		return err
	}
	if len(p.window) == 0 {
		p.progress = time.Now()
		p.changed.Broadcast()
	}
	p.window, p.bytes = append(p.window, pub), p.bytes+pub.size
	p.mu.Unlock()

	defer close(pub.sent)
	p.writeBuffer.gather.Store(true)
	defer p.writeBuffer.gather.Store(false)
	confirm, err := p.ch.PublishWithDeferredConfirm(m.Exchange, m.Key, true, false, m.Publishing)
	if err == nil {
		pub.confirm = confirm
	} else if !p.ch.IsClosed() { // If it is closed, supervise records the broker's reason instead.
		p.fail(fmt.Errorf("publish: %w", err))
	}
	return nil // without a confirm it is in doubt, since part of it may have been sent
}

// Flush waits for the outcome of everything sent, and returns what ended the
// Publisher, if anything has.
func (p *Publisher) Flush() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	for len(p.window) > 0 {
		p.changed.Wait()
	}
	return p.failure
}

// Alarm is the broker's reason for blocking publishes, or "".
func (p *Publisher) Alarm() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.alarm
}

// Close waits as Flush does, then disconnects.
func (p *Publisher) Close() {
	p.closeOnce.Do(func() {
		_ = p.Flush()
		p.mu.Lock()
		p.closing = true
		p.changed.Broadcast()
		p.mu.Unlock()
		p.link.Hangup()
		p.done.Wait()
	})
}

// collect gives each publish its outcome, oldest first.
func (p *Publisher) collect() {
	for {
		p.mu.Lock()
		for len(p.window) == 0 && !p.closing {
			p.changed.Wait()
		}
		if len(p.window) == 0 {
			p.mu.Unlock()
			return
		}
		pub := p.window[0]
		p.mu.Unlock()

		pub.done(p.await(pub))

		p.mu.Lock()
		p.window[0] = nil
		p.window, p.bytes, p.progress = p.window[1:], p.bytes-pub.size, time.Now()
		// Waking the sender for each free place would cost a context switch a message.
		if len(p.window)%128 == 0 || pub.size > windowBytes/mostWindow {
			p.changed.Broadcast()
		}
		p.mu.Unlock()
	}
}

func (p *Publisher) await(pub *pending) Outcome {
	<-pub.sent
	acked := pub.confirm != nil && pub.confirm.Wait()
	// An unroutable publish is confirmed too; its return came first.
	for len(p.returns) > 0 {
		p.markReturned(<-p.returns)
	}
	switch {
	case pub.returned:
		return Unroutable
	case acked && !pub.maybeReturned:
		return Confirmed
	case acked:
		return InDoubt
	case pub.confirm == nil || p.ch.IsClosed(): // a lost connection looks like a nack
		p.link.Cut()
		p.awaitFailure()
		return InDoubt
	}
	return Rejected
}

// markReturned finds the publish that the broker has returned as unroutable. A return has no delivery tag and no BCC
// header, so if several publishes look the same, the first is marked returned and the others are in doubt.
func (p *Publisher) markReturned(r amqp.Return) {
	p.mu.Lock()
	defer p.mu.Unlock()
	var first *pending
	for _, pub := range p.window {
		if !pub.returned && pub.Exchange == r.Exchange && pub.Key == r.RoutingKey &&
			pub.MessageId == r.MessageId && bytes.Equal(pub.Body, r.Body) {
			pub.maybeReturned = true
			if first == nil {
				first = pub
			}
		}
	}
	if first != nil {
		first.returned = true
	}
}
