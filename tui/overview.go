package tui

import (
	"cmp"
	"slices"

	"github.com/bolthole-dev/bolthole/internal/doctor"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/view"
)

// overviewRow is a finding, a busy queue or, with neither, the verdict that stands in for findings.
type overviewRow struct {
	finding *doctor.Finding
	queue   *queueRow
	skipped bool // it stands for the checks that could not be made
}

func (r overviewRow) id() string {
	switch {
	case r.finding != nil:
		return findingID(r.finding)
	case r.queue != nil:
		return r.queue.id
	case r.skipped:
		return "skipped"
	}
	return ""
}

// overview answers "what is wrong?". One cursor runs through its two lists.
type overview struct {
	cursor[overviewRow]
	a        *shell
	problems cursor[overviewRow]
	busiest  table[*queueRow]
}

func newOverview(a *shell) *overview {
	return &overview{a: a, cursor: newCursor(overviewRow.id), busiest: newQueueTable(a)}
}

func (s *overview) refresh() {
	survey := s.a.live.survey
	var rows []overviewRow
	for i := range survey.Findings {
		rows = append(rows, overviewRow{finding: &survey.Findings[i]})
	}
	if len(rows) == 0 {
		rows = append(rows, overviewRow{})
	}
	if len(survey.Skipped) > 0 {
		rows = append(rows, overviewRow{skipped: true})
	}
	s.problems.rows, s.busiest.rows = rows, busiest(s.a.live.queues)
	rows = slices.Clip(rows)
	for _, row := range s.busiest.rows {
		rows = append(rows, overviewRow{queue: row})
	}
	s.set(rows)
}

// busiest orders by backlog, then by traffic.
func busiest(queues []*queueRow) []*queueRow {
	const most = 30
	load := func(row *queueRow) int64 {
		if row.kind == view.Stream {
			return 0 // what it holds is history, not backlog
		}
		return row.ready.Value + row.unacked.Value
	}
	order := func(a, b *queueRow) int {
		return cmp.Or(cmp.Compare(load(b), load(a)), cmp.Compare(b.in.Value+b.out.Value, a.in.Value+a.out.Value))
	}
	var top []*queueRow
	for _, row := range queues {
		if row.partition || len(top) == most && order(row, top[most-1]) >= 0 {
			continue
		}
		top = append(top[:min(len(top), most-1)], row)
		slices.SortStableFunc(top, order)
	}
	return top
}

func (s *overview) subject() (place, bool) {
	switch row, _ := s.current(); {
	case row.finding != nil:
		return placeOf(row.finding)
	case row.queue != nil:
		return row.queue.place, true
	}
	return place{}, false
}

func (s *overview) opens() string {
	if row, _ := s.current(); row.finding != nil || row.skipped {
		return "explain"
	}
	return s.a.opensSubject(s)
}

func (s *overview) open() {
	a := s.a
	switch row, _ := s.current(); {
	case row.finding != nil:
		a.push(&findingPage{a: a, finding: *row.finding})
	case row.queue != nil:
		a.openPlace(row.queue.place)
	case row.skipped:
		a.push(newPage("not checked", s.preview()))
	}
}

func (s *overview) clipping() clipping {
	if row, _ := s.current(); row.finding != nil {
		return fixOf(row.finding)
	}
	return clipping{}
}

func (s *overview) preview() document {
	switch row, _ := s.current(); {
	case row.finding != nil:
		return append(append(describeFinding(row.finding), nil), s.a.previewOf(s)...)
	case row.skipped:
		return describeSkips(s.a.live.survey.Diagnosis)
	}
	return s.a.previewOf(s)
}

// overviewFixed is the rows that are neither a problem nor a queue.
const overviewFixed = 7

func (s *overview) rowsWanted(int) int { return len(s.rows) + overviewFixed }

func (s *overview) position() line { return nil }

func (s *overview) title() (string, line) {
	l := s.a.live
	if !l.surveyed() {
		return "Overview", nil
	}
	var tally []line
	for _, severity := range []doctor.Severity{doctor.Critical, doctor.Warning, doctor.Info} {
		if n := l.survey.tally[severity]; n > 0 && severity == doctor.Warning {
			tally = append(tally, warning.of(human.Plural(n, "warning")))
		} else if n > 0 {
			tally = append(tally, severityTones[severity].f("%s %s", human.Count(n), severity))
		}
	}
	return "Overview", dotted(append(tally, s.a.surveyAge())...)
}

func (s *overview) view(width, height int) []line {
	l := s.a.live
	if l.polledAt.IsZero() || l.noAPI != nil {
		return placard(width, l.waiting("diagnosis")...)
	}
	s.page = height
	found := len(s.problems.rows)
	room := max(height-overviewFixed, 2)
	room = min(found, max(room-min(len(s.busiest.rows), max(room/3, 3)), 1))

	s.problems.at = min(s.at, found-1)
	shown := s.problems.window(room)
	subjectWidth, summaryWidth := 0, 0
	for _, row := range shown {
		if row.finding != nil {
			subjectWidth = max(subjectWidth, s.a.subjectName(row.finding).width())
			summaryWidth = max(summaryWidth, plain.of(row.finding.Summary).width())
		}
	}
	subjectWidth = min(subjectWidth, max(width-summaryWidth-7, width/4))
	lines := []line{spread(heading.of("  PROBLEMS"), s.problems.position(), width-1)}
	for i, row := range shown {
		lines = append(lines, listRow(s.problemLine(row, subjectWidth), width, s.problems.top+i == s.at, false))
	}
	lines = append(lines, nil)
	lines = append(lines, indented(2, s.a.describeCluster())...)
	if len(s.busiest.rows) > 0 {
		s.busiest.columns[0].title = "  BUSIEST QUEUES"
		s.busiest.at, s.busiest.idle = max(s.at-found, 0), s.at < found
		lines = append(append(lines, nil), s.busiest.view(width, height-len(lines)-1)...)
	}
	return lines
}

func (s *overview) problemLine(row overviewRow, subjectWidth int) line {
	switch l := s.a.live; {
	case row.finding != nil:
		subject := s.a.subjectName(row.finding).clipMiddle(subjectWidth).fit(subjectWidth)
		return cat(severityMark(row.finding.Severity), gap(1), subject, gap(2), plain.of(row.finding.Summary))
	case row.skipped:
		return dim.f("%s %s could not be made", unknown, human.Plural(len(l.survey.Skipped), "check"))
	case l.surveyed():
		return good.of("✓ Nothing wrong was found.")
	}
	return s.a.live.waiting("diagnosis")[0]
}
