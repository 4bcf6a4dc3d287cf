package screen

import (
	"cmp"

	"github.com/bolthole-dev/bolthole/internal/doctor"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/tui/internal/draw"
	"github.com/bolthole-dev/bolthole/tui/internal/live"
	"github.com/bolthole-dev/bolthole/tui/internal/shell"
)

// Queues is the Queues tab.
type Queues struct {
	rowList
	onlyProblems bool
}

// NewQueues makes the Queues tab.
func NewQueues(ui *shell.Shell) *Queues {
	s := &Queues{rowList: rowList{ui: ui, Table: newQueueTable(ui)}}
	s.Changed = s.Refresh
	return s
}

// Refresh lists a super stream's partitions only to a search: its own row stands for them.
func (s *Queues) Refresh() {
	s.Fill(s.matching(func(row *live.Row) bool {
		if s.onlyProblems {
			return len(row.Findings) > 0 && row.Findings[0].Severity >= doctor.Warning
		}
		return !row.Partition || s.Text != ""
	}))
}

func (s *Queues) ToggleProblems() {
	s.onlyProblems = !s.onlyProblems
	s.Refresh()
}

func (s *Queues) Title() (string, draw.Line) {
	l := s.ui.Live
	state := draw.Dim.Of(human.Plural(l.Total, "queue"))
	switch {
	case l.PolledAt.IsZero():
		state = nil
	case l.NoAPI != nil:
		state = draw.Warning.Of("only those you named")
	case len(l.Queues) < l.Total:
		state = draw.Warning.Sprintf("the first %s of %s", human.Count(len(l.Queues)), human.Count(l.Total))
	case s.onlyProblems:
		state = draw.Warning.Sprintf("%s of %s have problems", human.Count(len(s.Rows)), human.Count(l.Total))
	case s.Text != "":
		state = draw.Dim.Sprintf("%s of %s", human.Count(len(s.Rows)), human.Count(l.Total))
	}
	return "Queues", state
}

func (s *Queues) View(width, height int) []draw.Line {
	switch why := s.ui.Live.Waiting(""); {
	case why != nil:
		return draw.Placard(width, why...)
	case len(s.Rows) > 0:
		return s.Table.View(width, height)
	case s.Text != "":
		return draw.Placard(width, draw.Dim.Of("No queue matches. Esc clears the search."))
	case s.onlyProblems:
		return draw.Placard(width, draw.Dim.Of("No queue has a warning or a critical finding. ! shows them all."))
	}
	return draw.Placard(width, draw.Dim.Sprintf("There are no queues in %s. V switches vhost.",
		cmp.Or(s.ui.Live.Client.Vhost(), "any vhost")))
}
