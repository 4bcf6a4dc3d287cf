package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/topology"
)

// mostSuspects bounds the requests about single objects of one kind, so that a
// broker in wide trouble is not asked thousands of times.
const mostSuspects = 50

var (
	errTooMany       = fmt.Errorf("only the %d largest suspects are looked at closely", mostSuspects)
	errSomeReceivers = fmt.Errorf("the links of some AMQP 1.0 connections were not read; at most %d are", mostSuspects)
)

// named is the vhost and name of a queue or an exchange, or a channel's name.
type named struct{ vhost, name string }

// lookup is what one more request told about a suspect.
type lookup[T any] struct {
	value T
	err   error
}

// failed is false for what has gone since it was listed, which is no trouble.
func (l lookup[T]) failed() bool { return l.err != nil && !errors.Is(l.err, broker.ErrNotFound) }

// suspectFacts take a request for each object. So they are fetched only for suspects: the queues, exchanges,
// channels and nodes that the lists alone do not show to be well.
type suspectFacts struct {
	queueHistories, exchangeHistories, channelHistories map[named]lookup[mgmt.History]
	storedOffsets                                       map[named]lookup[map[string]int64]
	unroutable                                          lookup[map[string]mgmt.History] // by vhost
	nodeMemory                                          map[named]lookup[mgmt.NodeMemory]

	receivers    map[mgmt.ConsumerID]mgmt.Receiver
	receiversErr error
}

type suspect struct {
	named
	size int64
}

// suspects are listed by the kind of request. Of a stream the stored offsets are fetched, and of the rest the history.
type suspects struct{ queues, exchanges, channels, streams []suspect }

func (f *Facts) fetchSuspects(ctx context.Context, client *broker.Client) {
	var short []suspect
	for _, n := range f.Nodes.Items {
		if n.MemoryAlarm {
			short = append(short, suspect{named{"", n.Name}, n.MemoryUsed.Value})
		}
	}
	f.nodeMemory = fetchEach(ctx, client, short, mgmt.API.NodeMemory)
	if !f.Overview.Statistics {
		return
	}
	if f.Overview.Dropped.Total.Value+f.Overview.Returned.Total.Value > 0 {
		f.unroutable.value, f.unroutable.err = mgmt.Of(client).UnroutableHistories(ctx)
	}
	found := f.findSuspects()
	f.queueHistories = fetchEach(ctx, client, found.queues, mgmt.API.QueueHistory)
	f.exchangeHistories = fetchEach(ctx, client, found.exchanges, mgmt.API.ExchangeHistory)
	f.channelHistories = fetchEach(ctx, client, found.channels, mgmt.API.ChannelHistory)
	f.storedOffsets = fetchEach(ctx, client, found.streams, mgmt.API.StoredOffsets)
	f.joinReceivers(fetchEach(ctx, client, f.amqp10Suspects(), mgmt.API.Receivers))
}

func (f *Facts) findSuspects() suspects {
	var queues, exchanges, channels, streams []suspect
	connections := f.connectionsByName()
	byCredit := map[named]bool{} // Such a queue can stall with nothing unacked.
	for _, c := range f.Consumers.Items {
		if c.Speaks(connections[c.Connection]) == mgmt.AMQP10 {
			byCredit[named{c.Vhost, c.Queue}] = true
		}
	}
	for vhost, t := range f.Topologies {
		for _, q := range t.Queues() {
			s := suspect{named{vhost, q.Name}, q.Messages().Value + q.HeldDead.Value}
			if isSuspect(t, q) || byCredit[s.named] && q.Ready.Value > 0 {
				queues = append(queues, s)
			}
			if q.Type == mgmt.Stream && f.Readers.Err == nil && retains(t.Settings(q.Name)) && s.size > 0 {
				streams = append(streams, s)
			}
		}
		if history := f.unroutable.value[vhost]; unrouted(history, mgmt.HistoryLength) > 0 {
			for _, x := range t.Exchanges() {
				if x.PublishIn.Total.Value > 0 {
					exchanges = append(exchanges, suspect{
						named{vhost, x.Name}, x.PublishIn.Total.Value - x.PublishOut.Total.Value,
					})
				}
			}
		}
	}
	for _, ch := range f.Channels.Items {
		if ch.Consumers.Value == 1 && ch.Unacked.Value > 0 &&
			(ch.Ack.Rate.Value == 0 || ch.Unacked.Value >= manyUnacked) {
			channels = append(channels, suspect{named{"", ch.Name}, ch.Unacked.Value})
		}
	}
	return suspects{queues, exchanges, channels, streams}
}

// isSuspect reports whether some check needs a queue's history to judge it.
func isSuspect(t *topology.Topology, q mgmt.Queue) bool {
	if q.Type == mgmt.Stream {
		return q.Consumers.Value > 0 && q.Ready.Value >= manyReady
	}
	role, settings := t.Role(q.Name), t.Settings(q.Name)
	switch {
	case q.HeldDead.Value > 0 || mayHoldTransient(q):
		return true
	case q.Consumers.Value > 0:
		return q.Ready.Value >= manyReady || q.Unacked.Value > 0 && q.Ack.Rate.Value == 0 || mayLoop(q) ||
			q.Redeliver.Rate.Value > 0
	case role == topology.RetryLane:
		return q.Ready.Value > 0 && expiresByMessage(role, settings)
	}
	return q.Messages().Value > 0 || settings.MessageTTL.Set() && q.Publish.Total.Value > 0
}

func fetchEach[T any](ctx context.Context, client *broker.Client, suspects []suspect,
	fetch func(mgmt.API, context.Context, string) (T, error)) map[named]lookup[T] {
	slices.SortFunc(suspects, func(a, b suspect) int {
		return cmp.Or(cmp.Compare(b.size, a.size), cmp.Compare(a.vhost, b.vhost), cmp.Compare(a.name, b.name))
	})
	all := make(map[named]lookup[T], len(suspects))
	for _, s := range suspects[min(mostSuspects, len(suspects)):] {
		all[s.named] = lookup[T]{err: errTooMany}
	}
	// A broker that has stopped answering costs one timeout, not one for each suspect.
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(2)
	var mu sync.Mutex
	for _, s := range suspects[:min(mostSuspects, len(suspects))] {
		group.Go(func() error {
			value, err := fetch(mgmt.Of(client.InVhost(s.vhost)), ctx, s.name)
			if err != nil && ctx.Err() != nil {
				err = context.Cause(ctx)
			}
			mu.Lock()
			defer mu.Unlock()
			all[s.named] = lookup[T]{value, err}
			if errors.Is(err, broker.ErrNotFound) {
				return nil
			}
			return err
		})
	}
	_ = group.Wait() // Each lookup holds its own error.
	return all
}
