package inspect

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/topology"
	"github.com/bolthole-dev/bolthole/internal/view"
)

// Describe returns the settings, consumers and routes of the queue or the exchange
// that has this name. Without the management API it can only count a queue.
func Describe(ctx context.Context, c *Client, name string) (view.Description, error) {
	if err := topology.CheckOneVhost(c); err != nil {
		return view.Description{}, err
	}
	overview, each, err := topology.LoadEach(ctx, c, recounted(c))
	if errors.Is(err, broker.ErrNoAPI) {
		q, warning, err := countWithoutAPI(ctx, c, name, err)
		return view.Description{Queue: &view.QueueDescription{Queue: q}, Warnings: []string{warning}}, err
	} else if err != nil {
		return view.Description{}, err
	}
	t := each[c.Vhost()].WithMovers(c.Vhost(), mgmt.Of(c).Movers(ctx))
	nodes, err := mapOf(ctx, c, t).find(name, topology.QueueKind, topology.ExchangeKind)
	d := view.Description{Warnings: view.RouteWarnings(t), Topology: t}
	if !overview.Statistics {
		d.Warnings = append(d.Warnings, view.StatisticsOff)
	}
	for _, n := range nodes {
		if n.Kind == topology.ExchangeKind {
			d.Exchange = view.DescribeExchange(t, n.Name)
			continue
		}
		d.Queue = view.DescribeQueue(t, n.Name)
		if overview.Statistics {
			d.Warnings = append(d.Warnings, addConsumers(ctx, c, d.Queue)...)
		}
	}
	return d, err
}

func addConsumers(ctx context.Context, c *Client, d *view.QueueDescription) (warnings []string) {
	all, err := mgmt.Of(c).Subscribers(ctx)
	if err != nil {
		return []string{"the consumers are unknown: " + err.Error()}
	}
	d.Subscribers = slices.DeleteFunc(view.ConsumersOf(all), func(s view.Consumer) bool { return s.Queue != d.Name })
	if listed := int64(len(d.Subscribers)); listed < d.Consumers.Value {
		warnings = append(warnings, fmt.Sprintf(
			"the broker lists %d of %s: new ones take some seconds, and other users' need the monitoring tag",
			listed, human.Plural(d.Consumers.Value, "consumer")))
	}
	if d.IsStream() {
		d.StoredOffsets, err = StoredOffsets(ctx, c, d.Name)
		if err != nil {
			warnings = append(warnings, "the stored offsets are unknown: "+err.Error())
		}
	}
	return warnings
}

// StoredOffsets returns where a stream's readers would resume, by their names.
// It is nil where the broker has no means to tell.
func StoredOffsets(ctx context.Context, c *Client, stream string) (map[string]int64, error) {
	offsets, err := mgmt.Of(c).StoredOffsets(ctx, stream)
	if errors.Is(err, broker.ErrNotFound) {
		return nil, nil
	}
	return offsets, err
}
