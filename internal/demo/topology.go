package demo

import (
	"context"
	"fmt"

	rabbithole "github.com/michaelklishin/rabbit-hole/v3"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/broker"
)

// topology is what a system declares. Everything in it is durable.
type topology struct {
	exchanges        []exchange
	queues           []queue
	bindings         []binding
	policies         []rabbithole.Policy
	operatorPolicies []rabbithole.OperatorPolicy
}

type exchange struct {
	name, kind string
	args       amqp.Table
}

type queue struct {
	name string
	args amqp.Table
}

type binding struct {
	from, key, to string
	toExchange    bool
	args          amqp.Table
}

func (t topology) declare(ctx context.Context, opts broker.Options) error {
	// Policies go first, so that no queue is ever without its own.
	if err := t.putPolicies(opts); err != nil {
		return err
	}
	ch, hangUp, err := dial(ctx, opts, "demo-setup")
	if err != nil {
		return err
	}
	defer hangUp()
	for _, x := range t.exchanges {
		if err := ch.ExchangeDeclare(x.name, x.kind, true, false, false, false, x.args); err != nil {
			return fmt.Errorf("declare exchange %s: %w", x.name, err)
		}
	}
	for _, q := range t.queues {
		if _, err := ch.QueueDeclare(q.name, true, false, false, false, q.args); err != nil {
			return fmt.Errorf("declare queue %s: %w", q.name, err)
		}
	}
	for _, b := range t.bindings {
		bind := ch.QueueBind
		if b.toExchange {
			bind = ch.ExchangeBind
		}
		if err := bind(b.to, b.key, b.from, false, b.args); err != nil {
			return fmt.Errorf("bind %s to %s: %w", b.to, b.from, err)
		}
	}
	return nil
}

func (t topology) putPolicies(opts broker.Options) error {
	api, err := admin(opts)
	if err != nil {
		return err
	}
	for _, p := range t.policies {
		if err := done(api.PutPolicy(opts.Vhost, p.Name, p)); err != nil {
			return fmt.Errorf("set policy %s: %w", p.Name, err)
		}
	}
	for _, p := range t.operatorPolicies {
		if err := done(api.PutOperatorPolicy(opts.Vhost, p.Name, p)); err != nil {
			return fmt.Errorf("set operator policy %s: %w", p.Name, err)
		}
	}
	return nil
}
