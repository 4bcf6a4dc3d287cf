package screen

import (
	"maps"
	"slices"

	"github.com/bolthole-dev/bolthole/inspect"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/topology"
	"github.com/bolthole-dev/bolthole/internal/topology/diagram"
	"github.com/bolthole-dev/bolthole/internal/view"
	"github.com/bolthole-dev/bolthole/tui/internal/draw"
	"github.com/bolthole-dev/bolthole/tui/internal/letters"
	"github.com/bolthole-dev/bolthole/tui/internal/live"
	"github.com/bolthole-dev/bolthole/tui/internal/shell"
	"github.com/bolthole-dev/bolthole/tui/internal/widget"
)

// mostListed bounds each list in a detail page; the graph and the Consumers tab have the rest.
const mostListed = 12

// Details is all that is known of one queue or exchange.
type Details struct {
	widget.Pager
	shell.Task
	ui *shell.Shell
	at live.Place

	offsets map[string]int64 // that a stream's readers have stored
	askedAt int              // the number of the survey
}

// Describe opens the details of a queue or an exchange.
func Describe(ui *shell.Shell, p live.Place) { ui.Push(&Details{ui: ui, at: p}) }

func (s *Details) Refresh() {
	ui := s.ui
	if l := ui.Live; s.askedAt != l.Surveys && s.at.IsQueue() && l.Survey.Knows(s.at).Type == view.Stream {
		ctx, client := s.Restart(ui.Ctx), ui.Live.Client.InVhost(s.at.Vhost)
		s.askedAt = l.Surveys
		// Without the plugin there are none to show, and the overview lists the skipped check.
		ask := func() (map[string]int64, error) { return inspect.StoredOffsets(ctx, client, s.at.Name) }
		shell.Background(ctx, ui, ask, func(offsets map[string]int64, _ error) {
			s.offsets = offsets
			ui.Refresh()
		})
	}
	s.Show(details(ui, s.at, s.offsets))
}

func (s *Details) Title() (string, draw.Line)  { return s.at.Label(), s.ui.SurveyAge() }
func (s *Details) Subject() (live.Place, bool) { return s.at, true }
func (s *Details) Clipping() shell.Clipping    { return nameOf(s) }
func (s *Details) Open()                       { letters.Open(s.ui, s.at) }

func (s *Details) Opens() string {
	if s.at.IsQueue() {
		return "read messages"
	}
	return ""
}

func nameOf(s shell.Pointer) shell.Clipping {
	if p, ok := s.Subject(); ok {
		return shell.ClipOf("the name", "name.txt", p.Name)
	}
	return shell.Clipping{}
}

func previewOf(ui *shell.Shell, s shell.Pointer) draw.Document {
	if p, ok := s.Subject(); ok {
		return details(ui, p, nil)
	}
	return nil
}

// details draws the description that the describe command prints, with live figures in place of its counts.
func details(ui *shell.Shell, p live.Place, offsets map[string]int64) (d draw.Document) {
	l := ui.Live
	t := l.Survey.Topology(p.Vhost)
	title := func(trouble string, traits ...string) {
		words := []draw.Line{}
		for _, trait := range traits {
			words = append(words, draw.Dim.Of(trait))
		}
		d.Add(draw.Cat(draw.NodeName(p.Node), draw.Gap(2), draw.Hang,
			draw.Dotted(draw.Dotted(words...), draw.Bad.Of(trouble))))
		for _, f := range l.Survey.Knows(p).Findings {
			d.Item(draw.SeverityMark(f.Severity), draw.Plain.Of(summaryFor(f, p.Name)))
		}
	}
	switch {
	case !t.Has(p.Node) || !l.Surveyed():
		title("")
		undescribed(ui, &d, p)
	case p.IsQueue():
		q := view.DescribeQueue(t, p.Name)
		role := view.If(q.Role.Value != topology.Work, string(q.Role.Value))
		title(q.Trouble, append([]string{string(q.Type.Value), role}, q.Traits...)...)
		queueDetails(&d, ui.Live.Row(p), q, offsets)
	default:
		e := view.DescribeExchange(t, p.Name)
		title("", append([]string{e.Kind()}, e.Traits...)...)
		exchangeDetails(ui, &d, p, e)
	}
	edgeDetails(ui, &d, "Fed by", p.Vhost, t.In(p.Node), true)
	if _, partitioned := l.Survey.SuperStreams[p]; !partitioned {
		edgeDetails(ui, &d, "Feeds", p.Vhost, t.Out(p.Node), false)
	}
	return d
}

// undescribed is for a name that the survey does not have: it is new, gone, or known only over AMQP.
func undescribed(ui *shell.Shell, d *draw.Document, p live.Place) {
	l := ui.Live
	if l.Surveyed() && l.Rows[p] == nil {
		d.Item(draw.Bad.Of("✗"), draw.Plain.Sprintf("There is no such %s.", p.Kind))
	}
	if p.IsQueue() {
		flowDetails(d, l.Row(p))
	}
	if l.NoAPI != nil {
		d.Add(nil, draw.Caution("Its type, settings and routes are unknown without the management API."))
	}
}

