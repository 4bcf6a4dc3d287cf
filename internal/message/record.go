package message

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/bolthole-dev/bolthole/internal/safe"
)

// FormatVersion is the version of exports, backups and rescue files.
const FormatVersion = 1

// Record is a message in a file.
type Record struct {
	Message
	Queue   string   // where it was read, if the file says
	Vhost   string   // of that queue, if the file says
	Caveats []Caveat // how it may differ from the message that the file was made from
}

// recordJSON is one line of an export. Its text fields are of type any
// because text that is not UTF-8 is written with a type tag.
type recordJSON struct {
	Version    float64         `json:"version"`
	ID         string          `json:"id,omitempty"` // as peek shows it; import ignores it
	Queue      string          `json:"queue,omitempty"`
	Vhost      string          `json:"vhost,omitempty"`
	Exchange   any             `json:"exchange"`
	Key        any             `json:"routing_key"`
	Properties map[string]any  `json:"properties"`
	Headers    map[string]any  `json:"headers"`
	Body       json.RawMessage `json:"body,omitempty"`
	BodyBase64 *[]byte         `json:"body_base64,omitempty"`
}

// textProperties maps the name of each text property to its field.
func (m *Message) textProperties() map[string]*string {
	return map[string]*string{
		"content_type": &m.ContentType, "content_encoding": &m.ContentEncoding,
		"correlation_id": &m.CorrelationId, "reply_to": &m.ReplyTo, "expiration": &m.Expiration,
		"message_id": &m.MessageId, "type": &m.Type, "user_id": &m.UserId, "app_id": &m.AppId,
	}
}

// Properties returns the properties that are set, by their AMQP names.
func (m Message) Properties() map[string]any {
	set := map[string]any{}
	for name, text := range m.textProperties() {
		if *text != "" {
			set[name] = *text
		}
	}
	if m.DeliveryMode != 0 {
		set["delivery_mode"] = int64(m.DeliveryMode)
	}
	if m.Priority != 0 {
		set["priority"] = int64(m.Priority)
	}
	if !m.Timestamp.IsZero() {
		set["timestamp"] = m.Timestamp
	}
	return set
}

// Writer writes messages as lossless JSON Lines. A line takes several calls of Write.
type Writer struct {
	w io.Writer
	// Queue and Vhost are recorded as where the messages were read.
	Queue, Vhost string
}

// NewWriter returns a Writer on w.
func NewWriter(w io.Writer) *Writer { return &Writer{w: w} }

// Write adds one message.
func (w *Writer) Write(m Message) error { return w.WriteWithID(m.Fingerprint().String(), m) }

// WriteWithID adds one message, with the id that peek shows for it.
func (w *Writer) WriteWithID(id string, m Message) error {
	r := recordJSON{
		Version: FormatVersion, ID: id, Queue: w.Queue, Vhost: w.Vhost,
		Exchange: encodeValue(m.Exchange), Key: encodeValue(m.Key),
		Properties: m.Properties(), Headers: encodeTable(m.Headers),
	}
	for name, value := range r.Properties {
		switch value.(type) {
		case string:
			r.Properties[name] = encodeValue(value)
		case time.Time:
			r.Properties[name] = encodeValue(value).(map[string]any)["timestamp"]
		}
	}
	head, err := marshal(r)
	if err != nil {
		return err
	}
	// The body is written in pieces, since encoding it whole takes five times its size.
	field, writeBody := `,"body":`, safe.WriteJSONText
	if !utf8.Valid(m.Body) {
		field, writeBody = `,"body_base64":`, safe.WriteJSONBytes
	}
	if _, err = w.w.Write(append(safe.JSON(bytes.TrimSuffix(head, []byte("}\n"))), field...)); err == nil {
		err = writeBody(w.w, m.Body)
	}
	if err == nil {
		_, err = io.WriteString(w.w, "}\n")
	}
	return err
}

func marshal(value any) ([]byte, error) {
	var out bytes.Buffer
	enc := json.NewEncoder(&out)
	enc.SetEscapeHTML(false)
	err := enc.Encode(value)
	return out.Bytes(), err
}

func (r *recordJSON) decode() (rec Record, err error) {
	rec.Queue, rec.Vhost = r.Queue, r.Vhost
	switch {
	case r.Body != nil && r.BodyBase64 != nil:
		return rec, errors.New(`it has both "body" and "body_base64"; keep one`)
	case r.BodyBase64 != nil:
		rec.Body = *r.BodyBase64
	case r.Body == nil || string(r.Body) == "null":
		return rec, errors.New(`it has no "body"; write "" for an empty one`)
	case r.Body[0] == '"':
		var text string
		err = json.Unmarshal(r.Body, &text)
		rec.Body = []byte(text)
	default: // a JSON body that was edited in place
		var compact bytes.Buffer
		err = json.Compact(&compact, r.Body)
		rec.Body = compact.Bytes()
	}
	if err != nil {
		return rec, err
	}
	if rec.Headers, err = decodeHeaders(r.Headers, decodeEntry); err != nil {
		return rec, err
	}
	err = rec.decodeFields(r.Exchange, r.Key, r.Properties)
	return rec, err
}

func (m *Message) decodeFields(exchange, key any, properties map[string]any) (err error) {
	if m.Exchange, err = decodeShortText(exchange); err != nil {
		return fmt.Errorf("exchange: %w", err)
	}
	if m.Key, err = decodeShortText(key); err != nil {
		return fmt.Errorf("routing_key: %w", err)
	}
	texts := m.textProperties()
	for name, value := range properties {
		if value == nil {
			continue
		}
		if err := m.decodeProperty(name, value, texts); err != nil {
			return fmt.Errorf("property %.40q: %w", name, err)
		}
	}
	return nil
}

// Persistent is the delivery mode of a message that outlasts a restart.
const Persistent = 2

// SetProperty sets a property, by its AMQP name, from its value as a person types it.
func (m *Message) SetProperty(name, value string) error {
	var in any = value
	if name == "delivery_mode" || name == "priority" {
		in = json.Number(value)
	}
	return m.decodeProperty(name, in, m.textProperties())
}

func (m *Message) decodeProperty(name string, in any, texts map[string]*string) (err error) {
	var value any
	switch name {
	case "delivery_mode":
		value, err = decodeTagged("uint8", in)
		m.DeliveryMode, _ = value.(uint8)
	case "priority":
		value, err = decodeTagged("uint8", in)
		m.Priority, _ = value.(uint8)
	case "timestamp":
		value, err = decodeTagged("timestamp", in)
		m.Timestamp, _ = value.(time.Time)
	default:
		field, ok := texts[name]
		if !ok {
			return errors.New(`AMQP has no such property; custom values go in "headers"`)
		}
		*field, err = decodeShortText(in)
		_, notNumber := strconv.ParseUint(*field, 10, 63)
		if err == nil && name == "expiration" && *field != "" && notNumber != nil {
			err = errors.New("it must be a number of milliseconds")
		}
	}
	return err
}

func decodeShortText(in any) (string, error) {
	if number, ok := in.(json.Number); ok {
		in = number.String()
	}
	value, err := decodeValue(in)
	text, ok := value.(string)
	switch {
	case err != nil || !ok && in != nil:
		return "", errors.New("it must be text")
	case len(text) > maxShortText:
		return "", fmt.Errorf("it is longer than %d bytes", maxShortText)
	}
	return text, nil
}
