package doctor_test

import (
	"slices"
	"strings"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/demo"
	"github.com/bolthole-dev/bolthole/internal/doctor"
	"github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

func (c *clinic) play(system string) *demo.Running {
	running, err := demo.Start(c.t.Context(), c.Options(), system)
	must(c.t, err)
	c.t.Cleanup(running.Stop)
	return running
}

// holding names the messages that are ready in a queue, and leaves them there.
func (c *clinic) holding(queue string) (ids []string) {
	ch := c.Channel()
	defer ch.Close()
	for range c.Depth(queue) {
		d, found, err := ch.Get(queue, false)
		if must(c.t, err); found {
			ids = append(ids, d.MessageId)
		}
	}
	return ids
}

// keeps returns a check that a queue still has the messages that it has now.
func (c *clinic) keeps(queue string) func() {
	before := c.holding(queue)
	return func() {
		brokertest.Eventually(c.t, queue+" has all that it had", func() bool {
			now := c.holding(queue)
			return len(before) > 0 && !slices.ContainsFunc(before, func(id string) bool {
				return !slices.Contains(now, id)
			})
		})
	}
}

// applies runs the fix command that a finding names, once that would find it too, and requires a phrase of it.
func (c *clinic) applies(check, subject, phrase string) {
	c.t.Helper()
	facts := func() *doctor.Facts {
		facts, err := doctor.Gather(c.t.Context(), c.client)
		must(c.t, err)
		return facts
	}
	var f doctor.Finding
	brokertest.Eventually(c.t, check+" has a fix for "+subject, func() bool {
		for _, f = range doctor.Diagnose(facts()).Findings {
			if f.Check == check && f.Subject == subject {
				return f.Apply.Known
			}
		}
		return false
	})
	f.Fix = f.Apply.Value + " --yes --wait 1m 2>&1 || test $? = 3"
	c.shows(f, "Applied the fix", phrase)
}

// hasNoOtherFix requires that every fix of a system has been applied.
func (c *clinic) hasNoOtherFix(but ...string) {
	for _, f := range c.diagnose().Findings {
		if f.Apply.Known && !slices.Contains(but, f.Check) {
			c.t.Errorf("not applied: %s", f.Apply.Value)
		}
	}
}

const resolved, eased = "resolved:", "only limits the harm"

var referenceSystems = cases{
	"zoth": func(c *clinic) {
		c.play("zoth")
		c.finds("critical no-consumers alerting.access", nil, "warning unroutable zoth.access",
			"warning dead-letter-cycle emitter.access.dlq",
			"warning dead-letters-waiting emitter.access.dlq", "warning transient-messages emitter.access.dlq")
		kept := c.keeps("emitter.access.dlq")
		c.applies("dead-letter-cycle", "emitter.access.dlq", resolved)
		c.applies("unroutable", "zoth.access", resolved)
		c.Publish("zoth.access", "access.denied", amqp.Publishing{MessageId: "denied"})
		if !slices.Contains(c.holding("zoth.access.unrouted"), "denied") {
			c.t.Error("an unroutable message is still lost")
		}
		kept()
		c.hasNoOtherFix()
	},
	"zoth-hardened, recovered, has no warning": func(c *clinic) {
		running := c.play("zoth-hardened")
		c.finds("warning dead-letters-waiting emitter.access.dlq", nil)
		running.EndOutage()
		report := c.until("no finding", func(r doctor.Report) bool {
			_, err := c.Ch.QueuePurge("emitter.access.dlq", false)
			must(c.t, err)
			return len(r.Findings) == 0
		})
		if len(report.Skipped) > 0 {
			c.t.Errorf("skipped %+v", report.Skipped)
		}
	},
	"payments": func(c *clinic) {
		running := c.play("payments")
		c.finds("critical redelivery-storm payments.refunds", nil, "warning unbound-queue payments.antifraud",
			"warning prefetch-hog payments.settlement")
		c.applies("prefetch-hog", "payments.settlement", resolved)
		c.applies("redelivery-storm", "payments.refunds", eased)
		running.EndOutage()
		brokertest.Eventually(c.t, "the backlog is settled, and the refunds are paid", func() bool {
			settled := 0
			for what, count := range running.Counts() {
				if strings.HasPrefix(what, "settler-") && strings.HasSuffix(what, "handled a message") {
					settled += count
				}
			}
			return settled >= 800 && running.Counts()["refunder paid a refund"] >= 3
		})
		c.hasNoOtherFix()
	},
	"shop": func(c *clinic) {
		c.play("shop")
		brokertest.Eventually(c.t, "billing has failed", func() bool { return c.Depth("billing_error") > 100 })
		kept := c.keeps("billing_error")
		c.applies("dlq-drops", "billing_error", resolved)
		c.Publish("", "billing_error", brokertest.Numbered(1000)...)
		kept()
		c.hasNoOtherFix()
	},
	"orders": func(c *clinic) {
		c.play("orders")
		if c.AtLeast(4, 0) { // Earlier versions have no default delivery limit.
			c.applies("dlq-drops", "orders.dlq", resolved)
			brokertest.Eventually(c.t, "the queue has no limit", func() bool {
				q, err := mgmt.Of(c.client).Queue(c.t.Context(), "orders.dlq")
				return err == nil && q.EnforcedLimit.Value < 0 && q.Ready.Value > 0
			})
			kept := c.keeps("orders.dlq")
			for range 21 {
				kept()
			}
		}
		c.applies("stream-lag", "orders.events", eased)
		c.hasNoOtherFix("stream-lag")
	},
}
