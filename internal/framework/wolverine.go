package framework

import (
	"net/url"
	"strings"
)

// On RabbitMQ, Wolverine sends a deadline as the message's TTL and reads no
// deliver-by header, so a redriven message has none.
var wolverine = framework{
	name:      "Wolverine",
	marks:     []string{"wolverine-protocol-version", "original-destination"},
	claims:    func(p *parked) bool { return p.queue == "wolverine-dead-letter-queue" },
	errorType: headers("exception-type"),
	errorText: headers("exception-message"),
	stack:     headers("exception-stack"),
	retries:   headers("attempts"),
	at:        headers("failed-at"),
	remove:    []string{"exception-type", "exception-message", "exception-stack", "failed-at", "original-destination"},
	counters:  []string{"attempts"},
	read: func(p *parked, f *Failure) {
		// The scheme is the broker's name in the application: rabbitmq://queue/orders.
		if u, err := url.Parse(p.header("original-destination")); err == nil && u.Host == "queue" && f.Origin == "" {
			f.Origin = strings.Trim(u.Path, "/")
		}
	},
}
