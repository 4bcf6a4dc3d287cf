package framework

import (
	"bytes"
	"cmp"
	"net/url"
	"strings"
)

const massTransitCount = "MT-Redelivery-Count"

var massTransit = framework{
	name:      "MassTransit",
	markers:   []string{"MT-Reason", "MT-Fault-InputAddress", "MT-Fault-ExceptionType", "MT-Fault-Message"},
	errorType: headers("MT-Fault-ExceptionType"),
	errorText: headers("MT-Fault-Message"),
	stack:     headers("MT-Fault-StackTrace"),
	retries:   headers("MT-Fault-RetryCount", massTransitCount),
	at:        headers("MT-Fault-Timestamp"),
	remove:    []string{"MT-Reason", "MT-Fault-*"},
	keep:      []string{"MT-Fault-Address"}, // The sender sets this, to say where faults are to be reported.
	read: func(p *parked, f *Failure) {
		f.Origin = cmp.Or(f.Origin, massTransitQueue(p.header("MT-Fault-InputAddress")),
			p.queueWithoutSuffix("_error", "_skipped"))
		p.takeParkedKey(f)
		if !f.HasRetries && massTransitCountIsInBody(p) {
			f.noteRetries(p.value(inBody("headers", massTransitCount)[0]))
		}
		if massTransitSkipped(p) {
			f.Error = cmp.Or(f.Error, "skipped: no consumer takes this message type")
		}
	},
	restore: func(e *edit) {
		if massTransitSkipped(&e.parked) {
			e.warn("MassTransit will skip it again unless its queue now has a consumer for its type")
		}
		switch {
		case e.keepRetries:
		case massTransitCountIsInBody(&e.parked):
			e.warn("it does not get its redeliveries back: MassTransit reads " + massTransitCount +
				" from the envelope in its body, which is not rewritten")
		default:
			e.removeHeaders("resets ", []string{massTransitCount}, nil)
		}
	},
}

// massTransitCountIsInBody reports whether the consumer will read the count from the body. It does with every
// serializer but the raw ones, and the header then only repeats the count. An envelope that is not JSON may be
// encrypted, so there the header is the evidence.
func massTransitCountIsInBody(p *parked) bool {
	return bytes.Contains(p.Body, []byte(massTransitCount)) ||
		p.has(massTransitCount) && strings.HasPrefix(p.ContentType, "application/vnd.masstransit") &&
			!strings.HasPrefix(p.ContentType, "application/vnd.masstransit+json")
}

func massTransitSkipped(p *parked) bool { return p.header("MT-Reason") == "dead-letter" }

// massTransitQueue reads rabbitmq://host/[vhost/]name. The name is an exchange's;
// the queue shares it unless an option says otherwise.
func massTransitQueue(address string) string {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" {
		return ""
	}
	return cmp.Or(u.Query().Get("queue"), u.Path[strings.LastIndex(u.Path, "/")+1:])
}
