package demo

import (
	"fmt"
	"strconv"
	"time"

	rabbithole "github.com/michaelklishin/rabbit-hole/v3"
	amqp "github.com/rabbitmq/amqp091-go"
)

const (
	ordersExchange = "orders"
	ordersDLX      = "orders.dlx"
	ordersRetry    = "orders.retry"
	ordersWork     = "orders.work"
	ordersDLQ      = "orders.dlq"
	ordersStream   = "orders.events"
	superStream    = "orders.by-customer"
	partitions     = 3
)

// retryLanes are in the order that a failing message takes them.
var retryLanes = []struct {
	name string
	wait time.Duration
}{{"orders.retry.5s", 5 * time.Second}, {"orders.retry.1m", time.Minute}, {"orders.retry.10m", 10 * time.Minute}}

func ordersTopology() topology {
	quorum := amqp.Table{"x-queue-type": "quorum"}
	stream := amqp.Table{
		"x-queue-type": "stream", "x-max-age": "1h", "x-max-length-bytes": 20_000_000,
		"x-stream-max-segment-size-bytes": 500_000,
	}
	t := topology{
		exchanges: []exchange{
			{ordersExchange, "direct", amqp.Table{"alternate-exchange": "orders.unrouted"}},
			{"orders.unrouted", "fanout", nil}, {ordersDLX, "fanout", nil}, {ordersRetry, "direct", nil},
			{superStream, "direct", amqp.Table{"x-super-stream": true}},
		},
		queues: []queue{
			{ordersWork, quorum}, {ordersDLQ, quorum}, {ordersStream, stream},
			{"orders.invoices", amqp.Table{"x-single-active-consumer": true}},
			{"orders.shipping", amqp.Table{"x-max-priority": 5}},
			{"orders.quotes", amqp.Table{"x-message-ttl": 3000}},
			{"orders.tracking", amqp.Table{"x-max-length": 20, "x-overflow": "drop-head"}},
			{"orders.imports", amqp.Table{"x-max-length": 20, "x-overflow": "reject-publish"}},
			{"orders.pricing", nil}, {"orders.unrouted", nil},
		},
		bindings: []binding{
			{from: ordersExchange, key: "order.placed", to: ordersWork},
			{from: ordersExchange, key: "order.paid", to: "orders.invoices"},
			{from: ordersExchange, key: "order.paid", to: "orders.shipping"},
			{from: ordersExchange, key: "order.paid", to: ordersStream},
			{from: ordersExchange, key: "quote.requested", to: "orders.quotes"},
			{from: ordersExchange, key: "parcel.moved", to: "orders.tracking"},
			{from: ordersExchange, key: "order.imported", to: "orders.imports"},
			{from: "orders.unrouted", to: "orders.unrouted"},
			{from: ordersDLX, to: ordersDLQ},
		},
		policies: []rabbithole.Policy{
			{Name: "work", Pattern: `^orders\.work$`, ApplyTo: "queues", Definition: rabbithole.PolicyDefinition{
				"dead-letter-exchange": ordersDLX, "delivery-limit": 3, "max-length": 100_000,
			}},
			{Name: "dead-letter", Pattern: `^orders\.(quotes|tracking)$`, ApplyTo: "queues",
				Definition: rabbithole.PolicyDefinition{
					"dead-letter-exchange": ordersDLX,
				}},
		},
		operatorPolicies: []rabbithole.OperatorPolicy{
			{
				Name: "cap", Pattern: `^orders\.work$`, ApplyTo: "queues",
				Definition: rabbithole.PolicyDefinition{"max-length": 10_000},
			},
		},
	}
	for _, lane := range retryLanes {
		t.queues = append(t.queues, queue{lane.name, amqp.Table{
			"x-message-ttl": lane.wait.Milliseconds(), "x-dead-letter-exchange": ordersExchange,
			"x-dead-letter-routing-key": "order.placed",
		}})
		t.bindings = append(t.bindings, binding{from: ordersRetry, key: lane.name, to: lane.name})
	}
	// This is the layout that `rabbitmq-streams add_super_stream` makes.
	for i := range partitions {
		name := fmt.Sprintf("%s-%d", superStream, i)
		t.queues = append(t.queues, queue{name, stream})
		t.bindings = append(t.bindings, binding{
			from: superStream, key: strconv.Itoa(i), to: name, args: amqp.Table{"x-stream-partition-order": i},
		})
	}
	return t
}
