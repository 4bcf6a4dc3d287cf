package tui

import (
	"cmp"

	"github.com/bolthole-dev/bolthole/internal/doctor"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/opt"
	"github.com/bolthole-dev/bolthole/internal/topology"
)

type queueColumn = column[*queueRow]

func queueID(row *queueRow) string { return row.id }

func (a *shell) nameColumn(title string) queueColumn {
	return queueColumn{title: "  " + title, least: 22, name: true, cell: func(row *queueRow) line {
		return cat(row.mark().fit(2), plain.of(row.Name))
	}}
}

func vhostColumn[R any](a *shell, vhost func(R) string) column[R] {
	return column[R]{
		title: "VHOST", least: 10, name: true, cell: func(row R) line { return dim.of(vhost(row)) },
		hidden: func() bool { return !a.live.everyVhost() },
	}
}

func rateColumn(title string, spare int, of func(*queueRow) opt.Opt[float64], draw func(opt.Opt[float64]) line) queueColumn {
	return queueColumn{
		title: title, right: true, spare: spare, cell: func(row *queueRow) line { return draw(of(row)) },
		compare: func(a, b *queueRow) int { return largestFirst(of(a), of(b)) },
	}
}

func inflowColumn(spare int) queueColumn {
	c := rateColumn("IN/s", spare, func(row *queueRow) opt.Opt[float64] { return row.in }, perSecond)
	c.cell = func(row *queueRow) line {
		if row.queue().InflowUncounted() {
			return dim.of(none)
		}
		return perSecond(row.in)
	}
	return c
}

func trendColumn(spare int) queueColumn {
	return queueColumn{title: "TREND", right: true, spare: spare, cell: func(row *queueRow) line { return row.sparkline(8) }}
}

func newQueueTable(a *shell) table[*queueRow] {
	return newTable(queueID, a.nameColumn("QUEUE"), vhostColumn(a, func(row *queueRow) string { return row.vhost }),
		queueColumn{title: "KIND", spare: 7, cell: func(row *queueRow) line { return dim.of(row.kindName()) }},
		countColumn("READY", 0, func(row *queueRow) opt.Opt[int64] { return row.ready }),
		countColumn("UNACKED", 2, func(row *queueRow) opt.Opt[int64] { return row.unacked }),
		countColumn("CONS", 1, func(row *queueRow) opt.Opt[int64] { return row.consumers }),
		inflowColumn(4),
		rateColumn("OUT/s", 5, func(row *queueRow) opt.Opt[float64] { return row.out }, perSecond),
		trendColumn(3),
		queueColumn{title: "EMPTY", right: true, spare: 6, cell: (*queueRow).emptyIn},
	)
}

// rowList is what the two lists of queues share.
type rowList struct {
	table[*queueRow]
	search
	a *shell
}

func (s *rowList) subject() (place, bool) {
	if row, ok := s.current(); ok {
		return row.place, true
	}
	return place{}, false
}

func (s *rowList) opens() string      { return s.a.opensSubject(s) }
func (s *rowList) open()              { s.a.openSubject(s) }
func (s *rowList) clipping() clipping { return nameOf(s) }
func (s *rowList) preview() document  { return s.a.previewOf(s) }

// keep fills the list with the rows that are wanted and that the search finds.
func (s *rowList) keep(wanted func(*queueRow) bool) {
	rows := make([]*queueRow, 0, len(s.a.live.queues))
	for _, row := range s.a.live.queues {
		if wanted(row) && s.words.in(row.Name) {
			rows = append(rows, row)
		}
	}
	s.fill(rows)
}

// queueList is the Queues tab.
type queueList struct {
	rowList
	onlyProblems bool
}

func newQueueList(a *shell) *queueList {
	s := &queueList{rowList: rowList{a: a, table: newQueueTable(a)}}
	s.changed = s.refresh
	return s
}

// refresh lists a super stream's partitions only to a search: its own row stands for them.
func (s *queueList) refresh() {
	s.keep(func(row *queueRow) bool {
		if s.onlyProblems {
			return len(row.findings) > 0 && row.findings[0].Severity >= doctor.Warning
		}
		return !row.partition || s.text != ""
	})
}

func (s *queueList) toggleProblems() {
	s.onlyProblems = !s.onlyProblems
	s.refresh()
}

func (s *queueList) title() (string, line) {
	l := s.a.live
	state := dim.of(human.Plural(l.total, "queue"))
	switch {
	case l.polledAt.IsZero():
		state = nil
	case l.noAPI != nil:
		state = warning.of("only those you named")
	case len(l.queues) < l.total:
		state = warning.f("the first %s of %s", human.Count(len(l.queues)), human.Count(l.total))
	case s.onlyProblems:
		state = warning.f("%s of %s have problems", human.Count(len(s.rows)), human.Count(l.total))
	case s.text != "":
		state = dim.f("%s of %s", human.Count(len(s.rows)), human.Count(l.total))
	}
	return "Queues", state
}

func (s *queueList) view(width, height int) []line {
	switch why := s.a.live.waiting(""); {
	case why != nil:
		return placard(width, why...)
	case len(s.rows) > 0:
		return s.table.view(width, height)
	case s.text != "":
		return placard(width, dim.of("No queue matches. Esc clears the search."))
	case s.onlyProblems:
		return placard(width, dim.of("No queue has a warning or a critical finding. ! shows them all."))
	}
	return placard(width, dim.f("There are no queues in %s. V switches vhost.", cmp.Or(s.a.live.client.Vhost(), "any vhost")))
}

// deadLetterList is the Dead letters tab.
type deadLetterList struct{ rowList }

func newDeadLetterList(a *shell) *deadLetterList {
	s := &deadLetterList{rowList{a: a, table: newTable(queueID,
		a.nameColumn("DEAD-LETTER QUEUE"), vhostColumn(a, func(row *queueRow) string { return row.vhost }),
		countColumn("COUNT", 0, func(row *queueRow) opt.Opt[int64] { return row.ready }),
		rateColumn("GROWTH", 1, func(row *queueRow) opt.Opt[float64] { return row.growth }, growthOf),
		trendColumn(3),
		queueColumn{title: "FROM", least: 16, spare: 2, cell: func(row *queueRow) line { return orNone(human.Some(row.sources, 3)) }},
	)}}
	s.changed, s.sortBy = s.refresh, 2
	return s
}

func (s *deadLetterList) refresh() {
	s.keep(func(row *queueRow) bool { return row.role == topology.DeadLetterQueue })
}

func (s *deadLetterList) title() (string, line) {
	if len(s.rows) == 0 {
		return "Dead letters", nil
	}
	var total sum[int64]
	for _, row := range s.rows {
		total.add(row.ready)
	}
	return "Dead letters", total.draw(figure, " in "+human.Plural(len(s.rows), "queue"))
}

func (s *deadLetterList) view(width, height int) []line {
	switch why := s.a.live.waiting("list of dead-letter queues"); {
	case why != nil:
		return placard(width, why...)
	case len(s.rows) > 0:
		return s.table.view(width, height)
	case s.text != "":
		return placard(width, dim.of("No dead-letter queue matches. Esc clears the search."))
	}
	return placard(width, plain.of("No queue here takes dead letters, or is named as if it did."),
		dim.of("To read any other queue, choose it under 2 Queues and press p."))
}
