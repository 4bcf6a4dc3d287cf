package topology

import (
	"regexp"
	"strings"
)

var (
	// A name with one of these says that the queue holds dead letters.
	deadWords = regexp.MustCompile(
		`(?i)dlq|dead[-_. ]?letter|parking[-_. ]?lot|(?:^|[^a-z])(?:dead|dlx|parked|poison(?:ed)?)(?:$|[^a-z])`)

	// The shared error queues of NServiceBus, Rebus, Symfony and EasyNetQ.
	sharedErrorQueue = regexp.MustCompile(`^(?:(?i:errors?|failed)|EasyNetQ_Default_Error_Queue)$`)

	// An error queue named after its work queue, as by MassTransit, Sneakers,
	// Laravel, Dramatiq and Spring. Without that queue, logs.error and
	// payment.failed are ordinary subscriptions.
	errorSuffix = regexp.MustCompile(
		`^(.+?)[-_.:](?:(?i:errors?|skipped|failed|dlq|dead(?:[-_.]?letters?)?|poison)|XQ)$`)
	errorPrefix = regexp.MustCompile(`^(?i:error|dlq)[-_.:](.+)$`)

	// These names suggest that the broker dead-letters to the queue. The others are used by frameworks that publish.
	brokerFedName = regexp.MustCompile(`(?i)[-_.:](?:dlq|dead(?:[-_.]?letters?)?)$|^dlq[-_.:]`)

	// A capital begins a word too, as in orderDlxQueue.
	camelHump = regexp.MustCompile(`([a-z])([A-Z])`)

	// The delay queues of Celery, NServiceBus, Dramatiq and Laravel.
	frameworkDelay = regexp.MustCompile(`^celery_delayed_\d+$|^nsb\.(?:v2\.)?delay-level-\d+$|\.DQ$|\.delay\.\d+$`)
	delayWords     = regexp.MustCompile(`(?i)(?:^|[^a-z])(?:retry|retries|delay(?:ed)?|wait|backoff)(?:$|[^a-z])`)
)

// lastMatch is where the last match starts, or -1.
func lastMatch(re *regexp.Regexp, name string) int {
	all := re.FindAllStringIndex(name, -1)
	if len(all) == 0 {
		return -1
	}
	return all[len(all)-1][0]
}

// NamedAfter finds the queue that an error queue's name points to.
func (t *Topology) NamedAfter(name string) (string, bool) {
	for _, re := range []*regexp.Regexp{errorSuffix, errorPrefix} {
		if m := re.FindStringSubmatch(name); m != nil && t.Has(QueueNode(m[1])) {
			return m[1], true
		}
	}
	return "", false
}

// roleByName is the role that a queue's name claims, or "".
func (t *Topology) roleByName(i int) Role {
	q, deadLetters := &t.queues[i], t.settingsAt(i).DeadLetterExchange.Set()
	if q.Exclusive || strings.HasPrefix(q.Name, "amq.gen-") { // random letters spell anything
		return ""
	}
	_, hasOwner := t.NamedAfter(q.Name)
	inWords := camelHump.ReplaceAllString(q.Name, "$1 $2")
	dead := lastMatch(deadWords, inWords)
	switch {
	case hasOwner || sharedErrorQueue.MatchString(q.Name) || strings.HasSuffix(q.Name, ".XQ"):
		return DeadLetterQueue
	case deadLetters && frameworkDelay.MatchString(q.Name):
		return RetryLane
	case deadLetters && q.Consumers.Value == 0 && lastMatch(delayWords, inWords) > dead: // dlq.retry, not retry.dlq
		return RetryLane
	case dead >= 0:
		return DeadLetterQueue
	}
	return ""
}
