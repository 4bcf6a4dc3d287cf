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
)

// Short is the role in a word.
func (r Role) Short() string {
	if r == DeadLetterQueue {
		return "DLQ"
	}
	return string(r)
}

// Role says what a queue is for. The name decides first: a dead-letter queue
// whose TTL sends messages back has the very shape of a retry lane.
func (t *Topology) Role(queue string) Role { return cmp.Or(t.roles()[queue], Work) }

func (t *Topology) assignRoles() map[string]Role {
	named := map[string]Role{}
	for i := range t.queues {
		if role := t.roleByName(i); role != "" {
			named[t.queues[i].Name] = role
		}
	}
	roles := make(map[string]Role, len(named))
	for i, q := range t.queues {
		if role := named[q.Name]; role != "" {
			roles[q.Name] = role
		} else if t.delays(i, named) {
			roles[q.Name] = RetryLane
		}
	}
	var dead []string
	for i, q := range t.queues {
		if roles[q.Name] == "" && t.collects(i, roles) {
			dead = append(dead, q.Name)
		}
	}
	for _, name := range dead {
		roles[name] = DeadLetterQueue
	}
	return roles
}

// delays reports whether messages only wait in a queue on their way to work.
// One that expires into a queue where nothing happens is a work queue with a TTL.
func (t *Topology) delays(i int, named map[string]Role) bool {
	q := &t.queues[i]
	if !t.settingsAt(i).MessageTTL.Set() || q.Consumers.Value > 0 {
		return false
	}
	route := t.DeadLetterRoute(q.Name)
	if len(route.Queues) == 0 {
		return len(route.Unknown) > 0 // it goes wherever each message's key says
	}
	return slices.ContainsFunc(route.Queues, func(name string) bool {
		target := t.queueAt[name]
		return name != q.Name && named[name] == "" && (t.queues[target].Consumers.Value > 0 ||
			t.settingsAt(target).DeadLetterExchange.Set() && !t.settingsAt(target).MessageTTL.Set() ||
			t.fedOtherwise(name))
	})
}

// collects reports whether a queue is there to take what work queues dead-letter.
func (t *Topology) collects(i int, roles map[string]Role) bool {
	q := &t.queues[i]
	if q.Consumers.Value > 0 && (t.settingsAt(i).DeadLetterExchange.Set() || t.fedOtherwise(q.Name)) {
		return false
	}
	return slices.ContainsFunc(t.deadLetters().sources[q.Name], func(source string) bool {
		mutual := sortedHas(t.DeadLetterRoute(q.Name).Queues, source)
		return roles[source] == "" && !mutual
	})
}

// fedOtherwise reports whether a queue is bound to an exchange from which no dead letter reaches it.
func (t *Topology) fedOtherwise(queue string) bool {
	return slices.ContainsFunc(t.to[QueueNode(queue)], func(b mgmt.Binding) bool {
		return !t.deadLetters().taken[link{ExchangeNode(b.Source), QueueNode(queue), Bound}]
	})
}
