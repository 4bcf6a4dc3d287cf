package topology

import (
	"fmt"
	"slices"

	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
)

// flow is the fate of every message at once: where dead letters can go, each with the routing key that it has there.
// Roles, cycles and drawings are read from it. Its size is linear in that of the topology.
type flow struct {
	*Topology
	stops   []*stop
	stopsAt map[Node][]*stop // without the stops in a group of bindings
	taken   map[link]bool    // by some dead letter

	keyMatters map[string]bool // whether a queue dead-letters with the key that a message came with
	byID       map[stopID]*stop
	keyCounts  map[stopID]int // by an ID without its key
	matchWork  map[string]int // spent on patterns, by exchange
	followed   int            // how many of the stops have their next
	steps      int
}

// stop is a place that a message can be in, with the key that it has there. A stop in a queue leads to the
// dead-letter exchange; one in an exchange, to the groups of bindings that match and to the alternate exchange; one
// in a group, to the destination of each binding, in their order.
type stop struct {
	stopID
	next, previous []*stop
	match          match  // only in an exchange
	unknown        string // why a message may also go elsewhere from here
}

type stopID struct {
	node  Node
	group *bindingGroup
	key   key
}

func (s *stop) inQueue() bool { return s.node.Kind == QueueKind }

// Keys are carried exactly for as many steps as these allow. Past that, a place that already has fewKeys takes a
// pattern that covers any further key, so that a thousand keys into a fanout of a thousand queues stay cheap.
const (
	freeSteps      = 20_000
	stepsPerObject = 16
	fewKeys        = 8
)

func (t *Topology) traceFlow() *flow {
	f := &flow{
		Topology: t, stopsAt: map[Node][]*stop{}, taken: map[link]bool{},
		keyMatters: map[string]bool{},
		byID:       map[stopID]*stop{}, keyCounts: map[stopID]int{}, matchWork: map[string]int{},
	}
	var sources []int
	for i := range t.queues {
		if s := t.settingsAt(i); s.DeadLetterExchange.Set() {
			sources = append(sources, i)
			f.keyMatters[t.queues[i].Name] = !s.DeadLetterKey.Set()
		}
	}
	published := t.publishedExchanges()
	for _, i := range sources {
		waits := t.queues[i].Consumers.Value == 0 && (t.settingsAt(i).MessageTTL.Set() || t.roleByName(i) != "")
		f.publishTo(i, func(exchange string) bool { return waits && !published[exchange] })
	}
	f.followAll()
	for _, i := range sources {
		if len(f.stopsAt[QueueNode(t.queues[i].Name)]) == 0 { // No dead letter feeds it, so applications do.
			f.publishTo(i, func(string) bool { return false })
			f.followAll()
		}
	}
	return f
}

// publishedExchanges are those that applications' messages may pass through. The others serve only dead letters.
func (t *Topology) publishedExchanges() map[string]bool {
	isDLX := map[string]bool{}
	for i := range t.queues {
		if dlx := t.settingsAt(i).DeadLetterExchange; dlx.Set() {
			isDLX[dlx.Value] = true
		}
	}
	var pending []string
	for _, e := range t.exchanges {
		fed := isDLX[e.Name] || len(t.to[ExchangeNode(e.Name)]) > 0 || len(t.alternateOf[e.Name]) > 0
		if !fed || e.PublishIn.Total.Value > 0 {
			pending = append(pending, e.Name)
		}
	}
	published := map[string]bool{}
	for ; len(pending) > 0; pending = pending[1:] {
		e, _ := t.Exchange(pending[0])
		if published[e.Name] {
			continue
		}
		published[e.Name] = true
		for _, b := range t.from[e.Name] {
			if b.ToExchange {
				pending = append(pending, b.Destination)
			}
		}
		if e.Alternate.Set() {
			pending = append(pending, e.Alternate.Value)
		}
	}
	return published
}

// publishTo enters a queue with the keys that applications can publish to it with. A binding that takes many keys
// adds none if its exchange is unpublished: the queue then has just the keys that dead letters bring.
func (f *flow) publishTo(i int, unpublished func(exchange string) bool) {
	name := f.queues[i].Name
	bindings := f.to[QueueNode(name)]
	for _, b := range bindings {
		e, _ := f.Exchange(b.Source)
		if k := keysTakenBy(e, b); !k.wild || !unpublished(b.Source) {
			f.arrive(QueueNode(name), k)
		}
	}
	// Any queue can be published to by its name. For a bound one that counts only where a binding expects it.
	byName := key{text: name, unlikely: len(bindings) > 0}
	dlx, _ := f.Exchange(f.settingsAt(i).DeadLetterExchange.Value)
	entered := len(f.stopsAt[QueueNode(name)]) > 0
	if !byName.unlikely || entered && routesByKey(dlx) && len(f.match(dlx, byName).groups) > 0 {
		f.arrive(QueueNode(name), byName)
	}
}

// arrive returns the stop of a message that reaches a queue or an exchange.
func (f *flow) arrive(n Node, k key) *stop {
	if n.Kind == ExchangeKind {
		if k.wild && f.matchWork[n.Name] > freeSteps+stepsPerObject*len(f.from[n.Name]) {
			k = anyKey
		}
	} else if !f.keyMatters[n.Name] {
		k = key{}
	}
	return f.stopFor(stopID{node: n, key: k})
}

