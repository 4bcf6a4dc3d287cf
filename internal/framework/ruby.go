package framework

import (
	"maps"
	"regexp"
	"strings"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/message"
)

// rubyHash reads what to_json makes of Bunny's message properties. That is an object, or under Rails a list of name and
// value pairs, or in plain Ruby the text of Hash#inspect. Anything else is nil.
func rubyHash(v any) amqp.Table {
	switch v := v.(type) {
	case string:
		return table(parseJSON([]byte(rubyToken.ReplaceAllStringFunc(v, rubyTokenAsJSON))))
	case []any:
		hash := amqp.Table{}
		for _, item := range v {
			pair, _ := item.([]any)
			if len(pair) != 2 {
				return nil
			}
			hash[message.Text(pair[0])] = pair[1]
		}
		return hash
	}
	return table(v)
}

// rubyToken matches the parts of Hash#inspect that may differ from JSON: a string, a time, a symbol used as a key (in
// the forms before and from Ruby 3.4), an arrow and nil.
var rubyToken = regexp.MustCompile(
	`"(?:[^"\\]|\\.)*"|\d{4}-\d\d-\d\d \d\d:\d\d:\d\d (?:[+-]\d{4}|UTC)|:\w+|\w+:|=>|nil`)

var rubyEscapes = strings.NewReplacer(`\\`, `\\`, `\#`, `#`)

// rubyTokenAsJSON leaves alone the escapes that JSON lacks, such as those of binary data. The whole record is then
// unreadable, which is better than a header that is wrong.
func rubyTokenAsJSON(token string) string {
	switch {
	case token[0] == '"':
		return rubyEscapes.Replace(token)
	case token == "=>":
		return ":"
	case token == "nil":
		return "null"
	case strings.HasSuffix(token, ":"):
		return `"` + strings.TrimSuffix(token, ":") + `":`
	}
	return `"` + strings.TrimPrefix(token, ":") + `"`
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

// rubyTimeLayouts are how an AMQP timestamp, which has whole seconds, comes out in JSON: in plain Ruby and in Rails.
var rubyTimeLayouts = []string{"2006-01-02 15:04:05 -0700", "2006-01-02 15:04:05 UTC", "2006-01-02T15:04:05.000Z07:00"}

// restoreRubyTimes turns the times in a header value back into timestamps, and reports whether it found any. Tables and
// lists are changed in place.
func restoreRubyTimes(v any) (restored any, found bool) {
	restore := func(item any) any {
		item, isTime := restoreRubyTimes(item)
		found = found || isTime
		return item
	}
	switch v := v.(type) {
	case string:
		for _, layout := range rubyTimeLayouts {
			if at, err := time.Parse(layout, v); err == nil && at.Nanosecond() == 0 && at.Unix() >= 0 {
				return time.Unix(at.Unix(), 0), true
			}
		}
	case amqp.Table:
		for name, item := range v {
			v[name] = restore(item)
		}
	case []any:
		for i, item := range v {
			v[i] = restore(item)
		}
	}
	return v, found
}
