package broker

import "context"

// Gauge asks queues for their current counts, again and again, on one connection.
type Gauge struct {
	client *Client
	link   *link
}

// OpenGauge connects. Close must follow.
func (c *Client) OpenGauge(ctx context.Context) (*Gauge, error) {
	l, err := c.dial(ctx, "count", nil)
	if err != nil {
		return nil, err
	}
	return &Gauge{client: c, link: l}, nil
}

// Depth is as Client.Depth.
func (g *Gauge) Depth(queue string) (ready, consumers int, err error) {
	q, err := g.link.inspect(queue)
	return q.Messages, q.Consumers, g.client.explainQueueError(queue, err)
}

// Close disconnects.
func (g *Gauge) Close() { g.link.close() }
