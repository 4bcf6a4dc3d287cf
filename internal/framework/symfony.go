package framework

import (
	"cmp"
	"slices"
	"strings"

	"github.com/bolthole-dev/bolthole/internal/message"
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
	markers:   []string{symfonyError, symfonyFailed, symfonyRedelivery, symfonyStamp + "BusNameStamp"},
	matches:   func(p *parked) bool { return isPHPEnvelope(p.Body) },
	errorType: inHeader(symfonyError, "exceptionClass"),
	errorText: inHeader(symfonyError, "exceptionMessage"),
	stack: append(inHeader(symfonyError, "flattenException", "trace_as_string"),
		inHeader(symfonyError, "flattenException", "traceAsString")...),
	at:       inHeader(symfonyRedelivery, "redeliveredAt"),
	remove:   []string{symfonyError, symfonyFailed},
	counters: []string{symfonyRedelivery},
	read:     readSymfony,
	restore: func(e *edit) {
		// Symfony goes by the last stamp. That is 0 after the failure transport, but not after a dead-letter exchange.
		counts := phpInts(phpEnvelope(e.Body), "retryCount")
		if !e.keepRetries && len(counts) > 0 && counts[len(counts)-1] > 0 {
			e.warn("it does not get its retries back: the count is inside its PHP body, which is not rewritten")
		}
	},
	foresee: func(c *forecast) {
		if isStampedAsFailed(&c.parked, phpEnvelope(c.Body)) {
			c.risk("Symfony may discard it on a second failure: it is stamped as already failed, so it is not parked " +
				"again, and newer versions retry it through the exchange, where it can be lost or reach other queues")
		}
	},
}

var symfonyReturnCost = ReturnCost{
	Framework: "Symfony Messenger",
	Caution: "Symfony Messenger counts a redelivery as a failed attempt if it consumes them there, and discards a " +
		"message that has no retry left and no failure transport to go to",
}

func isStampedAsFailed(p *parked, php string) bool {
	return p.has(symfonyFailed) || strings.Contains(php, `\SentToFailureTransportStamp"`)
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

	switch {
	case isStampedAsFailed(p, php) && p.routes != nil:
		inferSymfonyOrigin(p, f)
	case !p.takeOriginFromDeaths("delay_", f):
		f.Ambiguous = "Symfony Messenger does not record the failing queue"
		f.setAddress("", p.Key)
	}
}

// inferSymfonyOrigin works from the parked message's routing key, since the stamps name a transport and not a queue.
//
// Older versions park a message with its queue's name as the key. Newer ones keep the key of its last delivery, which
// is the queue's name after a retry and the publisher's key otherwise. A message does not show its version.
func inferSymfonyOrigin(p *parked, f *Failure) {
	var candidates, exchanges []string
	namesQueue := p.isOtherQueue(p.Key)
	if namesQueue {
		candidates = append(candidates, p.Key)
	}
	for _, route := range p.routesOfKey(p.Key) {
		// Every fanout in the vhost takes the key, so one counts only if something else ties it to this message.
		related := !route.anyKey || p.Key == "" || slices.Contains(route.queues, p.Key)
		if queues := p.otherQueues(route.queues); related && route.exchange != p.Exchange && len(queues) > 0 {
			candidates, exchanges = append(candidates, queues...), append(exchanges, route.exchange)
		}
	}
	f.NeedsTargetHeader = !namesQueue || slices.ContainsFunc(candidates, func(q string) bool { return q != p.Key })

	if namesQueue && wasRetriedInItsQueue(p, f) {
		candidates = []string{p.Key}
	}
	f.chooseOrigin(candidates, "the key that Symfony parked it with")
	f.setAddress("", p.Key)
	if !namesQueue && len(exchanges) == 1 {
		f.Exchange = exchanges[0]
	}
}

// wasRetriedInItsQueue reports whether the last delivery came straight from a retry. Only the delay queues whose names
// end in "_retry" send a message back by its queue's name.
func wasRetriedInItsQueue(p *parked, f *Failure) bool {
	deaths := p.Deaths()
	if len(deaths) > 0 && deaths[0].Reason == message.Expired && strings.HasPrefix(deaths[0].Queue, "delay_") {
		return strings.HasSuffix(deaths[0].Queue, "_retry")
	}
	return f.Retries > 0
}
