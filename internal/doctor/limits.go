package doctor

import (
	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/human"
)

// limit is a setting through which a queue gets rid of messages.
type limit struct {
	key    string // in a policy
	short  string
	text   string
	source mgmt.Source
}

func (l limit) onLength() bool { return l.key == "max-length" || l.key == "max-length-bytes" }

// limits are those that dead-letter a message if the queue has somewhere to send it.
func (q *queue) limits() (limits []limit) {
	if s := q.MessageTTL; s.Set() {
		limits = append(limits, limit{"message-ttl", "TTL", "a TTL of " + human.Duration(s.Value), s.Source})
	}
	if s := q.MaxLength; s.Set() {
		limits = append(limits, limit{"max-length", "length limit", "a length limit of " + messages(s.Value), s.Source})
	}
	if s := q.MaxBytes; s.Set() {
		limits = append(limits, limit{
			"max-length-bytes", "size limit", "a size limit of " + human.Bytes(s.Value), s.Source,
		})
	}
	if s := q.DeliveryLimit; s.Set() {
		limits = append(limits, limit{
			"delivery-limit", "delivery limit", "a delivery limit of " + human.Count(s.Value), s.Source,
		})
	}
	return limits
}

// describeLimits words limits for the evidence. They have a cause that other
// queues can share unless one is the queue's own argument.
func (q *queue) describeLimits(limits []limit) (text, cause string) {
	var parts []string
	shared := true
	for _, l := range limits {
		parts = append(parts, l.text+", from "+q.setBy(l.source))
		shared = shared && l.source != mgmt.FromArgument
	}
	text = some(parts)
	if shared {
		cause = text
	}
	return text, cause
}

// lacksDLX reports whether a queue is known to have no dead-letter exchange.
func (q *queue) lacksDLX() bool {
	return q.Type != mgmt.Stream && q.PoliciesKnown && !q.DeadLetterExchange.Set()
}

// yieldsToPolicy reports whether a policy alone decides one of the queue's limits.
func (q *queue) yieldsToPolicy(key string, source mgmt.Source) bool {
	return source == mgmt.FromDefault || source == mgmt.FromPolicy && q.Arguments["x-"+key] == nil
}

// fullness is how near a queue is to its length or size limit.
type fullness struct {
	key         string
	used, limit int64
	source      mgmt.Source
	write       func(int64) string
}

func (f fullness) share() float64 { return float64(f.used) / float64(max(f.limit, 1)) }

func (f fullness) nearlyFull() bool { return f.share() >= 0.8 }

// fullness counts ready messages only, as the broker does.
func (q *queue) fullness() (nearest fullness) {
	if s := q.MaxLength; s.Set() {
		nearest = fullness{"max-length", q.Ready.Value, s.Value, s.Source, human.Count[int64]}
	}
	if s := q.MaxBytes; s.Set() {
		if bytes := (fullness{
			"max-length-bytes", q.ReadyBytes.Value, s.Value, s.Source, human.Bytes[int64],
		}); bytes.share() > nearest.share() {
			return bytes
		}
	}
	return nearest
}
