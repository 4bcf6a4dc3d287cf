package mgmt

import (
	"math"
	"strconv"
	"time"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/message"
)

// Source says where a setting comes from.
type Source string

// The sources. A setting with none is not set.
const (
	FromArgument       Source = "argument"
	FromPolicy         Source = "policy"
	FromOperatorPolicy Source = "operator policy"
	FromEitherPolicy   Source = "policy or operator policy"
	FromDefault        Source = "default"
)

// Setting is a value in effect, with its source.
type Setting[T any] struct {
	Value  T
	Source Source
}

// Set reports whether the setting has a value. "" and 0 are values: a
// dead-letter exchange of "" is the default exchange.
func (s Setting[T]) Set() bool { return s.Source != "" }

// What a full queue does with one more message.
const (
	DropHead         = "drop-head"
	RejectPublish    = "reject-publish"
	RejectPublishDLX = "reject-publish-dlx"
)

// Settings are what arguments, policies and defaults add up to for one queue.
type Settings struct {
	// PoliciesKnown is false when a policy may apply that the broker does not
	// show. A setting that is not Set is then unknown, not absent.
	PoliciesKnown bool

	DeadLetterExchange, DeadLetterKey, DeadLetterStrategy Setting[string]

	MessageTTL, Expires, ConsumerTimeout Setting[time.Duration]
	MaxLength, MaxBytes, MaxPriority     Setting[int64]
	Overflow                             Setting[string] // drop-head by default
	SingleActiveConsumer                 Setting[bool]
	Mirroring                            Setting[string] // ha-mode of a classic queue

	// With DeliveryLimitKnown, a DeliveryLimit that is not Set means no limit.
	// Without, one that is Set is only an upper bound.
	DeliveryLimit      Setting[int64]
	DeliveryLimitKnown bool

	// DelayedRetry is which returns hide a message, for at most RetryDelay: all, failed or returned.
	DelayedRetry Setting[string]
	RetryDelay   time.Duration

	MaxAge       Setting[time.Duration] // a stream's retention, beside MaxBytes
	SegmentBytes Setting[int64]
}

// defaultDeliveryLimit applies to quorum queues from RabbitMQ 4.0.
const defaultDeliveryLimit = 20

// Settings works out the queue's effective settings on a broker of this version.
func (q Queue) Settings(version broker.Version) Settings {
	s := Settings{PoliciesKnown: q.Policies.Known, DeliveryLimitKnown: true}
	if q.Type == Stream {
		s.MaxBytes = first(q.policyNumber("max-length-bytes"), q.argumentNumber("max-length-bytes"))
		s.SegmentBytes = first(q.policyNumber("stream-max-segment-size-bytes"),
			q.argumentNumber("stream-max-segment-size-bytes"))
		s.MaxAge = maxAge(first(q.policyText("max-age"), q.argumentText("max-age")))
		return s
	}
	s.DeadLetterExchange = q.text("dead-letter-exchange")
	s.DeadLetterKey = q.text("dead-letter-routing-key")
	s.MessageTTL = milliseconds(q.limit("message-ttl"))
	s.Expires = milliseconds(q.limit("expires"))
	s.ConsumerTimeout = milliseconds(q.limit("consumer-timeout"))
	s.MaxLength, s.MaxBytes = q.limit("max-length"), q.limit("max-length-bytes")
	if q.Arguments["x-single-active-consumer"] == true {
		s.SingleActiveConsumer = Setting[bool]{true, FromArgument}
	}
	dropHead := Setting[string]{DropHead, FromDefault}
	if q.Type != Quorum {
		s.Overflow = first(q.text("overflow"), dropHead)
		s.MaxPriority = q.argumentNumber("max-priority")
		s.Mirroring = q.policyText("ha-mode")
		return s
	}

	// Unlike a classic queue, a quorum queue prefers the policy's overflow,
	// and drops the head where it is told reject-publish-dlx.
	s.Overflow = first(q.policyText("overflow"), q.argumentText("overflow"))
	if s.Overflow.Value != RejectPublish && s.Overflow.Value != DropHead {
		s.Overflow = dropHead
	}
	s.DeadLetterStrategy = q.text("dead-letter-strategy")
	if !version.AtLeast(4, 0) {
		s.Expires = milliseconds(first(q.policyNumber("expires"), q.argumentNumber("expires")))
	}
	s.DeliveryLimit, s.DeliveryLimitKnown = q.deliveryLimit(version)
	retry, delay := first(q.policyText("delayed-retry-type"), q.argumentText("delayed-retry-type")),
		q.limit("delayed-retry-min")
	if version.AtLeast(4, 3) && retry.Set() && retry.Value != "disabled" && delay.Value > 0 {
		s.DelayedRetry, s.RetryDelay = retry, milliseconds(first(q.limit("delayed-retry-max"), delay)).Value
	}
	return s
}

