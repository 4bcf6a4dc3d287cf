package framework

import (
	"bytes"
	"math"
	"strconv"
	"strings"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/message"
	"github.com/bolthole-dev/bolthole/internal/payload"
)

// field is a place in a message: a header or the JSON body, then keys within it.
type field struct {
	header string // "" for the body
	path   []string
}

// headers gives one field for each name.
func headers(names ...string) []field {
	fields := make([]field, len(names))
	for i, name := range names {
		fields[i].header = name
	}
	return fields
}

// inHeader is a field inside the header path[0], which holds a table or JSON.
func inHeader(path ...string) []field { return []field{{header: path[0], path: path[1:]}} }

// inBody is a field of a JSON body.
func inBody(path ...string) []field { return []field{{path: path}} }

func (f field) String() string {
	if f.header == "" {
		return strings.Join(f.path, ".")
	}
	return strings.Join(append([]string{f.header}, f.path...), ".")
}

// parked is a message in the queue where it was found.
type parked struct {
	message.Message
	queue  string
	routes Routes // nil without the management API
	keys   *keyRoutes
	docs   map[string]any // parsed JSON by header name; "" is the body
}

func (p *parked) has(header string) bool {
	_, ok := p.Headers[header]
	return ok
}

func (p *parked) header(name string) string { return message.Text(p.Headers[name]) }

// value returns what is at a field, or nil. A list on the way is a history, so
// its last entry is followed.
func (p *parked) value(at field) any {
	if len(at.path) == 0 {
		return p.Headers[at.header]
	}
	var v any
	if at.header == "" {
		v = parsePart(p.Body, shapeOf(at.path))
	} else {
		v = p.document(at.header)
	}
	for _, key := range at.path {
		if list, ok := v.([]any); ok && len(list) > 0 {
			v = list[len(list)-1]
		}
		v = table(v)[key]
	}
	return v
}

// shapeOf is what value looks at on its way along a path.
func shapeOf(path []string) *payload.Shape {
	if len(path) == 0 {
		return payload.Whole
	}
	fields := map[string]*payload.Shape{path[0]: shapeOf(path[1:])}
	return &payload.Shape{Fields: fields, Each: &payload.Shape{Fields: fields}, Items: math.MaxInt}
}

// document returns a header's table or parsed JSON, or the parsed body for "".
func (p *parked) document(header string) any {
	if doc, ok := p.docs[header]; ok {
		return doc
	}
	raw := p.Body
	if header != "" {
		raw = []byte(p.header(header))
		if len(raw) == 0 {
			return p.Headers[header]
		}
	}
	doc := parseJSON(raw)
	if p.docs == nil {
		p.docs = map[string]any{}
	}
	p.docs[header] = doc
	return doc
}

// bodyWithFields returns the body's fields if it is a JSON object with all of these, and otherwise nil. Lists and
// tables among them are empty. It is asked about messages of no framework too, so the body is first searched as text.
func (p *parked) bodyWithFields(names ...string) amqp.Table {
	for _, name := range names {
		if !bytes.Contains(p.Body, []byte(`"`+name+`"`)) {
			return nil
		}
	}
	body := table(parsePart(p.Body, &payload.Shape{Each: &payload.Shape{}}))
	for _, name := range names {
		if body[name] == nil {
			return nil
		}
	}
	return body
}

// fillText sets an empty string from the first of the fields that has text.
func (p *parked) fillText(into *string, fields []field) {
	for _, at := range fields {
		if *into != "" {
			return
		}
		*into = asText(p.value(at))
	}
}

// asText reads text, a numeric code, or a list of lines such as a backtrace.
func asText(v any) string {
	if list, ok := v.([]any); ok {
		lines := make([]string, len(list))
		for i, line := range list {
			lines[i] = message.Text(line)
		}
		return strings.TrimSpace(strings.Join(lines, "\n"))
	}
	if text := message.Text(v); text != "" {
		return text
	}
	if n, ok := message.Int(v); ok {
		return strconv.FormatInt(n, 10)
	}
	return ""
}
