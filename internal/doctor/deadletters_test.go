package doctor_test

import (
	"time"

	rabbithole "github.com/michaelklishin/rabbit-hole/v3"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

var deadLetterCases = cases{
	"dead-letters-waiting": func(c *clinic) {
		c.Queue("ok.dlq")
		c.Queue("ok", brokertest.DeadLettersTo("ok.dlq"))
		c.Queue("graveyard")
		c.Queue("work", brokertest.DeadLettersTo("graveyard"))
		c.fill("work", 3)
		c.Reject("work", 3)
		c.consumed("work", brokertest.DeadLettersTo("graveyard"))
		c.shows(c.finds("warning dead-letters-waiting graveyard", saying("3 dead letters from work")), "Redrive 3")
		c.WaitDepth("graveyard", 3)
	},
	"dlx-missing, once for all its queues": func(c *clinic) {
		c.Queue("ok.dlq")
		c.Queue("ok", brokertest.DeadLettersTo("ok.dlq"))
		c.Exchange("dead.letters", "topic", nil)
		c.Queue("a", dlx("dead.leters"))
		c.Queue("b")
		c.Policy("b", rabbithole.PolicyDefinition{"dead-letter-exchange": "dead.leters"})
		c.cures(c.finds("critical dlx-missing a", saying("no such exchange", "does exist: dead.letters", "affects b")))
		c.arrives("dead.leters.dlq", func() { c.kill("", "b") })
	},
	"dlx-unroutable with nothing bound": func(c *clinic) {
		c.Exchange("dlx", "topic", nil)
		c.Queue("work", dlx("dlx"))
		f := c.finds("critical dlx-unroutable work", saying("dlx, which has 0 bindings"))
		if r := c.diagnose(); len(r.Findings) != 1 {
			c.t.Errorf("the unbound exchange is the same cause: %+v", r.Findings)
		}
		c.cures(f)
		c.arrives("dlx.dlq", func() { c.kill("", "work") })
	},
	"dlx-unroutable for one key": func(c *clinic) {
		c.Exchange("events", "direct", nil)
		c.Exchange("dlx", "direct", nil)
		c.Queue("shared.dlq")
		c.Bind("dlx", "paid", "shared.dlq")
		c.Queue("ok", dlx("dlx"))
		c.Bind("events", "paid", "ok")
		c.Queue("work", dlx("dlx"))
		c.Bind("events", "paid", "work")
		c.Bind("events", "refunded", "work")
		c.cures(c.finds("warning dlx-unroutable work", saying(`: "refunded".`)))
		c.arrives("shared.dlq", func() { c.kill("events", "refunded") })
	},
	"dlx-unroutable to a missing queue": func(c *clinic) {
		c.Exchange("ok.by-header", "headers", nil)
		c.Queue("ok.dlq")
		must(c.t, c.Ch.QueueBind("ok.dlq", "", "ok.by-header", false, amqp.Table{"x-match": "all", "team": "a"}))
		c.Queue("ok", dlx("ok.by-header"), amqp.Table{"x-dead-letter-routing-key": "any"})
		c.Queue("work", brokertest.DeadLettersTo("work.dlq"))
		c.cures(c.finds("critical dlx-unroutable work", saying(`"work.dlq"`)))
		c.arrives("work.dlq", func() { c.kill("", "work") })
	},
	"dead-letter-cycle": func(c *clinic) {
		c.Queue("ok.parked")
		c.Queue("ok.retry", ttl(time.Minute), brokertest.DeadLettersTo("ok"))
		c.consumed("ok", brokertest.DeadLettersTo("ok.retry"))

		c.Exchange("events", "topic", nil)
		c.Exchange("dlx", "fanout", nil)
		c.Queue("work", dlx("dlx"))
		c.Queue("work.dlq", ttl(time.Minute), dlx("events"))
		c.Bind("events", "order.*", "work")
		c.Bind("dlx", "", "work.dlq")
		c.cures(c.finds("warning dead-letter-cycle work.dlq", saying("through work and work.dlq")))
		c.arrives("work.dlq.parked", func() { c.kill("", "work.dlq") })
	},
	"dead-letter-cycle through a retry lane with no way out": func(c *clinic) {
		c.Queue("work.retry", ttl(time.Minute), brokertest.DeadLettersTo("work"))
		c.consumed("work", brokertest.DeadLettersTo("work.retry"))
		c.shows(c.finds("warning dead-letter-cycle work", saying("count the laps")), "work.retry", "cycle")
	},
	"dlq-drops by policy": func(c *clinic) {
		c.Queue("ok.dlq")
		c.Queue("work.dlq")
		c.Did(c.Admin.PutPolicy(c.Name, "tidy", rabbithole.Policy{
			Pattern: "^work", ApplyTo: "queues", Priority: 7, Definition: rabbithole.PolicyDefinition{
				"message-ttl": 86_400_000, "expires": 864_000_000,
			},
		}))
		c.cures(c.finds("warning dlq-drops work.dlq", saying("a TTL of 24 h, from policy tidy", "after 10 d")))
	},
	"dlq-drops by a policy that a quorum queue shares": func(c *clinic) {
		c.Queue("work.dlq", brokertest.Type("quorum"))
		c.Did(c.Admin.PutPolicy(c.Name, "tidy", rabbithole.Policy{
			Pattern: "^work", ApplyTo: "queues", Definition: rabbithole.PolicyDefinition{"message-ttl": 86_400_000},
		}))
		c.cures(c.finds("warning dlq-drops work.dlq", saying("a TTL of 24 h, from policy tidy")))
	},
	"dlq-drops by argument": func(c *clinic) {
		c.Queue("work.dlq", amqp.Table{"x-max-length": 2})
		c.fill("work.dlq", 2)
		c.cures(c.finds("critical dlq-drops work.dlq", saying("a length limit of 2 messages"),
			"warning dead-letters-waiting work.dlq"))
		c.arrives("work.dlq.overflow", func() { c.fill("work.dlq", 1) })
	},
	"dlq-drops by delivery limit": func(c *clinic) {
		c.Queue("work.dlq", brokertest.Type("quorum"))
		if !c.AtLeast(4, 0) { // which has a limit by default
			c.Policy("work.dlq", rabbithole.PolicyDefinition{"delivery-limit": 20})
		}
		c.cures(c.finds("warning dlq-drops work.dlq", saying("a delivery limit of 20")))
		c.fill("work.dlq", 1)
		for range 25 {
			brokertest.Eventually(c.t, "the message is still there", func() bool {
				d, ok, err := c.Ch.Get("work.dlq", false)
				return err == nil && ok && d.Reject(true) == nil
			})
		}
	},
}
