package mgmt

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/bolthole-dev/bolthole/internal/broker"
)

// Definitions are what a broker would hold once it had imported a definitions file. They have no user, permission or
// URI in them.
type Definitions struct {
	Version  broker.Version
	Vhosts   []string
	Warnings []string

	Queues                     []Queue
	Exchanges                  []Exchange
	Bindings                   []Binding
	Policies, OperatorPolicies []Policy
	Movers                     Movers
}

// ReadDefinitions reads the export of a cluster or of one vhost, or a file written by hand. What names no vhost is in
// the given one. version, if not "", overrules the file's.
func ReadDefinitions(doc []byte, vhost string, version broker.Version) (*Definitions, error) {
	var whole reply
	if err := whole.UnmarshalJSON(doc); err != nil {
		return nil, placeOf(err, doc)
	}
	top, _ := whole.value.(map[string]any)
	r := &definitionsReader{file: top, vhost: vhost, defaultTypes: map[string]string{}, declared: map[declared]bool{}}
	r.Version = cmp.Or(version, broker.Version(cmp.Or(r.file.text("rabbitmq_version"), r.file.text("rabbit_version"))))
	if !slices.ContainsFunc([]string{"vhosts", "queues", "exchanges", "bindings", "policies"}, r.file.has) {
		return nil, errors.New(`it holds no definitions: it should be an object with "queues", "exchanges" or "bindings"`)
	}
	r.each("vhosts", r.readVhost, "name")
	r.each("policies", r.readPolicy, "name", "pattern")
	r.each("parameters", r.readParameter)
	r.each("queues", r.readQueue, "name")
	r.each("exchanges", r.readExchange, "name", "type")
	r.each("bindings", r.readBinding, "source", "destination")
	if r.err != nil {
		return nil, r.err
	}
	if len(r.defaultTypes) == 0 {
		r.in(nil)
	}
	r.Vhosts = slices.Sorted(maps.Keys(r.defaultTypes))
	r.applyPolicies()
	return &r.Definitions, nil
}

// placeOf gives a fault of syntax its line. It quotes none of the file, which may hold secrets.
func placeOf(err error, doc []byte) error {
	fault, ok := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("it ends before its JSON does")
	case !ok:
		return fmt.Errorf("it is not one JSON object: %w", err)
	}
	before := doc[:min(fault.ByteOffset, int64(len(doc)))]
	return fmt.Errorf("line %d, column %d: it is not JSON, which has no comments and no comma before a closing bracket",
		bytes.Count(before, []byte("\n"))+1, len(before)-bytes.LastIndexByte(before, '\n'))
}

func (o object) has(name string) bool { return o[name] != nil }

type declared struct{ vhost, kind, name string }

type definitionsReader struct {
	Definitions
	file         object
	vhost        string
	defaultTypes map[string]string // by vhost; it has every vhost that has been met
	declared     map[declared]bool
	place        string // of the entry in hand
	err          error
}

// each reads the entries of a list, all of which must have some fields of text.
func (r *definitionsReader) each(list string, read func(object), required ...string) {
	entries, isList := r.file[list].([]any)
	if r.place = list; !isList && r.file.has(list) {
		r.fail("it should be a list")
	}
	for i := 0; i < len(entries) && r.err == nil; i++ {
		r.place = fmt.Sprintf("%s[%d]", list, i)
		entry, isObject := entries[i].(map[string]any)
		if !isObject {
			r.fail("it should be an object")
		}
		for _, field := range required {
			if _, isText := entry[field].(string); !isText {
				r.fail("it needs a %q, in quotes", field)
			}
		}
		for _, field := range []string{"arguments", "definition"} {
			_, isTable := entry[field].(map[string]any)
			if items, isList := entry[field].([]any); entry[field] != nil && !isTable && (!isList || len(items) > 0) {
				r.fail("its %q should be an object", field)
			}
		}
		read(entry)
	}
}

func (r *definitionsReader) fail(format string, args ...any) {
	r.err = cmp.Or(r.err, fmt.Errorf("%s: %s", r.place, fmt.Sprintf(format, args...)))
}

func (r *definitionsReader) warn(format string, args ...any) {
	r.Warnings = append(r.Warnings, r.place+": "+fmt.Sprintf(format, args...))
}