func (q Queue) deliveryLimit(version broker.Version) (limit Setting[int64], known bool) {
	limit, known = q.limit("delivery-limit"), q.Policies.Known
	argument := q.argumentNumber("delivery-limit")
	switch {
	case !version.AtLeast(0, 0) && (!limit.Set() || limit.Value < 0):
		return Setting[int64]{}, false
	case !version.AtLeast(0, 0):
		return limit, known && argument.Value >= 0
	case !version.AtLeast(4, 0) && argument.Value < 0:
		// Before 4.0 the lower number wins, and the first return exceeds a negative limit.
		return Setting[int64]{0, FromArgument}, true
	case limit.Value < 0 && version.AtLeast(4, 0):
		return Setting[int64]{}, known
	case limit.Value < 0:
		return Setting[int64]{0, limit.Source}, known
	case !limit.Set() && version.AtLeast(4, 0) && known:
		return Setting[int64]{defaultDeliveryLimit, FromDefault}, true
	}
	return limit, known
}

func first[T any](preferred, other Setting[T]) Setting[T] {
	if preferred.Set() {
		return preferred
	}
	return other
}

// text is a setting for which the argument overrides the policy.
func (q Queue) text(key string) Setting[string] { return first(q.argumentText(key), q.policyText(key)) }

// limit is a setting for which the stricter of argument and policy wins.
func (q Queue) limit(key string) Setting[int64] {
	argument, policy := q.argumentNumber(key), q.policyNumber(key)
	if policy.Set() && stricter(policy.Value, argument.Value) {
		return policy
	}
	return first(argument, policy)
}

func (q Queue) argumentText(key string) Setting[string] {
	return textSetting(q.Arguments["x-"+key], FromArgument)
}

func (q Queue) policyText(key string) Setting[string] {
	return textSetting(q.Policies.Effective[key], q.Policies.source(key))
}

func (q Queue) argumentNumber(key string) Setting[int64] {
	return numberSetting(q.Arguments["x-"+key], FromArgument)
}

func (q Queue) policyNumber(key string) Setting[int64] {
	return numberSetting(q.Policies.Effective[key], q.Policies.source(key))
}

func textSetting(value any, source Source) Setting[string] {
	if text, ok := value.(string); ok {
		return Setting[string]{text, source}
	}
	return Setting[string]{}
}

func numberSetting(value any, source Source) Setting[int64] {
	if n, ok := message.Int(value); ok {
		return Setting[int64]{n, source}
	}
	return Setting[int64]{}
}

// source says which of the two policies gave a key its value, a number or a string.
func (p Policies) source(key string) Source {
	switch p.Effective[key].(type) {
	case string, int64:
		if p.Own[key] == p.Effective[key] {
			return FromPolicy
		}
	}
	switch {
	case p.OperatorName == "":
		return FromPolicy
	case p.Name != "" && p.Own == nil:
		return FromEitherPolicy
	}
	return FromOperatorPolicy
}

func milliseconds(s Setting[int64]) Setting[time.Duration] {
	return Setting[time.Duration]{times(s.Value, time.Millisecond), s.Source}
}

// times saturates, since people write "for ever" as a very large number.
func times(n int64, unit time.Duration) time.Duration {
	return time.Duration(min(n, math.MaxInt64/int64(unit))) * unit
}

const day = 24 * time.Hour

var ageUnits = map[byte]time.Duration{
	'Y': 365 * day, 'M': 30 * day, 'D': day, 'h': time.Hour, 'm': time.Minute, 's': time.Second,
}

func maxAge(s Setting[string]) Setting[time.Duration] {
	if last := len(s.Value) - 1; last > 0 && ageUnits[s.Value[last]] != 0 {
		if n, err := strconv.ParseInt(s.Value[:last], 10, 64); err == nil {
			return Setting[time.Duration]{times(n, ageUnits[s.Value[last]]), s.Source}
		}
	}
	return Setting[time.Duration]{}
}
