package frameworktest

import amqp "github.com/rabbitmq/amqp091-go"

func sneakers() []Case {
	const failure = `"error":"execution expired","num_attempts":6,"failed_at":"2026-03-14T09:26:53Z",` +
		`"error_class":"Net::ReadTimeout","error_message":"execution expired","backtrace":["app/mailer.rb:12:in 'work'","lib/sneakers/worker.rb:61"]`
	record := func(queue, exchange string) string {
		return `{` + failure +
			`,"properties":{"content_type":"application/json","delivery_mode":2,"priority":0,"message_id":"m-101",` +
			`"headers":{"tenant":"acme","x-first-death-queue":"` + queue + `","x-death":[` +
			`{"count":5,"reason":"expired","queue":"` + queue +
			`-retry","time":"2026-03-14 09:21:53 +0000","exchange":"` + queue +
			`-retry","routing-keys":["mail.send"]},` +
			`{"count":5,"reason":"rejected","queue":"` + queue + `","time":"2026-03-14 09:20:53 +0000","exchange":"` +
			exchange + `","routing-keys":["mail.send"]}]}}}`
	}
	bare := func(body string, headers amqp.Table) amqp.Publishing {
		return amqp.Publishing{
			ContentType: "application/octet-stream", DeliveryMode: amqp.Persistent, Headers: headers,
			Body: []byte(body),
		}
	}
	const (
		timeout  = "Net::ReadTimeout: execution expired"
		restores = "restores the properties and headers that Sneakers recorded"
	)
	return []Case{{
		Name: "Kicks", Framework: "Sneakers",
		Queue: "mailer-error", ParkedKey: "mail.send",
		Parked: bare(`{"order":101}`, amqp.Table{"retry_info": record("mailer", "sneakers")}),
		Origin: "mailer", Exchange: "sneakers", Key: "mail.send", Error: timeout, Retries: 5, At: failedAt,
		Restored: order(amqp.Table{"tenant": "acme"}), Changes: []string{restores},
	}, {
		Name: "Kicks, parked twice", Framework: "Sneakers",
		Queue: "digest-error", ParkedKey: "mail.send",
		Parked: bare(`{"order":101}`, amqp.Table{
			"retry_info": `[` + record("digest", "kicks") + `,["error","an earlier one"],["num_attempts",6]]`,
		}),
		Origin: "digest", Exchange: "kicks", Key: "mail.send", Error: timeout, Retries: 5, At: failedAt,
		Restored: order(amqp.Table{"tenant": "acme"}), Changes: []string{restores},
	}, {
		Name: "Sneakers with a wrapped body", Framework: "Sneakers",
		Queue: "legacy-error", ParkedKey: "mail.send", NeedsQueueName: true,
		Parked: bare(`{`+failure+`,"payload":"eyJvcmRl\nciI6MTAxfQ==\n"}`, nil),
		Origin: "legacy", Key: "mail.send", Error: timeout, Retries: 5, At: failedAt,
		Restored: amqp.Publishing{DeliveryMode: amqp.Persistent, Headers: amqp.Table{}, Body: []byte(`{"order":101}`)},
		Changes:  []string{"unwraps the Sneakers error envelope"},
		Warnings: []string{"its original properties and headers are lost: Sneakers left no readable record of them"},
	}}
}
