package planner

import (
	"time"

	"github.com/bolthole-dev/bolthole/internal/message"
	"github.com/bolthole-dev/bolthole/internal/opt"
	"github.com/bolthole-dev/bolthole/internal/topology"
)

// Facts are what is known of the broker. The maps hold the answers to Questions.
type Facts struct {
	Topology *topology.Topology // nil without the management API
	// Agreed is the topology from which the plan was made, once that has been shown.
	Agreed *topology.Topology

	Permissions map[MayPublish]Permission
	Users       map[string]bool  // by MayActAs.User
	Counts      map[string]Count // by queue
	Sizes       message.Sizes
}

// NewFacts knows a topology, and has no answers yet.
func NewFacts(t *topology.Topology) Facts {
	return Facts{
		Topology: t, Permissions: map[MayPublish]Permission{}, Users: map[string]bool{}, Counts: map[string]Count{},
	}
}

// Question asks for a fact that only the broker has. It is one of the four types below, and comparable.
type Question any

// MayPublish asks whether the user may publish to an address.
type MayPublish struct {
	Exchange string
	Key      string // "" where no permission can depend on it
	// Stateless says that no exchange on the way would store a test publish, so one can be made without harm.
	Stateless bool
}

// MayActAs asks whether the user may publish with a user_id. Via is an address where that is harmless to test.
type MayActAs struct {
	User string
	Via  MayPublish
}

// TakesBody asks whether the broker takes a body of this many bytes.
type TakesBody int

// CountOf asks a queue for its Count.
type CountOf string

// Permission answers MayPublish.
type Permission struct {
	Refusal      string // "" if the publish is permitted
	KeyUnchecked bool   // topic permissions could not be checked
}

// Count is what a passive declare says of a queue.
type Count struct {
	Missing          bool
	Ready, Consumers opt.Opt[int64]
	At               time.Time
	// Lags says that messages sent a moment ago may not be counted yet.
	Lags bool
}

// lookup reads Facts. For a fact that is missing it notes a Question and returns the zero value, so that one pass
// can collect several questions.
type lookup struct {
	*Facts
	open []Question
}

func (q *lookup) permission(ask MayPublish) Permission {
	answer, known := q.Permissions[ask]
	if !known {
		q.open = append(q.open, ask)
	}
	return answer
}

func (q *lookup) count(queue string) Count {
	answer, known := q.Counts[queue]
	if !known {
		q.open = append(q.open, CountOf(queue))
	}
	return answer
}

func (q *lookup) consumed(queue string) bool { return q.count(queue).Consumers.Value > 0 }
