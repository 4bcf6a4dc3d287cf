package cmd

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/opt"
	"github.com/bolthole-dev/bolthole/internal/topology"
	"github.com/bolthole-dev/bolthole/internal/topology/diagram"
)

func (o queuesOptions) table(list queueList) *table {
	withVhost := func(vhost string, cells ...string) []string {
		if o.allVhosts {
			return append([]string{vhost}, cells...)
		}
		return cells
	}
	if o.dead {
		t := newTable(withVhost("VHOST", "QUEUE", "TYPE", ">READY", ">UNACKED", ">CONS", ">GROWTH/s", "FROM")...)
		for _, q := range list.Queues {
			t.add(withVhost(q.Vhost, append(q.counts(q.Name), q.Growth.Format(signedRate), joinFacts(q.alarm(), q.hidden, fewNames(q.Sources)))...)...)
		}
		return t
	}

	// A super stream takes the place of its first partition, and the others follow it.
	type place struct{ vhost, name string }
	listed, superStreamOf := map[place]queueSummary{}, map[place]topology.SuperStream{}
	for _, q := range list.Queues {
		listed[place{q.Vhost, q.Name}] = q
	}
	for _, s := range list.SuperStreams {
		for _, p := range s.Partitions {
			superStreamOf[place{s.Vhost, p.Stream}] = s
		}
	}
	t := newTable(withVhost("VHOST", "QUEUE", "TYPE", ">READY", ">UNACKED", ">CONS", ">IN/s", ">OUT/s", "NOTE")...)
	addOnce := func(at place, indent string) {
		if q, waiting := listed[at]; waiting {
			delete(listed, at)
			t.add(withVhost(q.Vhost, append(q.counts(indent+q.Name), q.inflow(), q.DeliverRate.Format(topology.Rate), q.note())...)...)
		}
	}
	for _, q := range list.Queues {
		at := place{q.Vhost, q.Name}
		_, waiting := listed[at]
		if s, isPartition := superStreamOf[at]; isPartition && waiting {
			t.add(withVhost(s.Vhost, s.Name, "super", s.Messages.Format(human.Count), "", "", "", "", "skew "+diagram.Skew(s))...)
			for _, p := range s.Partitions {
				addOnce(place{s.Vhost, p.Stream}, "  ")
			}
		}
		addOnce(at, "")
	}
	return t
}

func (q queueSummary) counts(name string) []string {
	return []string{name, string(cmp.Or(q.Type.Value, "?")), q.Ready.Format(human.Count), q.Unacked.Format(human.Count), q.Consumers.Format(human.Count)}
}

// inflow is no figure for a queue that gets only dead letters: the broker does not count those in.
func (q queueSummary) inflow() string {
	if len(q.Sources) > 0 && q.Role.Value != topology.Work && q.PublishRate == opt.Some(0.0) {
		return "-"
	}
	return q.PublishRate.Format(topology.Rate)
}

func (q queueSummary) note() string {
	switch {
	case q.Role.Known && q.Role.Value != topology.Work:
		return joinFacts(q.alarm(), q.hidden, q.Role.Value.Short())
	case q.Ready.Value > 0 && q.Consumers == opt.Some[int64](0) && q.Type.Known && q.Type.Value != mgmt.Stream:
		return joinFacts(q.alarm(), q.hidden, "no consumer")
	}
	return joinFacts(q.alarm(), q.hidden)
}

func (q queueSummary) alarm() string {
	if q.trouble == "" {
		return ""
	}
	return "✗ " + q.trouble
}

func signedRate(perSecond float64) string {
	if rate := topology.Rate(perSecond); rate == "0" || perSecond < 0 {
		return rate
	}
	return "+" + topology.Rate(perSecond)
}

// joinFacts joins those that are not empty.
func joinFacts(facts ...string) string {
	return strings.Join(slices.DeleteFunc(facts, func(fact string) bool { return fact == "" }), ", ")
}

func fewNames(names []string) string {
	const few = 2
	if len(names) > few+1 {
		return fmt.Sprintf("%s and %s more", strings.Join(names[:few], ", "), human.Count(len(names)-few))
	}
	return strings.Join(names, ", ")
}
