package doctor_test

import (
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

// worker is a consumer on a connection of its own, until the test ends.
type worker struct {
	name, queue string
	prefetch    int
	autoAck     bool
	args        amqp.Table
	handle      func(amqp.Delivery) // nil holds every message for ever
}

func ack(d amqp.Delivery) { _ = d.Ack(false) }

func ackAfter(pause time.Duration) func(amqp.Delivery) {
	return func(d amqp.Delivery) { time.Sleep(pause); ack(d) }
}

func (c *clinic) dial(name string) (*amqp.Connection, *amqp.Channel) {
	c.t.Helper()
	conn, err := amqp.DialConfig(c.AMQP(), amqp.Config{Properties: amqp.Table{"connection_name": name}})
	must(c.t, err)
	c.t.Cleanup(func() { _ = conn.CloseDeadline(time.Now().Add(time.Second)) })
	ch, err := conn.Channel()
	must(c.t, err)
	return conn, ch
}

func (c *clinic) start(w worker) *amqp.Connection {
	c.t.Helper()
	conn, ch := c.dial(w.name)
	must(c.t, ch.Qos(w.prefetch, 0, false))
	deliveries, err := ch.Consume(w.queue, w.name, w.autoAck, false, false, false, w.args)
	must(c.t, err)
	go func() {
		for d := range deliveries {
			if w.handle != nil && !conn.IsClosed() {
				w.handle(d)
			}
		}
	}()
	return conn
}

// consumed declares a queue with a healthy consumer.
func (c *clinic) consumed(queue string, args ...amqp.Table) {
	c.t.Helper()
	c.Queue(queue, args...)
	c.start(worker{name: queue, queue: queue, prefetch: 10, handle: ack})
}

func (c *clinic) fill(queue string, count int) { c.Publish("", queue, brokertest.Numbered(count)...) }

// repeat does something at a steady pace until the test ends.
func (c *clinic) repeat(every time.Duration, do func(*amqp.Channel)) {
	_, ch := c.dial("repeater")
	go func() {
		for ; c.t.Context().Err() == nil; time.Sleep(every) {
			do(ch)
		}
	}()
}

func (c *clinic) keepFilling(queue string, every time.Duration) {
	c.repeat(every, func(ch *amqp.Channel) { _ = ch.Publish("", queue, false, false, brokertest.Numbered(1)[0]) })
}

// kill makes one message with a routing key die in a queue that has no consumer.
func (c *clinic) kill(exchange, key string) {
	c.Publish(exchange, key, amqp.Publishing{Expiration: "0", DeliveryMode: amqp.Persistent})
}

// arrives repeats a cause until a queue that a fix declared, which takes the broker a moment, holds a message.
func (c *clinic) arrives(queue string, cause func()) {
	c.t.Helper()
	brokertest.Eventually(c.t, "a message is in "+queue, func() bool {
		cause()
		_, ready, err := c.Channel().Get(queue, true)
		return err == nil && ready
	})
}

func dlx(exchange string) amqp.Table { return amqp.Table{"x-dead-letter-exchange": exchange} }

func ttl(d time.Duration) amqp.Table { return amqp.Table{"x-message-ttl": d.Milliseconds()} }
