package doctor_test

import (
	"time"

	rabbithole "github.com/michaelklishin/rabbit-hole/v3"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/safe"
	"github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

var lossCases = cases{
	"limit-without-dlx keeps the rest of the policy": func(c *clinic) {
		c.Queue("ok.dlq")
		c.consumed("ok.caught", ttl(time.Minute), brokertest.DeadLettersTo("ok.dlq"))
		c.Queue("ok.refuses", amqp.Table{"x-max-length": 10, "x-overflow": "reject-publish"})
		c.Queue("ok.latest", amqp.Table{"x-max-length": 1})
		c.Queue("work.a")
		c.Queue("work.b")
		c.Did(c.Admin.PutPolicy(c.Name, "fresh", rabbithole.Policy{
			Pattern: "^work", ApplyTo: "all", Priority: 3, Definition: rabbithole.PolicyDefinition{"message-ttl": 50},
		}))
		c.cures(c.finds("warning limit-without-dlx work.a",
			saying("a TTL of 50 ms, from policy fresh", "affects work.b")))
		for _, queue := range []string{"work.a", "work.b"} {
			c.arrives(queue+".dlq", func() { c.fill(queue, 1) })
		}
	},
	"names stay text in a fix": func(c *clinic) {
		const name = "-it's $(exit 1) `false` \"a\\b\" (.*)\x1b[2J é%s"
		c.Queue(name, ttl(time.Minute))
		f := c.finds("warning limit-without-dlx "+name, nil)
		if safe.Block(f.Fix) != f.Fix {
			c.t.Errorf("the fix is not fit to print: %q", f.Fix)
		}
		c.cures(f)
		c.arrives(name+".dlq", func() { c.kill("", name) })
		c.kill("", name)
		c.consumed(name, ttl(time.Minute))
		c.shows(c.finds("warning dead-letters-waiting "+name+".dlq", nil), "(.*)")
	},
	"near-max-length": func(c *clinic) {
		c.Queue("work")
		c.Policy("work", rabbithole.PolicyDefinition{"max-length": 10})
		c.fill("work", 9)
		c.cures(c.finds("warning near-max-length work",
			saying("90% full: 9 of 10", "deletes the oldest", "0 consumers")))
		c.fill("work", 6)
		c.WaitDepth("work", 15)
	},
	"near-max-length in bytes, by argument": func(c *clinic) {
		c.Queue("work", amqp.Table{"x-max-length-bytes": 70})
		c.fill("work", 10)
		c.paste(c.finds("critical near-max-length work", saying("70 B of 70 B")))
		c.arrives("work.dlq", func() { c.fill("work", 1) })
	},
	"transient-messages": func(c *clinic) {
		c.Queue("kept.dlq")
		c.fill("kept.dlq", 2)
		c.Queue("work.dlq")
		c.fill("work.dlq", 2)
		c.Publish("", "work.dlq", amqp.Publishing{Body: []byte("a")}, amqp.Publishing{}, amqp.Publishing{})
		f := c.finds("warning transient-messages work.dlq", saying("3 of its 5 messages"),
			"warning dead-letters-waiting kept.dlq", "warning dead-letters-waiting work.dlq")
		f.Fix += "; echo lines: $(grep -c . work.dlq.jsonl)"
		c.shows(f, "lines: 5")
	},
	"classic-mirroring": func(c *clinic) {
		c.Queue("ok.quorum", brokertest.Type("quorum"))
		c.Queue("a")
		c.Queue("b")
		resp, err := c.Admin.PutPolicy(c.Name, "ha", rabbithole.Policy{
			Pattern: ".*", ApplyTo: "queues", Definition: rabbithole.PolicyDefinition{"ha-mode": "all"},
		})
		if c.AtLeast(4, 0) {
			if err == nil {
				c.t.Error("RabbitMQ 4 took a mirroring policy, so the check can be tested there too")
			}
			return
		}
		c.Did(resp, err)
		c.shows(c.finds("warning classic-mirroring ha", saying("2 queues: a and b")), "classic\tha")
	},
}
