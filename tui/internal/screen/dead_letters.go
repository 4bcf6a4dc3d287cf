package screen

import (
	"slices"

	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/opt"
	"github.com/bolthole-dev/bolthole/internal/topology"
	"github.com/bolthole-dev/bolthole/tui/internal/draw"
	"github.com/bolthole-dev/bolthole/tui/internal/letters"
	"github.com/bolthole-dev/bolthole/tui/internal/live"
	"github.com/bolthole-dev/bolthole/tui/internal/shell"
	"github.com/bolthole-dev/bolthole/tui/internal/widget"
)

// DeadLetters is the Dead letters tab.
type DeadLetters struct {
	rowList
	queues int
	total  draw.Sum[int64]
}

// NewDeadLetters makes the Dead letters tab.
func NewDeadLetters(ui *shell.Shell) *DeadLetters {
	s := &DeadLetters{rowList: rowList{ui: ui, Table: widget.NewTable(queueID,
		nameColumn(ui, "DEAD-LETTER QUEUE"), vhostColumn(ui, func(row *live.Row) string { return row.Vhost }),
		widget.CountColumn("COUNT", 0, func(row *live.Row) opt.Opt[int64] { return row.Ready }),
		rateColumn("GROWTH", 1, func(row *live.Row) opt.Opt[float64] { return row.Growth }, draw.GrowthOf),
		trendColumn(3),
		queueColumn{
			Title: "FROM", MinWidth: 16, DropOrder: 2,
			Cell: func(row *live.Row) draw.Line {
				if row.ID == allID {
					return nil
				}
				return draw.OrNone(human.Some(row.Sources, 3))
			},
		},
	)}}
	s.Changed, s.SortBy = s.Refresh, 2
	return s
}

// allID is that of the row for every dead-letter queue, which no queue's can be.
const allID = "all"

// Refresh puts the row for all of them first, where there are several and no search hides any.
func (s *DeadLetters) Refresh() {
	rows := s.matching(func(row *live.Row) bool { return row.Role == topology.DeadLetterQueue })
	s.queues, s.total = len(rows), draw.Sum[int64]{}
	for _, row := range rows {
		s.total.Add(row.Ready)
	}
	if len(rows) > 1 && s.Text == "" {
		sorted := s.Table // Its cursor is not this one, which must find its row among all of them at once.
		sorted.Fill(rows)
		s.Set(slices.Insert(sorted.Rows, 0, sumOf(rows)))
	} else {
		s.Fill(rows)
	}
}

// sumOf is the row that stands for all the others.
func sumOf(rows []*live.Row) *live.Row {
	all := &live.Row{
		Place: live.QueueAt("", letters.AllDeadLetters), ID: allID, About: &live.About{},
		Ready: opt.Some[int64](0), Growth: opt.Some(0.0), Trend: make([]int64, len(rows[0].Trend)),
	}
	for _, row := range rows {
		all.Ready = opt.Opt[int64]{Value: all.Ready.Value + row.Ready.Value, Known: all.Ready.Known && row.Ready.Known}
		all.Growth.Value, all.Growth.Known = all.Growth.Value+row.Growth.Value, all.Growth.Known && row.Growth.Known
		all.Trend = all.Trend[max(len(all.Trend)-len(row.Trend), 0):]
		for i, sample := range row.Trend[len(row.Trend)-len(all.Trend):] {
			all.Trend[i] += sample
		}
	}
	return all
}

func (s *DeadLetters) onAll() bool {
	row, ok := s.Current()
	return ok && row.ID == allID
}

func (s *DeadLetters) Subject() (live.Place, bool) {
	if s.onAll() {
		return live.Place{}, false
	}
	return s.rowList.Subject()
}

func (s *DeadLetters) Clipping() shell.Clipping { return nameOf(s) }

func (s *DeadLetters) Opens() string {
	if s.onAll() {
		return "find the causes"
	}
	return s.rowList.Opens()
}

func (s *DeadLetters) Open() {
	if s.onAll() {
		letters.OpenIncident(s.ui)
	} else {
		s.rowList.Open()
	}
}

func (s *DeadLetters) Preview() draw.Document {
	if !s.onAll() {
		return s.rowList.Preview()
	}
	return draw.Document{
		draw.Cat(draw.Strong.Of(letters.AllDeadLetters), draw.Gap(2), s.totals()),
		draw.Cat(draw.Gap(2),
			draw.Plain.Of("Enter reads them all, and shows each cause with its timeline and what its "+
				"letters have in common. One redrive then covers a cause in every queue.")),
	}
}

func (s *DeadLetters) totals() draw.Line {
	return s.total.Draw(draw.Figure, " in "+human.Plural(s.queues, "queue"))
}

func (s *DeadLetters) Title() (string, draw.Line) {
	if s.queues == 0 {
		return "Dead letters", nil
	}
	return "Dead letters", s.totals()
}

func (s *DeadLetters) View(width, height int) []draw.Line {
	switch why := s.ui.Live.Waiting("list of dead-letter queues"); {
	case why != nil:
		return draw.Placard(width, why...)
	case len(s.Rows) > 0:
		return s.Table.View(width, height)
	case s.Text != "":
		return draw.Placard(width, draw.Dim.Of("No dead-letter queue matches. Esc clears the search."))
	}
	return draw.Placard(width, draw.Plain.Of("No queue here takes dead letters, or is named as if it did."),
		draw.Dim.Of("To read any other queue, choose it under 2 Queues and press p."))
}
