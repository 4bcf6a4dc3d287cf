package framework

import (
	"cmp"
	"strings"
)

const (
	symfonyStamp      = `X-Message-Stamp-Symfony\Component\Messenger\Stamp\`
	symfonyError      = symfonyStamp + "ErrorDetailsStamp"
	symfonyRedelivery = symfonyStamp + "RedeliveryStamp"
	symfonyFailed     = symfonyStamp + "SentToFailureTransportStamp"
)

// Stamps are headers with the JSON serializer, and part of the body with PHP's, the default.
var symfony = framework{
	name:      "Symfony Messenger",
	marks:     []string{symfonyError, symfonyFailed, symfonyRedelivery, symfonyStamp + "BusNameStamp"},
	claims:    func(p *parked) bool { return isPHPEnvelope(p.Body) },
	errorType: inHeader(symfonyError, "exceptionClass"),
	errorText: inHeader(symfonyError, "exceptionMessage"),
	stack: append(inHeader(symfonyError, "flattenException", "trace_as_string"),
		inHeader(symfonyError, "flattenException", "traceAsString")...),
	at: inHeader(symfonyRedelivery, "redeliveredAt"),
	// With SentToFailureTransportStamp, a second failure is dropped instead of parked.
	remove:   []string{symfonyError, symfonyFailed},
	counters: []string{symfonyRedelivery},
	read:     readSymfony,
	restore: func(e *edit) {
		if strings.Contains(phpEnvelope(e.Body), "SentToFailureTransportStamp") {
			e.warn("Symfony may discard it on a second failure: its PHP body is stamped as already failed")
		}
	},
}

func readSymfony(p *parked, f *Failure) {
	php := phpEnvelope(p.Body)
	f.ErrorType = cmp.Or(f.ErrorType, lastPHPString(php, "exceptionClass"))
	f.Error = cmp.Or(f.Error, lastPHPString(php, "exceptionMessage"))
	f.Stack = cmp.Or(f.Stack, lastPHPString(php, "traceAsString"))

	// Parking adds a last stamp with a count of 0, so the highest is the answer.
	counts := phpInts(php, "retryCount")
	stamps, _ := p.document(symfonyRedelivery).([]any)
	for _, stamp := range stamps {
		if n, ok := table(stamp)["retryCount"].(int64); ok {
			counts = append(counts, n)
		}
	}
	for _, n := range counts {
		f.Retries, f.HasRetries = max(f.Retries, n), true
	}

	// The stamps name a transport, not a queue. But the AMQP transport sends to
	// the failure transport as it sends a retry, with the queue's name as the key.
	parkedHere := p.has(symfonyFailed) || strings.Contains(php, "SentToFailureTransportStamp")
	if parkedHere && p.routes != nil && p.isOtherQueue(p.Key) {
		f.Origin = cmp.Or(f.Origin, p.Key)
	}
	if !p.diedOutside("delay_", f) {
		f.Ambiguous = "Symfony Messenger does not record the failing queue"
		if !parkedHere {
			f.Caution = "Symfony Messenger counts a redelivery as a failed attempt, so each message read here loses one"
		}
	}
}
