package screen

import (
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/opt"
	"github.com/bolthole-dev/bolthole/internal/topology"
	"github.com/bolthole-dev/bolthole/tui/internal/draw"
	"github.com/bolthole-dev/bolthole/tui/internal/live"
	"github.com/bolthole-dev/bolthole/tui/internal/shell"
	"github.com/bolthole-dev/bolthole/tui/internal/widget"
)

// DeadLetters is the Dead letters tab.
type DeadLetters struct{ rowList }

// NewDeadLetters makes the Dead letters tab.
func NewDeadLetters(ui *shell.Shell) *DeadLetters {
	s := &DeadLetters{rowList{ui: ui, Table: widget.NewTable(queueID,
		nameColumn(ui, "DEAD-LETTER QUEUE"), vhostColumn(ui, func(row *live.Row) string { return row.Vhost }),
		widget.CountColumn("COUNT", 0, func(row *live.Row) opt.Opt[int64] { return row.Ready }),
		rateColumn("GROWTH", 1, func(row *live.Row) opt.Opt[float64] { return row.Growth }, draw.GrowthOf),
		trendColumn(3),
		queueColumn{
			Title: "FROM", MinWidth: 16, DropOrder: 2,
			Cell: func(row *live.Row) draw.Line { return draw.OrNone(human.Some(row.Sources, 3)) },
		},
	)}}
	s.Changed, s.SortBy = s.Refresh, 2
	return s
}

func (s *DeadLetters) Refresh() {
	s.keep(func(row *live.Row) bool { return row.Role == topology.DeadLetterQueue })
}

func (s *DeadLetters) Title() (string, draw.Line) {
	if len(s.Rows) == 0 {
		return "Dead letters", nil
	}
	var total draw.Sum[int64]
	for _, row := range s.Rows {
		total.Add(row.Ready)
	}
	return "Dead letters", total.Draw(draw.Figure, " in "+human.Plural(len(s.Rows), "queue"))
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
