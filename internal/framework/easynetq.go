package framework

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"strings"
	"time"
	"unicode/utf8"

	amqp "github.com/rabbitmq/amqp091-go"
)

var easyNetQ = framework{
	name:    "EasyNetQ",
	matches: func(p *parked) bool { return strings.HasPrefix(p.Type, "EasyNetQ.SystemMessages.Error") },
	read:    readEasyNetQ,
	restore: restoreEasyNetQ,
}

// easyEnvelope is the body of a parked message. A pointer tells absent from empty.
type easyEnvelope struct {
	Exchange, Queue, Exception, DateTime string
	RoutingKey, Message                  *string
	BasicProperties                      struct {
		ContentType, ContentEncoding, CorrelationID, ReplyTo, MessageID, Type, UserID, AppID string
		DeliveryMode, Priority                                                               uint8
		Timestamp                                                                            int64
		Headers                                                                              map[string]json.RawMessage
	}
}

const easyUnreadable = "its EasyNetQ envelope cannot be read"

func readEasyNetQ(p *parked, f *Failure) {
	f.inEnvelope = true
	var envelope easyEnvelope
	_ = json.Unmarshal(p.Body, &envelope) // After a field of the wrong type, the others are still read.
	f.Origin, f.Stack = cmp.Or(f.Origin, envelope.Queue), cmp.Or(f.Stack, envelope.Exception)
	f.noteTime(envelope.DateTime)
	headers, _, _ := easyHeaders(envelope.BasicProperties.Headers)
	f.noteRedrive(headers)
	if envelope.RoutingKey == nil {
		f.Ambiguous = easyUnreadable
		return
	}
	f.setAddress(envelope.Exchange, *envelope.RoutingKey)
	if envelope.Queue == "" { // The oldest versions do not record it.
		p.inferOrigin(f, f.Exchange, f.Key)
	}
}

func restoreEasyNetQ(e *edit) {
	var envelope easyEnvelope
	if err := json.Unmarshal(e.Body, &envelope); err != nil || envelope.Message == nil {
		e.Refusal = easyUnreadable
		return
	}
	props := envelope.BasicProperties
	inner := amqp.Publishing{
		ContentType: props.ContentType, ContentEncoding: props.ContentEncoding, DeliveryMode: props.DeliveryMode,
		Priority: props.Priority, CorrelationId: props.CorrelationID, ReplyTo: props.ReplyTo,
		MessageId: props.MessageID, Type: props.Type, UserId: props.UserID, AppId: props.AppID,
	}
	if props.Timestamp > 0 {
		inner.Timestamp = time.Unix(props.Timestamp, 0)
	}
	inner.Body, e.Refusal = easyBody(*envelope.Message, props.ContentType)
	if e.Refusal != "" {
		return
	}
	headers, typed, err := easyHeaders(props.Headers)
	inner.Headers = headers
	if err != nil || !fitsAMQP(inner) {
		e.Refusal = "the properties in its EasyNetQ envelope cannot be restored"
		return
	}
	if !typed {
		e.warn("its header types are inferred: this EasyNetQ version did not record them")
	}
	e.unwrap("EasyNetQ", inner)
}

// easyBody undoes the error serializer, which the envelope does not name. The
// default reads the body as UTF-8; the other writes base64.
func easyBody(text, contentType string) (body []byte, refusal string) {
	if strings.ContainsRune(text, utf8.RuneError) {
		return nil, "EasyNetQ stored a binary body as text, which damaged it"
	}
	decoded, err := base64.StdEncoding.DecodeString(text)
	switch {
	case err != nil, text == "", json.Valid([]byte(text)):
		return []byte(text), ""
	case json.Valid(decoded) && !strings.HasPrefix(contentType, "text/"):
		return decoded, ""
	}
	return nil, "the body in its EasyNetQ envelope could be either text or base64"
}
