package frameworktest

import amqp "github.com/rabbitmq/amqp091-go"

const (
	dotnetFrames = "   at Shop.Billing.Charge(Order order) in C:\\src\\Billing.cs:line 41\r\n   at " +
		"Shop.Handler.Handle(Order order)"
	dotnetTrace = "System.InvalidOperationException: Could not charge order 101\r\n" +
		" ---> System.TimeoutException: The operation has timed out.\r\n" +
		"   at Shop.Gateway.Post(String path)\r\n" +
		"   --- End of inner exception stack trace ---\r\n" + dotnetFrames
	dotnetTimeout = "System.TimeoutException: The operation has timed out."
)

func dotnet() []Case {
	massTransit := amqp.Table{
		"MT-Host-MachineName": "web-2", "MT-Fault-Address": "rabbitmq://mq/faults", "publishId": "7",
	}
	nServiceBus := amqp.Table{"NServiceBus.MessageId": "m-101", "NServiceBus.EnclosedMessageTypes": "Shop.Order"}
	rebus := amqp.Table{"rbs2-msg-id": "m-101", "rbs2-msg-type": "Shop.Order, Shop"}
	wolverine := amqp.Table{"wolverine-protocol-version": "1.0", "source": "Shop"}
	brighter := func(handled int32) amqp.Table {
		return amqp.Table{"MessageType": "MT_EVENT", "Topic": "greeting.event", "HandledCount": handled}
	}
	enveloped := func(fault amqp.Table) amqp.Publishing {
		p := withBody(`{"messageType":["urn:message:Shop:Order"],"message":{"order":101},"headers":{"MT-Redelivery-Count":3}}`,
			massTransit, amqp.Table{"MT-Redelivery-Count": int32(3)}, fault)
		p.ContentType = "application/vnd.masstransit+json"
		return p
	}
	return []Case{{
		Name: "MassTransit fault", Framework: "MassTransit",
		Queue: "submit-order_error", Parked: order(massTransit, amqp.Table{
			"MT-Reason": "fault", "MT-Fault-InputAddress": "rabbitmq://mq:5673/shop/submit-order?durable=true",
			"MT-Fault-ExceptionType": "System.TimeoutException", "MT-Fault-Message": "The operation has timed out.",
			"MT-Fault-StackTrace": dotnetFrames, "MT-Fault-Timestamp": "2026-03-14T09:26:53.0000000Z",
			"MT-Fault-RetryCount": int32(5), "MT-Redelivery-Count": int32(2), "MT-Fault-ConsumerType": "Shop.Handler",
		}),
		Origin: "submit-order", Error: dotnetTimeout, Retries: 5, At: failedAt,
		Restored: order(massTransit), Changes: []string{"removes MT-Reason, MT-Fault-*", "resets MT-Redelivery-Count"},
	}, {
		Name: "MassTransit skipped", Framework: "MassTransit",
		Queue: "notify_skipped", ParkedKey: "eu", NeedsQueueName: true,
		Parked: order(massTransit, amqp.Table{"MT-Reason": "dead-letter"}),
		Origin: "notify", Key: "eu", Error: "skipped: no consumer takes this message type", Retries: Unknown,
		Restored: order(massTransit), Changes: []string{"removes MT-Reason"},
		Warnings: []string{"MassTransit will skip it again unless its queue now has a consumer for its type"},
	}, {
		Name: "NServiceBus", Framework: "NServiceBus",
		Queue: "error", Parked: order(nServiceBus, amqp.Table{
			"NServiceBus.FailedQ": "Sales", "NServiceBus.TimeOfFailure": "2026-03-14 09:26:53:123456 Z",
			"NServiceBus.ExceptionInfo.ExceptionType":     "System.InvalidOperationException",
			"NServiceBus.ExceptionInfo.Message":           "Could not charge order 101",
			"NServiceBus.ExceptionInfo.StackTrace":        dotnetTrace,
			"NServiceBus.ExceptionInfo.Data.Handler type": "Shop.Handler",
			"NServiceBus.Retries.Timestamp":               "2026-03-14 09:26:23:000000 Z",
		}),
		Origin: "Sales", Key: "Sales", Error: dotnetTimeout, Retries: Unknown, At: failedAt,
		Restored: order(nServiceBus), Changes: []string{
			"removes NServiceBus.FailedQ, NServiceBus.ExceptionInfo.*, NServiceBus.TimeOfFailure",
			"resets NServiceBus.Retries*",
		},
	}, {
		Name: "Rebus", Framework: "Rebus",
		Queue: "error", ParkedKey: "error", Parked: order(rebus, amqp.Table{
			"rbs2-source-queue": "invoicing", "rbs2-delivery-count": "6",
			"x-death": "System.Collections.Generic.List`1[System.Object]",
			"rbs2-error-details": "2 unhandled exceptions: 3/14/2026 9:26:52 AM +00:00: System.IO.IOException: Disk " +
				"full\r\n" + dotnetFrames +
				"\r\n\r\n3/14/2026 9:26:53 AM +00:00: " + dotnetTrace,
		}),
		Origin: "invoicing", Key: "invoicing", Error: dotnetTimeout, Retries: 6,
		Restored: order(rebus), Changes: []string{
			"removes rbs2-source-queue, rbs2-error-details", "resets rbs2-delivery-count",
		},
	}, {
		Name: "Rebus after second-level retries", Framework: "Rebus",
		Queue: "error", ParkedKey: "error", Parked: order(rebus, amqp.Table{
			"rbs2-source-queue": "dunning", "rbs2-defer-count": "3",
			"rbs2-error-details": "1 unhandled exceptions: 3/14/2026 9:26:53 AM +00:00: " + dotnetTrace,
		}),
		Origin: "dunning", Key: "dunning", Error: dotnetTimeout, Retries: 3,
		Restored: order(rebus), Changes: []string{
			"removes rbs2-source-queue, rbs2-error-details", "resets rbs2-defer-count",
		},
	}, {
		Name: "Brighter", Framework: "Brighter", Queue: "greetings.dlq", ParkedKey: "greetings.dlq",
		Parked: order(brighter(3), died(death("greetings", "rejected", "", "greetings"))),
		Origin: "greetings", Key: "greetings", Retries: 3,
		Restored: order(brighter(0)), Changes: []string{"resets HandledCount"},
	}, {
		Name: "MassTransit with its count in the envelope", Framework: "MassTransit",
		Queue: "error", Parked: enveloped(amqp.Table{
			"MT-Reason": "fault", "MT-Fault-InputAddress": "rabbitmq://mq/ship-order", "MT-Fault-Message": "no courier",
		}),
		Origin: "ship-order", Error: "no courier", Retries: 3,
		Restored: enveloped(nil), Changes: []string{"removes MT-Reason, MT-Fault-*"},
		Warnings: []string{"it does not get its redeliveries back: MassTransit reads MT-Redelivery-Count from the " +
			"envelope in its body, which is not rewritten"},
	}, {
		Name: "Wolverine enhanced", Framework: "Wolverine",
		Queue: "wolverine-dead-letter-queue", ParkedKey: "wolverine-dead-letter-queue",
		Parked: order(wolverine, amqp.Table{
			"original-destination": "rabbitmq://queue/shipping", "attempts": "3", "failed-at": "1773480413000",
			"exception-type": "System.TimeoutException", "exception-message": "The operation has timed out.",
			"exception-stack": dotnetFrames,
		}),
		Origin: "shipping", Key: "shipping", Error: dotnetTimeout, Retries: 3, At: failedAt,
		Restored: order(wolverine), Changes: []string{
			"removes exception-type, exception-message, exception-stack, failed-at, original-destination",
			"resets attempts",
		},
	}, {
		Name: "Wolverine native", Framework: "Wolverine",
		Queue: "wolverine-dead-letter-queue", ParkedKey: "wolverine-dead-letter-queue",
		Parked: order(wolverine, amqp.Table{"attempts": "1"}, died(death("labels", "rejected", "parcels", "packed"))),
		Origin: "labels", Exchange: "parcels", Key: "packed", Retries: 1,
		Restored: order(wolverine), Changes: []string{"resets attempts"},
	}}
}
