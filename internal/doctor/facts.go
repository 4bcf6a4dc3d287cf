package doctor

import (
	"context"
	"sync"
	"time"

	"github.com/bolthole-dev/bolthole/config"
	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/opt"
	"github.com/bolthole-dev/bolthole/internal/topology"
)

// defaultPatience is how long a stall or a trend must last to be more than a hiccup.
const defaultPatience = 30 * time.Second

// Listing is a list that the broker may withhold. With an Err it is unknown, not empty.
type Listing[T any] struct {
	Items []T
	Err   error
}

// Facts are one reading of a vhost, or of all. They hold the whole topology
// and its clients, so whoever shows those too need not ask again.
type Facts struct {
	Overview   mgmt.Overview
	Topologies map[string]*topology.Topology // by vhost

	Consumers   Listing[mgmt.Consumer]
	Channels    Listing[mgmt.Channel]
	Connections Listing[mgmt.Connection]
	Readers     Listing[mgmt.StreamConsumer]
	Nodes       Listing[mgmt.Node]
	Movers      mgmt.Movers

	Ignore []config.Ignore // the findings that are only counted

	policies         Listing[mgmt.Policy]
	operatorPolicies []mgmt.Policy
	alarmed          opt.Opt[bool] // asked only when the nodes do not tell
	suspectFacts

	fromFile bool
	now      time.Time
	patience time.Duration
	flags    map[string][]string // that lead bolthole to each vhost
}

// Gather reads the client's vhost, or every vhost: the lists, then the recent
// history of what looks suspect in them. It fails only if the topology cannot be read.
func Gather(ctx context.Context, client *broker.Client) (*Facts, error) {
	f := &Facts{now: time.Now(), patience: defaultPatience, flags: map[string][]string{}}
	f.Ignore = client.Profile().Ignore
	var lists sync.WaitGroup
	lists.Go(func() {
		f.Consumers.Items, f.Consumers.Err = mgmt.Of(client).Consumers(ctx)
		f.Channels.Items, f.Channels.Err = mgmt.Of(client).Channels(ctx)
		f.Connections.Items, f.Connections.Err = mgmt.Of(client).Connections(ctx)
	})
	lists.Go(func() {
		f.Readers.Items, f.Readers.Err = mgmt.Of(client).StreamConsumers(ctx)
		f.policies.Items, f.policies.Err = mgmt.Of(client).Policies(ctx)
		f.operatorPolicies, _ = mgmt.Of(client).OperatorPolicies(ctx) // They only rank a suggested one.
		f.Nodes.Items, f.Nodes.Err = mgmt.Of(client).Nodes(ctx)
		if !f.nodesTellAlarms() {
			f.alarmed = mgmt.Of(client).Alarmed(ctx)
		}
	})
	lists.Go(func() { f.Movers = mgmt.Of(client).Movers(ctx) })
	var err error
	f.Overview, f.Topologies, err = topology.LoadEach(ctx, client, mgmt.Of(client).Queues)
	lists.Wait()
	if err != nil {
		return nil, err
	}
	for vhost, t := range f.Topologies {
		f.Topologies[vhost] = t.WithMovers(vhost, f.Movers)
		f.flags[vhost] = client.InVhost(vhost).CommandFlags()
	}
	f.fetchSuspects(ctx, client)
	return f, ctx.Err()
}

// FactsOf are those of a definitions file, of which the topologies have been made.
func FactsOf(d *mgmt.Definitions, topologies map[string]*topology.Topology) *Facts {
	f := &Facts{
		Overview: mgmt.Overview{Version: d.Version}, Topologies: topologies, Movers: d.Movers,
		policies: Listing[mgmt.Policy]{Items: d.Policies}, operatorPolicies: d.OperatorPolicies,
		fromFile: true, flags: map[string][]string{},
	}
	for vhost := range topologies {
		if vhost != "/" {
			f.flags[vhost] = []string{"--vhost", vhost}
		}
	}
	return f
}

// Subscribers lists the consumers of every protocol, as API.Subscribers would.
func (f *Facts) Subscribers() ([]mgmt.Subscriber, error) {
	return mgmt.JoinSubscribers(f.Consumers.Items, f.Channels.Items, f.Connections.Items, f.Readers.Items),
		f.Consumers.Err
}

func (f *Facts) connectionsByName() map[string]mgmt.Connection {
	byName := make(map[string]mgmt.Connection, len(f.Connections.Items))
	for _, c := range f.Connections.Items {
		byName[c.Name] = c
	}
	return byName
}

func (f *Facts) nodesTellAlarms() bool {
	for _, n := range f.Nodes.Items {
		if n.Running && !n.MemoryUsed.Known {
			return false
		}
	}
	return f.Nodes.Err == nil
}

func groupBy[T any, K comparable](items []T, key func(T) K) map[K][]T {
	groups := map[K][]T{}
	for _, item := range items {
		k := key(item)
		groups[k] = append(groups[k], item)
	}
	return groups
}
