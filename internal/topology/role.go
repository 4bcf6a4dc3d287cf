package topology

import (
	"cmp"
	"slices"

	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
)

// Role is what a queue is for.
type Role string

// The roles.
const (
	Work            Role = "work"
	DeadLetterQueue Role = "dead-letter queue" // failures wait here for a person
	RetryLane       Role = "retry lane"        // messages wait here for a TTL, then go on
	CatchAll        Role = "catch-all"         // an alternate exchange puts here what no binding matched
)

// Short is the role in a word.
func (r Role) Short() string {
	if r == DeadLetterQueue {
		return "DLQ"
	}
	return string(r)
}

// Role says what a queue is for, by how messages enter and leave it. Its name decides only between roles that have
// the same shape: a dead-letter queue whose TTL sends messages back looks just like a retry lane, and one that an
// application publishes its failures to looks like a work queue.
func (t *Topology) Role(queue string) Role { return cmp.Or(t.roles()[queue], Work) }

// roleFinder works out every role in a few passes over the flow, since asking of each queue would be quadratic.
type roleFinder struct {
	*flow
	named map[string]Role
	roles map[string]Role
	// published are the queues with a binding that no dead letter takes.
	published map[string]bool
	// takesFailures are the queues that take dead letters from one that has, or has had, a consumer.
	takesFailures map[string]bool
}

func (t *Topology) assignRoles() map[string]Role {
	r := &roleFinder{flow: t.flow(), named: map[string]Role{}, roles: map[string]Role{}, published: map[string]bool{}}
	for i, q := range t.queues {
		r.named[q.Name] = t.roleByName(i)
		r.published[q.Name] = slices.ContainsFunc(t.to[QueueNode(q.Name)], func(b mgmt.Binding) bool {
			return !r.taken[link{from: ExchangeNode(b.Source), to: QueueNode(q.Name), kind: Bound}]
		})
	}
	r.takesFailures = r.fedBy(func(name string) bool { return r.consumed(name) || r.acked(name) })
	r.findLanes()
	r.findEarlierLanes()
	r.findEnds()
	return r.roles
}

func (r *roleFinder) queue(name string) *mgmt.Queue { return &r.queues[r.queueAt[name]] }

func (r *roleFinder) consumed(name string) bool { return r.queue(name).Consumers.Value > 0 }

// acked counts no look at a queue, since a look acks nothing.
func (r *roleFinder) acked(name string) bool { return r.queue(name).Ack.Total.Value > 0 }

func (r *roleFinder) isLane(name string) bool { return r.roles[name] == RetryLane }

func (r *roleFinder) unnamed(name string) bool { return r.named[name] == "" }

func (r *roleFinder) hasOwner(name string) bool {
	_, found := r.NamedAfter(name)
	return found
}

// doesWork reports whether a queue is set up as only a work queue is.
func (r *roleFinder) doesWork(name string) bool {
	s := r.Settings(name)
	return r.published[name] || s.DeadLetterExchange.Set() && (!s.MessageTTL.Set() || r.consumed(name))
}

// findLanes finds the queues that nobody consumes, and whose messages expire towards work.
func (r *roleFinder) findLanes() {
	takesDeadLetters := r.fedBy(func(string) bool { return true })
	takesFromUnnamed := r.fedBy(r.unnamed)
	// A consumer behind queues that nobody has ever acked from gets only what has expired, whatever its name says.
	getsOnlyExpired := func(name string) bool {
		return r.consumed(name) && !r.takesFailures[name] && (r.unnamed(name) || r.acked(name) && !r.hasOwner(name))
	}
	toConsumer := r.feeding(func(name string) bool {
		return getsOnlyExpired(name) || r.unnamed(name) && r.consumed(name) && r.doesWork(name)
	})
	toWork := r.feeding(func(name string) bool { return r.unnamed(name) && r.doesWork(name) })
	toIdle := r.feeding(func(name string) bool { return !r.consumed(name) })
	toOwnTarget := r.feeding(func(name string) bool { return r.unnamed(name) && !takesFromUnnamed[name] })
	unfollowed := r.unfollowed()

	for i, q := range r.queues {
		name, s := q.Name, r.settingsAt(i)
		var lane bool
		switch {
		case r.named[name] == RetryLane:
			lane = true
		case !s.DeadLetterExchange.Set() || r.consumed(name):
		case r.named[name] == DeadLetterQueue:
			lane = !r.hasOwner(name) && !takesDeadLetters[name] && !r.acked(name) &&
				(toOwnTarget[name] || s.MessageTTL.Set() && toWork[name])
		case s.MessageTTL.Set():
			lane = toWork[name] || toConsumer[name] && !r.acked(name) ||
				unfollowed[name] && !toIdle[name] && !toConsumer[name]
		default: // Each message brings its own TTL, which no setting shows.
			lane = toConsumer[name] && !toIdle[name] && !r.acked(name)
		}
		if lane {
			r.roles[name] = RetryLane
		}
	}
}

// findEarlierLanes finds the queues whose messages expire into a lane, and so on backwards.
func (r *roleFinder) findEarlierLanes() {
	pending := r.stopsIn(r.isLane)
	// In a ring, the queue before a lane is the work queue, unless it takes the failures of another.
	expiresUnread := func(name string) bool {
		return r.unnamed(name) && r.Settings(name).MessageTTL.Set() && !r.consumed(name) && !r.acked(name) &&
			(!r.rings().queues[name] || r.takesFailures[name])
	}
	for seen := setOf(pending); len(pending) > 0; pending = pending[1:] {
		for _, s := range pending[0].previous {
			if seen[s] || s.inQueue() && !expiresUnread(s.node.Name) {
				continue
			}
			seen[s] = true
			pending = append(pending, s)
			if s.inQueue() {
				r.roles[s.node.Name] = RetryLane
			}
		}
	}
}

// findEnds finds the queues in which dead letters and unroutable messages come to rest.
func (r *roleFinder) findEnds() {
	afterLane := r.fedBy(r.isLane)
	takesDeadLetters := r.fedBy(func(name string) bool { return !r.isLane(name) })
	takesFromWork := r.fedBy(func(name string) bool { return !r.isLane(name) && r.unnamed(name) })
	for _, q := range r.queues {
		name := q.Name
		switch {
		case r.isLane(name):
		case !takesDeadLetters[name] && len(r.CaughtFrom(name)) > 0:
			r.roles[name] = CatchAll
		case afterLane[name] && !takesDeadLetters[name] && r.consumed(name) && r.acked(name) && !r.hasOwner(name):
			// It is where delayed messages are worked on.
		case takesFromWork[name] && !r.rings().queues[name] && (!r.consumed(name) || !r.doesWork(name)),
			r.named[name] == DeadLetterQueue:
			r.roles[name] = DeadLetterQueue
		}
	}
}

// CaughtFrom names the alternate exchanges that a queue is bound to, if nothing is published to it in another way.
func (t *Topology) CaughtFrom(queue string) (alternates []string) {
	for _, b := range t.to[QueueNode(queue)] {
		if e, _ := t.Exchange(b.Source); len(t.alternateOf[e.Name]) == 0 || e.PublishIn.Total.Value > 0 {
			return nil
		}
		alternates = append(alternates, b.Source)
	}
	return sortedSet(alternates)
}

// AlternateOf names the exchanges that pass what they cannot route to this one.
func (t *Topology) AlternateOf(exchange string) []string { return t.alternateOf[exchange] }
