package message

import (
	"fmt"

	amqp "github.com/rabbitmq/amqp091-go"
)

// Size is the bytes of the body and the header frame.
func (m Message) Size() int64 { return int64(len(m.Body) + m.HeaderSize()) }

// HeaderSize is the size of the frame that carries the properties and headers.
// Unlike a body it cannot be split, so it must fit the broker's frame_max.
func (m Message) HeaderSize() int {
	size := 8 + 14 // framing; class, weight, body size and flags
	for _, s := range [...]string{m.ContentType, m.ContentEncoding, m.CorrelationId,
		m.ReplyTo, m.Expiration, m.MessageId, m.Type, m.UserId, m.AppId} {
		if s != "" {
			size += 1 + len(s)
		}
	}
	size += int(min(m.DeliveryMode, 1) + min(m.Priority, 1))
	if !m.Timestamp.IsZero() {
		size += 8
	}
	if len(m.Headers) > 0 {
		size += valueSize(m.Headers)
	}
	return size
}

func valueSize(value any) int {
	size := 4
	switch v := value.(type) {
	case nil:
		return 0
	case bool, int8, uint8:
		return 1
	case int16, uint16:
		return 2
	case int, int32, uint32, float32:
	case amqp.Decimal:
		return 5
	case string:
		size += len(v)
	case []byte:
		size += len(v)
	case []any:
		for _, item := range v {
			size += 1 + valueSize(item)
		}
	case amqp.Table:
		for name, item := range v {
			size += 2 + len(name) + valueSize(item)
		}
	default:
		return 8
	}
	return size
}

// Sizes is what is known of the largest message that a broker takes.
type Sizes struct {
	Frame   int // the broker's frame_max, or 0 if it has none
	Taken   int // the largest body that the broker has accepted
	Refused int // the smallest body that it has refused, or 0
}

// Settles reports whether earlier probes already tell if the broker takes a body of this size.
func (s Sizes) Settles(body int) bool { return body <= s.Taken || s.Refused > 0 && body >= s.Refused }

// Refusal says why m is known to be too large, or returns "".
func (s Sizes) Refusal(m Message) string {
	switch {
	case s.Refused > 0 && len(m.Body) >= s.Refused:
		return "too large to publish: the body exceeds the broker's max_message_size"
	case s.Frame > 0 && m.HeaderSize() > s.Frame:
		return fmt.Sprintf("too large to publish: its headers exceed the broker's frame_max of %d bytes", s.Frame)
	}
	return ""
}
