package message

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/bolthole-dev/bolthole/internal/safe"
)

// FormatVersion is the version of exports, backups and rescue files.
const FormatVersion = 1

// Record is a message in a file.
type Record struct {
	Message
	Queue string // where it was read, if the file says
}

// recordJSON is one line of an export. Its text fields are of type any
// because text that is not UTF-8 is written with a type tag.
type recordJSON struct {
	Version    float64         `json:"version"`
	ID         string          `json:"id,omitempty"` // as peek shows it; import ignores it
	Queue      string          `json:"queue,omitempty"`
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

// Writer writes messages as lossless JSON Lines, one Write call a line.
type Writer struct {
	w io.Writer
	// Queue is recorded as where the messages were read.
	Queue string
}

// NewWriter returns a Writer on w.
func NewWriter(w io.Writer) *Writer { return &Writer{w: w} }

// Write adds one message.
func (w *Writer) Write(m Message) error { return w.WriteWithID(m.Fingerprint().String(), m) }

// WriteWithID adds one message, with the id that peek shows for it.
func (w *Writer) WriteWithID(id string, m Message) error {
	r := recordJSON{
		Version: FormatVersion, ID: id, Queue: w.Queue, Exchange: encodeValue(m.Exchange), Key: encodeValue(m.Key),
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
	if utf8.Valid(m.Body) {
		text, err := marshal(string(m.Body))
		if err != nil {
			return err
		}
		r.Body = text
	} else {
		r.BodyBase64 = &m.Body
	}
	line, err := marshal(r)
	if err == nil {
		_, err = w.w.Write(safe.JSON(line))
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
	rec.Queue = r.Queue
	switch {
	case r.Version == 0:
		return rec,
			errors.New(`it has no "version", so it is neither an export nor the management API's "get messages" answer`)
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
	return rec, errors.Join(err, rec.decodeFields(r.Exchange, r.Key, r.Properties, r.Headers, true))
}

func (m *Message) decodeFields(exchange, key any, properties, headers map[string]any, tagged bool) (err error) {
	if m.Headers, err = decodeTable(headers, tagged); err != nil {
		return fmt.Errorf("header %w", err)
	}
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
	value, err := decodeValue(in, true)
	text, ok := value.(string)
	switch {
	case err != nil || !ok && in != nil:
		return "", errors.New("it must be text")
	case len(text) > maxShortText:
		return "", fmt.Errorf("it is longer than %d bytes", maxShortText)
	}
	return text, nil
}

// apiMessage is one item of the management API's "get messages" answer.
type apiMessage struct {
	Exchange   any      `json:"exchange"`
	Key        any      `json:"routing_key"`
	Properties any      `json:"properties"` // [] when there are none
	Payload    string   `json:"payload"`
	Bytes      *float64 `json:"payload_bytes"`
	Encoding   string   `json:"payload_encoding"`
}

func (a *apiMessage) decode() (rec Record, err error) {
	switch a.Encoding {
	case "string", "":
		rec.Body = []byte(a.Payload)
	case "base64":
		if rec.Body, err = b64.DecodeString(a.Payload); err != nil {
			return rec, fmt.Errorf("payload: %w", err)
		}
	default:
		return rec, fmt.Errorf("unknown payload_encoding %.40q", a.Encoding)
	}
	if a.Bytes != nil && len(rec.Body) < int(*a.Bytes) {
		return rec,
			fmt.Errorf(
				`the payload is truncated to %d of %d bytes: get it again without "truncate" or, if you shortened it yourself, remove "payload_bytes"`,
				len(rec.Body), int(*a.Bytes))
	}
	properties, _ := a.Properties.(map[string]any)
	headers, _ := properties["headers"].(map[string]any)
	delete(properties, "headers")
	delete(properties, "cluster_id") // reserved; clients cannot send it
	return rec, rec.decodeFields(a.Exchange, a.Key, properties, headers, false)
}

func decodeRecord(raw []byte) (Record, error) {
	if !utf8.Valid(raw) {
		return Record{}, errors.New("it is not UTF-8; save the file as UTF-8")
	}
	if raw[0] != '{' {
		return Record{}, errors.New("it is not a JSON object")
	}
	var kind struct {
		Version float64
		Payload json.RawMessage
		Scanned json.RawMessage
	}
	dec := json.NewDecoder(bytes.NewReader(raw))
	dec.UseNumber()
	var record interface{ decode() (Record, error) } = &recordJSON{}
	err := json.Unmarshal(raw, &kind)
	switch {
	case err != nil:
	case kind.Version > FormatVersion:
		return Record{}, fmt.Errorf("it is in format version %v; a newer bolthole reads it", kind.Version)
	case kind.Scanned != nil:
		return Record{},
			errors.New("it is the output of peek, which leaves out header types; make the file with export")
	case kind.Version == 0 && kind.Payload != nil:
		record = &apiMessage{}
		err = dec.Decode(record)
	default:
		if kind.Version != 0 {
			dec.DisallowUnknownFields() // a misspelt field would silently lose its value
		}
		err = dec.Decode(record)
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return Record{}, fmt.Errorf("%q cannot be a JSON %s", strings.ToLower(wrong.Field), wrong.Value)
	} else if err != nil {
		return Record{}, errors.New(strings.TrimPrefix(err.Error(), "json: "))
	}
	return record.decode()
}
