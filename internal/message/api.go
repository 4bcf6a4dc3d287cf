package message

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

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
	switch size := float64(len(rec.Body)); {
	case a.Bytes == nil:
	case size < *a.Bytes:
		return rec, fmt.Errorf(`the payload is truncated to %.0f of %.0f bytes: get it again without "truncate" or, `+
			`if you shortened it yourself, remove "payload_bytes"`, size, *a.Bytes)
	case size > *a.Bytes:
		rec.note(`longer than its "payload_bytes", so it was edited, or the file was saved in another encoding`, "body")
	}
	properties, err := apiTable(a.Properties)
	if err != nil {
		return rec, fmt.Errorf(`"properties" %w`, err)
	}
	headers, err := apiTable(properties["headers"])
	if err != nil {
		return rec, fmt.Errorf(`"headers" %w`, err)
	}
	delete(properties, "headers")
	err = rec.decodeUntyped(a.Exchange, a.Key, properties, headers, guessFromAPI)
	return rec, err
}

// apiTable reads an object, which the API writes as [] when it is empty. Anything else would be lost in silence, such
// as the text that PowerShell's ConvertTo-Json puts in place of a nested object.
func apiTable(in any) (map[string]any, error) {
	table, isObject := in.(map[string]any)
	if list, isList := in.([]any); !isObject && in != nil && (!isList || len(list) > 0) {
		return nil, errors.New("must be a JSON object")
	}
	return table, nil
}

// apiBinary starts a value that is not UTF-8. The base64 that follows is in lines of 76 characters.
const apiBinary = "Not UTF-8, base64 is: "

// guessFromAPI inverts rabbit_misc:amqp_value, which writes the same from RabbitMQ 3.10 to 4.3.
func guessFromAPI(in any) (any, string) {
	switch v := in.(type) {
	case json.Number:
		number := likeliestNumber(v)
		if _, whole := number.(int64); whole {
			return number, "sent as int64, but the management API writes smaller integers and timestamps the same way"
		}
		return number, "sent as float64, but the management API writes float32 and decimals the same way, " +
			"the decimal 3.14 as 2.314"
	case string:
		if encoded, ok := strings.CutPrefix(v, apiBinary); ok {
			// The API never encodes valid UTF-8, so such a value is text that only looks encoded.
			if raw, err := b64.DecodeString(encoded); err == nil && !utf8.Valid(raw) {
				return raw, `restored from the management API's base64 and sent as bytes, but it writes text that is ` +
					"not UTF-8 the same way"
			}
			return v, `sent as text, because what follows "Not UTF-8" is not as the management API encodes it`
		}
		if v == "undefined" {
			return nil, `sent as void, but the management API writes the text "undefined" the same way`
		}
		if strings.ContainsFunc(v, func(r rune) bool { return unicode.IsControl(r) && !unicode.IsSpace(r) }) {
			return v, "sent as text with control characters, but the management API writes bytes the same way"
		}
	}
	return in, ""
}
