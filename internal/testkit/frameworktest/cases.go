// Package frameworktest holds messages shaped as each framework parks them, and
// what a correct redrive makes of each. Only tests import it.
package frameworktest

import (
	"maps"
	"slices"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// Case is one parked message. No two cases share an origin or an exchange.
type Case struct {
	Name, Framework string

	Queue, ParkedKey string // where it is parked, and its routing key there
	NeedsQueueName   bool   // it is not understood in a queue of another name
	Parked           amqp.Publishing

	Origin        string
	Exchange, Key string // of the original publish; a named exchange is bound to Origin
	Error         string // with its type
	Retries       int64  // or Unknown
	At            time.Time

	Restored          amqp.Publishing // what the consumer must get, less bolthole's own headers
	Changes, Warnings []string
}

// Unknown stands for a retry count that is not recorded.
const Unknown = -1

// Cases returns fresh copies of them all.
func Cases() []Case {
	return slices.Concat(spring(), dotnet(), easyNetQ(), python(), sneakers(), rascal(), watermill(), php())
}

var failedAt = time.Date(2026, 3, 14, 9, 26, 53, 0, time.UTC)

// order is a JSON message with the headers of all the tables.
func order(tables ...amqp.Table) amqp.Publishing { return withBody(`{"order":101}`, tables...) }

func withBody(body string, tables ...amqp.Table) amqp.Publishing {
	p := amqp.Publishing{
		ContentType: "application/json", DeliveryMode: amqp.Persistent, MessageId: "m-101",
		Headers: amqp.Table{}, Body: []byte(body),
	}
	for _, table := range tables {
		maps.Copy(p.Headers, table)
	}
	return p
}

func death(queue, reason, exchange, key string) amqp.Table {
	return amqp.Table{
		"queue": queue, "reason": reason, "count": int64(1), "time": failedAt,
		"exchange": exchange, "routing-keys": []any{key},
	}
}

func died(deaths ...any) amqp.Table { return amqp.Table{"x-death": deaths} }
