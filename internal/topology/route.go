package topology

import (
	"fmt"
	"slices"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
)

// Route is where a message would go.
type Route struct {
	Queues   []string // in order of name
	Complete bool     // false: it may reach more, for the reasons in Unknown
	Unknown  []string
	Hops     []Hop    // breadth first
	DeadEnds []string // exchanges that it reached and in which no binding matched
	// ByHeaders says that a message with the same keys and other headers could go elsewhere.
	ByHeaders bool
}

// Hop is one step out of an exchange.
type Hop struct {
	From    string   `json:"from"`
	To      Node     `json:"to"`
	Via     EdgeKind `json:"via"`     // Bound or Alternate
	Binding string   `json:"binding"` // its key or its headers
	Key     string   `json:"key"`     // the routing key, or the CC or BCC key, that matched
	Again   bool     `json:"again"`   // an earlier hop got there; a message arrives once
	Missing bool     `json:"missing"` // To does not exist
}

// Route follows a publish as the broker would, CC and BCC headers included.
// Through a missing exchange it reaches nothing.
func (t *Topology) Route(exchange, routingKey string, headers amqp.Table) Route {
	return t.follow(exchange, literalKeys(allKeys(routingKey, headers)), headers)
}

func literalKeys(texts []string) []key {
	keys := make([]key, len(texts))
	for i, text := range texts {
		keys[i] = key{text: text}
	}
	return keys
}

// allKeys are a message's routing key, then its CC and BCC keys.
func allKeys(routingKey string, headers amqp.Table) []string {
	keys := []string{routingKey}
	for _, name := range []string{"CC", "BCC"} {
		more, _ := headers[name].([]any)
		for _, k := range more {
			if text, ok := k.(string); ok {
				keys = append(keys, text)
			}
		}
	}
	return keys
}

// router takes one message through the exchanges.
type router struct {
	*Topology
	keys    []key
	headers amqp.Table
	route   Route
	reached map[Node]bool
	pending []string
}

func (t *Topology) follow(exchange string, keys []key, headers amqp.Table) Route {
	r := &router{
		Topology: t, keys: keys, headers: headers, route: Route{Queues: []string{}},
		reached: map[Node]bool{ExchangeNode(exchange): true},
	}
	if exchange == "" {
		r.throughDefault()
	} else {
		r.pending = []string{exchange}
	}
	for i := 0; i < len(r.pending); i++ {
		if e, ok := t.Exchange(r.pending[i]); ok {
			r.through(e)
		}
	}
	slices.Sort(r.route.Queues)
	r.route.Complete = len(r.route.Unknown) == 0
	return r.route
}

func (r *router) throughDefault() {
	for _, k := range r.keys {
		if to := QueueNode(k.text); r.Has(to) {
			r.hop(Hop{To: to, Via: Bound, Binding: k.text, Key: k.text})
		}
	}
	if len(r.route.Hops) == 0 {
		r.route.DeadEnds = []string{""}
	}
}

func (r *router) through(e mgmt.Exchange) {
	bindings := r.from[e.Name]
	matched := map[int]string{} // the key with which each binding matched
	for _, k := range slices.Backward(r.keys) {
		m := r.match(e, k)
		if m.unknown != "" {
			r.unknown(m.unknown)
			return
		}
		for _, group := range m.groups {
			for _, i := range group.bindings {
				matched[i] = k.text
			}
		}
	}
	doubtful := false
	for i := 0; e.Type == "headers" && i < len(bindings); i++ {
		verdict := r.matchHeaders(bindings[i].Arguments, r.headers)
		if verdict != yes {
			delete(matched, i)
		}
		if verdict == maybe {
			doubtful = true
			r.unknown(fmt.Sprintf(
				"the binding from %q to %q compares a value whose type the management API does not show",
				e.Name, bindings[i].Destination))
		}
	}
	r.route.ByHeaders = r.route.ByHeaders || e.Type == "headers"
	for _, i := range sortedKeys(matched) {
		r.hop(Hop{
			From: e.Name, To: destination(bindings[i]), Via: Bound, Binding: bindingLabel(e, bindings[i]),
			Key: matched[i],
		})
	}
	if len(matched) > 0 || doubtful {
		return
	}
	r.route.DeadEnds = append(r.route.DeadEnds, e.Name)
	if e.Alternate.Set() {
		r.hop(Hop{From: e.Name, To: ExchangeNode(e.Alternate.Value), Via: Alternate})
	} else if e.AlternateUnknown {
		r.unknown(unknownAlternate(e))
	}
}

func (r *router) hop(h Hop) {
	h.Again, h.Missing = r.reached[h.To], !r.Has(h.To)
	r.reached[h.To] = true
	r.route.Hops = append(r.route.Hops, h)
	switch {
	case h.Again || h.Missing:
	case h.To.Kind == QueueKind:
		r.route.Queues = append(r.route.Queues, h.To.Name)
	default:
		r.pending = append(r.pending, h.To.Name)
	}
}

func (r *router) unknown(reason string) {
	if !slices.Contains(r.route.Unknown, reason) {
		r.route.Unknown = append(r.route.Unknown, reason)
	}
}
