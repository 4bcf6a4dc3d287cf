package message

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	amqp "github.com/rabbitmq/amqp091-go"
)

// In a file, a header value that JSON has a type for is written as itself, and
// any other as an object whose one key names its AMQP type: {"int32": 5}.

const (
	encodedName   = "base64:" // starts a header name that is not UTF-8
	maxShortText  = 255
	maxExactInJQ  = 1 << 53
	typeTagAdvice = `write a type and a value, such as {"int32": 5} or {"table": {...}}`
)

var b64 = base64.StdEncoding

func tag(name string, value any) map[string]any { return map[string]any{name: value} }

func encodeTable(table amqp.Table) map[string]any {
	out := make(map[string]any, len(table))
	for name, value := range table {
		if !utf8.ValidString(name) || strings.HasPrefix(name, encodedName) {
			name = encodedName + b64.EncodeToString([]byte(name))
		}
		out[name] = encodeValue(value)
	}
	return out
}

func encodeValue(value any) any {
	switch v := value.(type) {
	case string:
		if !utf8.ValidString(v) {
			return tag("string_base64", []byte(v))
		}
	case []byte:
		return tag("bytes", b64.EncodeToString(v))
	case int:
		return tag("int32", int32(v))
	case int8, int16, int32, uint8, uint16, uint32:
		return tag(fmt.Sprintf("%T", v), v)
	case int64:
		return tag("int64", exact(v))
	case float32:
		return tag("float32", encodeFloat(float64(v), 32))
	case float64:
		return tag("float64", encodeFloat(v, 64))
	case amqp.Decimal:
		return tag("decimal", fmt.Sprintf("%de-%d", v.Value, v.Scale))
	case time.Time:
		if seconds := v.Unix(); seconds < 0 || seconds > 250e9 { // beyond RFC 3339, as when milliseconds were sent
			return tag("timestamp", exact(seconds))
		}
		return tag("timestamp", v.UTC().Format(time.RFC3339))
	case amqp.Table:
		return tag("table", encodeTable(v))
	case []any:
		items := make([]any, len(v))
		for i, item := range v {
			items[i] = encodeValue(item)
		}
		return items
	}
	return value
}

// exact quotes an integer that jq would round.
func exact(n int64) any {
	if n > maxExactInJQ || n < -maxExactInJQ {
		return strconv.FormatInt(n, 10)
	}
	return n
}

// HasNonFinite reports whether a value is, or holds at any depth, NaN or an infinity. Only a file can have one.
func HasNonFinite(value any) bool {
	switch v := value.(type) {
	case float32:
		return HasNonFinite(float64(v))
	case float64:
		return math.IsNaN(v) || math.IsInf(v, 0)
	case []any:
		return slices.ContainsFunc(v, HasNonFinite)
	case amqp.Table:
		for _, item := range v {
			if HasNonFinite(item) {
				return true
			}
		}
	}
	return false
}

func encodeFloat(f float64, bits int) any {
	text := strconv.FormatFloat(f, 'g', -1, bits)
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return text
	}
	return json.Number(text)
}

// decodeHeaders reads each header with decode. An error names only the outermost header, so that it stays short.
func decodeHeaders(in map[string]any, decode func(name string, in any) (string, any, error)) (amqp.Table, error) {
	table := make(amqp.Table, len(in))
	for written, item := range in {
		name, value, err := decode(written, item)
		if err != nil {
			return nil, fmt.Errorf("header %.60q: %w", written, err)
		}
		table[name] = value
	}
	return table, nil
}

var errLongName = fmt.Errorf("a name is longer than %d bytes", maxShortText)

// decodeEntry reads one name and value of a table in an export.
func decodeEntry(name string, in any) (string, any, error) {
	if encoded, ok := strings.CutPrefix(name, encodedName); ok {
		raw, err := b64.DecodeString(encoded)
		if err != nil {
			return "", nil, err
		}
		name = string(raw)
	}
	if len(name) > maxShortText {
		return "", nil, errLongName
	}
	value, err := decodeValue(in)
	return name, value, err
}

