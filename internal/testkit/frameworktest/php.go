package frameworktest

import (
	"fmt"
	"strings"

	amqp "github.com/rabbitmq/amqp091-go"
)

const stamp = `Symfony\Component\Messenger\Stamp\`

// phpObject serializes an object with private properties, given as names and serialized values.
func phpObject(class string, properties ...string) string {
	out := fmt.Sprintf(`O:%d:"%s":%d:{`, len(class), class, len(properties)/2)
	for i := 0; i < len(properties); i += 2 {
		out += phpString("\x00"+class+"\x00"+properties[i]) + properties[i+1]
	}
	return out + "}"
}

func phpString(s string) string { return fmt.Sprintf(`s:%d:"%s";`, len(s), s) }

func symfonyBody() string {
	stamps := phpString(stamp+"ErrorDetailsStamp") + "a:1:{i:0;" + phpObject(stamp+"ErrorDetailsStamp",
		"exceptionClass", phpString(`App\Declined`), "exceptionCode", "i:0;", "exceptionMessage",
		phpString(`carte "refusée"`)) + "}" +
		phpString(stamp+"RedeliveryStamp") + "a:2:{i:0;" + phpObject(stamp+"RedeliveryStamp", "retryCount", "i:1;") +
		"i:1;" + phpObject(stamp+"RedeliveryStamp", "retryCount", "i:0;") + "}" +
		phpString(stamp+"SentToFailureTransportStamp") + "a:1:{i:0;" + phpObject(stamp+"SentToFailureTransportStamp",
		"originalReceiverName", phpString("async")) + "}"
	envelope := phpObject(`Symfony\Component\Messenger\Envelope`, "stamps", "a:3:{"+stamps+"}", "message",
		phpObject(`App\Charge`, "order", "i:101;"))
	return strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\x00", `\0`).Replace(envelope)
}

func php() []Case {
	const job = `{"uuid":"0b1c","displayName":"App\\Jobs\\SendInvoice","maxTries":3,"retryUntil":1773480413,"data":{}}`
	attempts := func(n int32) amqp.Table { return amqp.Table{"laravel": amqp.Table{"attempts": n}} }

	const header = "X-Message-Stamp-" + stamp
	own := amqp.Table{"type": `App\Charge`, header + "BusNameStamp": `[{"busName":"messenger.bus.default"}]`}
	waited := died(death("delay_messages_messages_1000_retry", "expired", "delays",
		"delay_messages_messages_1000_retry"))

	return []Case{{
		Name: "Laravel", Framework: "Laravel", Queue: "invoices.failed", ParkedKey: "invoices.failed",
		Parked: withBody(job, attempts(2), died(
			death("invoices", "rejected", "", "invoices"),
			death("invoices.delay.5000", "expired", "", "invoices.delay.5000"))),
		Origin: "invoices", Key: "invoices", Error: `task App\Jobs\SendInvoice (no error recorded)`, Retries: 2,
		Restored: withBody(job, attempts(0)), Changes: []string{"resets laravel.attempts"},
		Warnings: []string{"Laravel will fail it unhandled: its retryUntil time has passed"},
	}, {
		Name: "Symfony with JSON", Framework: "Symfony Messenger", Queue: "failed", ParkedKey: "messages",
		Parked: order(own, waited, amqp.Table{
			header + "ErrorDetailsStamp": `[{"exceptionClass":"PDOException","exceptionMessage":"an earlier one"},` +
				`{"exceptionClass":"App\\Declined","exceptionMessage":"card declined","flattenException":{"trace_as_string":"#0 \/app\/Handler.php(41): charge()\n#1 {main}"}}]`,
			header + "RedeliveryStamp": `[{"retryCount":1,"redeliveredAt":"2026-03-14T09:26:50+00:00"},` +
				`{"retryCount":2,"redeliveredAt":"2026-03-14T09:26:51+00:00"},{"retryCount":0,"redeliveredAt":"2026-03-14T09:26:53+00:00"}]`,
			header + "SentToFailureTransportStamp": `[{"originalReceiverName":"async"}]`,
		}),
		Origin: "messages", Key: "messages", Error: `App\Declined: card declined`, Retries: 2, At: failedAt,
		Restored: order(own), Changes: []string{
			"removes ErrorDetailsStamp, SentToFailureTransportStamp", "resets RedeliveryStamp",
		},
	}, {
		Name: "Symfony with PHP", Framework: "Symfony Messenger", Queue: "failed", ParkedKey: "async",
		Parked: withBody(symfonyBody(), waited),
		Origin: "async", Key: "async", Error: `App\Declined: carte "refusée"`, Retries: 1,
		Restored: withBody(symfonyBody()), Warnings: []string{
			"Symfony may discard it on a second failure: it is stamped as already failed, so it is not parked again, " +
				"and newer versions retry it through the exchange, where it can be lost or reach other queues",
		},
	}}
}
