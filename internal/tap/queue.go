package tap

import (
	"fmt"
	"math"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/problem"
	"github.com/bolthole-dev/bolthole/internal/state"
	"github.com/bolthole-dev/bolthole/internal/topology"
)

// What waits for a slow reader. Beyond it the oldest copies are dropped.
const (
	MostMessages = 10_000
	MostBytes    = 16 << 20
	prefetch     = 64
)

// queue takes the copies. It is exclusive, so the broker deletes it when the connection ends, however that comes.
type queue struct {
	link    *broker.Link
	channel *amqp.Channel
	name    string
}

// spill keeps the last copy that was dropped, as the sign that one was.
func (q *queue) spill() string { return q.name + ".dropped" }

// declare sets every argument that a policy could otherwise set to harm: one could make the queue refuse publishes, or
// send the copies that it drops to a real dead-letter queue.
func declare(link *broker.Link) (*queue, error) {
	q := &queue{link: link, name: topology.TapPrefix + state.NewID()}
	err := link.Call(func() (err error) {
		if q.channel, err = link.Channel(); err != nil {
			return err
		}
		bounded := func(name string, messages, bytes int, dropsTo string) error {
			_, err := q.channel.QueueDeclare(name, false, false, true, false, amqp.Table{
				"x-queue-type": "classic", "x-overflow": "drop-head", "x-max-length": messages,
				"x-dead-letter-exchange": "", "x-dead-letter-routing-key": dropsTo,
				"x-max-length-bytes": bytes,
			})
			return err
		}
		if err := bounded(q.spill(), 1, math.MaxInt32, q.name+".nowhere"); err != nil {
			return err
		}
		return bounded(q.name, MostMessages, MostBytes, q.spill())
	})
	return q, explain(err)
}

// consume binds the queue, and starts the deliveries.
func (q *queue) consume(mirrors []mirror) (deliveries <-chan amqp.Delivery, err error) {
	err = q.link.Call(func() error {
		if err := q.channel.Qos(prefetch, 0, false); err != nil {
			return err
		}
		for _, m := range mirrors {
			if err := q.channel.QueueBind(q.name, m.key, m.exchange, true, m.arguments); err != nil {
				return err
			}
		}
		deliveries, err = q.channel.Consume(q.name, "", false, true, false, false, nil)
		return err
	})
	return deliveries, explain(err)
}

func (q *queue) unbind(m mirror) error {
	return q.link.Call(func() error { return q.channel.QueueUnbind(q.name, m.key, m.exchange, m.arguments) })
}

// dropped reports whether a copy has been dropped since it was last asked.
func (q *queue) dropped() (some bool, err error) {
	err = q.link.Call(func() error {
		count, err := q.channel.QueuePurge(q.spill(), false)
		some = count > 0
		return err
	})
	return some, err
}

func explain(err error) error {
	switch {
	case err == nil:
		return nil
	case broker.ReplyCode(err) == amqp.AccessRefused:
		return problem.New(problem.Refused, "the broker refuses the tap: %w", err).Then("A tap needs all three "+
			"permissions on %s*, write on amq.default, and read on the exchanges.", topology.TapPrefix)
	}
	return fmt.Errorf("make the tap's queue: %w", err)
}
