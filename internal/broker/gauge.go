package broker

import (
	"context"

	amqp "github.com/rabbitmq/amqp091-go"
)

// Gauge asks queues for their current counts, again and again, on one connection.
type Gauge struct {
	client *Client
	link   *Link
	at     string // the node that it reached
}

// OpenGauge connects. Close must follow.
func (c *Client) OpenGauge(ctx context.Context) (*Gauge, error) {
	l, err := c.Dial(ctx, "count", nil)
	if err != nil {
		return nil, err
	}
	return &Gauge{client: c, link: l, at: c.Address()}, nil
}

// Depth is as Client.Depth.
func (g *Gauge) Depth(queue string) (ready, consumers int, err error) {
	q, err := g.link.Inspect(queue)
	return q.Messages, q.Consumers, g.client.ExplainQueueError(queue, err)
}

// Survived reports whether the node is still up, after another connection to it was lost.
func (g *Gauge) Survived() bool {
	if g.link.Scratch(func(*amqp.Channel) error { return nil }) == nil {
		return true
	}
	again, err := g.client.Dial(context.Background(), "count", nil)
	if err != nil {
		return false
	}
	again.Hangup()
	return g.client.Address() == g.at
}

// Close disconnects.
func (g *Gauge) Close() { g.link.Hangup() }
