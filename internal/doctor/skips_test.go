package doctor_test

import (
	"fmt"
	"strings"

	rabbithole "github.com/michaelklishin/rabbit-hole/v3"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/doctor"
	"github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

var skipCases = cases{
	"without the monitoring tag": func(c *clinic) {
		c.client = broker.New(c.User(rabbithole.Permissions{Read: ".*"}, "management"))
		c.Queue("work")
		c.start(worker{name: "hung", queue: "work", prefetch: 5})
		c.fill("work", 8)
		c.Exchange("events", "fanout", nil)
		c.Publish("events", "", brokertest.Numbered(1)...)
		c.finds("warning stuck-consumer work", nil, "warning unbound-exchange events")
		report := c.diagnose()
		for _, check := range []string{
			"node-down", "partition", "blocked-publishers", "prefetch-hog", "stuck-consumer",
		} {
			if reason := skipOf(report, check); !strings.Contains(reason, "monitoring tag") {
				c.t.Errorf("%s was skipped for %q", check, reason)
			}
		}
		if reason := skipOf(report, "alarm"); reason != "" {
			c.t.Errorf("the health check needs no tag, yet: %s", reason)
		}
	},
	"past the bound on close-ups": func(c *clinic) {
		const queues = doctor.MostSuspects + 1
		for i := range queues {
			name := fmt.Sprint("work.", i)
			c.Queue(name)
			_, err := c.Ch.Consume(name, "", false, false, false, false, nil)
			must(c.t, err)
			c.fill(name, 1)
		}
		c.until("a skip", func(r doctor.Report) bool {
			return strings.Contains(skipOf(r, "stuck-consumer"), "50 largest suspects")
		})
	},
}
