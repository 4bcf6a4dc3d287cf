package tui

import (
	"maps"
	"slices"

	"github.com/bolthole-dev/bolthole/inspect"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/topology"
	"github.com/bolthole-dev/bolthole/internal/topology/diagram"
	"github.com/bolthole-dev/bolthole/internal/view"
)

// mostListed bounds each list in a detail page; the graph and the Consumers tab have the rest.
const mostListed = 12

// detailPage is all that is known of one queue or exchange.
type detailPage struct {
	pager
	task
	a  *shell
	at place

	offsets map[string]int64 // that a stream's readers have stored
	askedAt int              // the number of the survey
}

// describe opens the details of a queue or an exchange.
func (a *shell) describe(p place) { a.push(&detailPage{a: a, at: p}) }

func (s *detailPage) refresh() {
	a := s.a
	if l := a.live; s.askedAt != l.surveys && s.at.isQueue() && l.survey.knows(s.at).kind == view.Stream {
		ctx, client := s.restart(a.ctx), a.live.client.InVhost(s.at.vhost)
		s.askedAt = l.surveys
		// Without the plugin there are none to show, and the overview lists the skipped check.
		ask := func() (map[string]int64, error) { return inspect.StoredOffsets(ctx, client, s.at.Name) }
		background(ctx, a, ask, func(offsets map[string]int64, _ error) {
			s.offsets = offsets
			a.refresh()
		})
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

func (a *shell) previewOf(s pointer) document {
	if p, ok := s.subject(); ok {
		return a.details(p, nil)
	}
	return nil
}

// details draws the description that the describe command prints, with live figures in place of its counts.
func (a *shell) details(p place, offsets map[string]int64) (d document) {
	l := a.live
	t := l.survey.topology(p.vhost)
	title := func(trouble string, traits ...string) {
		words := []line{}
		for _, trait := range traits {
			words = append(words, dim.of(trait))
		}
		d.add(cat(nodeName(p.Node), gap(2), hang, dotted(dotted(words...), bad.of(trouble))))
		for _, f := range l.survey.knows(p).findings {
			d.item(severityMark(f.Severity), plain.of(summaryFor(f, p.Name)))
		}
	}
	switch {
	case !t.Has(p.Node) || !l.surveyed():
		title("")
		a.undescribed(&d, p)
	case p.isQueue():
		q := view.DescribeQueue(t, p.Name)
		role := view.If(q.Role.Value != topology.Work, string(q.Role.Value))
		title(q.Trouble, append([]string{string(q.Type.Value), role}, q.Traits...)...)
		queueDetails(&d, a.live.row(p), q, offsets)
	default:
		e := view.DescribeExchange(t, p.Name)
		title("", append([]string{e.Kind()}, e.Traits...)...)
		a.exchangeDetails(&d, p, e)
	}
	a.edgeDetails(&d, "Fed by", p.vhost, t.In(p.Node), true)
	if _, partitioned := l.survey.superStreams[p]; !partitioned {
		a.edgeDetails(&d, "Feeds", p.vhost, t.Out(p.Node), false)
	}
	return d
}

// undescribed is for a name that the survey does not have: it is new, gone, or known only over AMQP.
func (a *shell) undescribed(d *document, p place) {
	l := a.live
	if l.surveyed() && l.rows[p] == nil {
		d.item(bad.of("✗"), plain.f("There is no such %s.", p.Kind))
	}
	if p.isQueue() {
		flowDetails(d, l.row(p))
	}
	if l.noAPI != nil {
		d.add(nil, caution("Its type, settings and routes are unknown without the management API."))
	}
}

func flowDetails(d *document, row *queueRow) {
	d.field("now", row.counts())
	if row.in.Known || row.out.Known {
		d.field("rates", dotted(cat(perSecond(row.in), dim.of("/s in")), cat(perSecond(row.out), dim.of("/s out"))))
	}
	if row.growth.Known && row.ready.Value > 0 {
		var empty line
		if row.growth.Value < 0 && row.kind != view.Stream {
			empty = cat(dim.of("empty in "), row.emptyIn())
		}
		d.field("trend", join(gap(2), row.sparkline(min(len(row.trend), 24)), dotted(growthOf(row.growth), empty)))
	}
}

func queueDetails(d *document, row *queueRow, q *view.QueueDescription, offsets map[string]int64) {
	flowDetails(d, row)
	d.field("also holds", warning.of(q.Hidden))
	if q.Bytes.Value > 0 {
		d.field("size", plain.of(human.Bytes(q.Bytes.Value)))
	}
	d.field("failures of", plain.of(human.Some(row.sources, mostListed)))
	d.facts(q.Facts)
	var members []line
	for _, r := range q.Members {
		members = append(members, replicaLine(r))
	}
	d.field("members", dotted(members...))

	d.section("Settings")
	settings, width := q.Settings, labelWidth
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
	otherArguments(d, q.Declaration)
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

func otherArguments(d *document, declared *view.Declaration) {
	if len(declared.OtherArguments) > 0 {
		d.section("Other arguments")
		d.facts(declared.OtherArguments)
	}
}

func (a *shell) exchangeDetails(d *document, p place, e *view.ExchangeDescription) {
	whole := a.live.row(p)
	if e.SuperStream != nil {
		flowDetails(d, whole)
	} else if e.InRate.Known {
		published, routed := cat(perSecond(e.InRate), dim.of("/s published")), cat(perSecond(e.OutRate), dim.of("/s routed"))
		d.field("rates", dotted(published, routed))
	}
	d.facts(e.Facts)
	otherArguments(d, &e.Declaration)
	if e.SuperStream == nil {
		return
	}
	d.section("Partitions", dim.of("skew "+diagram.Skew(*e.SuperStream)))
	for _, partition := range e.SuperStream.Partitions {
		held := a.live.row(queueAt(p.vhost, partition.Stream)).ready
		share := bar(held.Value, whole.ready.Value, 16, accent)
		d.add(cat(gap(2), share, figure(held).fitRight(11), gap(2), hang, plain.of(partition.Stream)))
	}
}

func (a *shell) edgeDetails(d *document, title, vhost string, edges []topology.Edge, incoming bool) {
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
		d.add(dim.f("  and %s more", human.Count(len(items)-mostListed)))
	}
}
