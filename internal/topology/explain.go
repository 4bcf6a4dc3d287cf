package topology

import (
	"fmt"
	"slices"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/safe"
)

// nearestShown is how many bindings that missed are worth reading.
const nearestShown = 3

// Explanation is a route with what a person needs to understand it.
type Explanation struct {
	Route
	Tree    *Branch  // the hops; Elsewhere marks an arrival that is not the first
	Nearest []Miss   // for each exchange in which no binding matched
	Notes   []string // what follows the route, and surprises such as an exchange that takes no publishes
}

// Explain follows a publish as Route does.
func (t *Topology) Explain(exchange, routingKey string, headers amqp.Table) Explanation {
	x := Explanation{Route: t.Route(exchange, routingKey, headers), Nearest: []Miss{}, Notes: []string{}}
	x.Tree = &Branch{Node: ExchangeNode(exchange), Missing: !t.Has(ExchangeNode(exchange))}
	branches := map[Node]*Branch{x.Tree.Node: x.Tree}
	for _, h := range x.Hops {
		from := branches[ExchangeNode(h.From)]
		b := &Branch{Node: h.To, Missing: h.Missing, Elsewhere: h.Again,
			Edge: Edge{From: from.Node, To: h.To, Kind: h.Via, Label: t.hopLabel(h, routingKey, headers)}}
		from.Children = append(from.Children, b)
		if !h.Again {
			branches[h.To] = b
		}
	}
	for _, name := range x.DeadEnds {
		x.Nearest = append(x.Nearest, t.Nearest(name, routingKey, headers, nearestShown)...)
	}
	if e, _ := t.Exchange(exchange); e.Internal {
		x.Notes = append(x.Notes,
			fmt.Sprintf("exchange %q is internal: only other exchanges and dead letters can publish to it", exchange))
	}
	x.Tree.Walk(func(b *Branch) {
		if b.Node.Kind == ExchangeKind && !b.Elsewhere {
			x.Notes = append(x.Notes, t.typeNotes(b.Node.Name, headers)...)
		}
	})
	slices.Sort(x.Notes)
	x.Notes = slices.Compact(x.Notes)
	m := Traveller{Keys: allKeys(routingKey, headers), Headers: headers}
	for _, queue := range x.Queues {
		x.Notes = append(x.Notes, t.fateNotes(queue, m)...)
	}
	return x
}

// fateNotes say what becomes of a message that will not simply wait in a queue until it is consumed.
func (t *Topology) fateNotes(queue string, m Traveller) (notes []string) {
	if t.Fullness(queue).Share() >= 1 {
		notes = append(notes, fmt.Sprintf("%s is full: %s", queue, t.WhenFull(queue)))
	}
	mayBeConsumed := func(name string) bool {
		q, _ := t.Queue(name)
		return q.Consumers.Value > 0 || !q.Consumers.Known && t.Role(name) == Work
	}
	ttl := t.Settings(queue).MessageTTL
	m.Expires = t.Role(queue) == RetryLane
	when := "after " + exactly(ttl.Value)
	if !ttl.Set() {
		when = "if it has an expiry of its own"
	}
	switch fate := t.FateIn(queue, m, mayBeConsumed); {
	case fate.Lost():
		notes = append(notes,
			fmt.Sprintf("no consumer takes it from %s, and it ends in no queue: %s", queue, fate.Dropped))
	case len(fate.Visits) > 0 && len(fate.Rests) > 0:
		notes = append(notes, fmt.Sprintf("%s it leaves %s, and ends in %s", when, queue, human.Few(fate.Rests)))
	}
	return notes
}

// hopLabel says why a message takes a hop.
func (t *Topology) hopLabel(h Hop, routingKey string, headers amqp.Table) string {
	if h.Via == Alternate {
		return "no binding matches"
	}
	if h.Key == routingKey {
		return h.Binding
	}
	header := "BCC"
	if copies, _ := headers["CC"].([]any); slices.Contains(copies, any(h.Key)) {
		header = "CC"
	}
	if h.Key == h.Binding {
		return header + " " + h.Key
	}
	return fmt.Sprintf("%s (%s %s)", h.Binding, header, h.Key)
}

// typeNotes name the headers that miss a binding only by being text.
func (t *Topology) typeNotes(exchange string, headers amqp.Table) (notes []string) {
	if e, _ := t.Exchange(exchange); e.Type != "headers" {
		return nil
	}
	for _, b := range t.from[exchange] {
		compared, _ := conditions(b.Arguments)
		for name, want := range compared {
			if got, ok := headers[name].(string); ok && !isText(want) && fmt.Sprint(want) == got {
				notes = append(notes, fmt.Sprintf(
					"a binding wants header %q as %s, not as the text %q; if that is what is sent, write %s",
					name, got, got, safe.Word(name+":="+got)))
			}
		}
	}
	return notes
}
