package screen

import (
	"cmp"
	"slices"

	"github.com/bolthole-dev/bolthole/internal/doctor"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/view"
	"github.com/bolthole-dev/bolthole/tui/internal/draw"
	"github.com/bolthole-dev/bolthole/tui/internal/live"
	"github.com/bolthole-dev/bolthole/tui/internal/shell"
	"github.com/bolthole-dev/bolthole/tui/internal/widget"
)

// overviewRow is a finding, a busy queue or, with neither, the verdict that stands in for findings.
type overviewRow struct {
	finding *doctor.Finding
	queue   *live.Row
	skipped bool // it stands for the checks that could not be made
}

func (r overviewRow) id() string {
	switch {
	case r.finding != nil:
		return findingID(r.finding)
	case r.queue != nil:
		return r.queue.ID
	case r.skipped:
		return "skipped"
	}
	return ""
}

// Overview answers "what is wrong?". One cursor runs through its two lists.
type Overview struct {
	widget.Cursor[overviewRow]
	ui       *shell.Shell
	problems widget.Cursor[overviewRow]
	busiest  widget.Table[*live.Row]
}

// NewOverview makes the Overview tab.
func NewOverview(ui *shell.Shell) *Overview {
	return &Overview{ui: ui, Cursor: widget.NewCursor(overviewRow.id), busiest: newQueueTable(ui)}
}

func (s *Overview) Refresh() {
	survey := s.ui.Live.Survey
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
	s.problems.Rows, s.busiest.Rows = rows, busiest(s.ui.Live.Queues)
	rows = slices.Clip(rows)
	for _, row := range s.busiest.Rows {
		rows = append(rows, overviewRow{queue: row})
	}
	s.Set(rows)
}

// busiest orders by backlog, then by traffic.
func busiest(queues []*live.Row) []*live.Row {
	const most = 30
	load := func(row *live.Row) int64 {
		if row.Type == view.Stream {
			return 0 // what it holds is history, not backlog
		}
		return row.Ready.Value + row.Unacked.Value
	}
	order := func(a, b *live.Row) int {
		return cmp.Or(cmp.Compare(load(b), load(a)), cmp.Compare(b.In.Value+b.Out.Value, a.In.Value+a.Out.Value))
	}
	var top []*live.Row
	for _, row := range queues {
		if row.Partition || len(top) == most && order(row, top[most-1]) >= 0 {
			continue
		}
		top = append(top[:min(len(top), most-1)], row)
		slices.SortStableFunc(top, order)
	}
	return top
}

func (s *Overview) Subject() (live.Place, bool) {
	switch row, _ := s.Current(); {
	case row.finding != nil:
		return live.PlaceOf(row.finding)
	case row.queue != nil:
		return row.queue.Place, true
	}
	return live.Place{}, false
}

func (s *Overview) Finding() *doctor.Finding {
	row, _ := s.Current()
	return row.finding
}

func (s *Overview) Opens() string {
	if row, _ := s.Current(); row.finding != nil || row.skipped {
		return "explain"
	}
	return opensSubject(s.ui, s)
}

func (s *Overview) Open() {
	ui := s.ui
	switch row, _ := s.Current(); {
	case row.finding != nil:
		ui.Push(&findingPage{ui: ui, finding: *row.finding})
	case row.queue != nil:
		OpenPlace(ui, row.queue.Place)
	case row.skipped:
		ui.Push(widget.NewPage("not checked", s.Preview()))
	}
}

func (s *Overview) Clipping() shell.Clipping {
	if row, _ := s.Current(); row.finding != nil {
		return fixOf(row.finding)
	}
	return shell.Clipping{}
}

func (s *Overview) Preview() draw.Document {
	switch row, _ := s.Current(); {
	case row.finding != nil:
		return append(append(describeFinding(row.finding), nil), previewOf(s.ui, s)...)
	case row.skipped:
		return describeSkips(s.ui.Live.Survey.Diagnosis)
	}
	return previewOf(s.ui, s)
}

// overviewFixed is the rows that are neither a problem nor a queue.
const overviewFixed = 7

func (s *Overview) RowsWanted(int) int { return len(s.Rows) + overviewFixed }

func (s *Overview) Position() draw.Line { return nil }

func (s *Overview) Title() (string, draw.Line) {
	l := s.ui.Live
	if !l.Surveyed() {
		return "Overview", nil
	}
	var tally []draw.Line
	for _, severity := range []doctor.Severity{doctor.Critical, doctor.Warning, doctor.Info} {
		if n := l.Survey.Tally[severity]; n > 0 && severity == doctor.Warning {
			tally = append(tally, draw.Warning.Of(human.Plural(n, "warning")))
		} else if n > 0 {
			tally = append(tally, draw.SeverityTones[severity].Sprintf("%s %s", human.Count(n), severity))
		}
	}
	if n := l.Survey.Ignored; n > 0 {
		tally = append(tally, draw.Dim.Sprintf("%s ignored", human.Count(n)))
	}
	return "Overview", draw.Dotted(append(tally, s.ui.SurveyAge())...)
}

func (s *Overview) View(width, height int) []draw.Line {
	l := s.ui.Live
	if l.PolledAt.IsZero() || l.NoAPI != nil {
		return draw.Placard(width, l.Waiting("diagnosis")...)
	}
	s.Page = height
	found := len(s.problems.Rows)
	room := max(height-overviewFixed, 2)
	room = min(found, max(room-min(len(s.busiest.Rows), max(room/3, 3)), 1))

	s.problems.At = min(s.At, found-1)
	shown := s.problems.Window(room)
	subjectWidth, summaryWidth := 0, 0
	for _, row := range shown {
		if row.finding != nil {
			subjectWidth = max(subjectWidth, subjectName(s.ui, row.finding).Width())
			summaryWidth = max(summaryWidth, draw.Plain.Of(row.finding.Summary).Width())
		}
	}
	subjectWidth = min(subjectWidth, max(width-summaryWidth-7, width/4))
	lines := []draw.Line{draw.Spread(draw.Heading.Of("  PROBLEMS"), s.problems.Position(), width-1)}
	for i, row := range shown {
		lines = append(lines, widget.ListRow(s.problemLine(row, subjectWidth), width, s.problems.Top+i == s.At, false))
	}
	lines = append(lines, nil)
	lines = append(lines, draw.Indented(2, describeCluster(s.ui))...)
	if len(s.busiest.Rows) > 0 {
		s.busiest.Columns[0].Title = "  BUSIEST QUEUES"
		s.busiest.At, s.busiest.Idle = max(s.At-found, 0), s.At < found
		lines = append(append(lines, nil), s.busiest.View(width, height-len(lines)-1)...)
	}
	return lines
}

func (s *Overview) problemLine(row overviewRow, subjectWidth int) draw.Line {
	switch l := s.ui.Live; {
	case row.finding != nil:
		subject := subjectName(s.ui, row.finding).ClipMiddle(subjectWidth).Fit(subjectWidth)
		return draw.Cat(draw.SeverityMark(row.finding.Severity), draw.Gap(1), subject, draw.Gap(2),
			draw.Plain.Of(row.finding.Summary))
	case row.skipped:
		return draw.Dim.Sprintf("%s %s could not be made", draw.Unknown, human.Plural(len(l.Survey.Skipped), "check"))
	case l.Surveyed():
		return draw.Good.Of("✓ Nothing wrong was found.")
	}
	return s.ui.Live.Waiting("diagnosis")[0]
}
