package tap

import (
	"fmt"
	"slices"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/problem"
	"github.com/bolthole-dev/bolthole/internal/topology"
)

const mostMirrors = 2000

// A mirror is a binding of the tap's queue. It takes only what another binding leads to a queue, so that no message
// counts as routed because of the tap: an alternate exchange and a mandatory publisher get what they would have got.
type mirror struct {
	exchange, key string
	arguments     amqp.Table
	of            mgmt.Binding // zero with Request.Unrouted
}

// wiring is how a tap is bound, and what that leaves unseen.
type wiring struct {
	mirrors []mirror
	notes   []string
}

func builtIn(e mgmt.Exchange) bool {
	return slices.Contains([]string{"direct", "topic", "fanout", "headers"}, e.Type)
}

// wire works out bindings that change no message's way, or refuses.
func wire(t *topology.Topology, req Request) (w wiring, err error) {
	refuse := func(format string, args ...any) *problem.Error {
		return problem.New(problem.Refused, "cannot tap %s: %s", topology.ExchangeNode(req.Exchange).Label(),
			fmt.Sprintf(format, args...))
	}
	switch e, _ := t.Exchange(req.Exchange); {
	case e.Name == "":
		return w, refuse("nothing can be bound to it").Then("To see what is in a queue: bolthole peek QUEUE")
	case !builtIn(e):
		return w, refuse("its type is %s, so a new binding could take a share of its queues' messages", e.Type).
			Then("Tap an exchange that feeds it, or peek at its queues.")
	case req.Unrouted && (e.Alternate.Set() || e.AlternateUnknown):
		return w, refuse("--unrouted would take messages away from its alternate exchange").
			Then("Leave it out: what the alternate exchange leads to a queue is shown anyway.")
	case req.Unrouted && e.AutoDelete && len(t.BindingsFrom(e.Name)) == 0:
		return w, refuse("it is auto-delete and has no binding, so it would be deleted when the tap ends")
	case req.Unrouted:
		return wireUnrouted(e, req)
	}
	w.follow(t, req)
	switch {
	case len(w.mirrors) == 0:
		return w, refuse("no binding leads such messages to a lasting queue, so a tap would hide from " +
			"publishers that they reach none").
			Then("To see them anyway, though a mandatory publisher then gets no return, add --unrouted.")
	case len(w.mirrors) > mostMirrors:
		return w, refuse("it would take more than %s bindings", human.Count(mostMirrors)).Then("Give a narrower KEY.")
	}
	w.notes = append(w.notes, "messages that reach no queue are not shown, nor those that only a later binding takes")
	return w, nil
}

func wireUnrouted(e mgmt.Exchange, req Request) (w wiring, err error) {
	m := mirror{exchange: e.Name, key: req.pattern()}
	if e.Type == "direct" && topology.IsPattern(m.key) {
		return w, problem.New(problem.Usage, "%s is a direct exchange, so --unrouted needs one whole KEY", e.Name)
	}
	// An exchange before this one uses its alternate only where none of its own bindings matches, which stays so.
	return wiring{[]mirror{m}, []string{
		"while this runs, a mandatory publisher gets no return for a message that only the tap takes",
	}}, nil
}

// follow mirrors the bindings to queues of the exchange, and of every exchange that it leads to.
func (w *wiring) follow(t *topology.Topology, req Request) {
	seen, temporary := map[string]bool{req.Exchange: true}, 0
	for pending := []string{req.Exchange}; len(pending) > 0; pending = pending[1:] {
		e, _ := t.Exchange(pending[0])
		next := func(name string) {
			if onward, exists := t.Exchange(name); exists && !builtIn(onward) {
				w.notes = append(w.notes, fmt.Sprintf("what goes only through %s (%s) may not be shown", name,
					onward.Type))
			} else if exists && !seen[name] {
				pending = append(pending, name)
			}
			seen[name] = true
		}
		if e.Alternate.Set() {
			next(e.Alternate.Value)
		}
		for _, b := range t.BindingsFrom(e.Name) {
			key, wanted := narrowed(e, b.Key, req.pattern())
			q, _ := t.Queue(b.Destination)
			switch {
			case !wanted:
			case b.ToExchange && !feedsQueues(t, b.Destination):
				next(b.Destination)
			case !b.ToExchange && (e.Alternate.Set() || e.AlternateUnknown) &&
				(q.Exclusive || q.AutoDelete || t.Settings(q.Name).Expires.Set()):
				temporary++ // When such a queue goes, its messages must reach the alternate exchange at once.
			default:
				w.mirrors = append(w.mirrors, mirror{e.Name, key, b.Arguments, b})
			}
		}
	}
	if temporary > 0 {
		w.notes = append(w.notes, "what goes only to temporary queues is not shown, to spare the alternate exchange")
	}
}

// feedsQueues reports whether an exchange is a hash exchange that leads every message to one of its queues.
func feedsQueues(t *topology.Topology, name string) bool {
	e, _ := t.Exchange(name)
	shards := t.BindingsFrom(name)
	return slices.Contains([]string{"x-consistent-hash", "x-modulus-hash", "x-random"}, e.Type) && len(shards) > 0 &&
		!slices.ContainsFunc(shards, func(b mgmt.Binding) bool { return b.ToExchange })
}

// narrowed is a binding key that takes no more than bound does, and all of that which pattern wants.
func narrowed(e mgmt.Exchange, bound, pattern string) (key string, wanted bool) {
	switch {
	case e.Type == "direct", e.Type == "topic" && !topology.IsPattern(bound):
		return bound, topology.Pattern(pattern)(bound)
	case e.Type != "topic":
		return bound, true
	case !topology.IsPattern(pattern):
		return pattern, topology.Pattern(bound)(pattern)
	case bound == "#":
		return pattern, true
	}
	return bound, true
}
