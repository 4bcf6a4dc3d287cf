package framework

import (
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/payload"
)

// parseJSON returns a document in header types, so that one kind of value serves for both: tables, lists, and int64
// for whole numbers. What is not JSON is nil, and so is what would not fit the budget for decoding.
func parseJSON(raw []byte) any { return parsePart(raw, payload.Whole) }

// parsePart is parseJSON for a body, of which a framework's own fields may be a tiny part.
func parsePart(raw []byte, want *payload.Shape) any {
	doc := payload.AsJSON(raw)
	defer doc.Close()
	tree, _ := doc.JSON(want)
	return headerValue(tree)
}

func headerValue(v any) any {
	switch v := v.(type) {
	case map[string]any:
		for name, item := range v {
			v[name] = headerValue(item)
		}
		return amqp.Table(v)
	case []any:
		for i, item := range v {
			v[i] = headerValue(item)
		}
	}
	return v
}

// table returns v if it is a table, and otherwise nil, which reads as an empty one.
func table(v any) amqp.Table {
	t, _ := v.(amqp.Table)
	return t
}
