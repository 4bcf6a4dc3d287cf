package message

import (
	"encoding/json"
	"errors"
	"fmt"
)

// rabtapMessage is a message as rabtap writes it with --format json, or saves it with --saveto.
type rabtapMessage struct {
	Exchange, RoutingKey any
	Headers              map[string]any
	Body                 json.RawMessage

	ContentType, ContentEncoding, DeliveryMode, Priority, CorrelationID, ReplyTo any
	Expiration, MessageID, Timestamp, Type, UserID, AppID                        any

	// These describe the delivery to rabtap, and are no part of the message.
	DeliveryTag, Redelivered, XRabtapReceivedTimestamp present
}

const (
	goZeroTime       = "0001-01-01T00:00:00Z"
	firehoseExchange = "amq.rabbitmq.trace"
	perhapsInDatFile = "sent empty, but rabtap --saveto writes the same for a body that it keeps in a .dat file; " +
		"if there is one, import its folder"
)

// decode reads a message that has no .dat file.
func (t *rabtapMessage) decode() (Record, error) {
	rec, err := t.decodeJSON()
	if len(rec.Body) == 0 {
		rec.note(perhapsInDatFile, "body")
	}
	return rec, err
}

func (t *rabtapMessage) decodeJSON() (rec Record, err error) {
	if t.Body == nil {
		return rec, errors.New(`it has no "Body"; write "" for an empty one`)
	}
	if err := json.Unmarshal(t.Body, &rec.Body); err != nil {
		return rec, fmt.Errorf(`rabtap's "Body" must be base64: %w`, err)
	}
	if t.Timestamp == goZeroTime {
		t.Timestamp = nil
	}
	err = rec.decodeUntyped(t.Exchange, t.RoutingKey, map[string]any{
		"content_type": t.ContentType, "content_encoding": t.ContentEncoding, "delivery_mode": t.DeliveryMode,
		"priority": t.Priority, "correlation_id": t.CorrelationID, "reply_to": t.ReplyTo, "expiration": t.Expiration,
		"message_id": t.MessageID, "timestamp": t.Timestamp, "type": t.Type, "user_id": t.UserID, "app_id": t.AppID,
	}, t.Headers, guessFromGo)
	if rec.Exchange == firehoseExchange {
		rec.note("sent as the firehose's record of a message, with that message's own properties inside; "+
			"rabtap pub unwraps it", "headers.properties")
	}
	return rec, err
}

// decodeRabtapFile reads the .json file of a message that rabtap saved. Whether it holds the body is for the caller to
// judge, who can see the rest of the folder.
func decodeRabtapFile(raw []byte) (Record, error) {
	var saved rabtapMessage
	if err := decodeObject(raw, &saved, true); err != nil {
		return Record{}, err
	}
	return saved.decodeJSON()
}
