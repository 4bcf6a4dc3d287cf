package message

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	amqp "github.com/rabbitmq/amqp091-go"
)

// Other tools write headers as plain JSON, which has fewer types than AMQP, so reading them back takes guesses.

// Caveat is one way in which a message from another tool's file may differ from the one that the tool read.
type Caveat struct {
	Text   string   // the same for every message that it applies to
	Fields []string // spelt as in a filter, such as headers.attempt
}

const damagedText = "sent with the character U+FFFD, which the dump puts in place of bytes that are not UTF-8; " +
	"those bytes cannot be restored"

// note adds a field to the caveat with this text. Calls for one field must follow one another.
func (r *Record) note(text, field string) {
	at := slices.IndexFunc(r.Caveats, func(c Caveat) bool { return c.Text == text })
	if at < 0 {
		r.Caveats = append(r.Caveats, Caveat{Text: text, Fields: []string{field}})
	} else if c := &r.Caveats[at]; c.Fields[len(c.Fields)-1] != field {
		c.Fields = append(c.Fields, field)
	}
}

func (r *Record) noteDamage(text, field string) {
	if strings.ContainsRune(text, utf8.RuneError) && utf8.ValidString(text) {
		r.note(damagedText, field)
	}
}

// guess turns a JSON value into the AMQP value that a tool most likely wrote it for. It returns a caveat if another
// value is written the same way. Lists, and tables that stand for nothing else, are returned as they are.
type guess func(in any) (value any, caveat string)

// decodeUntyped reads all but the body of a message that another tool wrote.
func (r *Record) decodeUntyped(exchange, key any, properties, headers map[string]any, likeliest guess) (err error) {
	delete(properties, "cluster_id") // It is reserved, and clients cannot send it.
	if err := r.decodeFields(exchange, key, properties); err != nil {
		return err
	}
	r.noteDamage(r.Exchange, "exchange")
	r.noteDamage(r.Key, "routing_key")
	for name, text := range r.textProperties() {
		r.noteDamage(*text, name)
	}
	r.Headers, err = decodeHeaders(headers, func(name string, in any) (string, any, error) {
		h := untypedHeader{record: r, field: "headers." + name, likeliest: likeliest}
		if hasKnownTypes(name) {
			h.likeliest = asWritten
		}
		value, err := h.entry(name, in)
		return name, value, err
	})
	r.restoreDeathTimes()
	r.restoreAddress()
	return err
}

// hasKnownTypes reports whether the broker or bolthole wrote a header, with only text, int64 and x-death's times in it.
func hasKnownTypes(name string) bool {
	return name == "x-death" || name == "CC" || slices.Contains(DeliveryHeaders, name) ||
		strings.HasPrefix(name, "x-first-death-") || strings.HasPrefix(name, "x-last-death-") ||
		strings.HasPrefix(name, "x-bolthole-")
}

// asWritten is the guess for a header whose types are known.
func asWritten(in any) (any, string) {
	if number, ok := in.(json.Number); ok {
		return likeliestNumber(json.Number(strings.TrimSuffix(number.String(), ".0"))), ""
	}
	return in, ""
}

// likeliestNumber is an int64 where one can hold the number as it is written, and otherwise a float64.
func likeliestNumber(number json.Number) any {
	if n, err := number.Int64(); err == nil {
		return n
	}
	if f, err := number.Float64(); err == nil {
		return f
	}
	return number // It is beyond a float64, which untypedHeader reports.
}

// restoreDeathTimes gives the times in x-death their type back, since clients that read them expect a timestamp.
func (m *Message) restoreDeathTimes() {
	entries, _ := m.Headers["x-death"].([]any)
	for _, entry := range entries {
		death, _ := entry.(amqp.Table)
		if at, err := scalars["timestamp"](fmt.Sprint(death["time"])); err == nil {
			death["time"] = at
		}
	}
}

// untypedHeader reads one header, and notes the caveats of all that is nested in it under that header's name.
type untypedHeader struct {
	record    *Record
	field     string
	likeliest guess
}

func (h untypedHeader) entry(name string, in any) (any, error) {
	if len(name) > maxShortText {
		return nil, errLongName
	}
	h.record.noteDamage(name, h.field)
	return h.value(in)
}

func (h untypedHeader) value(in any) (value any, err error) {
	value, caveat := h.likeliest(in)
	if caveat != "" {
		h.record.note(caveat, h.field)
	}
	switch v := value.(type) {
	case json.Number:
		return nil, fmt.Errorf("%.40s is too large a number", v)
	case string:
		h.record.noteDamage(v, h.field)
	case []any:
		for i, item := range v {
			if v[i], err = h.value(item); err != nil {
				return nil, err
			}
		}
	case map[string]any:
		for name, item := range v {
			if v[name], err = h.entry(name, item); err != nil {
				return nil, err
			}
		}
		return amqp.Table(v), nil
	}
	return value, nil
}
