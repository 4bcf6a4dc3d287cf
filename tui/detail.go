package tui

import (
	"maps"
	"slices"
	"strings"

	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/message"
	"github.com/bolthole-dev/bolthole/internal/topology"
	"github.com/bolthole-dev/bolthole/internal/topology/diagram"
)

// mostListed bounds each list in a detail page; the graph and the Consumers tab have the rest.
const mostListed = 12

// detailPage is all that is known of one queue or exchange.
type detailPage struct {
	pager
	task
	a  *app
	at place

	offsets map[string]int64 // that a stream's readers have stored
	askedAt int              // the number of the survey
}

func (a *app) describe(p place) { a.push(&detailPage{a: a, at: p}) }

func (s *detailPage) refresh() {
	a := s.a
	if l := a.live; s.askedAt != l.surveys && s.at.isQueue() && l.survey.knows(s.at).kind == mgmt.Stream {
		ctx, client := s.restart(a.ctx), a.live.client.InVhost(s.at.vhost)
		s.askedAt = l.surveys
		// Without the plugin there are none to show, and the overview lists the skipped check.
		background(ctx, a, func() (map[string]int64, error) { return mgmt.Of(client).StoredOffsets(ctx, s.at.Name) },
			func(offsets map[string]int64, _ error) { s.offsets = offsets; a.refresh() })
	}
	s.show(a.details(s.at, s.offsets))
}

func (s *detailPage) title() (string, line)  { return s.at.Label(), s.a.surveyAge() }
func (s *detailPage) subject() (place, bool) { return s.at, true }
func (s *detailPage) clipping() clipping     { return nameOf(s) }
func (s *detailPage) open()                  { s.a.read(s.at) }

func (s *detailPage) opens() string {
	if s.at.isQueue() {
		return "read messages"
	}
	return ""
}

func nameOf(s pointer) clipping {
	if p, ok := s.subject(); ok {
		return clipOf("the name", "name.txt", p.Name)
	}
	return clipping{}
}

func (a *app) previewOf(s pointer) document {
	if p, ok := s.subject(); ok {
		return a.details(p, nil)
	}
	return nil
}

func (a *app) details(p place, offsets map[string]int64) (d document) {
	l := a.live
	t, ab := l.survey.topology(p.vhost), l.survey.knows(p)
	d.add(cat(nodeName(p.Node), gap(2), hang, traits(t, p.Node)))
	if l.surveyed() && !t.Has(p.Node) && l.rows[p] == nil {
		d.item(bad.of("✗"), plain.f("There is no such %s.", p.Kind))
	}
	for _, f := range ab.findings {
		d.item(severityMark(f.Severity), plain.of(summaryFor(f, p.Name)))
	}
	if p.isQueue() {
		a.queueDetails(&d, p, offsets)
	} else {
		a.exchangeDetails(&d, p)
	}
	a.edgeDetails(&d, "Fed by", p.vhost, t.In(p.Node), true)
	if _, partitioned := l.survey.superStreams[p]; !partitioned {
		a.edgeDetails(&d, "Feeds", p.vhost, t.Out(p.Node), false)
	}
	return d
}

func nodeName(n topology.Node) line {
	if n.Kind == topology.ExchangeKind {
		return exchangeName.of(n.Label())
	}
	return strong.of(n.Name)
}

func traits(t *topology.Topology, n topology.Node) line {
	var words []line
	add := func(has bool, word string) {
		if has {
			words = append(words, dim.of(word))
		}
	}
	if q, ok := t.Queue(n.Name); ok && n.Kind == topology.QueueKind {
		add(true, string(q.Type))
		add(t.Role(n.Name) != topology.Work, string(t.Role(n.Name)))
		add(q.Durable, "durable")
		add(!q.Durable, "not durable")
		add(q.AutoDelete, "auto-delete")
		add(q.Exclusive, "exclusive")
		words = append(words, bad.of(topology.Trouble(q)))
	} else if e, ok := t.Exchange(n.Name); ok && n.Kind == topology.ExchangeKind {
		add(true, e.Type+" exchange")
		add(e.Durable, "durable")
		add(e.AutoDelete, "auto-delete")
		add(e.Internal, "internal")
	}
	return dotted(words...)
}

func (a *app) flowDetails(d *document, row *queueRow) {
	d.field("now", row.counts())
	if row.in.Known || row.out.Known {
		d.field("rates", dotted(cat(perSecond(row.in), dim.of("/s in")), cat(perSecond(row.out), dim.of("/s out"))))
	}
	if row.growth.Known && row.ready.Value > 0 {
		var empty line
		if row.growth.Value < 0 && row.kind != mgmt.Stream {
			empty = cat(dim.of("empty in "), row.emptyIn())
		}
		d.field("trend", join(gap(2), row.sparkline(min(len(row.trend), 24)), dotted(growthOf(row.growth), empty)))
	}
}

