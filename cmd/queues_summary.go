package cmd

import (
	"context"
	"errors"
	"fmt"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/opt"
	"github.com/bolthole-dev/bolthole/internal/topology"
)

// queueSummary is what queues and describe both say of a queue.
type queueSummary struct {
	Name            string                  `json:"name"`
	Vhost           string                  `json:"vhost"`
	Type            opt.Opt[mgmt.QueueType] `json:"type"`
	State           opt.Opt[string]         `json:"state"`
	Ready           opt.Opt[int64]          `json:"ready"`
	Unacked         opt.Opt[int64]          `json:"unacked"`
	Delayed         opt.Opt[int64]          `json:"delayed"`
	HeldDead        opt.Opt[int64]          `json:"held_dead"`
	Consumers       opt.Opt[int64]          `json:"consumers"`
	PublishRate     opt.Opt[float64]        `json:"publish_rate"`
	DeliverRate     opt.Opt[float64]        `json:"deliver_rate"`
	Growth          opt.Opt[float64]        `json:"growth_rate"`
	DeadLetterQueue opt.Opt[bool]           `json:"dead_letter_queue"`
	Role            opt.Opt[topology.Role]  `json:"role"`
	Sources         []string                `json:"sources"`
	Members         []topology.Replica      `json:"members"`

	trouble, hidden string
}

func summarizeQueue(t *topology.Topology, q mgmt.Queue) queueSummary {
	role := t.Role(q.Name)
	return queueSummary{
		Name: q.Name, Vhost: q.Vhost, Type: opt.Some(q.Type), State: opt.Opt[string]{Value: q.State, Known: q.State != ""},
		Ready: q.Ready, Unacked: q.Unacked, Delayed: q.Delayed, HeldDead: q.HeldDead, Consumers: q.Consumers,
		PublishRate: q.Publish.Rate, DeliverRate: q.Deliver.Rate, Growth: q.Growth,
		DeadLetterQueue: opt.Some(role == topology.DeadLetterQueue), Role: opt.Some(role),
		Sources: append([]string{}, t.Sources(q.Name)...), Members: topology.Replicas(q),
		trouble: topology.Trouble(q), hidden: q.Hidden(),
	}
}

// recounted lists queues with counts as current as the broker can give them.
func recounted(client *broker.Client) topology.ListQueues {
	return func(ctx context.Context) ([]mgmt.Queue, error) {
		queues, err := mgmt.Of(client).QueuesNow(ctx)
		mgmt.Of(client).Recount(ctx, queues)
		return queues, err
	}
}

// countWithoutAPI learns what AMQP alone tells of a queue, given its whole name.
func countWithoutAPI(ctx context.Context, client *broker.Client, name string, noAPI error) (q queueSummary, warning string, err error) {
	ready, consumers, err := client.Depth(ctx, name)
	switch {
	case errors.Is(err, broker.ErrNotFound):
		return q, "", fmt.Errorf("vhost %q has no queue named exactly %q, and nothing else can be looked up: %w", client.Vhost(), name, noAPI)
	case errors.Is(err, broker.ErrNoAMQP):
		return q, "", noAPI
	case err != nil:
		return q, "", err
	}
	q = queueSummary{Name: name, Vhost: client.Vhost(), Ready: opt.Some(int64(ready)), Consumers: opt.Some(int64(consumers))}
	return q, fmt.Sprintf("only the ready and consumer counts of %q are known: %v", name, noAPI), nil
}

const statisticsOff = "the broker keeps no statistics, so consumers and rates are unknown\n" +
	"  To have them, set management.disable_stats and management_agent.disable_metrics_collector to false."