func flowDetails(d *draw.Document, row *live.Row) {
	d.Field("now", row.Counts())
	if row.In.Known || row.Out.Known {
		d.Field("rates", draw.Dotted(draw.Cat(draw.PerSecond(row.In), draw.Dim.Of("/s in")),
			draw.Cat(draw.PerSecond(row.Out), draw.Dim.Of("/s out"))))
	}
	if row.Growth.Known && row.Ready.Value > 0 {
		var empty draw.Line
		if row.Growth.Value < 0 && row.Type != view.Stream {
			empty = draw.Cat(draw.Dim.Of("empty in "), row.EmptyIn())
		}
		d.Field("trend", draw.Join(draw.Gap(2), row.Sparkline(min(len(row.Trend), 24)),
			draw.Dotted(draw.GrowthOf(row.Growth), empty)))
	}
}

func queueDetails(d *draw.Document, row *live.Row, q *view.QueueDescription, offsets map[string]int64) {
	flowDetails(d, row)
	d.Field("also holds", draw.Warning.Of(q.Hidden))
	if q.Bytes.Value > 0 {
		d.Field("size", draw.Plain.Of(human.Bytes(q.Bytes.Value)))
	}
	d.Field("failures of", draw.Plain.Of(human.Some(row.Sources, mostListed)))
	d.Facts(q.Facts)
	var members []draw.Line
	for _, r := range q.Members {
		members = append(members, replicaLine(r))
	}
	d.Field("members", draw.Dotted(members...))

	d.Section("Settings")
	settings, width := q.Settings, draw.LabelWidth
	for _, s := range settings {
		width = max(width, len(s.Name))
	}
	for _, s := range settings {
		value := draw.Plain.Of(s.Value)
		if !s.Known {
			value = draw.Warning.Of(s.Value)
		}
		d.WideField(s.Name, width, draw.Join(draw.Gap(2), value, draw.Accent.Of(s.Source)))
	}
	otherArguments(d, q.Declaration)
	if len(row.Subscribers) > 0 {
		d.Section("Consumers")
		listSome(d, row.Subscribers, subscriberLine)
	}
	if len(offsets) > 0 {
		d.Section("Stored offsets")
		listSome(d, slices.Sorted(maps.Keys(offsets)), func(name string) draw.Line {
			return draw.Cat(draw.Plain.Of(name), draw.Dim.Of("  resumes after "),
				draw.Plain.Of(human.Count(offsets[name])))
		})
	}
}

func replicaLine(r topology.Replica) draw.Line {
	state := draw.Good.Of("✓")
	if !r.Online.Known {
		state = draw.Dim.Of(draw.Unknown)
	} else if !r.Online.Value {
		state = draw.Bad.Of("✗ offline")
	}
	if r.Leader {
		state = draw.Cat(state, draw.Accent.Of(" leader"))
	}
	return draw.Cat(draw.Plain.Of(r.Node+" "), state)
}

func otherArguments(d *draw.Document, declared *view.Declaration) {
	if len(declared.OtherArguments) > 0 {
		d.Section("Other arguments")
		d.Facts(declared.OtherArguments)
	}
}

func exchangeDetails(ui *shell.Shell, d *draw.Document, p live.Place, e *view.ExchangeDescription) {
	whole := ui.Live.Row(p)
	if e.SuperStream != nil {
		flowDetails(d, whole)
	} else if e.InRate.Known {
		published, routed := draw.Cat(draw.PerSecond(e.InRate), draw.Dim.Of("/s published")),
			draw.Cat(draw.PerSecond(e.OutRate), draw.Dim.Of("/s routed"))
		d.Field("rates", draw.Dotted(published, routed))
	}
	d.Facts(e.Facts)
	otherArguments(d, &e.Declaration)
	if e.SuperStream == nil {
		return
	}
	d.Section("Partitions", draw.Dim.Of("skew "+diagram.Skew(*e.SuperStream)))
	for _, partition := range e.SuperStream.Partitions {
		held := ui.Live.Row(live.QueueAt(p.Vhost, partition.Stream)).Ready
		share := draw.Bar(held.Value, whole.Ready.Value, 16, draw.Accent)
		d.Add(draw.Cat(draw.Gap(2), share, draw.Figure(held).FitRight(11), draw.Gap(2), draw.Hang,
			draw.Plain.Of(partition.Stream)))
	}
}

func edgeDetails(ui *shell.Shell, d *draw.Document, title, vhost string, edges []topology.Edge, incoming bool) {
	if len(edges) == 0 {
		return
	}
	d.Section(title)
	listSome(d, edges, func(e topology.Edge) draw.Line {
		other := live.Place{Vhost: vhost, Node: e.To}
		if incoming {
			other.Node = e.From
		}
		shade, stroke := edgeStyle(e)
		return draw.Cat(shade.Of(arrow(stroke, incoming)), draw.Gap(1), draw.Hang, draw.Join(draw.Gap(2),
			draw.NodeName(other.Node), shade.Of(draw.Brief(e.Label)), ui.Live.Survey.Knows(other).Mark()))
	})
}

func listSome[T any](d *draw.Document, items []T, lineOf func(T) draw.Line) {
	for _, item := range items[:min(len(items), mostListed)] {
		d.Add(draw.Cat(draw.Gap(2), lineOf(item)))
	}
	if len(items) > mostListed {
		d.Add(draw.Dim.Sprintf("  and %s more", human.Count(len(items)-mostListed)))
	}
}
