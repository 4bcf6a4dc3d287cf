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
	keys := []key{{text: routingKey}}
	for _, name := range []string{"CC", "BCC"} {
		more, _ := headers[name].([]any)
		for _, k := range more {
			if text, ok := k.(string); ok {
				keys = append(keys, key{text: text})
			}
		}
	}
	return t.follow(exchange, probe{keys: keys, headers: headers})
}

// probe stands for one message or, with either set, for any one of many.
type probe struct {
	keys    []key
	headers amqp.Table
	either  bool // each key is another message, with unknown headers
}

type walk struct {
	*Topology
	probe
	route   Route
	reached map[Node]bool
	pending []string
}

func (t *Topology) follow(exchange string, p probe) Route {
	w := &walk{
		Topology: t, probe: p, route: Route{Queues: []string{}}, reached: map[Node]bool{ExchangeNode(exchange): true},
	}
	if exchange == "" {
		w.throughDefault()
	} else {
		w.pending = []string{exchange}
	}
	for i := 0; i < len(w.pending); i++ {
		if e, ok := t.Exchange(w.pending[i]); ok {
			w.through(e)
		}
	}
	slices.Sort(w.route.Queues)
	w.route.Complete = len(w.route.Unknown) == 0
	return w.route
}

func (w *walk) throughDefault() {
	for _, k := range w.keys {
		if k.wild {
			w.unknown("the default exchange routes by each message's own key")
		} else if to := QueueNode(k.text); w.Has(to) {
			w.hop(Hop{To: to, Via: Bound, Binding: k.text, Key: k.text})
		}
	}
	if len(w.route.Hops) == 0 && len(w.route.Unknown) == 0 {
		w.route.DeadEnds = []string{""}
	}
}

func (w *walk) through(e mgmt.Exchange) {
	bindings := w.from[e.Name]
	matched := map[int]string{} // the key with which each binding matched
	doubtful, someMiss := false, false
	switch e.Type {
	case "direct", "topic":
		for _, k := range slices.Backward(w.keys) {
			found := w.tries()[e.Name].match(k)
			for _, i := range found {
				matched[i] = k.text
			}
			someMiss = someMiss || len(found) == 0 || k.wild
		}
	case "fanout":
		for i := range bindings {
			matched[i] = w.keys[0].text
		}
	case "headers":
		w.route.ByHeaders = true
		for i, b := range bindings {
			switch v := w.matchHeaders(b.Arguments, w.headers); {
			case v == yes || w.either:
				matched[i], someMiss = w.keys[0].text, true
			case v == maybe:
				doubtful = true
				w.unknown("the binding from %q to %q compares a value whose type the management API does not show",
					e.Name, b.Destination)
			}
		}
	default:
		doubtful = true
		w.unknown("exchange %q has the type %q, which cannot be simulated", e.Name, e.Type)
		for i := 0; w.either && i < len(bindings); i++ {
			matched[i] = ""
		}
	}
	for _, i := range sortedKeys(matched) {
		w.hop(Hop{
			From: e.Name, To: destination(bindings[i]), Via: Bound, Binding: bindingLabel(e, bindings[i]),
			Key: matched[i],
		})
	}
	if len(matched) == 0 && !doubtful {
		w.route.DeadEnds = append(w.route.DeadEnds, e.Name)
	} else if !w.either || !someMiss {
		return
	}
	if e.Alternate.Set() {
		w.hop(Hop{From: e.Name, To: ExchangeNode(e.Alternate.Value), Via: Alternate})
	} else if e.AlternateUnknown {
		w.unknown("policy %q, which could not be read, may give exchange %q an alternate", e.Policy, e.Name)
	}
}

func (w *walk) hop(h Hop) {
	h.Again, h.Missing = w.reached[h.To], !w.Has(h.To)
	w.reached[h.To] = true
	w.route.Hops = append(w.route.Hops, h)
	switch {
	case h.Again || h.Missing:
	case h.To.Kind == QueueKind:
		w.route.Queues = append(w.route.Queues, h.To.Name)
	default:
		w.pending = append(w.pending, h.To.Name)
	}
}

func (w *walk) unknown(format string, args ...any) {
	if reason := fmt.Sprintf(format, args...); !slices.Contains(w.route.Unknown, reason) {
		w.route.Unknown = append(w.route.Unknown, reason)
	}
}
