package framework

import (
	"cmp"
	"net/url"
	"strings"
)

var massTransit = framework{
	name:      "MassTransit",
	marks:     []string{"MT-Reason", "MT-Fault-InputAddress", "MT-Fault-ExceptionType", "MT-Fault-Message"},
	errorType: headers("MT-Fault-ExceptionType"),
	errorText: headers("MT-Fault-Message"),
	stack:     headers("MT-Fault-StackTrace"),
	retries:   headers("MT-Fault-RetryCount", "MT-Redelivery-Count"),
	at:        headers("MT-Fault-Timestamp"),
	remove:    []string{"MT-Reason", "MT-Fault-*"},
	spare:     []string{"MT-Fault-Address"}, // the sender's: where faults are to be reported
	counters:  []string{"MT-Redelivery-Count"},
	read: func(p *parked, f *Failure) {
		f.Origin = cmp.Or(f.Origin, massTransitQueue(p.header("MT-Fault-InputAddress")),
			p.withoutSuffix("_error", "_skipped"))
		p.keptItsKey(f)
		if massTransitSkipped(p) {
			f.Error = cmp.Or(f.Error, "skipped: no consumer takes this message type")
		}
	},
	restore: func(e *edit) {
		if massTransitSkipped(&e.parked) {
			e.warn("MassTransit will skip it again unless its queue now has a consumer for its type")
		}
	},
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
