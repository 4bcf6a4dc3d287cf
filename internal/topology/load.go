package topology

import (
	"context"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/problem"
)

// ListQueues is a way to list a client's queues, such as API.Queues. The topology keeps the list.
type ListQueues func(context.Context) ([]mgmt.Queue, error)

// Load reads the client's vhost from the management API.
func Load(ctx context.Context, client *broker.Client) (*Topology, error) {
	return LoadWith(ctx, client, mgmt.Of(client).Queues)
}

// LoadWith is Load with another way to list the queues.
func LoadWith(ctx context.Context, client *broker.Client, listQueues ListQueues) (*Topology, error) {
	if err := CheckOneVhost(client); err != nil {
		return nil, err
	}
	_, each, err := LoadEach(ctx, client, listQueues)
	return each[client.Vhost()], err
}

// CheckOneVhost refuses a client that covers every vhost.
func CheckOneVhost(client *broker.Client) error {
	if client.Vhost() == broker.AllVhosts {
		return problem.New(problem.Usage, "messages are routed within one vhost").Then("Name it with --vhost")
	}
	return nil
}

// LoadEach reads every vhost that the client covers, with one request for each kind of list.
func LoadEach(
	ctx context.Context, client *broker.Client, listQueues ListQueues,
) (mgmt.Overview, map[string]*Topology, error) {
	var (
		overview  mgmt.Overview
		queues    []mgmt.Queue
		exchanges []mgmt.Exchange
		bindings  []mgmt.Binding
	)
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) { overview, err = mgmt.Of(client).Overview(ctx); return err })
	group.Go(func() (err error) { queues, err = listQueues(ctx); return err })
	group.Go(func() (err error) { exchanges, err = mgmt.Of(client).Exchanges(ctx); return err })
	group.Go(func() (err error) { bindings, err = mgmt.Of(client).Bindings(ctx); return err })
	if err := group.Wait(); err != nil {
		return mgmt.Overview{}, nil, err
	}
	vhosts := map[string]bool{}
	if client.Vhost() != broker.AllVhosts {
		vhosts[client.Vhost()] = true
	}
	queues = slices.DeleteFunc(queues, func(q mgmt.Queue) bool { return isTap(q.Name) })
	bindings = slices.DeleteFunc(bindings, func(b mgmt.Binding) bool { return !b.ToExchange && isTap(b.Destination) })
	return overview, buildEach(overview.Version, vhosts, queues, exchanges, bindings), nil
}

// TapPrefix begins the names of a tap's queues. No topology has them, since they only take copies and soon go.
const TapPrefix = "bolthole.tap."

func isTap(queue string) bool { return strings.HasPrefix(queue, TapPrefix) }

// OfDefinitions returns the topology of each vhost in a definitions file.
func OfDefinitions(d *mgmt.Definitions) map[string]*Topology {
	each := buildEach(d.Version, map[string]bool{}, d.Queues, d.Exchanges, d.Bindings)
	for vhost, t := range each {
		t.fromFile = true
		each[vhost] = t.WithMovers(vhost, d.Movers)
	}
	return each
}

// buildEach makes a topology of each of the vhosts, and of any other that the lists have.
func buildEach(
	version broker.Version, vhosts map[string]bool, queues []mgmt.Queue, exchanges []mgmt.Exchange,
	bindings []mgmt.Binding,
) map[string]*Topology {
	queuesIn := byVhost(queues, vhosts, func(q mgmt.Queue) string { return q.Vhost })
	exchangesIn := byVhost(exchanges, vhosts, func(e mgmt.Exchange) string { return e.Vhost })
	bindingsIn := byVhost(bindings, vhosts, func(b mgmt.Binding) string { return b.Vhost })
	each := make(map[string]*Topology, len(vhosts))
	for vhost := range vhosts {
		each[vhost] = build(version, queuesIn[vhost], exchangesIn[vhost], bindingsIn[vhost])
	}
	return each
}

func byVhost[T any](items []T, seen map[string]bool, vhostOf func(T) string) map[string][]T {
	if len(items) > 0 && !slices.ContainsFunc(items, func(item T) bool { return vhostOf(item) != vhostOf(items[0]) }) {
		seen[vhostOf(items[0])] = true
		return map[string][]T{vhostOf(items[0]): items}
	}
	groups := map[string][]T{}
	for _, item := range items {
		vhost := vhostOf(item)
		groups[vhost] = append(groups[vhost], item)
		seen[vhost] = true
	}
	return groups
}
