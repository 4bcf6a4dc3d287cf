package doctor_test

import (
	"slices"
	"sync/atomic"
	"time"

	rabbithole "github.com/michaelklishin/rabbit-hole/v3"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/doctor"
	"github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

// The look-alikes that are healthy only at a certain pace are in pace_test.go, since a busy machine keeps no pace.
var consumerCases = cases{
	"no-consumers": func(c *clinic) {
		c.Queue("ok.empty")
		c.consumed("ok.work")
		brokertest.Eventually(c.t, "the consumer that makes ok.lane a retry lane is counted", func() bool {
			queues, err := mgmt.Of(c.client).Queues(c.t.Context())
			return err == nil && slices.ContainsFunc(queues, func(q mgmt.Queue) bool { return q.Consumers.Value > 0 })
		})
		c.Queue("ok.lane", ttl(time.Hour), brokertest.DeadLettersTo("ok.work"))
		c.fill("ok.lane", 5)
		c.Queue("ok.stream", brokertest.Type("stream"))
		c.fill("ok.stream", 5)

		c.Queue("alerts")
		c.fill("alerts", 12)
		c.shows(c.finds("critical no-consumers alerts", saying("12 ready and no consumer", "12 messages arrived")),
			"alerts", "classic")
	},
	"a queue that is polled has no need of consumers": func(c *clinic) {
		c.Queue("polled")
		c.fill("polled", 5)
		c.finds("critical no-consumers polled", nil)
		_, _, err := c.Ch.Get("polled", true)
		must(c.t, err)
		c.until("no finding", func(r doctor.Report) bool { return len(r.Findings) == 0 })
		c.WaitDepth("polled", 4)
	},
	"falling-behind": func(c *clinic) {
		c.patience = trendPatience
		c.Queue("work")
		c.start(worker{name: "work", queue: "work", prefetch: 1, handle: ackAfter(200 * time.Millisecond)})
		c.fill("work", 100)
		c.keepFilling("work", 40*time.Millisecond)
		c.shows(c.finds("warning falling-behind work", saying("growing by", "to 1 consumer", "to keep up")), "work")
	},
	"stuck-consumer": func(c *clinic) {
		c.Queue("ok.long-job")
		c.start(worker{name: "encoder", queue: "ok.long-job", prefetch: 1})
		c.fill("ok.long-job", 1)
		c.consumed("ok.standby", amqp.Table{"x-single-active-consumer": true})
		c.start(worker{name: "standby", queue: "ok.standby", prefetch: 10})
		c.fill("ok.standby", 20)

		c.Queue("work")
		hung := c.start(worker{name: "hung", queue: "work", prefetch: 5})
		c.fill("work", 8)
		c.paste(c.finds("warning stuck-consumer work",
			saying("5 messages held", "hung (127.0.0.1)", "3 more are ready")))
		c.WaitDepth("work", 8)
		brokertest.Eventually(c.t, "the consumer is disconnected", hung.IsClosed)
		if c.Conn.IsClosed() {
			c.t.Error("the fix closed another connection too")
		}
	},
	"stuck-consumer among working ones": func(c *clinic) {
		c.Queue("work", brokertest.Type("quorum"))
		c.start(worker{name: "hung", queue: "work", prefetch: 5})
		c.fill("work", 5)
		c.WaitDepth("work", 0)
		c.start(worker{name: "fine", queue: "work", prefetch: 5, handle: ack})
		c.keepFilling("work", 200*time.Millisecond)
		c.finds("warning stuck-consumer work", saying("1 of 2 consumers, hung (127.0.0.1), acked nothing"))
	},
	"prefetch-hog": func(c *clinic) {
		c.Queue("work")
		c.start(worker{name: "hog", queue: "work", prefetch: 1000})
		c.fill("work", 400)
		c.WaitDepth("work", 0)
		var helped atomic.Int64
		c.start(worker{
			name: "idler", queue: "work", prefetch: 10, handle: func(d amqp.Delivery) { helped.Add(1); ack(d) },
		})
		c.cures(c.finds("warning prefetch-hog work", saying("hog (127.0.0.1) has a prefetch of 1,000", "idler")))
		brokertest.Eventually(c.t, "the idle consumer took over", func() bool { return helped.Load() == 400 })
	},
	"prefetch-hog without a limit": func(c *clinic) {
		c.Queue("work")
		c.patience = mgmt.HistoryLength // so that it does not count as stuck
		c.start(worker{name: "greedy", queue: "work"})
		c.fill("work", 900)
		c.shows(c.finds("warning prefetch-hog work", saying("greedy", "no prefetch")), "greedy")
	},
	"prefetch-hog with auto-ack": func(c *clinic) {
		replies, err := c.Ch.QueueDeclare("", false, true, true, false, nil)
		must(c.t, err)
		_, err = c.Ch.Consume(replies.Name, "", true, true, false, false, nil)
		must(c.t, err)
		c.Queue("work")
		c.start(worker{name: "careless", queue: "work", autoAck: true})
		if f := c.finds("info prefetch-hog work", saying("careless", "auto-ack")); len(f.Also) > 0 {
			c.t.Errorf("a reply queue may use auto-ack, yet: %+v", f)
		}
	},
	"redelivery-storm": func(c *clinic) {
		var requeue atomic.Bool
		c.poison(&requeue)
		c.paste(c.finds("warning redelivery-storm work", saying("0 acks", "without requeue")))
		c.until("the policy", func(doctor.Report) bool {
			q, err := mgmt.Of(c.client).Queue(c.t.Context(), "work")
			return err == nil && q.Policies.Name != ""
		})
		requeue.Store(false)
		c.WaitDepth("work.dlq", 1)
	},
	"redelivery-storm on a quorum queue": func(c *clinic) {
		c.Queue("work", brokertest.Type("quorum"))
		if c.AtLeast(4, 0) {
			c.Policy("work", rabbithole.PolicyDefinition{"delivery-limit": -1})
		}
		c.poison(&atomic.Bool{}, brokertest.Type("quorum"))
		c.paste(c.finds("warning redelivery-storm work", saying("after 20 returns")))
		c.arrives("work.dlq", func() {})
	},
}

// poison puts a message in the queue work that its consumer requeues for as long as it is told to.
func (c *clinic) poison(requeue *atomic.Bool, args ...amqp.Table) {
	requeue.Store(true)
	c.Queue("work", args...)
	c.start(worker{name: "choking", queue: "work", prefetch: 1, handle: func(d amqp.Delivery) {
		time.Sleep(30 * time.Millisecond)
		_ = d.Reject(requeue.Load())
	}})
	c.fill("work", 1)
}
