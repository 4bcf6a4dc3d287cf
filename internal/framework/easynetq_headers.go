package framework

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	amqp "github.com/rabbitmq/amqp091-go"
)

// easyValue is a header in a current EasyNetQ envelope.
type easyValue struct {
	Type  int
	Value json.RawMessage
}

// easyHeaders rebuilds the headers, and says whether their types were all recorded.
func easyHeaders(raw map[string]json.RawMessage) (all amqp.Table, typed bool, err error) {
	all, typed = amqp.Table{}, true
	for name, text := range raw {
		var v easyValue
		if json.Unmarshal(text, &v) != nil || v.Type == 0 {
			all[name], typed = untypedEasyValue(parseJSON(text)), false
		} else if all[name], err = v.decode(0); err != nil {
			return nil, false, err
		}
	}
	return all, typed, nil
}

// untypedEasyValue reads a header of an old envelope. The .NET client receives
// every string as bytes, so those were written in base64.
func untypedEasyValue(v any) any {
	switch v := v.(type) {
	case string:
		if raw, err := base64.StdEncoding.DecodeString(v); err == nil && utf8.Valid(raw) {
			return string(raw)
		}
	case []any:
		for i, item := range v {
			v[i] = untypedEasyValue(item)
		}
	case amqp.Table:
		for _, wrapped := range []string{"$value", "$values"} { // Json.NET's type annotations
			if inner, ok := v[wrapped]; ok {
				return untypedEasyValue(inner)
			}
		}
		delete(v, "$type")
		for name, item := range v {
			v[name] = untypedEasyValue(item)
		}
	}
	return v
}

var easyScalars = map[int]func(json.RawMessage) (any, error){
	1: func(json.RawMessage) (any, error) { return nil, nil },
	2: as[bool], 3: as[uint8], 4: as[int8], 5: as[int16], 6: as[int32], 7: as[uint32], 8: as[int64],
	9: as[float32], 10: as[float64], 11: easyDecimal, 13: as[string], 17: as[[]byte],
	12: func(raw json.RawMessage) (any, error) {
		seconds, err := strconv.ParseInt(string(raw), 10, 64)
		return time.Unix(seconds, 0), err
	},
	14: func(raw json.RawMessage) (any, error) { // .NET's byte[] is AMQP's string
		var text []byte
		err := json.Unmarshal(raw, &text)
		return string(text), err
	},
}

// Each level of nesting is parsed again, so depth must be bounded.
const easyList, easyTable, easyMaxDepth = 15, 16, 32

func (v easyValue) decode(depth int) (any, error) {
	if scalar, ok := easyScalars[v.Type]; ok {
		return scalar(v.Value)
	}
	switch {
	case v.Type == easyList && depth < easyMaxDepth:
		var items []easyValue
		err := json.Unmarshal(v.Value, &items)
		list := make([]any, len(items))
		for i := 0; i < len(items) && err == nil; i++ {
			list[i], err = items[i].decode(depth + 1)
		}
		return list, err
	case v.Type == easyTable && depth < easyMaxDepth:
		var items map[string]easyValue
		err := json.Unmarshal(v.Value, &items)
		all := amqp.Table{}
		for name, item := range items {
			if err == nil {
				all[name], err = item.decode(depth + 1)
			}
		}
		return all, err
	}
	return nil, fmt.Errorf("header type %d at depth %d", v.Type, depth)
}

func as[T any](raw json.RawMessage) (any, error) {
	var v T
	err := json.Unmarshal(raw, &v)
	return v, err
}

func easyDecimal(raw json.RawMessage) (any, error) {
	whole, fraction, _ := strings.Cut(string(raw), ".")
	value, err := strconv.ParseInt(whole+fraction, 10, 32)
	if len(fraction) > math.MaxUint8 {
		err = strconv.ErrRange
	}
	return amqp.Decimal{Scale: uint8(len(fraction)), Value: int32(value)}, err
}
