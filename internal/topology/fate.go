package topology

import (
	"cmp"
	"fmt"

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
	Dropped   string   // why the broker discards or strands a copy, if it does
	Unknown   []string // why it could not be followed all the way
	ByHeaders bool     // as in Route
}

// Lost reports whether no copy is sure to be left, and none can be.
func (f Fate) Lost() bool { return len(f.Rests) == 0 && len(f.Unknown) == 0 }

// FateIn follows a message that enters a queue, through every expiry, to its
// end. consumed says whether a queue's consumers take a message before that.
func (t *Topology) FateIn(queue string, m Traveller, consumed func(queue string) bool) Fate {
	j := t.newJourney(m, consumed)
	j.wait(queue, literalKeys(m.Keys), m.Expires)
	return j.end()
}

// FateAfterFailure is FateIn for a message that a consumer of the queue rejects.
func (t *Topology) FateAfterFailure(queue string, m Traveller, consumed func(queue string) bool) Fate {
	j := t.newJourney(m, consumed)
	j.die(queue, literalKeys(m.Keys))
	return j.end()
}

// journey follows one message by the rules that flow applies to all of them.
type journey struct {
	*Topology
	fate      Fate
	headers   amqp.Table
	consumed  func(string) bool
	entered   map[string]bool // queues, each with the keys that a copy had there
	expiredIn map[string]bool // the queues in which the copy in hand has expired since it was last rejected
}

func (t *Topology) newJourney(m Traveller, consumed func(string) bool) *journey {
	return &journey{
		Topology: t, headers: m.Headers, consumed: consumed, entered: map[string]bool{}, expiredIn: map[string]bool{},
	}
}

func (j *journey) end() Fate {
	j.fate.Visits = sortedSet(j.fate.Visits)
	j.fate.Rests = sortedSet(j.fate.Rests)
	return j.fate
}

func (j *journey) drop(format string, args ...any) {
	j.fate.Dropped = cmp.Or(j.fate.Dropped, fmt.Sprintf(format, args...))
}

// undeliverable records a dead letter that has nowhere to go from a queue.
func (j *journey) undeliverable(queue, why string) {
	if j.HoldsDeadLetters(queue) {
		j.drop("%s; they are stranded inside %s, where nobody can read them", why, queue)
	} else {
		j.drop("%s", why)
	}
}

func (j *journey) wait(queue string, keys []key, ownExpiry bool) {
	q, _ := j.Queue(queue)
	s := j.Settings(queue)
	expires := s.MessageTTL.Set() || ownExpiry
	switch {
	case !s.PoliciesKnown:
		j.fate.Unknown = append(j.fate.Unknown, fmt.Sprintf("the policies of %s are not shown to this user", queue))
	case q.Type == mgmt.Stream || !expires && !s.Expires.Set() || j.consumed(queue):
		j.fate.Rests = append(j.fate.Rests, queue)
	case !expires || s.Expires.Set() && (!s.MessageTTL.Set() || s.Expires.Value <= s.MessageTTL.Value):
		j.drop("%s is deleted, with its messages, once it goes unused", queue)
	default:
		j.expiredIn[queue] = true
		j.die(queue, keys)
		delete(j.expiredIn, queue)
	}
}

func (j *journey) die(queue string, keys []key) {
	s := j.Settings(queue)
	if !s.DeadLetterExchange.Set() {
		j.drop("%s has no dead-letter exchange", queue)
		return
	}
	exchange, keys := deadLetterAddress(s, keys)
	route := j.follow(exchange, keys, j.headers)
	j.fate.Unknown = append(j.fate.Unknown, route.Unknown...)
	j.fate.ByHeaders = j.fate.ByHeaders || route.ByHeaders
	if len(route.Queues) == 0 && route.Complete {
		j.undeliverable(queue,
			fmt.Sprintf("%s dead-letters to exchange %q, which routes these to no queue", queue, exchange))
	}
	for _, next := range route.Queues {
		entry := fmt.Sprintf("%q %#v", next, keys)
		if j.expiredIn[next] {
			j.undeliverable(queue,
				fmt.Sprintf("%s dead-letters them back to %s, and the broker drops such a cycle", queue, next))
		} else if !j.entered[entry] {
			j.entered[entry] = true
			j.fate.Visits = append(j.fate.Visits, next)
			j.wait(next, keys, false) // A message's first death removes its own expiry.
		}
	}
}
