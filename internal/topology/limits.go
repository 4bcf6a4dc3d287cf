package topology

import (
	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/human"
)

// Outcome is what a limit does to a message.
type Outcome int

// The outcomes.
const (
	DeadLettered Outcome = iota
	Deleted
	Refused          // a new message is not taken, and the publisher is told if it asked for confirms
	DeletedWithQueue // a queue that is deleted dead-letters nothing
)

// Limit is a setting through which a queue gets rid of messages that no consumer has finished with.
type Limit struct {
	Key     string // as a policy spells it; "" if it is fixed when the queue is declared
	Name    string // "TTL"
	Text    string // "a TTL of 5 s"
	Source  mgmt.Source
	Outcome Outcome
}

// OnLength reports whether the limit acts when the queue is full.
func (l Limit) OnLength() bool { return l.Key == "max-length" || l.Key == "max-length-bytes" }

// Limits lists every limit of a queue. A stream has none: its retention takes nothing away that waits for a reader.
func (t *Topology) Limits(queue string) (limits []Limit) {
	q, found := t.Queue(queue)
	if !found || q.Type == mgmt.Stream {
		return nil
	}
	s := t.Settings(queue)
	removed := Deleted
	if s.DeadLetterExchange.Set() {
		removed = DeadLettered
	}
	overflowed := removed
	if s.Overflow.Value == mgmt.RejectPublish || s.Overflow.Value == mgmt.RejectPublishDLX && removed == Deleted {
		overflowed = Refused
	}
	add := func(key, name, text string, source mgmt.Source, outcome Outcome) {
		if source != "" {
			limits = append(limits, Limit{key, name, text, source, outcome})
		}
	}
	add("message-ttl", "TTL", "a TTL of "+human.Duration(s.MessageTTL.Value), s.MessageTTL.Source, removed)
	add("max-length", "length limit", "a length limit of "+human.Plural(s.MaxLength.Value, "message"),
		s.MaxLength.Source, overflowed)
	add("max-length-bytes", "size limit", "a size limit of "+human.Bytes(s.MaxBytes.Value), s.MaxBytes.Source,
		overflowed)
	add("delivery-limit", "delivery limit", "a delivery limit of "+human.Count(s.DeliveryLimit.Value),
		s.DeliveryLimit.Source, removed)
	add("expires", "expiry", "an expiry of the whole queue after "+human.Duration(s.Expires.Value)+" unused",
		s.Expires.Source, DeletedWithQueue)
	switch {
	case q.Exclusive:
		add("", "exclusive flag", "the exclusive flag, so it goes with its connection", mgmt.FromArgument,
			DeletedWithQueue)
	case q.AutoDelete:
		add("", "auto-delete flag", "the auto-delete flag, so it goes with its last consumer", mgmt.FromArgument,
			DeletedWithQueue)
	case !q.Durable:
		add("", "lack of durability", "no durability, so it goes when its node restarts", mgmt.FromArgument,
			DeletedWithQueue)
	}
	return limits
}

// HoldsDeadLetters reports whether a queue keeps each dead letter until every target has confirmed it. Such
// letters are neither ready nor unacked. Without reject-publish the broker ignores the strategy.
func (t *Topology) HoldsDeadLetters(queue string) bool {
	s := t.Settings(queue)
	return s.DeadLetterExchange.Set() && s.DeadLetterStrategy.Value == "at-least-once" &&
		s.Overflow.Value == mgmt.RejectPublish
}

// LosesRefused reports whether a dead letter from source is lost when target is full and refuses publishes.
// A source that holds its dead letters keeps it. From any other, a quorum queue takes it in spite of its limit.
func (t *Topology) LosesRefused(source, target string) bool {
	q, _ := t.Queue(target)
	return q.Type != mgmt.Quorum && !t.HoldsDeadLetters(source)
}

// Fullness is how near a queue is to the nearer of its length and size limits. It is zero for one with neither.
type Fullness struct {
	Limit
	Used, Most int64
}

// Share is 1 for a queue that is just full.
func (f Fullness) Share() float64 {
	if f.Key != "" && f.Most == 0 && f.Outcome == Refused {
		return 1
	}
	return float64(f.Used) / float64(max(f.Most, 1))
}

// Format writes an amount in the limit's unit.
func (f Fullness) Format(amount int64) string {
	if f.Key == "max-length-bytes" {
		return human.Bytes(amount)
	}
	return human.Count(amount)
}

// Fullness counts as the broker does: ready and delayed messages and held dead letters, but not unacked ones.
func (t *Topology) Fullness(queue string) (nearest Fullness) {
	q, _ := t.Queue(queue)
	s := t.Settings(queue)
	if !s.MaxLength.Set() && !s.MaxBytes.Set() {
		return nearest
	}
	for _, l := range t.Limits(queue) {
		f := Fullness{l, q.Ready.Value + q.Delayed.Value + q.HeldDead.Value, s.MaxLength.Value}
		if l.Key == "max-length-bytes" {
			f = Fullness{l, q.ReadyBytes.Value + q.HeldDeadBytes.Value, s.MaxBytes.Value}
		}
		if l.OnLength() && (nearest.Key == "" || f.Share() > nearest.Share()) {
			nearest = f
		}
	}
	return nearest
}

// WhenFull says what becomes of messages once a queue is full.
func (t *Topology) WhenFull(queue string) string {
	switch outcome := t.Fullness(queue).Outcome; {
	case outcome == Deleted:
		return "each new message deletes the oldest"
	case outcome == Refused:
		return "new messages are refused, which only a publisher with confirms learns of"
	case t.Settings(queue).Overflow.Value == mgmt.DropHead:
		return "each new message pushes the oldest out to the dead-letter exchange"
	}
	return "new messages are refused and dead-lettered"
}
