package demo

import (
	"context"
	"math/rand/v2"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

const (
	antifraudQueue  = "payments.antifraud"
	settlementQueue = "payments.settlement"
	refundsQueue    = "payments.refunds"

	settlementBacklog = 800
	poisonRefund      = "refund-poison"
)

var paymentsTopology = topology{
	exchanges: []exchange{
		{"payments.events", "topic", nil}, {"payments.commands", "direct", nil},
		{"payments.receipts", "fanout", nil}, {"payments.review", "headers", nil},
	},
	queues: []queue{
		{"payments.ledger", nil}, {antifraudQueue, nil}, {settlementQueue, nil}, {refundsQueue, nil},
		{"payments.email", nil}, {"payments.sms", nil}, {"payments.review.large-eu", nil}, {
			"payments.review.risky", nil,
		},
	},
	bindings: []binding{
		{from: "payments.events", key: "payment.#", to: "payments.ledger"},
		{from: "payments.events", key: "payment.captured.*", to: "payments.receipts", toExchange: true},
		{from: "payments.events", key: "payment.#", to: "payments.review", toExchange: true},
		{from: "payments.receipts", to: "payments.email"},
		{from: "payments.receipts", to: "payments.sms"},
		{
			from: "payments.review", to: "payments.review.large-eu", args: amqp.Table{
				"x-match": "all", "region": "eu", "size": "large",
			},
		},
		{
			from: "payments.review", to: "payments.review.risky", args: amqp.Table{
				"x-match": "any", "card": "prepaid", "size": "large",
			},
		},
		{from: "payments.commands", key: "settle", to: settlementQueue},
		{from: "payments.commands", key: "refund", to: refundsQueue},
	},
}

func payments() System {
	return System{
		Name:    "payments",
		Summary: "A queue nobody bound, a stalled consumer hoarding a backlog, and a poison message",
		Look:    []string{"doctor"},
		Recovery: "The stalled settler wakes and the poison refund goes through. The anti-fraud queue is still " +
			"unbound.",
		topology: paymentsTopology,
		cast: func(r *Running) []application {
			reader := func(name, queue string) application {
				return consumer{name: name, queue: queue, handle: r.acks(name + " handled a message")}.application()
			}
			return []application{
				reader("ledger", "payments.ledger"),
				reader("antifraud", antifraudQueue),
				reader("mailer", "payments.email"),
				reader("texter", "payments.sms"),
				reader("eu-review", "payments.review.large-eu"),
				reader("risk-review", "payments.review.risky"),
				publisher{
					name: "checkout", confirms: true, burst: 30, every: time.Second, message: paymentMessage,
				}.application(r),

				// The stalled settler is alone when the backlog arrives, and so takes all of it.
				consumer{
					name: "settler-1", queue: settlementQueue, prefetch: 1000, handle: stalledSettler(r),
				}.application(),
				publisher{name: "batcher", burst: settlementBacklog, every: 2 * time.Second,
					message: func(_ int, dice *rand.Rand) outgoing {
						return jsonMessage("payments.commands", "settle", randomID(dice, "settle"),
							map[string]any{"cents": dice.IntN(90_000)})
					}}.application(r),
				reader("settler-2", settlementQueue),
				reader("settler-3", settlementQueue),

				consumer{name: "refunder", queue: refundsQueue, prefetch: 1, takes: 40 * time.Millisecond,
					handle: refunder(r)}.application(),
				publisher{
					name: "support-desk", confirms: true, burst: 3, every: 10 * time.Second, message: refundMessage,
				}.application(r),
			}
		},
	}
}

func paymentMessage(_ int, dice *rand.Rand) outgoing {
	region, cents := pick(dice, "eu", "us", "apac"), dice.IntN(200_000)
	key := "payment." + pick(dice, "authorised", "captured") + "." + region
	m := jsonMessage("payments.events", key, randomID(dice, "pay"), map[string]any{"cents": cents, "region": region})
	m.Headers = amqp.Table{"region": region, "card": pick(dice, "credit", "debit", "prepaid"), "size": "small"}
	if cents > 100_000 {
		m.Headers["size"] = "large"
	}
	return m
}

func refundMessage(n int, dice *rand.Rand) outgoing {
	if n == 0 {
		return jsonMessage("payments.commands", "refund", poisonRefund, map[string]any{"cents": "12,50"})
	}
	return jsonMessage("payments.commands", "refund", randomID(dice, "refund"),
		map[string]any{"cents": dice.IntN(9000)})
}

func stalledSettler(r *Running) handler {
	return func(ctx context.Context, _ *amqp.Channel, d amqp.Delivery) error {
		select {
		case <-r.outageOver:
			r.count("settler-1 handled a message")
			return d.Ack(false)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func refunder(r *Running) handler {
	return func(_ context.Context, _ *amqp.Channel, d amqp.Delivery) error {
		if d.MessageId == poisonRefund && r.inOutage() {
			r.count("refunder requeued the poison message")
			return d.Nack(false, true)
		}
		r.count("refunder paid a refund")
		return d.Ack(false)
	}
}
