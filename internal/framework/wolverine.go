package framework

import (
	"cmp"
	"net/url"
	"strings"
	"time"
)

// wolverineRemembers is how long a durable inbox may know the id of a message that has failed. By default it keeps an
// id for 5 minutes, and deletes older ones once a minute. The rest is a margin.
const wolverineRemembers = 10 * time.Minute

// On RabbitMQ, Wolverine sends a deadline as the message's TTL and reads no
// deliver-by header, so a redriven message has none.
var wolverine = framework{
	name:      "Wolverine",
	markers:   []string{"wolverine-protocol-version", "original-destination"},
	matches:   func(p *parked) bool { return p.queue == "wolverine-dead-letter-queue" },
	errorType: headers("exception-type"),
	errorText: headers("exception-message"),
	stack:     headers("exception-stack"),
	retries:   headers("attempts"),
	at:        headers("failed-at"),
	remove:    []string{"exception-type", "exception-message", "exception-stack", "failed-at", "original-destination"},
	counters:  []string{"attempts"},
	read:      readWolverine,
	foresee: func(c *forecast) {
		if c.failedAt.IsZero() || time.Since(c.failedAt) < wolverineRemembers {
			c.risk("if its endpoint has a durable inbox, Wolverine acks it unhandled as a duplicate for 5 minutes or " +
				"more after its failure, and a canary would still pass")
		}
	},
}

func readWolverine(p *parked, f *Failure) {
	// The scheme is the broker's name in the application: rabbitmq://queue/orders.
	if u, err := url.Parse(p.header("original-destination")); err == nil && u.Host == "queue" {
		f.Origin = cmp.Or(f.Origin, strings.Trim(u.Path, "/"))
	}
	switch {
	case p.diedElsewhere(): // Wolverine turns x-death into text when it republishes, so the broker parked this one.
	case p.has("original-destination"):
		f.Ambiguous = "Wolverine's original-destination does not name a queue"
	default:
		f.Ambiguous = "Wolverine records the failing queue only from version 6.21"
	}
}
