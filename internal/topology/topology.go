// Package topology is one vhost's exchanges, bindings and queues, and what
// follows from them: where a message goes, where it goes when it dies, and
// which queues are there to hold the dead. It reads no messages.
package topology

import (
	"cmp"
	"slices"
	"sync"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
)

// Topology is a snapshot. It is safe for concurrent use; callers must not
// change the slices that it returns.
type Topology struct {
	version   broker.Version
	queues    []mgmt.Queue
	exchanges []mgmt.Exchange
	bindings  []mgmt.Binding

	queueAt, exchangeAt map[string]int
	from                map[string][]mgmt.Binding
	to                  map[Node][]mgmt.Binding
	alternateOf         map[string][]string

	fromFile bool
	vhost    string // only WithMovers sets it
	movers   mgmt.Movers

	// These are worked out when first needed, since a redrive only routes.
	tries       func() map[string]*trie
	flow        func() *flow
	rings       func() rings
	roles       func() map[string]Role
	graph       func() *graph
	partitioned func() map[string]SuperStream
}

// New builds a topology from copies of one vhost's lists.
func New(version broker.Version, queues []mgmt.Queue, exchanges []mgmt.Exchange, bindings []mgmt.Binding) *Topology {
	return build(version, slices.Clone(queues), slices.Clone(exchanges), slices.Clone(bindings))
}

// build is New for lists that nobody else uses. It sorts and keeps them.
func build(version broker.Version, queues []mgmt.Queue, exchanges []mgmt.Exchange, bindings []mgmt.Binding) *Topology {
	t := &Topology{
		version: version, queues: queues, exchanges: exchanges, bindings: bindings,
		queueAt: make(map[string]int, len(queues)), exchangeAt: map[string]int{},
		from: map[string][]mgmt.Binding{}, to: make(map[Node][]mgmt.Binding, min(len(queues), len(bindings))),
		alternateOf: map[string][]string{},
	}
	slices.SortFunc(t.queues, func(a, b mgmt.Queue) int { return cmp.Compare(a.Name, b.Name) })
	slices.SortFunc(t.exchanges, func(a, b mgmt.Exchange) int { return cmp.Compare(a.Name, b.Name) })
	slices.SortStableFunc(t.bindings, func(a, b mgmt.Binding) int {
		return cmp.Or(cmp.Compare(a.Source, b.Source), cmp.Compare(a.Destination, b.Destination),
			cmp.Compare(a.Key, b.Key))
	})
	for i, q := range t.queues {
		t.queueAt[q.Name] = i
	}
	for i, e := range t.exchanges {
		t.exchangeAt[e.Name] = i
		if e.Alternate.Set() {
			t.alternateOf[e.Alternate.Value] = append(t.alternateOf[e.Alternate.Value], e.Name)
		}
	}
	// Where it can, an index holds a part of the sorted list, and not a copy. Appending to a full part copies it.
	for i, b := range t.bindings {
		t.from[b.Source] = t.bindings[i-len(t.from[b.Source]) : i+1 : i+1]
		if to := destination(b); t.to[to] == nil {
			t.to[to] = t.bindings[i : i+1 : i+1]
		} else {
			t.to[to] = append(t.to[to], b)
		}
	}
	t.deferModels()
	return t
}

// deferModels has all that follows from the lists worked out when it is first needed.
func (t *Topology) deferModels() {
	t.tries = sync.OnceValue(t.buildTries)
	t.flow = sync.OnceValue(t.traceFlow)
	t.rings = sync.OnceValue(t.findRings)
	t.roles = sync.OnceValue(t.assignRoles)
	t.graph = sync.OnceValue(t.buildGraph)
	t.partitioned = sync.OnceValue(t.partitionAll)
}

// Version is the broker's version.
func (t *Topology) Version() broker.Version { return t.version }

// FromFile reports whether it is of a definitions file, and so has no counts.
func (t *Topology) FromFile() bool { return t.fromFile }

// Queues returns the queues in order of name.
func (t *Topology) Queues() []mgmt.Queue { return t.queues }

// Exchanges returns the exchanges in order of name.
func (t *Topology) Exchanges() []mgmt.Exchange { return t.exchanges }

// Bindings returns all bindings but the default exchange's.
func (t *Topology) Bindings() []mgmt.Binding { return t.bindings }

// BindingsFrom returns an exchange's bindings.
func (t *Topology) BindingsFrom(exchange string) []mgmt.Binding { return t.from[exchange] }

// BindingsTo returns the bindings that lead to a queue or an exchange.
func (t *Topology) BindingsTo(n Node) []mgmt.Binding { return t.to[n] }

// Queue finds a queue.
func (t *Topology) Queue(name string) (mgmt.Queue, bool) {
	if i, ok := t.queueAt[name]; ok {
		return t.queues[i], true
	}
	return mgmt.Queue{}, false
}

// Exchange finds an exchange.
func (t *Topology) Exchange(name string) (mgmt.Exchange, bool) {
	if i, ok := t.exchangeAt[name]; ok {
		return t.exchanges[i], true
	}
	return mgmt.Exchange{}, false
}

// Settings returns a queue's effective settings; for a missing queue all are unknown.
func (t *Topology) Settings(queue string) mgmt.Settings {
	if i, ok := t.queueAt[queue]; ok {
		return t.settingsAt(i)
	}
	return mgmt.Settings{}
}

// Kind tells queues from exchanges, which may share a name.
type Kind string

// The kinds of node.
const (
	QueueKind    Kind = "queue"
	ExchangeKind Kind = "exchange"
	RemoteKind   Kind = "remote" // the end of a shovel or a federation link that is not in this vhost
)

// Node names a queue or an exchange, which need not exist.
type Node struct {
	Kind Kind   `json:"kind"`
	Name string `json:"name"`
}

// QueueNode names a queue.
func QueueNode(name string) Node { return Node{QueueKind, name} }

// ExchangeNode names an exchange.
func ExchangeNode(name string) Node { return Node{ExchangeKind, name} }

// Label is the node's name, or words for the exchange that has none.
func (n Node) Label() string { return cmp.Or(n.Name, "(default exchange)") }

// Has reports whether the node exists. The default exchange always does, and a remote node is taken to.
func (t *Topology) Has(n Node) bool {
	if n.Kind == QueueKind {
		_, ok := t.queueAt[n.Name]
		return ok
	}
	_, ok := t.exchangeAt[n.Name]
	return ok || n.Name == "" || n.Kind == RemoteKind
}

func destination(b mgmt.Binding) Node {
	if b.ToExchange {
		return ExchangeNode(b.Destination)
	}
	return QueueNode(b.Destination)
}

func (t *Topology) settingsAt(i int) mgmt.Settings { return t.queues[i].Settings(t.version) }
