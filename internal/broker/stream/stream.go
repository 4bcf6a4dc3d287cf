// Package stream reads a stream over AMQP, which leaves it as it is.
package stream

import (
	"context"
	"errors"
	"fmt"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/message"
)

const (
	streamOffset = "x-stream-offset"

	// Prefetch counts messages, so a read starts narrow and widens once it has seen their size.
	streamFirstWindow = 4
	streamMaxWindow   = 512
	streamWindowBytes = 32 << 20

	// streamLull is the silence after which the broker is asked whether that was all.
	streamLull = 25 * time.Millisecond

	// streamEmptyWait is how long a stream that counts no messages has to show
	// one. Its count lags, and AMQP has no word for "there are none".
	streamEmptyWait = 2 * time.Second
)

// Read calls each for the messages of a stream, in order, from a start
// to the message that was last when it began, or until each has had enough.
// The stream does not change. A start by time may be early by a batch of messages.
func Read(
	ctx context.Context, c *broker.Client, queue string, from Start,
	each func(m message.Message, offset int64) (more bool, err error),
) error {
	l, err := c.Dial(ctx, "stream", nil)
	if err != nil {
		return err
	}
	defer l.Hangup()
	defer context.AfterFunc(ctx, l.Cut)()

	s := &streamReader{Link: l, queue: queue, window: streamFirstWindow}
	var theirs error
	end, err := s.lastOffset(ctx)
	if err == nil && end >= 0 {
		unfinished := false
		err = s.scan(ctx, from.argument(end), func(d amqp.Delivery, offset int64) bool {
			more := false
			if offset <= end {
				delete(d.Headers, streamOffset)
				more, theirs = each(streamMessage(d), offset)
			}
			unfinished = more && theirs == nil && offset < end
			return unfinished
		})
		if err == nil && unfinished { // a deleted stream falls silent just as one that has no more
			err = fmt.Errorf("it ended before offset %d, its last when the read began; it may have been deleted", end)
		}
	}
	switch {
	case err == nil:
		return theirs
	case ctx.Err() != nil:
		return ctx.Err()
	}
	return fmt.Errorf("read stream %q: %w", queue, c.ExplainQueueError(queue, err))
}

func streamMessage(d amqp.Delivery) message.Message {
	return message.Message{Exchange: d.Exchange, Key: d.RoutingKey, Publishing: amqp.Publishing{
		Headers: d.Headers, ContentType: d.ContentType, ContentEncoding: d.ContentEncoding,
		DeliveryMode: d.DeliveryMode,
		Priority:     d.Priority, CorrelationId: d.CorrelationId, ReplyTo: d.ReplyTo, Expiration: d.Expiration,
		MessageId: d.MessageId, Timestamp: d.Timestamp, Type: d.Type, UserId: d.UserId, AppId: d.AppId, Body: d.Body,
	}}
}

type streamReader struct {
	*broker.Link
	queue     string
	window    int
	largest   int
	populated bool // it is known to hold a message
}

// lastOffset is that of the last message, or -1. It reads the last batch to
// its end, unless a newer message arrives first and so marks that end.
func (s *streamReader) lastOffset(ctx context.Context) (int64, error) {
	var ch *amqp.Channel
	var newer <-chan amqp.Delivery
	if err := s.Call(func() (err error) {
		if ch, err = s.Channel(); err != nil {
			return err
		}
		q, err := ch.QueueDeclarePassive(s.queue, true, false, false, false, nil)
		if err != nil {
			return err
		}
		s.populated = q.Messages > 0
		newer, err = s.subscribe(ch, "newer", "next", 1)
		return err
	}); err != nil {
		return 0, err
	}
	end := int64(-1)
	err := s.scan(ctx, "last", func(_ amqp.Delivery, offset int64) bool {
		end = offset
		select {
		case d := <-newer:
			if first, ok := message.Int(d.Headers[streamOffset]); ok {
				end = first - 1
				return false
			}
		default:
		}
		return true
	})
	if err != nil {
		return 0, err
	}
	return end, s.Call(ch.Close)
}

