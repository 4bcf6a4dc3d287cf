package framework

import (
	"math"

	amqp "github.com/rabbitmq/amqp091-go"
)

// headerRoom is the default frame_max, less the most that the other properties can take.
const headerRoom = 128<<10 - 4<<10

// fitsAMQP reports whether properties rebuilt from JSON can be published. Ones
// that cannot would cost the whole connection, and so every other message's turn.
func fitsAMQP(p amqp.Publishing) bool {
	for _, s := range []string{
		p.ContentType, p.ContentEncoding, p.CorrelationId, p.ReplyTo, p.MessageId, p.Type, p.UserId, p.AppId,
	} {
		if len(s) > math.MaxUint8 {
			return false
		}
	}
	return p.DeliveryMode <= amqp.Persistent && wireSize(p.Headers) <= headerRoom
}

// wireSize is an upper bound on a header value's encoded size.
func wireSize(v any) int {
	size := 9 // a type tag, and the widest number or a length
	switch v := v.(type) {
	case string:
		size += len(v)
	case []byte:
		size += len(v)
	case []any:
		for _, item := range v {
			size += wireSize(item)
		}
	case amqp.Table:
		for name, item := range v {
			if len(name) > math.MaxUint8 {
				return headerRoom + 1
			}
			size += 1 + len(name) + wireSize(item)
		}
	}
	return size
}
