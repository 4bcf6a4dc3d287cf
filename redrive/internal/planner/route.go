package planner

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/topology"
)

// cachedRoutes bounds the cache, since routing keys can hold ids.
const cachedRoutes = 4096

// destination is all that a route depends on, apart from the headers.
type destination struct {
	exchange, key string // of the original publish, or as requested
	queue         string // the one queue to reach; "" for all that the exchange does
	keyIsQueue    bool   // through the default exchange, the consumer needs its queue's name as key
	expires       bool   // the copy has an expiry of its own
	deadLetters   bool   // a second failure would go by the dead-letter exchange, and not be parked by a framework
}

// Route is the way to publish to a destination, and what could go wrong on it.
type Route struct {
	Stay  string // why nothing may be sent
	Label string // where to and how, for the plan
	Way   string // Label without the counts of consumers, which may change after a person has confirmed it

	To   []string // the queues that it reaches
	Then []string // the queues with a length limit that copies go on to by expiry
	// Unproven says that the facts cannot show that a copy lasts, so the original is saved first.
	Unproven bool
	Risks    []string // ways to lose a message
	Warnings []string // the rest that is worth knowing

	exchange, key string
	bcc           bool
	probe         MayPublish // an address where a test publish is harmless
	byHeaders     bool
}

// router finds one route in one topology, which is nil without the management API.
type router struct {
	*lookup
	destination
	order    *Order
	topology *topology.Topology
	headers  amqp.Table

	byHeaders bool // some step has depended on the headers
}

func (p *Planner) route(ask *lookup, to destination, headers amqp.Table) *Route {
	if r, ok := p.routes[to]; ok {
		return r
	}
	find := func(t *topology.Topology) *Route {
		return (&router{lookup: ask, destination: to, order: &p.order, topology: t, headers: headers}).find()
	}
	r := find(p.facts.Topology)
	if agreed := p.facts.Agreed; agreed != nil && agreed != p.facts.Topology && r.Stay == "" {
		before := find(agreed)
		r.Stay, r.byHeaders = r.differenceFrom(before), r.byHeaders || before.byHeaders
	}
	if len(ask.open) == 0 && !r.byHeaders && len(p.routes) < cachedRoutes {
		p.routes[to] = r
	}
	return r
}

// differenceFrom says how a route differs from what the plan showed, or returns "".
func (r *Route) differenceFrom(planned *Route) string {
	if planned.Stay != "" {
		return ""
	}
	if r.Way != planned.Way {
		return Changed("they would now go to " + r.Way)
	}
	for _, risk := range r.Risks {
		if !slices.Contains(planned.Risks, risk) {
			return Changed(risk)
		}
	}
	return ""
}

// Changed is the reason to stay for a message whose move is no longer the one that was planned.
func Changed(how string) string {
	return "the broker has changed since the plan (" + how + "); plan again"
}

func (f *router) find() (r *Route) {
	if f.queue == "" {
		r = f.toExchange()
	} else {
		r = f.toQueue()
	}
	if r.Stay == "" {
		f.review(r)
	}
	r.byHeaders = f.byHeaders
	return r
}

// toQueue takes the first route that reaches no other queue and is permitted. With it, a second failure must also be
// dead-lettered to the same queues as the first.
func (f *router) toQueue() *Route {
	if f.topology != nil && !f.topology.Has(topology.QueueNode(f.queue)) || f.count(f.queue).Missing {
		return &Route{Stay: Gone(f.queue)}
	}
	route := func(exchange, key, how string) *Route {
		r := &Route{exchange: exchange, key: key, To: []string{f.queue}}
		r.Way, r.Label = f.queue+", "+how, f.describe(f.queue)+", "+how
		return r
	}
	const alone = " with routing keys kept; no other queue is reached"
	if f.exchange != "" && f.topology != nil {
		if way := f.follow(); way.Complete && slices.Equal(way.Queues, []string{f.queue}) {
			if r := f.checkPermission(route(f.exchange, f.key, "through "+f.exchange+alone)); r.Stay == "" {
				return r
			}
		}
	}

	why := "because their own key names another queue"
	switch {
	case f.key == f.queue:
		return f.checkPermission(route("", f.key, "directly"+alone))
	case f.keyIsQueue:
		return f.checkPermission(
			route("", f.queue, "directly with its name as routing key, which its consumer expects"))
	case f.namesQueue(f.key):
	case f.detour(f.key, f.queue) == "":
		r := route("", f.key, "directly"+alone)
		r.bcc = true
		return f.checkPermission(r)
	default:
		why = "because with both keys a second failure would reach more queues"
	}
	r := f.checkPermission(route("", f.queue, "directly with its name as routing key, "+why))
	switch detour := f.detour(f.queue); {
	case detour == "" || r.Stay != "":
	case f.order.ToQueue == "":
		r.Stay = fmt.Sprintf("no route reaches %s alone and keeps the road of a second failure, which %s; "+
			"--to-queue sends them all the same, with the queue's name as routing key", f.queue, detour)
	default:
		r.Risks = append(r.Risks, "a second failure "+detour)
	}
	return r
}

