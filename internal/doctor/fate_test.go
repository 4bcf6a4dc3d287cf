package doctor_test

import (
	"errors"
	"slices"
	"strings"
	"time"

	rabbithole "github.com/michaelklishin/rabbit-hole/v3"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/doctor"
	"github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

var (
	quorum      = brokertest.Type("quorum")
	atLeastOnce = amqp.Table{
		"x-queue-type": "quorum", "x-dead-letter-strategy": "at-least-once", "x-overflow": "reject-publish",
	}
)

func refusesPast(length int) amqp.Table {
	return amqp.Table{"x-max-length": length, "x-overflow": "reject-publish"}
}

// unlimited takes the default delivery limit, which is a finding of its own, from a quorum queue.
func (c *clinic) unlimited() amqp.Table {
	if c.AtLeast(4, 0) {
		return amqp.Table{"x-delivery-limit": -1}
	}
	return nil
}

func expiring(count int, milliseconds string) []amqp.Publishing {
	messages := brokertest.Numbered(count)
	for i := range messages {
		messages[i].Expiration = milliseconds
	}
	return messages
}

func (c *clinic) refuses(queue string) bool {
	confirm, err := c.Ch.PublishWithDeferredConfirm("", queue, false, false, brokertest.Numbered(1)[0])
	must(c.t, err)
	return !confirm.Wait()
}

var fateCases = cases{
	"dead letters held for a full queue, until their source refuses publishes": func(c *clinic) {
		c.Queue("dlq", refusesPast(1))
		c.fill("dlq", 1)
		c.Queue("work", atLeastOnce, refusesPast(20), brokertest.DeadLettersTo("dlq"))
		c.fill("work", 21)
		c.Reject("work", 21)
		c.finds("critical dead-letters-held work",
			saying("21 dead letters stuck", "Their target, dlq, holds 1", "refuses publishes"),
			"warning dead-letters-waiting dlq")
		brokertest.Eventually(c.t, "the broker refuses a publish", func() bool { return c.refuses("work") })
	},
	"dead letters held for a missing exchange are that one finding": func(c *clinic) {
		c.Queue("work", atLeastOnce, dlx("gone"))
		c.fill("work", 3)
		c.Reject("work", 3)
		c.finds("critical dlx-missing work", saying("3 undelivered dead letters"))
	},
	"dead letters held for a key that no setting shows": func(c *clinic) {
		c.Exchange("events", "topic", nil)
		c.Exchange("dlx", "direct", nil)
		c.Queue("ok.dlq")
		c.Bind("dlx", "order.paid", "ok.dlq")
		c.Queue("work", atLeastOnce, dlx("dlx"))
		c.Bind("events", "order.*", "work")
		c.Publish("events", "order.placed", brokertest.Numbered(2)...)
		c.Reject("work", 2)
		c.shows(c.finds("warning dead-letters-held work", saying("2 dead letters stuck", "match no binding")),
			"2 undelivered dead letters")
	},
	"a quorum queue takes dead letters past its limit": func(c *clinic) {
		c.Queue("dlq", quorum, refusesPast(10), c.unlimited())
		c.Queue("work", brokertest.DeadLettersTo("dlq"))
		c.fill("work", 200)
		c.Reject("work", 200)
		c.WaitDepth("dlq", 200)
		c.finds("warning near-max-length dlq", saying("200 of 10", "loses no dead letter"),
			"warning dead-letters-waiting dlq")
	},
	"a classic queue that refuses dead letters loses them": func(c *clinic) {
		c.Queue("end.dlq")
		c.Queue("work.dlq", refusesPast(2), brokertest.DeadLettersTo("end.dlq"))
		c.Queue("work", brokertest.DeadLettersTo("work.dlq"))
		c.fill("work", 5)
		c.Reject("work", 5)
		c.finds(
			"critical dlq-drops work.dlq",
			saying("the broker discards them"),
			"warning dead-letters-waiting work.dlq",
		)
		c.WaitDepth("work.dlq", 2)
	},
	"a dead-letter queue that goes with its last consumer": func(c *clinic) {
		_, err := c.Ch.QueueDeclare("work.dlq", true, true, false, false, nil)
		must(c.t, err)
		c.finds("warning dlq-drops work.dlq", saying("auto-delete"))
	},
	"a quorum dead-letter queue fed by a quorum queue": func(c *clinic) {
		c.Queue("dlq", quorum)
		c.Policy("dlq", rabbithole.PolicyDefinition{"delivery-limit": 20})
		c.Queue("work", quorum, brokertest.DeadLettersTo("dlq"))
		if c.AtLeast(4, 3) {
			c.cures(c.finds("critical dlq-drops dlq", saying("keeps its delivery count")))
		} else {
			c.finds("warning dlq-drops dlq", saying("Every look"))
		}
	},
	"a ring through the default exchange, by the key that the work queue gives": func(c *clinic) {
		c.Exchange("retry", "fanout", nil)
		c.Queue("lane", ttl(time.Millisecond), dlx(""))
		c.Bind("retry", "", "lane")
		c.Queue("work", dlx("retry"), amqp.Table{"x-dead-letter-routing-key": "work"})
		c.fill("work", 1)
		for range 3 {
			c.Reject("work", 1)
		}
		c.consumed("work", dlx("retry"), amqp.Table{"x-dead-letter-routing-key": "work"})
		c.shows(c.finds("warning dead-letter-cycle lane", saying("through lane and work")), "↺ cycle")
	},
	"a lane whose messages come with a key that leads nowhere": func(c *clinic) {
		c.Exchange("events", "direct", nil)
		c.Exchange("later", "fanout", nil)
		c.Queue("ok.parked")
		c.Queue("work.retry", ttl(time.Millisecond), dlx("events"))
		c.Bind("later", "", "work.retry")
		c.Queue("work", dlx("later"), amqp.Table{"x-dead-letter-routing-key": "again"})
		c.Bind("events", "placed", "work")
		c.cures(c.finds("critical dlx-unroutable work.retry", saying(`"again"`)))
		c.fill("work", 1)
		c.Reject("work", 1)
		c.WaitDepth("work", 1)
	},
	"a lane blocked at its head": func(c *clinic) {
		c.consumed("ok.orders")
		c.consumed("ok.mail")
		brokertest.Eventually(c.t, "the consumers are counted", func() bool {
			queues, err := mgmt.Of(c.client).Queues(c.t.Context())
			return err == nil && !slices.ContainsFunc(queues, func(q mgmt.Queue) bool { return q.Consumers.Value == 0 })
		})
		c.Queue("ok.flowing", brokertest.DeadLettersTo("ok.mail"))
		c.repeat(100*time.Millisecond, func(ch *amqp.Channel) {
			_ = ch.Publish("", "ok.flowing", false, false, expiring(1, "500")[0])
		})
		c.Queue("orderDlxQueue", brokertest.DeadLettersTo("ok.orders"))
		c.Publish("", "orderDlxQueue", append(expiring(1, "86400000"), expiring(40, "1")...)...)
		f := c.finds("warning lane-blocked orderDlxQueue", saying("41 waiting", "leaves for ok.orders"))
		f.Fix += " || test $? = 3"
		c.shows(f, "86400000")
		c.WaitDepth("orderDlxQueue", 1)
		brokertest.Eventually(c.t, "the rest are worked on", func() bool {
			return c.past("ok.orders").Acked.Now() == 40
		})
	},
	"what an alternate exchange catches is unroutable, whatever the queue is called": func(c *clinic) {
		c.Exchange("rest", "fanout", nil)
		c.Queue("catch_all.dead")
		c.Bind("rest", "", "catch_all.dead")
		c.Exchange("events", "direct", amqp.Table{"alternate-exchange": "rest"})
		c.Publish("events", "piad", brokertest.Numbered(2)...)
		c.finds("warning unroutable catch_all.dead", saying("2 messages that events could not route"))
	},
	"a dead-letter queue that nothing is routed to": func(c *clinic) {
		c.Queue("x")
		c.Queue("x.dlq")
		c.cures(c.finds("info unbound-queue x.dlq", saying("x has no dead-letter exchange")))
		c.arrives("x.dlq", func() { c.kill("", "x") })
	},
	"delayed retry": func(c *clinic) {
		if !c.AtLeast(4, 3) {
			c.t.Skip("delayed retry came with RabbitMQ 4.3")
		}
		c.Queue("work.dlq", quorum, c.unlimited(),
			amqp.Table{"x-delayed-retry-type": "all", "x-delayed-retry-min": 600_000})
		c.fill("work.dlq", 1)
		d, _, err := c.Ch.Get("work.dlq", false)
		must(c.t, errors.Join(err, d.Reject(true)))
		c.shows(c.finds("warning delayed-retry work.dlq", saying("1 message hidden", "up to 10 min", "ready again in")),
			"1 delayed")
	},
}

// share gives two quorum queues one policy, and returns a check that the second has kept it.
func (c *clinic) share(first, second string, definition rabbithole.PolicyDefinition) (kept func()) {
	c.Queue(first, quorum)
	c.Queue(second, quorum)
	c.Did(c.Admin.PutPolicy(c.Name, "shared", rabbithole.Policy{
		Pattern: "work", ApplyTo: "queues", Priority: 5, Definition: definition,
	}))
	return func() {
		c.t.Helper()
		q, err := mgmt.Of(c.client).Queue(c.t.Context(), second)
		must(c.t, err)
		if q.Policies.Name != "shared" {
			c.t.Errorf("%s now has the policy %q", second, q.Policies.Name)
		}
	}
}

var sharedPolicyCases = cases{
	"a quorum queue with a shared TTL keeps dead letters after the fix": func(c *clinic) {
		c.Queue("work.dlq", quorum)
		c.Did(c.Admin.PutPolicy(c.Name, "shared", rabbithole.Policy{
			Pattern: "work", ApplyTo: "queues", Definition: rabbithole.PolicyDefinition{"message-ttl": 0},
		}))
		c.cures(c.finds("warning dlq-drops work.dlq", saying("from policy shared")))
		c.arrives("work.dlq", func() { c.fill("work.dlq", 1) })
	},
	"a quorum queue with a shared length limit takes more after the fix": func(c *clinic) {
		c.Queue("ok.dlq")
		kept := c.share("work", "ok.work", rabbithole.PolicyDefinition{
			"max-length":              10,
			"overflow":                "reject-publish",
			"dead-letter-exchange":    "",
			"dead-letter-routing-key": "ok.dlq",
		})
		c.fill("work", 10)
		c.cures(c.finds("critical near-max-length work", saying("10 of 10", "policy shared")))
		brokertest.Eventually(c.t, "the queue takes more", func() bool {
			return !c.refuses("work") && c.Depth("work") > 12
		})
		kept()
	},
	"quorum queues with a shared TTL dead-letter after the fix": func(c *clinic) {
		c.share("work.a", "work.b", rabbithole.PolicyDefinition{"message-ttl": 50})
		c.cures(c.finds("warning limit-without-dlx work.a", saying("affects work.b")))
		c.arrives("work.b.dlq", func() { c.fill("work.b", 1) })
	},
	"an operator policy that would take over is no reason to promise a lift": func(c *clinic) {
		c.Queue("work.dlq", quorum, c.unlimited())
		c.Policy("work.dlq", rabbithole.PolicyDefinition{"message-ttl": 50})
		c.Did(c.Admin.PutOperatorPolicy(c.Name, "cap", rabbithole.OperatorPolicy{
			Pattern: "^work.dlq$", ApplyTo: "queues", Definition: rabbithole.PolicyDefinition{"message-ttl": 100},
		}))
		c.cures(c.finds("warning dlq-drops work.dlq", saying("No policy of yours")))
		c.arrives("work.dlq.overflow", func() { c.fill("work.dlq", 1) })
	},
	"the doctor and a refused read propose the same policy": func(c *clinic) {
		kept := c.share(
			"work.dlq",
			"ok.work",
			rabbithole.PolicyDefinition{"delivery-limit": 0, "max-in-memory-length": 7},
		)
		var found doctor.Finding
		brokertest.Eventually(c.t, "the finding", func() bool {
			facts, err := doctor.Gather(c.t.Context(), c.client)
			must(c.t, err)
			for _, f := range doctor.Diagnose(facts).Findings {
				if f.Check == "dlq-drops" && strings.Contains(f.Evidence, "policy shared") {
					found = f
				}
			}
			return found.Fix != ""
		})
		c.fill("work.dlq", 1)
		c.shows(doctor.Finding{Fix: "! bolthole peek work.dlq --read-only 2>&1"}, found.Fix)
		c.paste(found)
		brokertest.Eventually(c.t, "the read is allowed", func() bool {
			out := c.paste(doctor.Finding{Fix: "bolthole peek work.dlq --read-only 2>&1 || true"})
			return strings.Contains(out, `"n"`)
		})
		kept()
	},
}

// crashing connects, takes what its prefetch allows and dies on the first message, until the test ends.
func (c *clinic) crashing(queue string, prefetch int) {
	url := c.AMQP()
	crash := func() {
		conn, err := amqp.Dial(url)
		if err != nil {
			return
		}
		defer conn.Close()
		if ch, err := conn.Channel(); err == nil && ch.Qos(prefetch, 0, false) == nil {
			if deliveries, err := ch.Consume(queue, "", false, false, false, false, nil); err == nil {
				<-deliveries
			}
		}
	}
	go func() {
		for ; c.t.Context().Err() == nil; time.Sleep(time.Second) {
			crash()
		}
	}()
}

var loopCases = cases{
	"crash-loop": func(c *clinic) {
		c.Queue("work")
		c.fill("work", 8)
		c.crashing("work", 1)
		f := c.finds("critical crash-loop work", saying("crashes and comes back", "0 acks"))
		for range 6 {
			if got := headlines(c.diagnose()); !slices.Equal(got, []string{headline(f)}) {
				c.t.Errorf("another look found %q", got)
			}
		}
		c.shows(f, `"n"`)
	},
	"crash-loop on a quorum queue with a shared policy": func(c *clinic) {
		definition := rabbithole.PolicyDefinition{"max-length": 1000, "overflow": "reject-publish"}
		if c.AtLeast(4, 0) {
			definition["delivery-limit"] = -1
		}
		kept := c.share("work", "ok.work", definition)
		c.fill("work", 1)
		c.crashing("work", 10)
		c.paste(c.finds("critical crash-loop work", saying("after 20 returns")))
		c.arrives("work.dlq", func() {})
		kept()
	},
}
