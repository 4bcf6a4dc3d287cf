package topology

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
)

// Traveller is what decides a message's way from queue to queue.
type Traveller struct {
	// Keys are its routing key and any CC or BCC keys. The broker dead-letters with all of them.
	Keys    []string
	Headers amqp.Table
	Expires bool // it has an expiry of its own, which its first death removes
}

// Fate is what becomes of a message that only the broker moves.
type Fate struct {
	Visits    []string // the queues that it is dead-lettered to, in order of name
	Rests     []string // the queues in which a copy waits for good, or is consumed
	Dropped   string   // how the first copy that the broker discards comes to that
	Unknown   []string // why it could not be followed all the way
	ByHeaders bool     // as in Route
}

// Lost reports whether no copy is sure to be left, and none can be.
func (f Fate) Lost() bool { return len(f.Rests) == 0 && len(f.Unknown) == 0 }

// FateIn follows a message that enters a queue, through every expiry, to its
// end. consumed says whether a queue's consumers take a message before that.
func (t *Topology) FateIn(queue string, m Traveller, consumed func(queue string) bool) Fate {
	j := journey{Topology: t, consumed: consumed, entered: map[string]bool{}}
	j.wait(queue, m, nil)
	return j.end()
}

// FateAfterFailure is FateIn for a message that a consumer of the queue rejects.
func (t *Topology) FateAfterFailure(queue string, m Traveller, consumed func(queue string) bool) Fate {
	j := journey{Topology: t, consumed: consumed, entered: map[string]bool{}}
	j.die(queue, m, nil)
	return j.end()
}

type journey struct {
	*Topology
	fate     Fate
	consumed func(string) bool
	entered  map[string]bool // queues, each with the keys that a copy had there
}

func (j *journey) end() Fate {
	for _, names := range []*[]string{&j.fate.Visits, &j.fate.Rests} {
		slices.Sort(*names)
		*names = slices.Compact(*names)
	}
	return j.fate
}

func (j *journey) drop(format string, args ...any) {
	j.fate.Dropped = cmp.Or(j.fate.Dropped, fmt.Sprintf(format, args...))
}

// wait leaves m in a queue. expiredIn are the queues in which it has expired since it was last rejected.
func (j *journey) wait(queue string, m Traveller, expiredIn []string) {
	q, _ := j.Queue(queue)
	s := j.Settings(queue)
	expires := s.MessageTTL.Set() || m.Expires
	switch {
	case !s.PoliciesKnown:
		j.fate.Unknown = append(j.fate.Unknown, fmt.Sprintf("the policies of %s are not shown to this user", queue))
	case q.Type == mgmt.Stream || !expires && !s.Expires.Set() || j.consumed(queue):
		j.fate.Rests = append(j.fate.Rests, queue)
	case !expires || s.Expires.Set() && (!s.MessageTTL.Set() || s.Expires.Value <= s.MessageTTL.Value):
		j.drop("%s is deleted, with its messages, once it goes unused", queue)
	default:
		j.die(queue, m, append(slices.Clone(expiredIn), queue))
	}
}

func (j *journey) die(queue string, m Traveller, expiredIn []string) {
	s := j.Settings(queue)
	if !s.DeadLetterExchange.Set() {
		j.drop("%s has no dead-letter exchange", queue)
		return
	}
	m.Expires = false
	if s.DeadLetterKey.Set() {
		m.Keys = []string{s.DeadLetterKey.Value}
	}
	keys := make([]key, len(m.Keys))
	for i, text := range m.Keys {
		keys[i] = key{text: text}
	}
	route := j.follow(s.DeadLetterExchange.Value, probe{keys: keys, headers: m.Headers})
	j.fate.Unknown, j.fate.ByHeaders = append(j.fate.Unknown, route.Unknown...), j.fate.ByHeaders || route.ByHeaders
	if len(route.Queues) == 0 && route.Complete {
		j.drop("%s dead-letters to exchange %q, which routes these to no queue", queue, s.DeadLetterExchange.Value)
	}
	for _, next := range route.Queues {
		entry := next + "\x00" + strings.Join(m.Keys, "\x00")
		if slices.Contains(expiredIn, next) {
			j.drop("%s dead-letters them back to %s, and the broker drops such a cycle", queue, next)
		} else if !j.entered[entry] {
			j.entered[entry], j.fate.Visits = true, append(j.fate.Visits, next)
			j.wait(next, m, expiredIn)
		}
	}
}

// statelessTypes are the types of exchange that are known to keep nothing of what they route.
var statelessTypes = []string{"direct", "topic", "fanout", "headers", "x-consistent-hash", "x-modulus-hash", "x-random"}

// Stateless reports whether every exchange that could route a message with this key and no headers keeps nothing of it.
func (t *Topology) Stateless(exchange, routingKey string) bool {
	if t.Route(exchange, routingKey, nil).Complete {
		return true
	}
	hops := t.follow(exchange, probe{keys: []key{{text: routingKey}}, either: true}).Hops
	return !slices.ContainsFunc(append(hops, Hop{To: ExchangeNode(exchange)}), func(h Hop) bool {
		e, found := t.Exchange(h.To.Name)
		return h.To.Kind == ExchangeKind && found && (e.AlternateUnknown || !slices.Contains(statelessTypes, e.Type))
	})
}
