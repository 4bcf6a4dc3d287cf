package doctor

import (
	"context"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/topology"
)

// Listing is a list that the broker may withhold. With an Err it is unknown, not empty.
type Listing[T any] struct {
	Items []T
	Err   error
}

// Facts are one reading of a vhost, or of all. They hold the whole topology
// and its clients, so whoever shows those too need not ask again.
type Facts struct {
	Overview   broker.Overview
	Topologies map[string]*topology.Topology // by vhost

	Consumers   Listing[broker.Consumer]
	Channels    Listing[broker.Channel]
	Connections Listing[broker.Connection]
	Readers     Listing[broker.StreamConsumer]
	Nodes       Listing[broker.Node]
}

// Gather reads the client's vhost, or every vhost. It fails only if the topology cannot be read.
func Gather(ctx context.Context, client *broker.Client) (*Facts, error) {
	f := &Facts{}
	var clients sync.WaitGroup
	clients.Go(func() {
		f.Consumers.Items, f.Consumers.Err = client.Consumers(ctx)
		f.Channels.Items, f.Channels.Err = client.Channels(ctx)
		f.Connections.Items, f.Connections.Err = client.Connections(ctx)
		f.Readers.Items, f.Readers.Err = client.StreamConsumers(ctx)
		f.Nodes.Items, f.Nodes.Err = client.Nodes(ctx)
	})
	err := f.readTopologies(ctx, client)
	clients.Wait()
	if err != nil {
		return nil, err
	}
	return f, ctx.Err()
}

func (f *Facts) readTopologies(ctx context.Context, client *broker.Client) error {
	var (
		queues    []broker.Queue
		exchanges []broker.Exchange
		bindings  []broker.Binding
	)
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) { f.Overview, err = client.Overview(ctx); return err })
	group.Go(func() (err error) { queues, err = client.Queues(ctx); return err })
	group.Go(func() (err error) { exchanges, err = client.Exchanges(ctx); return err })
	group.Go(func() (err error) { bindings, err = client.Bindings(ctx); return err })
	if err := group.Wait(); err != nil {
		return err
	}
	queuesIn := groupBy(queues, func(q broker.Queue) string { return q.Vhost })
	bindingsIn := groupBy(bindings, func(b broker.Binding) string { return b.Vhost })
	f.Topologies = map[string]*topology.Topology{}
	for vhost, exchanges := range groupBy(exchanges, func(e broker.Exchange) string { return e.Vhost }) {
		f.Topologies[vhost] = topology.New(f.Overview.Version, queuesIn[vhost], exchanges, bindingsIn[vhost])
	}
	return nil
}

func groupBy[T any, K comparable](items []T, key func(T) K) map[K][]T {
	groups := map[K][]T{}
	for _, item := range items {
		k := key(item)
		groups[k] = append(groups[k], item)
	}
	return groups
}
