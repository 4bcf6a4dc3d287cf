package demo

import (
	"cmp"
	"context"
	"maps"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// The headers with which the demo's consumers track their own retries.
const (
	retryCountHeader = "x-retry-count"
	lastErrorHeader  = "x-last-error"
)

// handler settles one delivery. An error is a crash: the connection closes
// with the delivery unacked.
type handler func(context.Context, *amqp.Channel, amqp.Delivery) error

// consumer is an application that reads one queue and acks by hand.
type consumer struct {
	name, queue string
	prefetch    int // 10 if not set
	args        amqp.Table
	confirms    bool          // for what handle publishes
	takes       time.Duration // the time spent on each message
	handle      handler       // acks if not set
}

func (c consumer) application() application {
	return application{c.name, func(ctx context.Context, ch *amqp.Channel) (func() error, error) {
		if c.confirms {
			if err := ch.Confirm(false); err != nil {
				return nil, err
			}
		}
		if err := ch.Qos(cmp.Or(c.prefetch, 10), 0, false); err != nil {
			return nil, err
		}
		deliveries, err := ch.Consume(c.queue, c.name, false, false, false, false, c.args)
		if err != nil {
			return nil, err
		}
		return func() error {
			for d := range deliveries {
				if err := c.work(ctx, ch, d); err != nil {
					return err
				}
			}
			return amqp.ErrClosed
		}, nil
	}}
}

func (c consumer) work(ctx context.Context, ch *amqp.Channel, d amqp.Delivery) error {
	if err := pause(ctx, c.takes); err != nil {
		return err
	}
	if c.handle == nil {
		return d.Ack(false)
	}
	return c.handle(ctx, ch, d)
}

// acks returns a handler that counts each message as what, and acks it.
func (r *Running) acks(what string) handler {
	return func(_ context.Context, _ *amqp.Channel, d amqp.Delivery) error {
		r.count(what)
		return d.Ack(false)
	}
}

// retries reads the retry count, which is 0 on a new or redriven message.
func retries(d amqp.Delivery) int {
	count, _ := d.Headers[retryCountHeader].(int32)
	return int(count)
}

// nextAttempt is the copy that a consumer publishes to try d again.
func nextAttempt(d amqp.Delivery, cause error) amqp.Publishing {
	headers := amqp.Table{}
	maps.Copy(headers, d.Headers)
	headers[retryCountHeader] = int32(retries(d) + 1)
	headers[lastErrorHeader] = cause.Error()
	return amqp.Publishing{
		Headers: headers, ContentType: d.ContentType, DeliveryMode: d.DeliveryMode,
		MessageId: d.MessageId, Timestamp: d.Timestamp, AppId: d.AppId, Body: d.Body,
	}
}

// replace publishes next in place of d, which is requeued if that fails.
func replace(ch *amqp.Channel, d amqp.Delivery, next outgoing) error {
	if err := next.send(ch); err != nil {
		return d.Nack(false, true)
	}
	return d.Ack(false)
}
