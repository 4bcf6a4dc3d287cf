package doctor_test

import (
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

var routingCases = cases{
	"unroutable": func(c *clinic) {
		c.Exchange("ok.rest", "fanout", nil)
		c.consumed("ok.reader")
		c.Bind("ok.rest", "", "ok.reader")
		c.Exchange("ok.events", "topic", amqp.Table{"alternate-exchange": "ok.rest"})
		c.Publish("ok.events", "any", brokertest.Numbered(5)...)

		c.Exchange("events", "topic", nil)
		c.Bind("events", "order.*", "ok.reader")
		c.Publish("events", "order.paid", brokertest.Numbered(4)...)
		c.Publish("events", "odrer.paid", brokertest.Numbered(3)...)
		c.cures(c.finds("warning unroutable events", saying("3 messages published to no queue", "dropped 3")))
		c.arrives("events.unrouted", func() { c.Publish("events", "odrer.paid", brokertest.Numbered(1)...) })
	},
	"unroutable, hidden by fan-out, from a publisher that has left": func(c *clinic) {
		c.Exchange("events", "direct", nil)
		for _, queue := range []string{"ok.a", "ok.b"} {
			c.consumed(queue)
			c.Bind("events", "paid", queue)
		}
		c.Publish("events", "paid", brokertest.Numbered(10)...)
		conn, ch := c.dial("cron")
		must(c.t, ch.Publish("events", "piad", true, false, amqp.Publishing{}))
		must(c.t, conn.Close())
		c.finds("warning unroutable events", saying("returned 1"))
	},
	"unroutable by queue name": func(c *clinic) {
		c.consumed("ok.work")
		c.fill("ok.work", 2)
		c.fill("ok.worx", 2)
		c.shows(c.finds("warning unroutable amq.default", saying("2 messages", "by queue name")), "ok.work")
	},
	"unroutable for a missing alternate": func(c *clinic) {
		c.Exchange("events", "direct", amqp.Table{"alternate-exchange": "gone"})
		c.Publish("events", "any", brokertest.Numbered(1)...)
		c.cures(c.finds("warning unroutable events", saying("alternate exchange, gone, is missing")))
		c.arrives("events.unrouted", func() { c.Publish("events", "any", brokertest.Numbered(1)...) })
	},
	"unroutable, caught and never read": func(c *clinic) {
		c.Exchange("rest", "fanout", nil)
		c.Queue("caught")
		c.Bind("rest", "", "caught")
		c.Exchange("events", "direct", amqp.Table{"alternate-exchange": "rest"})
		c.Publish("events", "piad", brokertest.Numbered(2)...)
		c.shows(c.finds("warning unroutable caught", saying("2 messages that events could not route")), "piad")
	},
	"unbound-exchange": func(c *clinic) {
		c.Exchange("ok.unused", "topic", nil)
		c.Exchange("events", "fanout", nil)
		c.Publish("events", "", brokertest.Numbered(7)...)
		c.cures(c.finds("warning unbound-exchange events", saying("7 messages")))
		c.arrives("events.unrouted", func() { c.Publish("events", "", brokertest.Numbered(1)...) })
		c.shows(c.finds("info unbound-exchange ok.unused", nil), "ok.unused")
	},
	"unbound-queue": func(c *clinic) {
		c.Exchange("pay.events", "topic", nil)
		c.consumed("ok.ledger")
		c.Bind("pay.events", "payment.#", "ok.ledger")
		c.consumed("pay.antifraud")
		c.Publish("pay.events", "payment.made", brokertest.Numbered(6)...)
		c.shows(c.finds("warning unbound-queue pay.antifraud", saying("1 consumer", "pay.events has taken 6 messages")),
			"payment.#")
	},
	"queues fed by name are not unbound": func(c *clinic) {
		c.consumed("ok.jobs")
		c.consumed("ok.ledger")
		c.fill("ok.jobs", 1)
		c.waitForCounter("ok.jobs")
		c.consumed("ok.rare-jobs")
		c.Exchange("ok.events", "fanout", nil)
		c.Bind("ok.events", "", "ok.ledger")
		c.Publish("ok.events", "", brokertest.Numbered(1)...)
		if f := c.finds("info unbound-queue ok.rare-jobs", nil); len(f.Also) > 0 {
			c.t.Errorf("also %q", f.Also)
		}
	},
}

func (c *clinic) waitForCounter(queue string) {
	brokertest.Eventually(c.t, "the broker has counted a publish to "+queue, func() bool {
		q, err := mgmt.Of(c.client).Queue(c.t.Context(), queue)
		return err == nil && q.Publish.Total.Value > 0
	})
}
