package view

import (
	"time"

	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/opt"
	"github.com/bolthole-dev/bolthole/internal/topology"
)

// QueueType is classic, quorum, stream, or a plugin's type.
type QueueType = mgmt.QueueType

// Stream is the type of queue from which reading removes nothing.
const Stream = mgmt.Stream

// Count is the part of a queue that changes from second to second.
type Count = mgmt.QueueCount

// Counts are in order of vhost and name.
type Counts struct {
	Queues []Count
	Total  int // more than there are in Queues, if only the first were asked for
}

// QueueList is the queues that a request selects, at one moment.
type QueueList struct {
	Versioned
	Time         time.Time              `json:"time"`
	Queues       []Queue                `json:"queues"`
	SuperStreams []topology.SuperStream `json:"super_streams"`
	Warnings     []string               `json:"warnings"`
}

// Queue is what a list and a description both say of a queue.
type Queue struct {
	Name            string                 `json:"name"`
	Vhost           string                 `json:"vhost"`
	Type            opt.Opt[QueueType]     `json:"type"`
	State           opt.Opt[string]        `json:"state"`
	Ready           opt.Opt[int64]         `json:"ready"`
	Unacked         opt.Opt[int64]         `json:"unacked"`
	Delayed         opt.Opt[int64]         `json:"delayed"`
	HeldDead        opt.Opt[int64]         `json:"held_dead"`
	Consumers       opt.Opt[int64]         `json:"consumers"`
	PublishRate     opt.Opt[float64]       `json:"publish_rate"`
	DeliverRate     opt.Opt[float64]       `json:"deliver_rate"`
	Growth          opt.Opt[float64]       `json:"growth_rate"`
	DeadLetterQueue opt.Opt[bool]          `json:"dead_letter_queue"`
	Role            opt.Opt[topology.Role] `json:"role"`
	Sources         []string               `json:"sources"`
	Members         []topology.Replica     `json:"members"`

	Trouble string `json:"-"` // what keeps it from serving, in words
	Hidden  string `json:"-"` // Delayed and HeldDead, in words
}

// QueueOf sums up one of a topology's queues.
func QueueOf(t *topology.Topology, q mgmt.Queue) Queue {
	role := t.Role(q.Name)
	return Queue{
		Name: q.Name, Vhost: q.Vhost, Type: opt.Some(q.Type), State: UnlessZero(q.State),
		Ready: q.Ready, Unacked: q.Unacked, Delayed: q.Delayed, HeldDead: q.HeldDead, Consumers: q.Consumers,
		PublishRate: q.Publish.Rate, DeliverRate: q.Deliver.Rate, Growth: q.Growth,
		DeadLetterQueue: opt.Some(role == topology.DeadLetterQueue), Role: opt.Some(role),
		Sources: append([]string{}, t.Sources(q.Name)...), Members: topology.Replicas(q),
		Trouble: topology.Trouble(q), Hidden: q.Hidden(),
	}
}

// IsStream reports whether the queue is known to be a stream.
func (q Queue) IsStream() bool { return q.Type.Value == Stream }

// ExpectsConsumers is false for a queue in which messages are meant to wait.
func (q Queue) ExpectsConsumers() bool {
	return !q.IsStream() && (!q.Role.Known || q.Role.Value == topology.Work)
}

// Unattended reports whether a queue that should have a consumer is known to have none.
func (q Queue) Unattended() bool { return q.ExpectsConsumers() && q.Consumers == opt.Some[int64](0) }

// InflowUncounted reports whether PublishRate reads 0 only because the broker does not count dead letters in.
func (q Queue) InflowUncounted() bool {
	return len(q.Sources) > 0 && q.Role.Value != topology.Work && q.PublishRate == opt.Some(0.0)
}

// EmptyIn says when the ready messages will be gone, in the words of topology.EmptyIn.
func (q Queue) EmptyIn() string {
	return topology.EmptyIn(mgmt.Queue{Type: q.Type.Value, Ready: q.Ready, Growth: q.Growth})
}

// SignedRate writes a change a second, with a plus sign where it is growth.
func SignedRate(perSecond float64) string {
	rate := topology.Rate(perSecond)
	return If(rate != "0" && perSecond > 0, "+") + rate
}

// StatisticsOff is the warning for a broker that reports no consumers and no rates.
const StatisticsOff = "the broker keeps no statistics, so consumers and rates are unknown\n" +
	"  To have them, set management.disable_stats and management_agent.disable_metrics_collector to false."
