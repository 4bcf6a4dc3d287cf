package broker

import (
	"context"
	"slices"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/problem"
	"github.com/bolthole-dev/bolthole/internal/safe"
)

// Depth asks a queue for its ready messages and consumers now, over AMQP. It
// needs no management API and reads no message.
func (c *Client) Depth(ctx context.Context, name string) (ready, consumers int, err error) {
	if name == "" || len(name) > 255 { // AMQP reads "" as the last queue declared, and cannot carry more
		return 0, 0, c.NoSuchQueue(name)
	}
	l, err := c.dial(ctx, "depth", nil)
	if err != nil {
		return 0, 0, err
	}
	defer l.close()
	defer context.AfterFunc(ctx, l.cut)()
	var q amqp.Queue
	err = l.scratch(func(ch *amqp.Channel) (err error) {
		q, err = ch.QueueDeclarePassive(name, false, false, false, false, nil)
		return err
	})
	return q.Messages, q.Consumers, c.explainQueueError(name, err)
}

// Recount asks the quorum queues among these for their ready messages and
// consumers: the management API has those only as of a tick some seconds ago,
// so a queue that was just emptied would still look full. What cannot be asked
// in time, or is in another vhost, keeps the API's figures.
func (c *Client) Recount(ctx context.Context, queues []Queue) {
	lags := func(q Queue) bool { return q.Type == Quorum && q.Vhost == c.opts.Vhost && !q.Down() }
	if !slices.ContainsFunc(queues, lags) {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, c.opts.Timeout/10) // a listing can do without AMQP
	defer cancel()
	l, err := c.dial(ctx, "depth", nil)
	if err != nil {
		return
	}
	defer l.close()
	defer context.AfterFunc(ctx, l.cut)()
	_ = l.scratch(func(ch *amqp.Channel) error {
		for i, q := range queues {
			if !lags(q) {
				continue
			}
			now, err := ch.QueueDeclarePassive(q.Name, false, false, false, false, nil)
			if err != nil {
				return err
			}
			queues[i].Ready, queues[i].Consumers = Some(int64(now.Messages)), Some(int64(now.Consumers))
		}
		return nil
	})
}

func (c *Client) explainQueueError(name string, err error) error {
	switch replyCode(err) {
	case amqp.NotFound:
		return c.NoSuchQueue(name)
	case amqp.AccessRefused:
		return problem.New(problem.Failed, "user %q is %w to use queue %q in vhost %q", c.opts.User, ErrForbidden, name, c.opts.Vhost).
			Then("See what it may do: %s", safe.Command("rabbitmqctl", "list_user_permissions", c.opts.User))
	case amqp.ResourceLocked:
		return problem.New(problem.Failed, "queue %q is exclusive: only the connection that declared it may use it", name)
	}
	return err
}
