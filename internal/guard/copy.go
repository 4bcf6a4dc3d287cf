package guard

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/message"
)

// copySafeSettings are the arguments (without "x-") and policy keys under which a quorum queue treats a copy exactly as
// its original. A queue with any other setting is not renewed.
var copySafeSettings = []string{
	"queue-type", "delivery-limit", "quorum-initial-group-size", "quorum-target-group-size", "target-group-size",
	"queue-leader-locator", "single-active-consumer", "consumer-timeout", "max-in-memory-length", "max-in-memory-bytes",
	"queue-version", "alternate-exchange",
	// These do nothing without a length limit or a dead-letter exchange.
	"overflow", "dead-letter-routing-key", "dead-letter-strategy",
}

// copyDifference says how the queue could tell a copy from its original, or returns "".
func copyDifference(f Facts, s mgmt.Settings) string {
	switch {
	case s.DeadLetterExchange.Set():
		return "the queue has a dead-letter exchange, from which a copy could take another road"
	case s.MessageTTL.Set():
		return "the queue has a message TTL, which a copy would start afresh"
	case s.Expires.Set():
		return "the queue expires when unused"
	case s.MaxLength.Set() || s.MaxBytes.Set():
		return "the queue has a length limit, past which a copy would be refused or push another message out"
	case !versionTested(f.Version) || f.Version.NackIsFree():
		// From 4.3 a read uses no return, so little is gained by renewing. Priority 0 also ranks below no priority
		// there, and our AMQP client cannot tell the two apart.
		return fmt.Sprintf("a copy is not provably the same on RabbitMQ %s", f.Version)
	case f.Past.AMQP10:
		return "AMQP 1.0 is in use in the vhost, and a copy of such a message would lose its subject, its address " +
			"and more"
	}
	for _, name := range slices.Sorted(maps.Keys(f.Queue.Arguments)) {
		if key, ok := strings.CutPrefix(name, "x-"); !ok || !slices.Contains(copySafeSettings, key) {
			return fmt.Sprintf("it is unknown what the queue's argument %s would do to a copy", name)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(f.Queue.Policies.Effective)) {
		if !slices.Contains(copySafeSettings, key) {
			return fmt.Sprintf("it is unknown what the policy key %s would do to a copy", key)
		}
	}
	return ""
}

// MessageDifference says how a copy of m would differ from it, or returns "".
// first is the first message that is renewed with it. Whether the broker would
// take the copy at all, with its size and its user_id, has to be asked.
func MessageDifference(m, first message.Message, version broker.Version) string {
	const highestNormal = 4 // from 4.0 a quorum queue has two priorities
	switch {
	case m.Expiration != "":
		return "it has an expiry, which a copy would start afresh"
	case m.FromAMQP10():
		return "it came by AMQP 1.0, and a copy would lose its subject, its address and more"
	case version.AtLeast(4, 0) && m.Priority > highestNormal != (first.Priority > highestNormal):
		return "it differs in priority from those ahead, so that copies would overtake each other"
	}
	return ""
}
