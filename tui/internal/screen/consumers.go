package screen

import (
	"cmp"
	"strings"

	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/opt"
	"github.com/bolthole-dev/bolthole/internal/view"
	"github.com/bolthole-dev/bolthole/tui/internal/draw"
	"github.com/bolthole-dev/bolthole/tui/internal/live"
	"github.com/bolthole-dev/bolthole/tui/internal/shell"
	"github.com/bolthole-dev/bolthole/tui/internal/widget"
)

type subscriber = *view.Consumer

// Consumers is the Consumers tab.
type Consumers struct {
	widget.Table[subscriber]
	widget.Search
	ui      *shell.Shell
	readers bool // some have a lag
}

// NewConsumers makes the Consumers tab.
func NewConsumers(ui *shell.Shell) *Consumers {
	s := &Consumers{ui: ui}
	text := func(title string, minWidth, dropOrder int, of func(subscriber) string) widget.Column[subscriber] {
		return widget.Column[subscriber]{
			Title: title, MinWidth: minWidth, DropOrder: dropOrder, IsName: true,
			Cell:    func(c subscriber) draw.Line { return draw.OrNone(of(c)) },
			Compare: func(a, b subscriber) int { return cmp.Compare(of(a), of(b)) },
		}
	}
	s.Table = widget.NewTable(consumerID,
		widget.Column[subscriber]{
			Title: "QUEUE", MinWidth: 14, IsName: true,
			Cell: func(c subscriber) draw.Line { return draw.Plain.Of(c.Queue) },
		},
		vhostColumn(ui, func(c subscriber) string { return c.Vhost }),
		text("CONNECTION", 12, 0, func(c subscriber) string { return c.Connection }),
		text("HOST", 9, 4, func(c subscriber) string { return c.Host }),
		widget.Column[subscriber]{Title: "PREFETCH", AlignRight: true, DropOrder: 2, Cell: prefetchOf,
			Compare: func(a, b subscriber) int { return widget.LargestFirst(a.Prefetch, b.Prefetch) }},
		widget.CountColumn("UNACKED", 0, func(c subscriber) opt.Opt[int64] { return c.Unacked }),
		widget.Column[subscriber]{
			Title: "LAG", AlignRight: true, DropOrder: 1, Cell: lagOf, Hidden: func() bool { return !s.readers },
		},
		widget.Column[subscriber]{Title: "ACK", DropOrder: 3, Cell: ackMode},
		widget.Column[subscriber]{Title: "STATE", Cell: activity},
	)
	s.Changed = s.Refresh
	return s
}

func consumerID(c subscriber) string {
	return strings.Join([]string{c.Vhost, c.Queue, c.Connection, c.Tag}, "\x00")
}

func prefetchOf(c subscriber) draw.Line {
	switch {
	case c.Offset.Known:
		return draw.Dim.Of(draw.None)
	case c.Unlimited():
		return draw.Warning.Of(c.PrefetchText())
	}
	return draw.Figure(c.Prefetch)
}

func lagOf(c subscriber) draw.Line {
	if !c.Offset.Known {
		return draw.Dim.Of(draw.None)
	}
	return draw.Figure(c.Lag)
}

func ackMode(c subscriber) draw.Line {
	switch {
	case c.Offset.Known:
		return draw.Dim.Of(draw.None)
	case c.AutoAck:
		return draw.Warning.Of(c.AckMode())
	}
	return draw.Dim.Of(c.AckMode())
}

func activity(c subscriber) draw.Line {
	if c.Active {
		return draw.Good.Of(c.State())
	}
	return draw.Dim.Of(c.State())
}

// subscriberLine is a consumer in one line, without what is usual.
func subscriberLine(c subscriber) draw.Line {
	facts := []draw.Line{draw.Cat(draw.Dim.Of("prefetch "), prefetchOf(c))}
	switch {
	case c.Offset.Known:
		facts = []draw.Line{
			draw.Cat(draw.Dim.Of("offset "), draw.Figure(c.Offset)), draw.Cat(draw.Dim.Of("lag "), draw.Figure(c.Lag)),
		}
	case c.AutoAck:
		facts = []draw.Line{draw.Warning.Of("auto-ack")}
	case c.Unacked.Value > 0:
		facts = append(facts, draw.Amount(c.Unacked, "unacked"))
	}
	dot := draw.Good.Of("● ")
	if !c.Active {
		dot, facts = draw.Dim.Of("○ "), append(facts, activity(c))
	}
	return draw.Cat(dot, draw.Hang, draw.Plain.Of(cmp.Or(c.Connection, c.Tag)), draw.Gap(2), draw.Dotted(facts...))
}

func (s *Consumers) Refresh() {
	var rows []subscriber
	all := s.ui.Live.Survey.Consumers
	s.readers = false
	for i := range all {
		if c := &all[i]; s.Words.In(c.Queue, c.Connection, c.Host, c.Tag, c.User) {
			rows, s.readers = append(rows, c), s.readers || c.Offset.Known
		}
	}
	s.Fill(rows)
}

func (s *Consumers) Title() (string, draw.Line) {
	if len(s.Rows) == 0 {
		return "Consumers", nil
	}
	return "Consumers", draw.Dotted(draw.Dim.Of(human.Plural(len(s.Rows), "consumer")), s.ui.SurveyAge())
}

func (s *Consumers) View(width, height int) []draw.Line {
	survey := s.ui.Live.Survey
	switch why := s.ui.Live.Waiting("list of consumers"); {
	case why != nil:
		return draw.Placard(width, why...)
	case len(s.Rows) > 0:
		return s.Table.View(width, height)
	case !survey.Facts.Overview.Statistics:
		return draw.Placard(width, draw.Caution("The consumers are unknown: the broker's statistics are off."),
			draw.Dim.Of(
				"  They need management.disable_stats and management_agent.disable_metrics_collector to be false."))
	case survey.Facts.Consumers.Err != nil:
		return draw.Placard(width, draw.ErrorLines(survey.Facts.Consumers.Err)...)
	case s.Text != "":
		return draw.Placard(width, draw.Dim.Of("No consumer matches. Esc clears the search."))
	}
	return draw.Placard(width, draw.Dim.Of("Nothing is consuming."))
}

func (s *Consumers) Preview() (d draw.Document) {
	c, ok := s.Current()
	if !ok {
		return nil
	}
	d.Add(subscriberLine(c))
	d.Field("queue",
		draw.Join(draw.Gap(2), draw.Strong.Of(c.Queue), s.ui.Live.Row(live.QueueAt(c.Vhost, c.Queue)).Counts()))
	d.Field("user", draw.OrNone(c.User))
	d.Field("host", draw.OrNone(c.Host))
	d.Field("tag", draw.OrNone(c.Tag))
	if !c.Unacked.Known && !c.Offset.Known {
		d.Field("unacked",
			draw.Dim.Of("unknown: the broker counts by channel, and this one is shared or hidden from this user"))
	}
	return d
}

func (s *Consumers) Subject() (live.Place, bool) {
	if c, ok := s.Current(); ok {
		return live.QueueAt(c.Vhost, c.Queue), true
	}
	return live.Place{}, false
}

func (s *Consumers) Opens() string { return opensSubject(s.ui, s) }
func (s *Consumers) Open()         { openSubject(s.ui, s) }
