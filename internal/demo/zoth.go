package demo

import (
	"context"
	"errors"
	"math/rand/v2"
	"strconv"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

const (
	zothExchange = "zoth.access"
	zothDLX      = "zoth.access.dlx"
	zothRetry    = "zoth.access.retry"
	zothUnrouted = "zoth.access.unrouted"

	emitterQueue  = "emitter.access"
	emitterLane   = "emitter.access.retry"
	emitterDLQ    = "emitter.access.dlq"
	alertingQueue = "alerting.access"

	zothRetries  = 5
	zothRecovery = "The downstream no longer throttles acme: redrive its dead letters and the emitter takes them."
)

// zothTopology is what both versions of zoth declare.
func zothTopology(exchangeArgs, dlqArgs amqp.Table) topology {
	return topology{
		exchanges: []exchange{{zothExchange, "topic", exchangeArgs}, {zothDLX, "fanout", nil}},
		queues: []queue{
			{emitterQueue, amqp.Table{"x-dead-letter-exchange": zothDLX}},
			{emitterDLQ, dlqArgs},
			{alertingQueue, nil},
		},
		bindings: []binding{
			{from: zothExchange, key: "access.granted", to: emitterQueue},
			{from: zothExchange, key: "access.revoked", to: emitterQueue},
			{from: zothExchange, key: "access.expired", to: emitterQueue},
			{from: zothExchange, key: "alert.suspicious", to: alertingQueue},
			{from: zothExchange, key: "drift.detected", to: alertingQueue},
			{from: zothDLX, to: emitterDLQ},
		},
	}
}

// zoth's dead letters go round again after ringTime.
func zoth(ringTime time.Duration) System {
	return System{
		Name:     "zoth",
		Summary:  "An access platform with a throttled tenant, a dead-letter ring and an unread queue",
		Look:     []string{"peek", emitterDLQ, "--group-by", "error"},
		Recovery: zothRecovery,
		topology: zothTopology(nil, amqp.Table{
			"x-dead-letter-exchange": zothExchange, "x-message-ttl": ringTime.Milliseconds(),
		}),
		cast: func(r *Running) []application {
			e := newEmitter(r, func(d amqp.Delivery, cause error) outgoing {
				return outgoing{exchange: zothExchange, key: d.RoutingKey, Publishing: nextAttempt(d, cause)}
			})
			return []application{
				consumer{name: "emitter", queue: emitterQueue, handle: e.crashingOnce(20)}.application(),
				publisher{name: "outbox-relay", burst: zothBurst, every: time.Second,
					message: func(n int, dice *rand.Rand) outgoing {
						m := accessMessage(n, dice)
						m.DeliveryMode = amqp.Transient
						return m
					}}.application(r),
			}
		},
	}
}

func zothHardened() System {
	t := zothTopology(amqp.Table{"alternate-exchange": zothUnrouted}, nil)
	t.exchanges = append(t.exchanges, exchange{zothRetry, "fanout", nil}, exchange{zothUnrouted, "fanout", nil})
	t.queues = append(t.queues,
		queue{emitterLane, amqp.Table{"x-dead-letter-exchange": zothExchange, "x-message-ttl": 5000}},
		queue{"audit.unrouted", nil})
	t.bindings = append(t.bindings, binding{from: zothRetry, to: emitterLane}, binding{
		from: zothUnrouted, to: "audit.unrouted",
	})
	return System{
		Name:     "zoth-hardened",
		Summary:  "The same platform with its flaws fixed; only the outage remains",
		Look:     []string{"peek", emitterDLQ, "--group-by", "error"},
		Recovery: zothRecovery,
		topology: t,
		cast: func(r *Running) []application {
			e := newEmitter(r, func(d amqp.Delivery, cause error) outgoing {
				m := outgoing{
					exchange: zothRetry, key: d.RoutingKey, mandatory: true, Publishing: nextAttempt(d, cause),
				}
				backoff := 50 << retries(d)
				m.Expiration = strconv.Itoa(backoff + rand.IntN(backoff))
				return m
			})
			return []application{
				consumer{name: "emitter", queue: emitterQueue, confirms: true, handle: e.handle}.application(),
				consumer{
					name: "alerting", queue: alertingQueue, handle: r.acks("alerting raised an alert"),
				}.application(),
				consumer{
					name: "audit", queue: "audit.unrouted", handle: r.acks("audit logged an unbound key"),
				}.application(),
				publisher{name: "outbox-relay", confirms: true, burst: zothBurst, every: time.Second,
					message: func(n int, dice *rand.Rand) outgoing {
						m := accessMessage(n, dice)
						m.mandatory = true
						return m
					}}.application(r),
			}
		},
	}
}

// crashingOnce handles messages, but dies between the work and the ack of the nth success.
func (e *emitter) crashingOnce(nth int) handler {
	crashed := false
	return func(ctx context.Context, ch *amqp.Channel, d amqp.Delivery) error {
		cause := e.process(ctx, d)
		if !crashed && len(e.processed) == nth {
			crashed = true
			e.system.count("emitter crashed")
			return errors.New("the emitter crashed")
		}
		return e.settle(ch, d, cause)
	}
}