// bounded returns the key with which to enter a place: the given one or, if the flow has grown too large, a wider one.
func (f *flow) bounded(id stopID, wider key) key {
	tooLarge := f.steps > freeSteps+stepsPerObject*(len(f.queues)+len(f.bindings))
	if tooLarge && f.byID[id] == nil && f.keyCounts[stopID{node: id.node, group: id.group}] >= fewKeys {
		return wider
	}
	return id.key
}

func (f *flow) stopFor(id stopID) *stop {
	if s := f.byID[id]; s != nil {
		return s
	}
	s := &stop{stopID: id}
	f.byID[id] = s
	f.stops = append(f.stops, s)
	f.keyCounts[stopID{node: id.node, group: id.group}]++
	if id.group == nil {
		f.stopsAt[id.node] = append(f.stopsAt[id.node], s)
	}
	// The work that a stop will cause is counted now, so that it already bounds the keys of the next.
	f.steps++
	if id.group != nil {
		f.steps += len(id.group.bindings)
	} else if e, found := f.Exchange(id.node.Name); found && id.node.Kind == ExchangeKind {
		s.match = f.match(e, id.key)
		if id.key.wild {
			f.matchWork[e.Name] += s.match.work
		}
	}
	return s
}

func (f *flow) followAll() {
	for ; f.followed < len(f.stops); f.followed++ {
		switch s := f.stops[f.followed]; {
		case s.inQueue():
			if settings := f.Settings(s.node.Name); settings.DeadLetterExchange.Set() {
				exchange, keys := deadLetterAddress(settings, []key{s.key})
				f.connect(s, f.arrive(ExchangeNode(exchange), keys[0]))
			}
		case s.group != nil:
			for _, i := range s.group.bindings {
				f.connect(s, f.arrive(destination(f.from[s.node.Name][i]), s.key))
			}
		case s.node.Name == "" && s.key.wild:
			s.unknown = "the default exchange routes by each message's own key"
		case s.node.Name == "":
			if to := QueueNode(s.key.text); f.Has(to) {
				f.connect(s, f.arrive(to, s.key))
			}
		default:
			if e, ok := f.Exchange(s.node.Name); ok {
				f.route(s, e)
			}
		}
	}
}

func (f *flow) route(s *stop, e mgmt.Exchange) {
	s.unknown = s.match.unknown
	for _, group := range s.match.groups {
		id := stopID{node: s.node, group: group, key: s.key.within(group.key)}
		id.key = f.bounded(id, group.key)
		f.connect(s, f.stopFor(id))
	}
	switch alternate := ExchangeNode(e.Alternate.Value); {
	case !s.match.mayMiss:
	case e.Alternate.Set():
		f.connect(s, f.arrive(alternate, f.bounded(stopID{node: alternate, key: s.key}, anyKey)))
	case e.AlternateUnknown:
		s.unknown = unknownAlternate(e)
	}
}

func unknownAlternate(e mgmt.Exchange) string {
	return fmt.Sprintf("policy %q, which could not be read, may give exchange %q an alternate", e.Policy, e.Name)
}

func (f *flow) connect(from, to *stop) {
	from.next = append(from.next, to)
	to.previous = append(to.previous, from)
	if from.group != nil {
		f.taken[from.linkTo(to)] = true
	}
}

// linkTo is the edge of the graph that a step takes. The step into a group of bindings takes none.
func (s *stop) linkTo(next *stop) link {
	l := link{from: s.node, to: next.node, kind: Alternate}
	switch {
	case s.inQueue():
		l.kind = DeadLetter
	case s.group != nil || next.inQueue():
		l.kind = Bound
	}
	return l
}

func forwards(s *stop) []*stop  { return s.next }
func backwards(s *stop) []*stop { return s.previous }

// oneDeath visits, once each, the stops that one death leads to from these, or back from them. It goes no
// further than a queue.
func oneDeath(from []*stop, direction func(*stop) []*stop, visit func(*stop)) {
	seen := map[*stop]bool{}
	for pending := append([]*stop{}, from...); len(pending) > 0; pending = pending[1:] {
		for _, s := range direction(pending[0]) {
			if seen[s] {
				continue
			}
			seen[s] = true
			visit(s)
			if !s.inQueue() {
				pending = append(pending, s)
			}
		}
	}
}

// neighbours are the queues that are one death away, in a direction, from any of these stops.
func neighbours(from []*stop, direction func(*stop) []*stop) map[string]bool {
	found := map[string]bool{}
	oneDeath(from, direction, func(s *stop) {
		if s.inQueue() {
			found[s.node.Name] = true
		}
	})
	return found
}

func (f *flow) stopsIn(passes func(queue string) bool) (stops []*stop) {
	for i := range f.queues {
		name := f.queues[i].Name
		if in := f.stopsAt[QueueNode(name)]; len(in) > 0 && passes(name) {
			stops = append(stops, in...)
		}
	}
	return stops
}

// fedBy are the queues that take dead letters from a queue that passes a test.
func (f *flow) fedBy(passes func(queue string) bool) map[string]bool {
	return neighbours(f.stopsIn(passes), forwards)
}

// feeding are the queues whose dead letters reach a queue that passes a test.
func (f *flow) feeding(passes func(queue string) bool) map[string]bool {
	return neighbours(f.stopsIn(passes), backwards)
}

// unfollowed are the queues whose dead letters cannot be followed all the way.
func (f *flow) unfollowed() map[string]bool {
	unknown := slices.DeleteFunc(slices.Clone(f.stops), func(s *stop) bool { return s.unknown == "" })
	return neighbours(unknown, backwards)
}
