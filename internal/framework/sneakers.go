package framework

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"maps"
	"strings"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/message"
)

// The Maxretry handler of Sneakers and Kicks parks a message without its
// properties, which it writes into a JSON record of the failure. That record is
// the retry_info header or, in old versions, the body.
var sneakers = framework{
	name:  "Sneakers",
	marks: []string{"retry_info"},
	claims: func(p *parked) bool {
		return strings.HasSuffix(p.queue, "-error") && bytes.Contains(p.Body, []byte(`"num_attempts"`)) &&
			isSneakersEnvelope(p)
	},
	read:    readSneakers,
	restore: restoreSneakers,
}

func isSneakersEnvelope(p *parked) bool {
	if p.has("retry_info") {
		return false
	}
	body := table(p.document(""))
	return body["payload"] != nil && body["num_attempts"] != nil && (body["failed_at"] != nil || body["error"] != nil)
}

// sneakersRecord returns the newest failure and the properties in it; either may be nil.
func sneakersRecord(p *parked) (record, properties amqp.Table) {
	doc := p.document("retry_info")
	if isSneakersEnvelope(p) {
		doc = p.document("")
	}
	if history, ok := doc.([]any); ok && len(history) > 0 {
		doc = history[0] // newest first
	}
	record = table(doc)
	if encoded, ok := record["properties"].(string); ok {
		raw, _ := base64.StdEncoding.DecodeString(encoded)
		return record, table(parseJSON(raw))
	}
	return record, table(record["properties"])
}

func readSneakers(p *parked, f *Failure) {
	record, properties := sneakersRecord(p)
	f.ErrorType = cmp.Or(f.ErrorType, asText(record["error_class"]))
	f.Error = cmp.Or(f.Error, asText(record["error_message"]), asText(record["error"]))
	f.Stack = cmp.Or(f.Stack, asText(record["backtrace"]))
	f.failedAt(record["failed_at"])
	if attempts, ok := message.Int(record["num_attempts"]); ok {
		f.count(attempts - 1)
	}
	recorded := message.Message{Publishing: amqp.Publishing{Headers: table(properties["headers"])}}
	f.wrapped(recorded.Headers)
	// Several workers may share an error exchange; then only the recorded x-death is right.
	if d, ok := p.rejection(recorded.Deaths()); ok {
		f.diedIn(d)
	}
	f.Origin = cmp.Or(f.Origin, p.withoutSuffix("-error"))
	p.keptItsKey(f)
}

func restoreSneakers(e *edit) {
	record, properties := sneakersRecord(&e.parked)
	if isSneakersEnvelope(&e.parked) {
		payload, ok := record["payload"].(string)
		body, err := base64.StdEncoding.DecodeString(payload)
		if !ok || err != nil {
			e.Refusal = "the payload in its Sneakers envelope is not base64"
			return
		}
		e.unwrap("Sneakers", amqp.Publishing{Body: body, Headers: e.Headers, DeliveryMode: e.DeliveryMode})
	}
	if properties == nil {
		e.warn("its original properties and headers are lost: Sneakers left no readable record of them")
		return
	}
	restored := rubyProperties(properties)
	restored.Body, restored.DeliveryMode = e.Body, cmp.Or(restored.DeliveryMode, e.DeliveryMode)
	if !fitsAMQP(restored) {
		e.Refusal = "the properties that Sneakers recorded do not fit AMQP's limits"
		return
	}
	e.replace(restored)
	e.changed("restores the properties and headers that Sneakers recorded")
}

// rubyProperties reads the JSON form of Bunny's message properties.
func rubyProperties(p amqp.Table) amqp.Publishing {
	text := func(name string) string { return message.Text(p[name]) }
	octet := func(name string) uint8 { n, _ := message.Int(p[name]); return uint8(n) }
	out := amqp.Publishing{
		ContentType: text("content_type"), ContentEncoding: text("content_encoding"),
		DeliveryMode: octet("delivery_mode"), Priority: octet("priority"),
		CorrelationId: text("correlation_id"), ReplyTo: text("reply_to"), MessageId: text("message_id"),
		Type: text("type"), UserId: text("user_id"), AppId: text("app_id"), Headers: amqp.Table{},
	}
	if at, ok := asTime(p["timestamp"]); ok {
		out.Timestamp = at
	}
	maps.Copy(out.Headers, table(p["headers"]))
	return out
}
