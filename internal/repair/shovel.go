package repair

import (
	"context"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/journal"
	"github.com/bolthole-dev/bolthole/internal/safe"
)

// RestartShovel starts a dynamic shovel afresh.
type RestartShovel struct{ Vhost, Name, State string }

// Command calls what rabbitmqctl restart_shovel does, which 3.10 lacks where only the management plugin has enabled
// the shovel plugin.
func (s RestartShovel) Command() string {
	return safe.Command("rabbitmqctl", "eval", "--", "rabbit_shovel_util:restart_shovel(_1, _2).", s.Vhost, s.Name)
}

// Changes has the one shovel.
func (s RestartShovel) Changes() []journal.Change {
	return []journal.Change{{Subject: "shovel " + s.Name, Before: s.State, After: "restarted"}}
}

func (RestartShovel) check(context.Context, *broker.Client) error { return nil }

func (s RestartShovel) apply(ctx context.Context, c *broker.Client) error {
	return mgmt.Of(c.InVhost(s.Vhost)).RestartShovel(ctx, s.Name)
}
