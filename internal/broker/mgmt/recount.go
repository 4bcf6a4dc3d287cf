package mgmt

import (
	"context"
	"slices"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/opt"
)

// Recount asks the quorum queues among these for their ready messages and
// consumers: the management API has those only as of a tick some seconds ago,
// so a queue that was just emptied would still look full. What cannot be asked
// in time, or is in another vhost, keeps the API's figures.
func (api API) Recount(ctx context.Context, queues []Queue) {
	lags := func(q Queue) bool { return q.Type == Quorum && q.Vhost == api.client.Vhost() && !q.Down() }
	if !slices.ContainsFunc(queues, lags) {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, api.client.Timeout()/10) // a listing can do without AMQP
	defer cancel()
	l, err := api.client.Dial(ctx, "depth", nil)
	if err != nil {
		return
	}
	defer l.Hangup()
	defer context.AfterFunc(ctx, l.Cut)()
	_ = l.Scratch(func(ch *amqp.Channel) error {
		for i, q := range queues {
			if !lags(q) {
				continue
			}
			now, err := broker.DeclarePassive(ch, q.Name)
			if err != nil {
				return err
			}
			queues[i].Ready, queues[i].Consumers = opt.Some(int64(now.Messages)), opt.Some(int64(now.Consumers))
		}
		return nil
	})
}
