package inspect

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/opt"
	"github.com/bolthole-dev/bolthole/internal/view"
)

// Counts is the cheapest look at every queue, for polling. With a limit it returns
// only the first queues, long before all of them would come.
func Counts(ctx context.Context, c *Client, limit int) (view.Counts, error) {
	if limit == 0 {
		counts, err := mgmt.Of(c).QueueCounts(ctx)
		slices.SortFunc(counts, func(a, b view.Count) int {
			return cmp.Or(cmp.Compare(a.Vhost, b.Vhost), cmp.Compare(a.Name, b.Name))
		})
		return view.Counts{Queues: counts, Total: len(counts)}, err
	}
	page, err := mgmt.Of(c).QueuePage(ctx, 1, min(limit, mgmt.MaxPageSize))
	counts := view.Counts{Total: page.Total}
	for _, q := range page.Queues {
		counts.Queues = append(counts.Queues, view.Count{
			Name: q.Name, Vhost: q.Vhost, Ready: q.Ready, Unacked: q.Unacked, Consumers: q.Consumers,
			PublishRate: q.Publish.Rate, DeliverRate: q.Deliver.Rate,
		})
	}
	return counts, err
}

// Count asks a queue itself for its ready messages and consumers. That is current,
// where statistics lag, and needs no management API.
func Count(ctx context.Context, c *Client, queue string) (view.Count, error) {
	ready, consumers, err := c.Depth(ctx, queue)
	return counted(c, queue, ready, consumers, err), err
}

// Watch counts queues as Count does, on one connection, and passes the counts to each.
// Those of a queue that does not answer are unknown. It counts again after every pause,
// until ctx ends, each returns false, or no queue answers.
func Watch(ctx context.Context, c *Client, queues []string, pause time.Duration, each func([]view.Count) bool) error {
	gauge, err := c.OpenGauge(ctx)
	if err != nil {
		return err
	}
	defer gauge.Close()
	for {
		counts := make([]view.Count, len(queues))
		for i, queue := range queues {
			ready, consumers, err := gauge.Depth(queue)
			counts[i] = counted(c, queue, ready, consumers, err)
		}
		if !each(counts) || !slices.ContainsFunc(counts, func(n view.Count) bool { return n.Ready.Known }) {
			return nil
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		}
	}
}

func counted(c *Client, queue string, ready, consumers int, err error) view.Count {
	count := view.Count{Name: queue, Vhost: c.Vhost()}
	if err == nil {
		count.Ready, count.Consumers = opt.Some(int64(ready)), opt.Some(int64(consumers))
	}
	return count
}
