package guard

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/message"
)

// copySafeSettings are the arguments (without "x-") and policy keys under which a queue treats a copy exactly as
// its original. A queue with any other setting is neither renewed nor rotated.
var copySafeSettings = []string{
	"queue-type", "delivery-limit", "quorum-initial-group-size", "quorum-target-group-size", "target-group-size",
	"queue-leader-locator", "single-active-consumer", "consumer-timeout", "max-in-memory-length", "max-in-memory-bytes",
	"queue-version", "alternate-exchange", "queue-mode", "queue-master-locator",
	"ha-mode", "ha-params", "ha-sync-mode", "ha-sync-batch-size", "ha-promote-on-shutdown", "ha-promote-on-failure",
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
	case !versionTested(f.Version) || f.Version.NackIsFree() && f.Queue.Type != mgmt.Classic:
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

// RotationObstacle says why a classic queue's messages cannot be replaced by copies at its back, or returns "".
func RotationObstacle(f Facts) string {
	if !f.Queue.Policies.Known {
		return "the broker does not show which policies apply to it"
	}
	return cmp.Or(copyDifference(f, f.Queue.Settings(f.Version)), f.CannotPublish)
}

// MessageDifference says how a copy of m would differ from it, or returns "".
// first is the first message that is renewed with it. Whether the broker would
// take the copy at all, with its size and its user_id, has to be asked.
func MessageDifference(m, first message.Message, f Facts) string {
	switch {
	case m.Expiration != "":
		return "it has an expiry, which a copy would start afresh"
	case m.FromAMQP10():
		return "it came by AMQP 1.0, and a copy would lose its subject, its address and more"
	case Overtakes(m, f) != Overtakes(first, f):
		return "it differs in priority from those ahead, so that copies would overtake each other"
	}
	return ""
}

// Overtakes reports whether a copy of m would be delivered ahead of other messages. From 4.0 a quorum queue has two
// priorities. A classic queue has some only by an argument that rules out copies.
func Overtakes(m message.Message, f Facts) bool {
	const highestNormal = 4
	return f.Queue.Type != mgmt.Classic && f.Version.AtLeast(4, 0) && m.Priority > highestNormal
}
