package letter

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/message"
	"github.com/bolthole-dev/bolthole/internal/payload"
)

// shown is what a letter that was made for showing keeps of the real one.
type shown struct {
	size   int
	format payload.Format
	err    error // why its body is hidden whole
}

// Redacted reports whether some fields of the letter are to be hidden from people.
func (l *Letter) Redacted() bool { return l.parser.Redaction != nil }

// Shown is the letter as a person may see it: with the values of redacted fields hidden, wherever in it they occur.
// It must not be moved or saved, and no document may be open.
func (l *Letter) Shown() *Letter {
	if !l.Redacted() || l.shown != nil {
		return l
	}
	return l.ShownWith(l.Message.Body)
}

// ShownWith is Shown for the letter as it would be with another body. The values of both bodies are hidden.
func (l *Letter) ShownWith(body []byte) *Letter {
	s := *l
	s.Message.Body = body
	if !l.Redacted() {
		return &s
	}
	h := &hider{Redaction: l.parser.Redaction}
	if !bytes.Equal(body, l.Message.Body) {
		h.hide(new(*l))
	}
	h.hide(&s)
	return &s
}

// Scrub hides the letter's redacted values in a text about it.
func (l *Letter) Scrub(text string) string {
	if !l.Redacted() || l.shown != nil {
		return text
	}
	h := &hider{Redaction: l.parser.Redaction}
	h.hide(new(*l))
	return h.scrubProse(text)
}

// hider redacts one letter. It first collects the values of the redacted fields, and then hides them everywhere.
type hider struct {
	*Redaction
	secrets
	envelopes int // how many JSON texts within JSON are open
}

func (h *hider) hide(l *Letter) {
	m, f := &l.Message, &l.Failure
	texts := map[string][]*string{
		"error": {&f.Error, &f.Stack}, "key": {&l.Key, &m.Key, &f.Key}, "message_id": {&m.MessageId},
		"correlation_id": {&m.CorrelationId}, "app_id": {&m.AppId}, "user_id": {&m.UserId}, "reply_to": {&m.ReplyTo},
		"type": {&m.Type},
	}
	for _, field := range h.plain {
		for _, text := range texts[field] {
			h.add(*text)
		}
	}
	m.Headers = h.withoutFields(m.Headers, h.headers).(amqp.Table)
	h.hideBody(l)

	prose := map[string]string{f.Error: h.scrubProse(f.Error), f.Stack: h.scrubProse(f.Stack)}
	scrub := func(text string) string {
		if scrubbed, ok := prose[text]; ok {
			return scrubbed
		}
		return h.scrub(text)
	}
	for field, all := range texts {
		for _, text := range all {
			if *text = scrub(*text); *text != "" && slices.Contains(h.plain, field) {
				*text = Hidden
			}
		}
	}
	m.Headers = scrubValue(m.Headers, scrub).(amqp.Table)
	l.Deaths = slices.Clone(l.Deaths)
	for i, d := range l.Deaths {
		l.Deaths[i].Keys = make([]string, len(d.Keys))
		for j, key := range d.Keys {
			l.Deaths[i].Keys[j] = scrub(key)
		}
	}
}

// withoutFields copies a header's value, with those that the paths name collected and hidden. A path that leads into a
// text, which may be JSON, hides all of it.
func (h *hider) withoutFields(value any, paths []namePath) any {
	if len(paths) == 0 {
		return value
	}
	if !slices.ContainsFunc(paths, func(p namePath) bool { return len(p) == 0 }) {
		switch v := value.(type) {
		case amqp.Table:
			out := make(amqp.Table, len(v))
			for name, item := range v {
				out[name] = h.withoutFields(item, within(paths, name))
			}
			return out
		case []any:
			out := make([]any, len(v))
			for i, item := range v {
				out[i] = h.withoutFields(item, paths)
			}
			return out
		}
	}
	scrubValue(value, func(text string) string { h.add(text); return text })
	return Hidden
}

// scrubValue copies a header's value, with each scalar that scrub changes replaced by that text.
func scrubValue(value any, scrub func(string) string) any {
	text := message.Text(value)
	switch v := value.(type) {
	case amqp.Table:
		out := make(amqp.Table, len(v))
		for name, item := range v {
			out[name] = scrubValue(item, scrub)
		}
		return out
	case []any:
		out := make([]any, len(v))
		for i, item := range v {
			out[i] = scrubValue(item, scrub)
		}
		return out
	case int32, uint32, int64, uint16, int16, float64:
		text = fmt.Sprint(v)
	}
	if scrubbed := scrub(text); scrubbed != text {
		return scrubbed
	}
	return value
}

var errNameless = errors.New("its fields have no names without its schema")

// hideBody leaves JSON, or text that no field was named in, and otherwise nothing.
func (h *hider) hideBody(l *Letter) {
	s, body := &shown{size: l.Size()}, []byte(Hidden)
	defer func() { l.shown, l.Message.Body = s, body }()
	doc, err := l.Decode()
	if err == nil {
		defer doc.Close()
		_, s.format, _ = doc.Converted()
		var replaced []byte
		if replaced, err = h.withoutBodyFields(doc); err == nil {
			body = replaced
		}
	}
	switch {
	case s.size == 0:
		body = nil
	case len(h.body) == 0 && errors.Is(err, payload.ErrText):
		body = []byte(h.scrub(doc.Text()))
	case err != nil:
		if failure, ok := errors.AsType[*payload.FormatError](err); ok && !errors.Is(err, errNameless) {
			err = fmt.Errorf("it is not valid %s", failure.Format) // The cause may quote the body.
		}
		s.err = fmt.Errorf("the body is hidden whole, as it cannot be redacted: %w", err)
	}
}

func (h *hider) withoutBodyFields(doc *payload.Document) ([]byte, error) {
	if err := h.collect(doc); err != nil {
		return nil, err
	}
	if doc.Numbered() && h.namesBodyFields() {
		return nil, errNameless
	}
	return doc.Replace(h)
}

func (h *hider) collect(doc *payload.Document) error {
	return doc.Walk(func(path []payload.Step, value payload.Scalar) {
		if !h.inBody(path) {
			h.inEnvelope(value, func(inner *payload.Document) { _ = h.collect(inner) }) // It may be no JSON.
		} else if value.IsString || value.Text[0] <= '9' { // true, false and null tell nothing elsewhere
			h.add(string(value.Text))
		}
	})
}

// inEnvelope opens a string that holds a JSON object, as the error envelopes of some frameworks hold the real body.
func (h *hider) inEnvelope(value payload.Scalar, open func(*payload.Document)) {
	const deepest = 2
	if !value.IsString || !bytes.HasPrefix(value.Text, []byte("{")) || h.envelopes == deepest {
		return
	}
	inner := payload.Within(value.Text)
	h.envelopes++
	open(inner)
	h.envelopes--
}

// Value makes a hider a payload.Replacer.
func (h *hider) Value(path []payload.Step) (string, bool) { return Hidden, h.inBody(path) }

// Scalar makes a hider a payload.Replacer.
func (h *hider) Scalar(value payload.Scalar) (string, bool) {
	text := string(value.Text)
	h.inEnvelope(value, func(inner *payload.Document) {
		if replaced, err := inner.Replace(h); err == nil {
			text = string(replaced)
		} else if len(h.body) > 0 && !errors.Is(err, payload.ErrNotJSON) {
			text = Hidden
		}
	})
	text = h.scrub(text)
	return strings.ToValidUTF8(text, "\ufffd"), text != string(value.Text)
}