func (s *streamReader) subscribe(ch *amqp.Channel, tag string, start any, prefetch int) (<-chan amqp.Delivery, error) {
	if err := ch.Qos(prefetch, 0, false); err != nil {
		return nil, err
	}
	return ch.Consume(s.queue, tag, false, false, false, false, amqp.Table{streamOffset: start})
}

// scan visits messages until visit returns false or there are no more.
func (s *streamReader) scan(ctx context.Context, start any, visit func(amqp.Delivery, int64) bool) error {
	for {
		p := streamPass{streamReader: s, visit: visit, reached: -1}
		if err := p.run(ctx, start); err != nil || p.done {
			return err
		}
		start = p.reached + 1
	}
}

// streamPass is one subscription. Another follows when the window has to
// change, or the broker closed the channel on a slow reader.
type streamPass struct {
	*streamReader
	visit   func(amqp.Delivery, int64) bool
	reached int64
	done    bool
}

func (p *streamPass) run(ctx context.Context, start any) error {
	var ch *amqp.Channel
	var deliveries, witness <-chan amqp.Delivery
	if err := p.Call(func() (err error) {
		if ch, err = p.Channel(); err != nil {
			return err
		}
		if deliveries, err = p.subscribe(ch, "read", start, p.window); err != nil {
			return err
		}
		witness, err = p.subscribe(ch, "witness", "last", 1)
		return err
	}); err != nil {
		return err
	}
	defer func() { _ = p.Call(ch.Close) }()

	// The broker serves all of a channel's readers at once: when the witness
	// has its message, the other subscription has had its turn too.
	wait := streamEmptyWait
	if p.populated {
		wait = p.Timeout
	}
	select {
	case _, open := <-witness:
		if !open {
			return amqp.ErrClosed
		}
		p.populated = true
	case <-time.After(wait):
		p.done = true
		if p.populated {
			return fmt.Errorf("%w with a message within %s (AMQP cannot read compressed batches)",
				broker.ErrNoAnswer, wait)
		}
		return p.Call(func() error { return ch.Cancel("read", false) }) // silence must not be a dead link
	}
	return p.receive(ctx, ch, deliveries)
}

func (p *streamPass) receive(ctx context.Context, ch *amqp.Channel, deliveries <-chan amqp.Delivery) error {
	window, unacked, cancelled := p.window, 0, false
	lull := time.NewTimer(streamLull)
	defer lull.Stop()
	for ctx.Err() == nil {
		select {
		case <-lull.C:
			// The broker answers after it has sent all that the window allows.
			if err := p.Call(func() error { return ch.Cancel("read", false) }); err != nil {
				return err
			}
			cancelled = true
		case d, open := <-deliveries:
			if !open {
				p.done = cancelled && unacked < window && !ch.IsClosed()
				if !p.done && p.reached < 0 {
					return amqp.ErrClosed
				}
				return nil
			}
			offset, ok := message.Int(d.Headers[streamOffset])
			if !ok {
				return errors.New("a message came without an offset")
			}
			p.reached, p.largest, unacked = offset, max(p.largest, len(d.Body)), unacked+1
			p.done = !p.visit(d, offset)
			if p.done {
				return nil
			}
			if cancelled {
				continue
			}
			fits := min(max(streamWindowBytes/(p.largest+1), 1), streamMaxWindow)
			if fits < window/2 || fits > 2*window && unacked*2 >= window {
				p.window = fits
				return nil
			}
			if unacked*2 >= window {
				if d.Ack(true) != nil {
					return nil //nolint:nilerr // the next pass goes on, or says what is wrong
				}
				unacked = 0
			}
			lull.Reset(streamLull)
		}
	}
	return ctx.Err()
}