func (a *app) queueDetails(d *document, p place, offsets map[string]int64) {
	row, t := a.live.row(p), a.live.survey.topology(p.vhost)
	a.flowDetails(d, row)
	q, ok := t.Queue(p.Name)
	if !ok {
		if a.live.noAPI != nil {
			d.add(nil, caution("Its type, settings and routes are unknown without the management API."))
		}
		return
	}
	if hidden := q.Hidden(); hidden != "" {
		d.field("also holds", warning.of(hidden))
	}
	if q.Bytes.Value > 0 {
		d.field("size", plain.of(human.Bytes(q.Bytes.Value)))
	}
	if len(row.sources) > 0 {
		d.field("failures of", plain.of(listed(row.sources, mostListed)))
	}
	var members []line
	for _, r := range topology.Replicas(q) {
		members = append(members, replicaLine(r))
	}
	d.field("members", dotted(members...))

	d.section("Settings")
	settings, width := topology.SettingRows(q, t.Version()), labelWidth
	for _, s := range settings {
		width = max(width, len(s.Name))
	}
	for _, s := range settings {
		value := plain.of(s.Value)
		if !s.Known {
			value = warning.of(s.Value)
		}
		d.wideField(s.Name, width, join(gap(2), value, accent.of(s.Source)))
	}
	if len(row.subscribers) > 0 {
		d.section("Consumers")
		listSome(d, row.subscribers, subscriberLine)
	}
	if len(offsets) > 0 {
		d.section("Stored offsets")
		listSome(d, slices.Sorted(maps.Keys(offsets)), func(name string) line {
			return cat(plain.of(name), dim.of("  resumes after "), plain.of(human.Count(offsets[name])))
		})
	}
}

func replicaLine(r topology.Replica) line {
	state := good.of("✓")
	if !r.Online.Known {
		state = dim.of(unknown)
	} else if !r.Online.Value {
		state = bad.of("✗ offline")
	}
	if r.Leader {
		state = cat(state, accent.of(" leader"))
	}
	return cat(plain.of(r.Node+" "), state)
}

func (a *app) exchangeDetails(d *document, p place) {
	if super, ok := a.live.survey.superStreams[p]; ok {
		whole := a.live.row(p)
		a.flowDetails(d, whole)
		d.section("Partitions", dim.of("skew "+diagram.Skew(super)))
		for _, partition := range super.Partitions {
			held := a.live.row(queueAt(p.vhost, partition.Stream)).ready
			d.add(cat(gap(2), bar(held.Value, whole.ready.Value, 16, accent), figure(held).fitRight(11), gap(2), hang, plain.of(partition.Stream)))
		}
		return
	}
	e, _ := a.live.survey.topology(p.vhost).Exchange(p.Name)
	if e.PublishIn.Rate.Known {
		d.field("rates", dotted(cat(perSecond(e.PublishIn.Rate), dim.of("/s published")), cat(perSecond(e.PublishOut.Rate), dim.of("/s routed"))))
	}
	if e.Alternate.Set() {
		d.field("alternate", join(gap(2), nodeName(topology.ExchangeNode(e.Alternate.Value)), accent.of(string(e.Alternate.Source))))
	} else if e.AlternateUnknown {
		d.field("alternate", warning.of("unknown"))
	}
	d.field("policy", plain.of(e.Policy))
	for _, name := range slices.Sorted(maps.Keys(e.Arguments)) {
		if !strings.HasSuffix(name, "alternate-exchange") {
			d.field(name, valueLine(message.Plain(e.Arguments[name])))
		}
	}
}

func (a *app) edgeDetails(d *document, title, vhost string, edges []topology.Edge, incoming bool) {
	if len(edges) == 0 {
		return
	}
	d.section(title)
	listSome(d, edges, func(e topology.Edge) line {
		other := place{vhost, e.To}
		if incoming {
			other.Node = e.From
		}
		shade, stroke := edgeStyle(e)
		return cat(shade.of(arrow(stroke, incoming)), gap(1), hang, join(gap(2), nodeName(other.Node), shade.of(brief(e.Label)), a.live.survey.knows(other).mark()))
	})
}

func listSome[T any](d *document, items []T, draw func(T) line) {
	for _, item := range items[:min(len(items), mostListed)] {
		d.add(cat(gap(2), draw(item)))
	}
	if len(items) > mostListed {
		d.add(dim.f("  and %s more", count(len(items)-mostListed)))
	}
}