func decodeValue(in any) (value any, err error) {
	switch v := in.(type) {
	case json.Number:
		if strings.ContainsAny(v.String(), ".eE") {
			return v.Float64()
		}
		return v.Int64()
	case []any:
		items := make([]any, len(v))
		for i, item := range v {
			if items[i], err = decodeValue(item); err != nil {
				return nil, err
			}
		}
		return items, nil
	case map[string]any:
		if len(v) != 1 {
			return nil, errors.New(typeTagAdvice)
		}
		for kind, inner := range v {
			value, err = decodeTagged(kind, inner)
		}
		return value, err
	}
	return in, nil
}

func decodeTable(in map[string]any) (amqp.Table, error) {
	table := make(amqp.Table, len(in))
	for written, item := range in {
		name, value, err := decodeEntry(written, item)
		if err != nil {
			return nil, err
		}
		table[name] = value
	}
	return table, nil
}

func decodeTagged(kind string, in any) (any, error) {
	if kind == "table" {
		if table, ok := in.(map[string]any); ok {
			return decodeTable(table)
		}
	}
	parse, ok := scalars[kind]
	if !ok {
		return nil, fmt.Errorf("unknown type %.40q: %s", kind, typeTagAdvice)
	}
	switch in.(type) {
	case string, json.Number:
		if value, err := parse(fmt.Sprint(in)); err == nil {
			return value, nil
		}
	}
	return nil, fmt.Errorf("%.40q is not a valid %s", fmt.Sprint(in), kind)
}

var scalars = map[string]func(string) (any, error){
	"int8": parseInt[int8], "int16": parseInt[int16], "int32": parseInt[int32], "int64": parseInt[int64],
	"uint8": parseInt[uint8], "uint16": parseInt[uint16], "uint32": parseInt[uint32],
	"float32": func(s string) (any, error) {
		f, err := strconv.ParseFloat(s, 32)
		return float32(f), err
	},
	"float64": func(s string) (any, error) { return strconv.ParseFloat(s, 64) },
	"bytes":   func(s string) (any, error) { return b64.DecodeString(s) },
	"string_base64": func(s string) (any, error) {
		raw, err := b64.DecodeString(s)
		return string(raw), err
	},
	"decimal": func(s string) (any, error) {
		digits, places, _ := strings.Cut(s, "e-")
		value, badValue := strconv.ParseInt(digits, 10, 32)
		scale, badScale := strconv.ParseUint(places, 10, 8)
		return amqp.Decimal{Value: int32(value), Scale: uint8(scale)}, errors.Join(badValue, badScale)
	},
	"timestamp": func(s string) (any, error) {
		if seconds, err := strconv.ParseInt(s, 10, 64); err == nil {
			return time.Unix(seconds, 0), nil
		}
		s = strings.Replace(s, " ", "T", 1) // as Python and date(1) write it
		at, err := time.Parse(time.RFC3339, s)
		if err != nil {
			at, err = time.Parse("2006-01-02T15:04:05Z0700", s)
		}
		return time.Unix(at.Unix(), 0), err
	},
}

func parseInt[N int8 | int16 | int32 | int64 | uint8 | uint16 | uint32](s string) (any, error) {
	n, err := strconv.ParseInt(strings.TrimSuffix(s, ".0"), 10, 64)
	if err == nil && int64(N(n)) != n {
		err = strconv.ErrRange
	}
	return N(n), err
}

// Plain returns a header value in the types that JSON and filters have:
// int64, float64, string, bool, time, nil, and lists and maps of them.
func Plain(value any) any {
	switch v := value.(type) {
	case int, int8, int16, int32, uint8, uint16, uint32:
		n, _ := Int(v)
		return n
	case float32:
		f, _ := strconv.ParseFloat(strconv.FormatFloat(float64(v), 'g', -1, 32), 64)
		return Plain(f)
	case float64:
		if math.IsNaN(v) || math.IsInf(v, 0) {
			return fmt.Sprint(v)
		}
	case amqp.Decimal:
		return float64(v.Value) / math.Pow10(int(v.Scale))
	case []byte:
		if utf8.Valid(v) {
			return string(v)
		}
		return encodedName + b64.EncodeToString(v)
	case time.Time:
		if seconds := v.Unix(); seconds < 0 || seconds > 250e9 {
			return seconds
		}
		return v.UTC()
	case amqp.Table:
		out := make(map[string]any, len(v))
		for name, item := range v {
			out[name] = Plain(item)
		}
		return out
	case []any:
		out := make([]any, len(v))
		for i, item := range v {
			out[i] = Plain(item)
		}
		return out
	}
	return value
}
