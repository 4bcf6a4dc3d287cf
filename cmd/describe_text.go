package cmd

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/opt"
	"github.com/bolthole-dev/bolthole/internal/topology"
	"github.com/bolthole-dev/bolthole/internal/topology/diagram"
	"github.com/bolthole-dev/bolthole/internal/view"
)

func queueSections(d *view.QueueDescription) []string {
	var facts view.Facts
	if role := d.Role.Value; role != topology.Work {
		facts.Add("role", string(role)+view.If(len(d.Sources) > 0, " for "+fewSources(d.Queue)))
	}
	facts.Add("messages", messageCounts(d))
	facts.Add("rates", queueRates(d))
	facts.Add("state", view.Join(cmp.Or(alarm(d.Queue), d.State.Value), view.Join(d.Traits...)))
	facts = append(facts, d.Facts...)
	var members []string
	for _, m := range d.Members {
		online := m.Online.Format(func(up bool) string { return cmp.Or(view.If(up, "online"), "✗ offline") })
		members = append(members, m.Node+"  "+view.Join(online, view.If(m.Leader, "leader")))
	}
	facts.Add("members", members...)

	settings := newTable("", "", "")
	for _, row := range d.Settings {
		settings.add(row.Name, row.Value, row.Source)
	}
	offsets := newTable("NAME", ">OFFSET")
	for _, name := range slices.Sorted(maps.Keys(d.StoredOffsets)) {
		offsets.add(name, human.Count(d.StoredOffsets[name]))
	}
	title := fmt.Sprintf("%s  %s%s in vhost %s", d.Name, d.Type.Value, view.If(!d.IsStream(), " queue"), d.Vhost)
	return []string{
		factTable(title, facts), titledTable("Settings", settings), factTable("Other arguments", d.OtherArguments),
		consumerTable(d), titledTable("Stored offsets", offsets),
	}
}

func messageCounts(d *view.QueueDescription) string {
	if d.IsStream() {
		return d.Ready.Format(human.Count) + " kept"
	}
	return view.Join(d.Ready.Format(human.Count)+" ready", d.Unacked.Format(human.Count)+" unacked", d.Hidden,
		view.If(d.Bytes.Value > 0, human.Bytes(d.Bytes.Value)),
		view.If(d.Growth.Value != 0, view.SignedRate(d.Growth.Value)+"/s"),
		view.If(d.Growth.Value < 0 && d.EmptyIn() != "", "empty in "+d.EmptyIn()))
}

func rate(perSecond opt.Opt[float64], what string) string {
	return perSecond.Format(topology.Rate) + "/s " + what
}

func queueRates(d *view.QueueDescription) string {
	if !d.PublishRate.Known {
		return "unknown"
	}
	return view.Join(rate(d.PublishRate, "published"), rate(d.DeliverRate, "delivered"), rate(d.AckRate, "acked"),
		rate(d.RedeliverRate, "redelivered"))
}

func consumerTable(d *view.QueueDescription) string {
	if len(d.Subscribers) == 0 {
		switch count := d.Consumers; {
		case count.Value > 0:
			return fmt.Sprintf("Consumers\n  %s, not listed\n", human.Count(count.Value))
		case count.Known || d.Subscribers != nil && !d.Down:
			return "Consumers\n  none\n"
		}
		return "Consumers\n  unknown\n"
	}
	t := newTable("CONNECTION", "HOST", "USER", ">PREFETCH", ">UNACKED", "ACK", "STATE")
	if d.IsStream() {
		t = newTable("CONNECTION", "HOST", "NAME", ">OFFSET", ">LAG", "STATE")
	}
	for _, c := range d.Subscribers {
		connection, host := cmp.Or(c.Connection, "?"), cmp.Or(c.Host, "?")
		if d.IsStream() {
			t.add(connection, host, c.Tag, c.Offset.Format(human.Count), c.Lag.Format(human.Count), c.State())
		} else {
			t.add(connection, host, cmp.Or(c.User, "?"), c.PrefetchText(), c.Unacked.Format(human.Count), c.AckMode(),
				c.State())
		}
	}
	noOffset := d.IsStream() &&
		slices.ContainsFunc(d.Subscribers, func(c view.Consumer) bool { return !c.Offset.Known })
	return titledTable("Consumers", t) +
		view.If(noOffset, "  Offsets need the stream protocol and the rabbitmq_stream_management plugin.\n")
}

func exchangeSections(t *topology.Topology, d *view.ExchangeDescription) []string {
	var facts view.Facts
	var partitions string
	if s := d.SuperStream; s != nil {
		facts.Add("messages", fmt.Sprintf("%s in %s, skew %s",
			s.Messages.Format(human.Count), human.Plural(len(s.Partitions), "partition"), diagram.Skew(*s)))
		partitions = partitionTable(t, *s)
	}
	facts.Add("rates", view.If(d.InRate.Known, view.Join(rate(d.InRate, "published"), rate(d.OutRate, "routed"))))
	facts.Add("state", view.Join(d.Traits...))
	title := fmt.Sprintf("%s  %s in vhost %s", topology.ExchangeNode(d.Name).Label(), d.Kind(), d.Vhost)
	return []string{factTable(title, append(facts, d.Facts...)), factTable("Arguments", d.OtherArguments), partitions}
}

func partitionTable(t *topology.Topology, s topology.SuperStream) string {
	rows := newTable("STREAM", "KEY", ">MESSAGES", ">SHARE", ">CONS", "LEADER")
	for _, p := range s.Partitions {
		q, _ := t.Queue(p.Stream)
		share := s.Messages.Format(func(total int64) string {
			return fmt.Sprintf("%.0f%%", 100*float64(p.Messages.Value)/float64(max(total, 1)))
		})
		rows.add(p.Stream, p.Key, p.Messages.Format(human.Count), share, q.Consumers.Format(human.Count),
			cmp.Or(q.Leader, "?"))
	}
	return titledTable("Partitions", rows)
}
