package cmd

import (
	"cmp"

	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/topology"
	"github.com/bolthole-dev/bolthole/internal/topology/diagram"
	"github.com/bolthole-dev/bolthole/internal/view"
)

func (o queuesOptions) table(list view.QueueList) *table {
	withVhost := func(vhost string, cells ...string) []string {
		if o.allVhosts {
			return append([]string{vhost}, cells...)
		}
		return cells
	}
	if o.Dead {
		t := newTable(withVhost("VHOST", "QUEUE", "TYPE", ">READY", ">UNACKED", ">CONS", ">GROWTH/s", "FROM")...)
		for _, q := range list.Queues {
			cells := append(counts(q, ""), q.Growth.Format(view.SignedRate),
				view.Join(alarm(q), q.Hidden, fewSources(q)))
			t.add(withVhost(q.Vhost, cells...)...)
		}
		return t
	}

	// A super stream takes the place of its first partition, and the others follow it.
	type place struct{ vhost, name string }
	listed, superStreamOf := map[place]view.Queue{}, map[place]topology.SuperStream{}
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
			cells := append(counts(q, indent), inflow(q), q.DeliverRate.Format(topology.Rate), note(q))
			t.add(withVhost(q.Vhost, cells...)...)
		}
	}
	for _, q := range list.Queues {
		at := place{q.Vhost, q.Name}
		_, waiting := listed[at]
		if s, isPartition := superStreamOf[at]; isPartition && waiting {
			t.add(withVhost(s.Vhost, s.Name, "super", s.Messages.Format(human.Count), "", "", "", "",
				"skew "+diagram.Skew(s))...)
			for _, p := range s.Partitions {
				addOnce(place{s.Vhost, p.Stream}, "  ")
			}
		}
		addOnce(at, "")
	}
	return t
}

func counts(q view.Queue, indent string) []string {
	return []string{
		indent + q.Name, string(cmp.Or(q.Type.Value, "?")),
		q.Ready.Format(human.Count), q.Unacked.Format(human.Count), q.Consumers.Format(human.Count),
	}
}

func inflow(q view.Queue) string {
	if q.InflowUncounted() {
		return "-"
	}
	return q.PublishRate.Format(topology.Rate)
}

func note(q view.Queue) string {
	return view.Join(alarm(q), q.Hidden, view.If(q.Role.Known && q.Role.Value != topology.Work, q.Role.Value.Short()),
		view.If(q.Ready.Value > 0 && q.Type.Known && q.Unattended(), "no consumer"))
}

func alarm(q view.Queue) string { return view.If(q.Trouble != "", "✗ "+q.Trouble) }

// fewSources never ends in "and 1 more", which takes as much room as a name.
func fewSources(q view.Queue) string {
	if len(q.Sources) == 3 {
		return view.Join(q.Sources...)
	}
	return human.Some(q.Sources, 2)
}
