package screen

import (
	"github.com/bolthole-dev/bolthole/internal/opt"
	"github.com/bolthole-dev/bolthole/tui/internal/draw"
	"github.com/bolthole-dev/bolthole/tui/internal/live"
	"github.com/bolthole-dev/bolthole/tui/internal/shell"
	"github.com/bolthole-dev/bolthole/tui/internal/widget"
)

type queueColumn = widget.Column[*live.Row]

func queueID(row *live.Row) string { return row.ID }

func nameColumn(ui *shell.Shell, title string) queueColumn {
	return queueColumn{Title: "  " + title, MinWidth: 22, IsName: true, Cell: func(row *live.Row) draw.Line {
		return draw.Cat(row.Mark().Fit(2), draw.Plain.Of(row.Name))
	}}
}

func vhostColumn[R any](ui *shell.Shell, vhost func(R) string) widget.Column[R] {
	return widget.Column[R]{
		Title: "VHOST", MinWidth: 10, IsName: true, Cell: func(row R) draw.Line { return draw.Dim.Of(vhost(row)) },
		Hidden: func() bool { return !ui.Live.EveryVhost() },
	}
}

func rateColumn(
	title string, dropOrder int, of func(*live.Row) opt.Opt[float64], lineOf func(opt.Opt[float64]) draw.Line,
) queueColumn {
	return queueColumn{
		Title: title, AlignRight: true, DropOrder: dropOrder,
		Cell:    func(row *live.Row) draw.Line { return lineOf(of(row)) },
		Compare: func(a, b *live.Row) int { return widget.LargestFirst(of(a), of(b)) },
	}
}

func inflowColumn(dropOrder int) queueColumn {
	c := rateColumn("IN/s", dropOrder, func(row *live.Row) opt.Opt[float64] { return row.In }, draw.PerSecond)
	c.Cell = func(row *live.Row) draw.Line {
		if row.AsQueue().InflowUncounted() {
			return draw.Dim.Of(draw.None)
		}
		return draw.PerSecond(row.In)
	}
	return c
}

// hiddenColumn is there only while some queue has delayed messages or held dead letters.
func hiddenColumn(ui *shell.Shell) queueColumn {
	c := widget.CountColumn("HIDDEN", 2, func(row *live.Row) opt.Opt[int64] { return row.HiddenCount })
	c.Hidden = func() bool { return !ui.Live.Survey.AnyHidden }
	return c
}

func trendColumn(dropOrder int) queueColumn {
	return queueColumn{
		Title: "TREND", AlignRight: true, DropOrder: dropOrder,
		Cell: func(row *live.Row) draw.Line { return row.Sparkline(8) },
	}
}

func newQueueTable(ui *shell.Shell) widget.Table[*live.Row] {
	return widget.NewTable(queueID, nameColumn(ui, "QUEUE"),
		vhostColumn(ui, func(row *live.Row) string { return row.Vhost }),
		queueColumn{
			Title: "KIND", DropOrder: 7, Cell: func(row *live.Row) draw.Line { return draw.Dim.Of(row.KindName()) },
		},
		widget.CountColumn("READY", 0, func(row *live.Row) opt.Opt[int64] { return row.Ready }),
		widget.CountColumn("UNACKED", 2, func(row *live.Row) opt.Opt[int64] { return row.Unacked }),
		hiddenColumn(ui),
		widget.CountColumn("CONS", 1, func(row *live.Row) opt.Opt[int64] { return row.Consumers }),
		inflowColumn(4),
		rateColumn("OUT/s", 5, func(row *live.Row) opt.Opt[float64] { return row.Out }, draw.PerSecond),
		trendColumn(3),
		queueColumn{Title: "EMPTY", AlignRight: true, DropOrder: 6, Cell: (*live.Row).EmptyIn},
	)
}

// rowList is what the two lists of queues share.
type rowList struct {
	widget.Table[*live.Row]
	widget.Search
	ui *shell.Shell
}

func (s *rowList) Subject() (live.Place, bool) {
	if row, ok := s.Current(); ok {
		return row.Place, true
	}
	return live.Place{}, false
}

func (s *rowList) Opens() string            { return opensSubject(s.ui, s) }
func (s *rowList) Open()                    { openSubject(s.ui, s) }
func (s *rowList) Clipping() shell.Clipping { return nameOf(s) }
func (s *rowList) Preview() draw.Document   { return previewOf(s.ui, s) }

// matching lists the rows that are wanted and that the search finds.
func (s *rowList) matching(wanted func(*live.Row) bool) []*live.Row {
	rows := make([]*live.Row, 0, len(s.ui.Live.Queues))
	for _, row := range s.ui.Live.Queues {
		if wanted(row) && s.Words.In(row.Name) {
			rows = append(rows, row)
		}
	}
	return rows
}
