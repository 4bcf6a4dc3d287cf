package broker

import (
	"context"
	"errors"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/problem"
	"github.com/bolthole-dev/bolthole/internal/safe"
)

// ErrExclusive marks a queue that belongs to another connection.
var ErrExclusive = errors.New("exclusive")

// Depth asks a queue for its ready messages and consumers now, over AMQP. It
// needs no management API and reads no message.
func (c *Client) Depth(ctx context.Context, name string) (ready, consumers int, err error) {
	l, err := c.Dial(ctx, "depth", nil)
	if err != nil {
		return 0, 0, err
	}
	defer l.Hangup()
	defer context.AfterFunc(ctx, l.Cut)()
	q, err := l.Inspect(name)
	return q.Messages, q.Consumers, c.ExplainQueueError(name, err)
}

// ExplainQueueError puts an AMQP refusal to use a queue into words.
func (c *Client) ExplainQueueError(name string, err error) error {
	switch ReplyCode(err) {
	case amqp.NotFound:
		return c.NoSuchQueue(name)
	case amqp.AccessRefused:
		return problem.New(problem.Failed, "user %q is %w to use queue %q in vhost %q", c.opts.User, ErrForbidden,
			name, c.opts.Vhost).
			Then("See what it may do: %s", safe.Command("rabbitmqctl", "list_user_permissions", c.opts.User))
	case amqp.ResourceLocked:
		return problem.New(problem.Failed, "queue %q is %w: only the connection that declared it may use it", name,
			ErrExclusive)
	}
	return err
}

// NoSuchQueue is the error for a queue that does not exist. It wraps ErrNotFound.
func (c *Client) NoSuchQueue(name string) *problem.Error {
	return problem.New(problem.Failed, "queue %q was %w in vhost %q", name, ErrNotFound, c.opts.Vhost).
		Then("List the queues: %s", safe.Command(append([]string{"bolthole", "queues"}, c.opts.Flags...)...))
}
