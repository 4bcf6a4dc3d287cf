package broker

import (
	"context"

	amqp "github.com/rabbitmq/amqp091-go"
)

// Gauge asks queues for their current counts, again and again, on one connection.
type Gauge struct {
	client  *Client
	link    *Link
	address string // of the node that it reached
}

// OpenGauge connects. The caller must close the Gauge.
func (c *Client) OpenGauge(ctx context.Context) (*Gauge, error) {
	l, err := c.Dial(ctx, "count", nil)
	if err != nil {
		return nil, err
	}
	return &Gauge{client: c, link: l, address: c.Address()}, nil
}

// Depth asks a queue for its ready messages and consumers now.
func (g *Gauge) Depth(queue string) (ready, consumers int, err error) {
	q, err := g.link.Inspect(queue)
	return q.Messages, q.Consumers, g.client.ExplainQueueError(queue, err)
}

// NodeIsUp reports whether the node is still up, after another connection to it was lost.
func (g *Gauge) NodeIsUp() bool {
	if g.link.Scratch(func(*amqp.Channel) error { return nil }) == nil {
		return true
	}
	return g.client.Answers(g.address)
}

// Answers reports whether the node at an address that Address gave takes a new connection.
func (c *Client) Answers(address string) bool {
	again, err := c.Dial(context.Background(), "count", nil)
	if err != nil {
		return false
	}
	again.Hangup()
	return c.Address() == address
}

// Close disconnects.
func (g *Gauge) Close() { g.link.Hangup() }
