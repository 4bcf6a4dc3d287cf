package topology

import (
	"cmp"
	"slices"

	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/message"
	"github.com/bolthole-dev/bolthole/internal/opt"
)

// SuperStream is an exchange whose bindings partition it into streams.
type SuperStream struct {
	Name       string         `json:"name"`
	Vhost      string         `json:"vhost"`
	Partitions []Partition    `json:"partitions"`
	Messages   opt.Opt[int64] `json:"messages"`

	// Skew is the largest partition over the mean: 1 when they are even, the
	// number of partitions when one holds everything.
	Skew opt.Opt[float64] `json:"skew"`
}

// Partition is one stream of a super stream.
type Partition struct {
	Stream   string         `json:"stream"`
	Key      string         `json:"key"`
	Messages opt.Opt[int64] `json:"messages"`
}

const partitionOrder = "x-stream-partition-order"

// SuperStreams returns the super streams in order of name.
func (t *Topology) SuperStreams() []SuperStream {
	all := []SuperStream{}
	for _, e := range t.exchanges {
		if s, ok := t.SuperStream(e.Name); ok {
			all = append(all, s)
		}
	}
	return all
}

// SuperStream returns the super stream that an exchange is, if it is one.
func (t *Topology) SuperStream(exchange string) (SuperStream, bool) {
	s := t.partitioned()[exchange]
	return s, len(s.Partitions) > 0
}

func (t *Topology) partitionAll() map[string]SuperStream {
	all := make(map[string]SuperStream, len(t.exchanges))
	for _, e := range t.exchanges {
		all[e.Name] = t.partition(e)
	}
	return all
}

func (t *Topology) partition(e mgmt.Exchange) SuperStream {
	var bindings []mgmt.Binding
	for _, b := range t.from[e.Name] {
		if b.ToExchange || b.Arguments[partitionOrder] == nil && e.Arguments["x-super-stream"] != true {
			continue
		}
		if q, _ := t.Queue(b.Destination); q.Type == mgmt.Stream {
			bindings = append(bindings, b)
		}
	}
	slices.SortStableFunc(bindings, func(a, b mgmt.Binding) int {
		first, _ := message.Int(a.Arguments[partitionOrder])
		second, _ := message.Int(b.Arguments[partitionOrder])
		return cmp.Compare(first, second)
	})
	s := SuperStream{Name: e.Name, Vhost: e.Vhost}
	var total, largest int64
	known := true
	for _, b := range bindings {
		q, _ := t.Queue(b.Destination)
		s.Partitions = append(s.Partitions, Partition{q.Name, b.Key, q.Ready})
		total, largest, known = total+q.Ready.Value, max(largest, q.Ready.Value), known && q.Ready.Known
	}
	if known {
		s.Messages, s.Skew = opt.Some(total), opt.Some(1.0)
		if total > 0 {
			s.Skew.Value = float64(largest) * float64(len(bindings)) / float64(total)
		}
	}
	return s
}
