package message

import (
	"encoding/json"
	"regexp"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// plainWord matches words, numbers and hex ids. Many are also valid base64, but base64 seldom looks like them.
var plainWord = regexp.MustCompile(`^[A-Z]?[a-z0-9]+$`)

// guessFromGo inverts what Go's encoding/json makes of an amqp.Table, which is how rabtap and rabbitmq-dump-queue both
// write headers. Bytes and times become text with no mark, so text stays text.
func guessFromGo(in any) (any, string) {
	switch v := in.(type) {
	case nil:
		return nil, "sent as void, but the dump writes an empty list the same way"
	case json.Number:
		return likeliestNumber(v), "sent as int64, or float64 if not whole, but the dump does not record which type " +
			"a number had"
	case string:
		if at, err := time.Parse(time.RFC3339, v); err == nil && at.Format(time.RFC3339) == v {
			return v, "sent as text, but the dump writes a timestamp the same way"
		}
		if raw, err := b64.DecodeString(v); err == nil && v != "" && b64.EncodeToString(raw) == v &&
			!plainWord.MatchString(v) {
			return v, "sent as text, but it is valid base64, which is how the dump writes bytes"
		}
	case map[string]any:
		if decimal, ok := goDecimal(v); ok {
			return decimal, "sent as a decimal, but the dump writes a table of Scale and Value the same way"
		}
	}
	return in, ""
}

func goDecimal(in map[string]any) (amqp.Decimal, bool) {
	scale, _ := in["Scale"].(json.Number)
	value, _ := in["Value"].(json.Number)
	places, badScale := parseInt[uint8](scale.String())
	digits, badValue := parseInt[int32](value.String())
	decimal := amqp.Decimal{Scale: places.(uint8), Value: digits.(int32)}
	return decimal, len(in) == 2 && badScale == nil && badValue == nil
}
