package frameworktest

import amqp "github.com/rabbitmq/amqp091-go"

func watermill() []Case {
	own := amqp.Table{"_watermill_message_uuid": "8a090893-77b6-4d10-8625-b5b1894809d5"}
	poisoned := func(topic string) amqp.Table {
		return amqp.Table{
			"topic_poisoned": topic, "reason_poisoned": "card declined", "handler_poisoned": "charge",
			"subscriber_poisoned": "amqp.Subscriber",
		}
	}
	number := amqp.Table{"priority": int32(1)}
	removes := []string{"removes reason_poisoned, topic_poisoned, handler_poisoned, subscriber_poisoned"}
	return []Case{{
		Name: "Watermill", Framework: "Watermill", Queue: "poison", ParkedKey: "poison",
		Parked: order(own, poisoned("charges")),
		Origin: "charges", Key: "charges", Error: "card declined", Retries: Unknown,
		Restored: order(own), Changes: removes,
	}, {
		Name: "Watermill pub/sub", Framework: "Watermill", Queue: "poison", ParkedKey: "poison",
		Parked: order(own, poisoned("refunded")),
		Origin: "refunded_ledger", Exchange: "refunded", Error: "card declined", Retries: Unknown,
		Restored: order(own), Changes: removes,
	}, {
		Name: "Watermill with a number in a header", Framework: "Watermill", Queue: "poison", ParkedKey: "poison",
		Parked: order(own, number, died(death("payouts", "delivery_limit", "", "payouts"))),
		Origin: "payouts", Key: "payouts", Retries: Unknown,
		Restored: order(own, number), Warnings: []string{
			"Watermill's default consumer requeues for ever a message with a header that is not a string",
		},
	}}
}