// in returns an entry's vhost. The first time, it gives that the exchanges that every vhost has.
func (r *definitionsReader) in(entry object) string {
	vhost := cmp.Or(entry.text("vhost"), r.vhost)
	if _, met := r.defaultTypes[vhost]; !met {
		r.defaultTypes[vhost] = r.file.child("metadata").text("default_queue_type")
		for name, kind := range map[string]string{
			"": "direct", "amq.direct": "direct", "amq.fanout": "fanout", "amq.topic": "topic",
			"amq.headers": "headers", "amq.match": "headers", "amq.rabbitmq.trace": "topic",
		} {
			r.declared[declared{vhost, "exchange", name}] = true
			r.Exchanges = append(r.Exchanges, Exchange{
				Name: name, Vhost: vhost, Type: kind, Durable: true, Internal: name == "amq.rabbitmq.trace",
			})
		}
	}
	return vhost
}

// isNew reports whether nothing has the name yet. The broker keeps the first.
func (r *definitionsReader) isNew(vhost, kind, name string) bool {
	key := declared{vhost, kind, name}
	defer func() { r.declared[key] = true }()
	return !r.declared[key]
}

func (r *definitionsReader) readVhost(o object) {
	vhost := r.in(object{"vhost": o.text("name")})
	r.defaultTypes[vhost] = cmp.Or(o.text("default_queue_type"), o.child("metadata").text("default_queue_type"))
}

func (r *definitionsReader) readQueue(o object) {
	q := readQueue(o)
	q.Vhost = r.in(o)
	fallback := r.defaultTypes[q.Vhost]
	if fallback == "undefined" || !q.Durable || q.AutoDelete {
		fallback = ""
	}
	q.Type = QueueType(cmp.Or(o.child("arguments").text("x-queue-type"), fallback, string(Classic)))
	if r.isNew(q.Vhost, "queue", q.Name) {
		r.Queues = append(r.Queues, q)
	} else {
		r.warn("queue %q is defined twice, and the first counts", q.Name)
	}
}

func (r *definitionsReader) readExchange(o object) {
	e := readExchange(o)
	e.Vhost = r.in(o)
	if !slices.Contains([]string{"direct", "topic", "fanout", "headers"}, e.Type) && !strings.HasPrefix(e.Type, "x-") {
		r.fail("its type, %.40q, should be direct, topic, fanout, headers, or a plugin's x-…", e.Type)
	}
	if r.isNew(e.Vhost, "exchange", e.Name) {
		r.Exchanges = append(r.Exchanges, e)
	}
}

func (r *definitionsReader) readBinding(o object) {
	b, kind := readBinding(o), o.text("destination_type")
	b.Vhost = r.in(o)
	switch {
	case kind != "queue" && kind != "exchange":
		r.fail(`its "destination_type" should be "queue" or "exchange"`)
	case b.Source == "": // The default exchange takes no binding.
	case !r.declared[declared{b.Vhost, "exchange", b.Source}]:
		r.warn("the binding is left out, since the file has no exchange %q", b.Source)
	case !r.declared[declared{b.Vhost, kind, b.Destination}]:
		r.warn("the binding is left out, since the file has no %s %q", kind, b.Destination)
	case r.isNew(b.Vhost, "binding", fmt.Sprintf("%#v", b)):
		r.Bindings = append(r.Bindings, b)
	}
}

func (r *definitionsReader) readPolicy(o object) { r.addPolicy(&r.Policies, o) }

func (r *definitionsReader) readParameter(o object) {
	value := maps.Clone(o.child("value"))
	switch component := o.text("component"); {
	case value == nil:
	case component == "operator_policy":
		value["name"], value["vhost"] = o["name"], o["vhost"]
		r.addPolicy(&r.OperatorPolicies, value)
	case component == "shovel":
		shovel := Mover{Kind: Shovel, Name: o.text("name"), Vhost: r.in(o)}
		new(moverReader).readEnds(&shovel, value, "-")
		for _, end := range []*Endpoint{&shovel.From, &shovel.To} {
			if end.Broker != "" { // Even the host is a part of the URI.
				end.Broker = "another broker"
			}
		}
		r.Movers.All = append(r.Movers.All, shovel)
	}
}
