package doctor_test

import (
	"fmt"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/brokertest"
	"github.com/bolthole-dev/bolthole/internal/doctor"
)

var (
	stream = brokertest.Type("stream")
	first  = amqp.Table{"x-stream-offset": "first"}
)

var streamCases = cases{
	"stream-lag of an AMQP reader": func(c *clinic) {
		c.Queue("events", stream, amqp.Table{"x-max-age": "1h"})
		c.fill("events", 500)
		c.start(worker{name: "analytics", queue: "events", prefetch: 1, args: first})
		c.paste(c.finds("warning stream-lag events", saying("analytics (127.0.0.1) is 500 messages behind")))
		brokertest.Eventually(c.t, "the retention has doubled", func() bool {
			q, err := mgmt.Of(c.client).Queue(c.t.Context(), "events")
			return err == nil && q.Settings("").MaxAge.Value == 2*time.Hour
		})
	},
	"stream-lag of a reader that is slower than its publisher": func(c *clinic) {
		c.patience = trendPatience
		c.Queue("events", stream)
		c.fill("events", 500)
		c.keepFilling("events", 50*time.Millisecond)
		c.start(worker{name: "slow", queue: "events", prefetch: 1, args: first, handle: ackAfter(time.Second)})
		c.until("the first burst to be long past", func(doctor.Report) bool { return c.past("events").Published.Ago(c.patience) > 500 })
		c.finds("warning stream-lag events", saying("slow (127.0.0.1)"))
	},
	"a reader that works off a burst does not lag": func(c *clinic) {
		c.patience = trendPatience
		c.Queue("ok.replayed", stream)
		c.fill("ok.replayed", 1)
		c.start(worker{name: "replayer", queue: "ok.replayed", prefetch: 20, args: first, handle: ackAfter(50 * time.Millisecond)})
		brokertest.Eventually(c.t, "the reader is no longer new", func() bool { return c.past("ok.replayed").Delivered.Ago(0) > 0 })
		c.fill("ok.replayed", 1500)
		// On a slow machine the burst lasts long enough to be a steady inflow, until it is seen to have ended.
		brokertest.Eventually(c.t, "the burst is over", func() bool { return c.past("ok.replayed").Published.Ago(c.patience/2) > 1500 })
		c.until("the burst to be long past", func(doctor.Report) bool { return c.past("ok.replayed").Published.Ago(c.patience) > 1500 })
	},
	"partition-skew": func(c *clinic) {
		c.superStream("ok.even", 90, 100, 120)
		c.superStream("clicks", 50, 50, 400)
		c.shows(c.finds("warning partition-skew clicks", saying("holds 80%", "clicks-2 holds 400 of the 500")), "clicks-2")
	},
}

func (c *clinic) past(queue string) mgmt.History {
	c.t.Helper()
	past, err := mgmt.Of(c.client).QueueHistory(c.t.Context(), queue)
	must(c.t, err)
	return past
}

func (c *clinic) superStream(name string, counts ...int) {
	c.Exchange(name, "direct", amqp.Table{"x-super-stream": true})
	for i, count := range counts {
		partition := fmt.Sprint(name, "-", i)
		c.Queue(partition, stream)
		c.Bind(name, partition, partition)
		c.Publish(name, partition, brokertest.Numbered(count)...)
	}
}
