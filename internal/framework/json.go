package framework

import (
	"bytes"
	"encoding/json"

	amqp "github.com/rabbitmq/amqp091-go"
)

// parseJSON returns a document in header types, so that one kind of value serves
// for both: tables, lists, and int64 for whole numbers. What is not JSON is nil.
func parseJSON(raw []byte) any {
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	var doc any
	if decoder.Decode(&doc) != nil {
		return nil
	}
	return headerValue(doc)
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
	case json.Number:
		if n, err := v.Int64(); err == nil {
			return n
		}
		if n, err := v.Float64(); err == nil {
			return n
		}
		return v.String()
	}
	return v
}

// table returns v if it is a table, and otherwise nil, which reads as an empty one.
func table(v any) amqp.Table {
	t, _ := v.(amqp.Table)
	return t
}
