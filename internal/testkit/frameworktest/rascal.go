package frameworktest

import (
	"maps"

	amqp "github.com/rabbitmq/amqp091-go"
)

func rascal() []Case {
	header := func(queue, exchange string, recovery, more amqp.Table) amqp.Table {
		table := amqp.Table{
			"encryption":    amqp.Table{"name": "orders", "iv": "3f6daa5343c6b2eafb2e2e0a5f653025"},
			"originalQueue": queue, "originalExchange": exchange, "originalRoutingKey": "order.placed",
			"restoreRoutingHeaders": true, "recovery": recovery,
		}
		maps.Copy(table, more)
		return amqp.Table{"rascal": table}
	}
	failed := amqp.Table{"error": amqp.Table{"code": "EDECLINED", "message": "card declined"}}
	elsewhere := amqp.Table{"republished": int8(1)}
	return []Case{{
		Name: "Rascal immediateNack", Framework: "Rascal", Queue: "rascal.dead", ParkedKey: "cards",
		Parked: order(died(death("cards", "rejected", "", "cards")), header("cards", "till", amqp.Table{
			"cards": amqp.Table{
				"immediateNack": true, "xDeath": amqp.Table{"count": int8(0), "time": amqp.Table{"value": int8(0)}},
			},
		}, failed)),
		Origin: "cards", Exchange: "till", Key: "order.placed", Error: "EDECLINED: card declined", Retries: Unknown,
		Restored: order(header("cards", "till", amqp.Table{}, nil)), Changes: []string{
			"removes rascal.error", "removes Rascal's immediateNack",
		},
	}, {
		Name: "Rascal forward", Framework: "Rascal", Queue: "rascal.dead", ParkedKey: "order.placed",
		Parked: order(header("vouchers", "kiosk", amqp.Table{
			"vouchers": amqp.Table{"republished": int8(2), "forwarded": int8(1)}, "intake": elsewhere,
		}, failed)),
		Origin: "vouchers", Exchange: "kiosk", Key: "order.placed", Error: "EDECLINED: card declined", Retries: 2,
		Restored: order(header("vouchers", "kiosk", amqp.Table{"intake": elsewhere}, nil)), Changes: []string{
			"removes rascal.error", "resets rascal.recovery",
		},
	}}
}