// detour says where a second failure would go with these keys. It is "" if that is the same as with the original key.
func (f *router) detour(keys ...string) string {
	if f.topology == nil || !f.deadLetters {
		return ""
	}
	usual, now := f.afterFailure(f.queue, f.key), f.afterFailure(f.queue, keys...)
	switch {
	case len(usual.Visits) == 0 || slices.Equal(usual.Visits, now.Visits):
		return ""
	case len(now.Visits) == 0:
		return "would reach no queue, in place of " + human.Few(usual.Visits)
	}
	return fmt.Sprintf("would go to %s, in place of %s", human.Few(now.Visits), human.Few(usual.Visits))
}

// namesQueue reports whether the default exchange would deliver this key somewhere.
func (f *router) namesQueue(key string) bool {
	switch {
	case mgmt.IsReplyAddress(key):
		return true
	case f.topology != nil:
		return f.topology.Has(topology.QueueNode(key))
	}
	return !f.count(key).Missing
}

func (f *router) follow() topology.Route {
	way := f.topology.Route(f.exchange, f.key, f.headers)
	f.byHeaders = f.byHeaders || way.ByHeaders
	return way
}

func (f *router) toExchange() *Route {
	r := f.checkPermission(&Route{exchange: f.exchange, key: f.key})
	name := cmp.Or(f.exchange, "amq.default")
	r.Way = "exchange " + name + ", and from there to queues that are unknown"
	r.Label = r.Way
	if r.Stay != "" || f.topology == nil {
		return r
	}
	way := f.follow()
	r.To = way.Queues
	switch {
	case !f.order.FromFile && slices.Contains(way.Queues, f.order.Source):
		r.Stay = fmt.Sprintf("exchange %s would route them back to %s", f.exchange, f.order.Source)
	case len(way.Queues) > 0:
		described := make([]string, len(way.Queues))
		for i, name := range way.Queues {
			described[i] = f.describe(name)
		}
		r.Way = strings.Join(way.Queues, " and ") + ", through " + name
		r.Label = strings.Join(described, " and ") + ", through " + name
	case way.Complete:
		r.Stay = fmt.Sprintf("exchange %s routes them to no queue", name)
	}
	if !way.Complete {
		f.unproven(r, "other queues may be reached, and their limits are unchecked: %s",
			strings.Join(way.Unknown, "; "))
	}
	return r
}

// checkPermission sets r.Stay unless the user may publish along the route.
func (f *router) checkPermission(r *Route) *Route {
	var e mgmt.Exchange
	if f.topology != nil {
		e, _ = f.topology.Exchange(r.exchange)
	}
	if e.Internal {
		r.Stay = fmt.Sprintf("exchange %s is internal, and takes no publishes", r.exchange)
		return r
	}
	ask := MayPublish{Exchange: r.exchange}
	if r.exchange != "" && (e.Type == "topic" || f.topology == nil) {
		ask.Key = r.key
	}
	ask.Stateless = r.exchange == "" || f.topology != nil && f.topology.Stateless(ask.Exchange, ask.Key)
	if ask.Stateless {
		r.probe = ask
	}
	answer := f.permission(ask)
	r.Stay = answer.Refusal
	if answer.KeyUnchecked && ask.Key != "" {
		r.Warnings = append(r.Warnings,
			fmt.Sprintf("topic permissions on %s are unchecked, since an exchange on the way "+
				"may keep a probe: a forbidden key would end the run, and leave messages in doubt", r.exchange))
	}
	return r
}

func (f *router) describe(queue string) string {
	var q mgmt.Queue
	if f.topology != nil {
		q, _ = f.topology.Queue(queue)
	}
	return describe(queue, q.Type, f.count(queue))
}

func describe(queue string, kind mgmt.QueueType, count Count) string {
	switch {
	case kind == mgmt.Stream: // A stream does not count its readers.
		return queue + " (a stream)"
	case !count.Consumers.Known:
		return queue + " (consumers unknown)"
	}
	return fmt.Sprintf("%s (%s)", queue, human.Plural(count.Consumers.Value, "consumer"))
}

// Gone is the reason to stay for a message whose target does not exist.
func Gone(queue string) string { return fmt.Sprintf("queue %s does not exist", queue) }
