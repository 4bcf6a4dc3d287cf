// Package message is a message apart from any connection: its content, its
// identity, its dead-letter history and its form in a file.
package message

import (
	"strconv"
	"strings"

	amqp "github.com/rabbitmq/amqp091-go"
)

// Message is a body with its properties and headers, and the exchange and
// routing key with which it reached the queue it was read from.
type Message struct {
	amqp.Publishing
	Exchange string
	Key      string
}

// Clone returns a copy whose headers, nested ones too, can be changed freely.
// They are never nil. The body is shared.
func (m Message) Clone() Message {
	m.Headers = cloneValue(m.Headers).(amqp.Table)
	return m
}

func cloneValue(v any) any {
	switch v := v.(type) {
	case amqp.Table:
		out := make(amqp.Table, len(v)+2)
		for name, item := range v {
			out[name] = cloneValue(item)
		}
		return out
	case []any:
		out := make([]any, len(v))
		for i, item := range v {
			out[i] = cloneValue(item)
		}
		return out
	}
	return v
}

// Int reads a header value of any integer type, a whole float or a numeric string.
func Int(v any) (int64, bool) {
	switch n := v.(type) {
	case int:
		return int64(n), true
	case int8:
		return int64(n), true
	case int16:
		return int64(n), true
	case int32:
		return int64(n), true
	case int64:
		return n, true
	case uint8:
		return int64(n), true
	case uint16:
		return int64(n), true
	case uint32:
		return int64(n), true
	case float32:
		return Int(float64(n))
	case float64:
		return int64(n), n == float64(int64(n))
	case string, []byte:
		parsed, err := strconv.ParseInt(strings.TrimSpace(Text(n)), 10, 64)
		return parsed, err == nil
	}
	return 0, false
}

// Text reads a header value that is a string or bytes; any other gives "".
func Text(v any) string {
	switch s := v.(type) {
	case string:
		return s
	case []byte:
		return string(s)
	}
	return ""
}
