package doctor_test

import (
	"fmt"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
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
	"partition-skew": func(c *clinic) {
		c.superStream("ok.even", 90, 100, 120)
		c.superStream("clicks", 50, 50, 400)
		c.shows(c.finds("warning partition-skew clicks", saying("holds 80%", "clicks-2 holds 400 of the 500")),
			"clicks-2")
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
