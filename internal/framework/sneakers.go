package framework

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"strings"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/message"
)

// The Maxretry handler of Sneakers and Kicks parks a message without its
// properties, which it writes into a JSON record of the failure. That record is
// the retry_info header or, in old versions, the body.
var sneakers = framework{
	name:    "Sneakers",
	markers: []string{"retry_info"},
	matches: func(p *parked) bool {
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
		return record, rubyHash(parseJSON(raw))
	}
	return record, rubyHash(record["properties"])
}

func readSneakers(p *parked, f *Failure) {
	record, properties := sneakersRecord(p)
	f.RetriesByRejecting = true
	f.inEnvelope = isSneakersEnvelope(p)
	f.ErrorType = cmp.Or(f.ErrorType, asText(record["error_class"]))
	f.Error = cmp.Or(f.Error, asText(record["error_message"]), asText(record["error"]))
	f.Stack = cmp.Or(f.Stack, asText(record["backtrace"]))
	f.noteTime(record["failed_at"])
	if attempts, ok := message.Int(record["num_attempts"]); ok {
		f.noteRetries(attempts - 1)
	}
	recorded := message.Message{Publishing: amqp.Publishing{Headers: table(properties["headers"])}}
	f.noteRedrive(recorded.Headers)
	// Several workers may share an error exchange; then only the recorded x-death is right.
	if d, ok := p.newestFailure(recorded.Deaths()); ok {
		f.takeOriginFrom(d)
	}
	f.Origin = cmp.Or(f.Origin, p.queueWithoutSuffix("-error"))
	p.takeParkedKey(f)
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
	if _, found := restoreRubyTimes(e.Headers); found {
		e.warn("headers that read as Ruby times are sent as timestamps: Sneakers does not record header types")
	}
	e.changed("restores the properties and headers that Sneakers recorded")
}
