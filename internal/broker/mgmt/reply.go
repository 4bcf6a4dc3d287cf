package mgmt

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/url"
	"strconv"
	"strings"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/opt"
)

// object is one item of a management API reply. Brokers send [] for an empty
// object, strings for numbers and nothing at all for new items, so a field of
// the wrong shape reads as absent and never fails the item or its list.
// rabbit-hole fails the whole list on such a field, and reads an absent count as 0,
// so the lists of queues, consumers, channels and connections are read this way.
type object map[string]any

// reply is a whole answer, with its 64-bit integers intact.
type reply struct{ value any }

func (r *reply) UnmarshalJSON(doc []byte) (err error) {
	dec := newDecoder(doc)
	if r.value, err = dec.value(); err != nil {
		return err
	}
	return dec.end()
}

func (api API) getObject(ctx context.Context, path string, query url.Values) (object, error) {
	var r reply
	check, query := api.checkFor(path, query)
	if err := api.client.Get(ctx, path, query, &r); err != nil {
		return nil, err
	}
	o, isObject := r.value.(map[string]any)
	list, isList := r.value.([]any)
	switch {
	case isObject && check.keeps(o):
		return o, nil
	case isList && len(list) == 0: // it has none of the columns asked for
		return object{}, nil
	case isObject, isList && strings.Contains(path, "%2F"):
		return nil, api.client.PathDecoded()
	}
	return nil, fmt.Errorf("the management API's answer for %s is not an object", path)
}

var errNotAList = errors.New("it is not a list")

// list decodes one item at a time: ten thousand as maps take ten times the room of their text.
type list[T any] struct {
	check *vhostCheck
	read  func(object) T
	items []T
}

func (l *list[T]) UnmarshalJSON(doc []byte) error {
	dec := newDecoder(doc)
	if dec.PeekKind() != '[' {
		return errNotAList
	}
	l.items = []T{}
	fields := 0
	err := dec.until(']', func() error {
		if dec.PeekKind() != '{' {
			return dec.SkipValue()
		}
		o := make(object, fields)
		err := dec.members(o)
		if err == nil && l.check.keeps(o) {
			l.items = append(l.items, l.read(o))
		}
		fields = len(o)
		return err
	})
	if err != nil {
		return err
	}
	return dec.end()
}

func getList[T any](ctx context.Context, api API, path string, query url.Values, read func(object) T) ([]T, error) {
	check, query := api.checkFor(path, query)
	l := list[T]{check: check, read: read}
	err := api.client.Get(ctx, path, query, &l)
	if !check.keptAll() || errors.Is(err, errNotAList) && strings.Contains(path, "%2F") {
		return nil, api.client.PathDecoded()
	} else if err != nil {
		return nil, err
	}
	return l.items, nil
}

func readEach[T any](list any, read func(object) T) []T {
	items, _ := list.([]any)
	out := make([]T, 0, len(items))
	for _, item := range items {
		if o, ok := item.(map[string]any); ok {
			out = append(out, read(o))
		}
	}
	return out
}

func (o object) child(name string) object {
	child, _ := o[name].(map[string]any)
	return child
}

func (o object) text(name string) string {
	s, _ := o[name].(string)
	return s
}

func (o object) flag(name string) bool { return o[name] == true || o[name] == "true" }

// texts is nil when the list is absent, and empty when it is empty.
func (o object) texts(name string) []string {
	items, ok := o[name].([]any)
	if !ok {
		return nil
	}
	out := make([]string, 0, len(items))
	for _, item := range items {
		if s, ok := item.(string); ok {
			out = append(out, s)
		}
	}
	return out
}

func (o object) digits(name string) string {
	if n, ok := o[name].(json.Number); ok {
		return string(n)
	}
	return o.text(name)
}

func (o object) count(name string) opt.Opt[int64] {
	if o[name] == nil { // Many are absent, and strconv's error is costly.
		return opt.Opt[int64]{}
	}
	n, err := strconv.ParseInt(o.digits(name), 10, 64)
	if err != nil {
		return opt.Opt[int64]{}
	}
	return opt.Some(n)
}

func (o object) number(name string) opt.Opt[float64] {
	if o[name] == nil {
		return opt.Opt[float64]{}
	}
	n, err := strconv.ParseFloat(o.digits(name), 64)
	if err != nil || math.IsNaN(n) || math.IsInf(n, 0) {
		return opt.Opt[float64]{}
	}
	return opt.Some(n)
}

// Flow is one of the broker's message counters.
type Flow struct {
	Total opt.Opt[int64]   `json:"total"`
	Rate  opt.Opt[float64] `json:"rate"` // a second, over the last few seconds
}

var noFlow = Flow{opt.Some[int64](0), opt.Some(0.0)}

// flow reads a counter from message_stats. The broker leaves out a counter
// that has never moved, so beside others that are there, an absent one is 0.
func (o object) flow(name string) Flow {
	stats := o.child("message_stats")
	if len(stats) > 0 && stats[name] == nil && stats[name+"_details"] == nil {
		return noFlow
	}
	return Flow{stats.count(name), stats.child(name + "_details").number("rate")}
}

// table reads arguments or a policy definition; numbers become int64 or float64.
func (o object) table(name string) amqp.Table { return Table(o.child(name)) }

// Table is TableValue for an object.
func Table(members map[string]any) amqp.Table { return TableValue(members).(amqp.Table) }

// tableOrNil spares each of many queues and bindings an empty map.
func (o object) tableOrNil(name string) amqp.Table {
	if len(o.child(name)) == 0 {
		return nil
	}
	return o.table(name)
}

// TableValue turns JSON, decoded with UseNumber, into the values of an AMQP table.
func TableValue(v any) any {
	switch v := v.(type) {
	case json.Number:
		if n, err := v.Int64(); err == nil {
			return n
		}
		if n, err := v.Float64(); err == nil {
			return n
		}
		return string(v)
	case map[string]any:
		table := make(amqp.Table, len(v))
		for name, item := range v {
			table[name] = TableValue(item)
		}
		return table
	case []any:
		for i, item := range v {
			v[i] = TableValue(item)
		}
	}
	return v
}
