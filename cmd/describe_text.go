package cmd

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/opt"
	"github.com/bolthole-dev/bolthole/internal/safe"
	"github.com/bolthole-dev/bolthole/internal/topology"
	"github.com/bolthole-dev/bolthole/internal/topology/diagram"
)

// titledTable indents a table under a title. A table without rows leaves nothing.
func titledTable(title string, t *table) string {
	if len(t.rows) == 1 {
		return ""
	}
	var rows, out strings.Builder
	_ = t.print(&rows) // a Builder does not fail
	out.WriteString(safe.Line(title) + "\n")
	for line := range strings.Lines(rows.String()) {
		if line != "\n" {
			out.WriteString("  " + line)
		}
	}
	return out.String()
}

// factTable takes labels and values by turns, and leaves out those with no value.
func factTable(title string, facts ...string) string {
	t := newTable("", "")
	for fact := range slices.Chunk(facts, 2) {
		if fact[1] != "" {
			t.add(fact...)
		}
	}
	return titledTable(title, t)
}

func textIf(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

func (d declaration) lifetime() string {
	return joinFacts(cmp.Or(textIf(d.Durable, "durable"), "transient"), textIf(d.AutoDelete, "auto-delete"))
}

func (d *queueDescription) sections(t *topology.Topology) []string {
	q := d.queue
	role := textIf(d.Role.Value != topology.Work, string(d.Role.Value))
	if role != "" && len(d.Sources) > 0 {
		role += " for " + fewNames(d.Sources)
	}
	var members []string
	for _, m := range d.Members {
		online := m.Online.Format(func(up bool) string { return cmp.Or(textIf(up, "online"), "✗ offline") })
		members = append(members, textIf(len(members) == 0, "members"), m.Node+"  "+joinFacts(online, textIf(m.Leader, "leader")))
	}
	facts := factTable(fmt.Sprintf("%s  %s%s in vhost %s", q.Name, q.Type, textIf(q.Type != mgmt.Stream, " queue"), q.Vhost), append([]string{
		"role", role,
		"messages", d.messages(),
		"rates", d.rates(),
		"state", joinFacts(cmp.Or(d.alarm(), q.State), d.lifetime(), textIf(q.Exclusive, "exclusive")),
		"partition of", partitionOf(t, q.Name),
		"policy", cmp.Or(q.Policies.Name, textIf(!q.Policies.Known, "unknown")),
		"operator policy", q.Policies.OperatorName,
		"node", textIf(len(members) == 0, q.Node),
	}, members...)...)

	settings := newTable("", "", "")
	others := maps.Clone(q.Arguments)
	delete(others, "x-queue-type")
	for _, row := range d.Settings {
		source := row.Source
		switch argument, given := others["x-"+row.Name]; {
		case !given || row.From == mgmt.FromArgument:
		case row.From == "":
			source = fmt.Sprint("the argument is ", argument)
		default:
			source += fmt.Sprint(", over the argument's ", argument)
		}
		delete(others, "x-"+row.Name)
		settings.add(row.Name, row.Value, source)
	}
	return []string{facts, titledTable("Settings", settings), argumentTable("Other arguments", others), d.consumerTable(), d.offsetTable()}
}

func (d *queueDescription) messages() string {
	q := d.queue
	if q.Type == mgmt.Stream {
		return q.Ready.Format(human.Count) + " kept"
	}
	emptyIn := topology.EmptyIn(q)
	return joinFacts(q.Ready.Format(human.Count)+" ready", q.Unacked.Format(human.Count)+" unacked", q.Hidden(),
		textIf(q.Bytes.Value > 0, human.Bytes(q.Bytes.Value)), textIf(q.Growth.Value != 0, signedRate(q.Growth.Value)+"/s"),
		textIf(q.Growth.Value < 0 && emptyIn != "", "empty in "+emptyIn))
}

func (d *queueDescription) rates() string {
	q := d.queue
	if !q.Publish.Rate.Known {
		return "unknown"
	}
	rate := func(f mgmt.Flow, what string) string { return f.Rate.Format(topology.Rate) + "/s " + what }
	return joinFacts(rate(q.Publish, "published"), rate(q.Deliver, "delivered"), rate(q.Ack, "acked"), rate(q.Redeliver, "redelivered"))
}

func partitionOf(t *topology.Topology, stream string) string {
	for _, b := range t.BindingsTo(topology.QueueNode(stream)) {
		if s, ok := t.SuperStream(b.Source); ok {
			return fmt.Sprintf("super stream %s, skew %s", s.Name, diagram.Skew(s))
		}
	}
	return ""
}

func argumentTable(title string, arguments map[string]any) string {
	t := newTable("", "")
	for _, name := range slices.Sorted(maps.Keys(arguments)) {
		t.add(name, fmt.Sprint(arguments[name]))
	}
	return titledTable(title, t)
}

func (d *queueDescription) consumerTable() string {
	if len(d.Subscribers) == 0 {
		switch count := d.Consumers; {
		case count.Value > 0:
			return fmt.Sprintf("Consumers\n  %s, not listed\n", human.Count(count.Value))
		case count.Known || d.Subscribers != nil && !d.queue.Down():
			return "Consumers\n  none\n"
		}
		return "Consumers\n  unknown\n"
	}
	isStream := d.queue.Type == mgmt.Stream
	t := newTable("CONNECTION", "HOST", "USER", ">PREFETCH", ">UNACKED", "ACK", "STATE")
	if isStream {
		t = newTable("CONNECTION", "HOST", "NAME", ">OFFSET", ">LAG", "STATE")
	}
	for _, s := range d.Subscribers {
		connection, host, state := cmp.Or(s.Connection, "?"), cmp.Or(s.Host, "?"), cmp.Or(textIf(s.Active, "active"), "standby")
		if isStream {
			t.add(connection, host, s.Tag, s.Offset.Format(human.Count), s.Lag.Format(human.Count), state)
			continue
		}
		prefetch := cmp.Or(textIf(s.AutoAck || s.Prefetch == opt.Some[int64](0), "unlimited"), s.Prefetch.Format(human.Count))
		t.add(connection, host, cmp.Or(s.User, "?"), prefetch, s.Unacked.Format(human.Count), cmp.Or(textIf(s.AutoAck, "auto"), "manual"), state)
	}
	noOffset := isStream && slices.ContainsFunc(d.Subscribers, func(s mgmt.Subscriber) bool { return !s.Offset.Known })
	return titledTable("Consumers", t) + textIf(noOffset,
		"  Offsets need the stream protocol and the rabbitmq_stream_management plugin.\n")
}

func (d *queueDescription) offsetTable() string {
	t := newTable("NAME", ">OFFSET")
	for _, name := range slices.Sorted(maps.Keys(d.StoredOffsets)) {
		t.add(name, human.Count(d.StoredOffsets[name]))
	}
	return titledTable("Stored offsets", t)
}

func (d *exchangeDescription) sections(t *topology.Topology) []string {
	e, kind := d.exchange, d.Type+" exchange"
	alternate := textIf(e.AlternateUnknown, "unknown")
	if e.Alternate.Set() {
		alternate = fmt.Sprintf("%s, by %s", topology.ExchangeNode(e.Alternate.Value).Label(), e.Alternate.Source)
	}
	var messages, partitions string
	if s := d.SuperStream; s != nil {
		kind = "super stream"
		messages = fmt.Sprintf("%s in %s, skew %s", s.Messages.Format(human.Count), human.Plural(len(s.Partitions), "partition"), diagram.Skew(*s))
		partitions = partitionTable(t, *s)
	}
	others := maps.Clone(e.Arguments)
	delete(others, "alternate-exchange")
	delete(others, "x-super-stream")
	return []string{factTable(fmt.Sprintf("%s  %s in vhost %s", topology.ExchangeNode(e.Name).Label(), kind, e.Vhost),
		"messages", messages,
		"rates", textIf(d.InRate.Known, fmt.Sprintf("%s/s published, %s/s routed", d.InRate.Format(topology.Rate), d.OutRate.Format(topology.Rate))),
		"state", joinFacts(d.lifetime(), textIf(e.Internal, "internal")),
		"policy", e.Policy,
		"alternate", alternate,
	), argumentTable("Arguments", others), partitions}
}

func partitionTable(t *topology.Topology, s topology.SuperStream) string {
	rows := newTable("STREAM", "KEY", ">MESSAGES", ">SHARE", ">CONS", "LEADER")
	for _, p := range s.Partitions {
		q, _ := t.Queue(p.Stream)
		share := s.Messages.Format(func(total int64) string {
			return fmt.Sprintf("%.0f%%", 100*float64(p.Messages.Value)/float64(max(total, 1)))
		})
		rows.add(p.Stream, p.Key, p.Messages.Format(human.Count), share, q.Consumers.Format(human.Count), cmp.Or(q.Leader, "?"))
	}
	return titledTable("Partitions", rows)
}
