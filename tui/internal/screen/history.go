package screen

import (
	"time"

	"github.com/bolthole-dev/bolthole/inspect"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/journal"
	"github.com/bolthole-dev/bolthole/internal/safe"
	"github.com/bolthole-dev/bolthole/internal/view"
	"github.com/bolthole-dev/bolthole/tui/internal/draw"
	"github.com/bolthole-dev/bolthole/tui/internal/shell"
	"github.com/bolthole-dev/bolthole/tui/internal/widget"
)

type record = *view.Run

// History is the History tab: the runs made from this machine, on any broker.
type History struct {
	widget.Table[record]
	widget.Search
	ui *shell.Shell

	runs   []view.Run
	err    error
	readAt time.Time // when the journals were last asked for, or read
	loaded bool
}

// NewHistory makes the History tab.
func NewHistory(ui *shell.Shell) *History {
	s := &History{ui: ui, Table: widget.NewTable(func(r record) string { return r.Run },
		widget.Column[record]{
			Title: "WHEN", Cell: func(r record) draw.Line { return draw.Dim.Of(ui.Clock(r.Started)) },
		},
		widget.Column[record]{Title: "ACTION", Cell: func(r record) draw.Line { return draw.Plain.Of(r.Action) }},
		widget.Column[record]{
			Title: "FROM", MinWidth: 18, IsName: true,
			Cell: func(r record) draw.Line { return draw.Plain.Of(r.Source) },
		},
		widget.Column[record]{
			Title: "TO", MinWidth: 6, DropOrder: 2, Cell: func(r record) draw.Line { return draw.Plain.Of(r.Target) },
		},
		widget.Column[record]{
			Title: "VHOST", MinWidth: 5, DropOrder: 1,
			Cell: func(r record) draw.Line { return draw.Dim.Of(view.RunVhost(r)) },
		},
		widget.Column[record]{
			Title: "MOVED", AlignRight: true,
			Cell: func(r record) draw.Line { return draw.Plain.Of(human.Count(r.Moved)) },
		},
		widget.Column[record]{Title: "OUTCOME", Cell: outcomeOf},
		widget.Column[record]{
			Title: "BY", MinWidth: 6, DropOrder: 3, Cell: func(r record) draw.Line { return draw.Dim.Of(r.User) },
		},
		widget.Column[record]{
			Title: "CONTEXT", MinWidth: 7, DropOrder: 5,
			Cell: func(r record) draw.Line { return draw.Dim.Of(r.Context) },
		},
		widget.Column[record]{
			Title: "REASON", MinWidth: 10, DropOrder: 4,
			Cell: func(r record) draw.Line { return draw.Dim.Of(draw.Brief(r.Reason)) },
		},
	)}
	s.Changed = s.Refresh
	return s
}

func outcomeOf(r record) draw.Line {
	switch {
	case r.State == journal.Running:
		return draw.Plain.Sprintf("… %s", r.State)
	case r.State == journal.Killed:
		return draw.Bad.Sprintf("✗ %s", r.State)
	case r.Outcome == journal.Done:
		return draw.Good.Sprintf("✓ %s", r.Outcome)
	case r.Outcome == journal.Failed:
		return draw.Bad.Sprintf("✗ %s", r.Outcome)
	}
	return draw.Warning.Sprintf("! %s", r.Outcome)
}

func (s *History) Refresh() {
	if now := s.ui.Now(); now.Sub(s.readAt) > time.Second {
		s.readAt = now
		shell.Background(s.ui.Ctx, s.ui, inspect.History, s.Take)
	}
	s.list()
}

// Take shows the runs that have been read.
func (s *History) Take(runs []view.Run, err error) {
	s.runs, s.err, s.loaded, s.readAt = runs, err, true, s.ui.Now()
	s.list()
}

func (s *History) list() {
	var rows []record
	for i := range s.runs {
		r := &s.runs[i]
		texts := []string{r.Run, r.Action, r.Source, r.Target, r.Vhost, r.User, r.Context, r.Reason, view.RunOutcome(r)}
		for _, source := range r.Sources {
			texts = append(texts, source.Name, source.Vhost)
		}
		if s.Words.In(texts...) {
			rows = append(rows, r)
		}
	}
	s.Fill(rows)
}

func (s *History) Title() (string, draw.Line) {
	if len(s.Rows) == 0 {
		return "History", nil
	}
	return "History", draw.Dim.Of(human.Plural(len(s.Rows), "run") + " from this machine")
}

func (s *History) Remarks() []draw.Line {
	if s.err != nil {
		return draw.ErrorLines(s.err)
	}
	return nil
}

func (s *History) View(width, height int) []draw.Line {
	switch {
	case !s.loaded:
		return draw.Placard(width, draw.Dim.Of("Reading the journals…"))
	case len(s.Rows) > 0:
		return s.Table.View(width, height)
	case s.Text != "":
		return draw.Placard(width, draw.Dim.Of("No run matches. Esc clears the search."))
	}
	return draw.Placard(width, draw.Dim.Of("No runs yet. Every change made from this machine is listed here."))
}

func (s *History) Preview() (d draw.Document) {
	r, ok := s.Current()
	if !ok {
		return nil
	}
	d.Add(draw.Join(draw.Gap(2), draw.Strong.Of(r.Action+" "+r.Source), outcomeOf(r)))
	d.Facts(view.RunFacts(r, s.ui.Clock))
	return d
}

func (s *History) Opens() string {
	if len(s.Rows) == 0 {
		return ""
	}
	return "details"
}

func (s *History) Open() {
	r, _ := s.Current()
	s.ui.Push(widget.NewPage(r.Run, s.Preview()))
}

// Run is the one under the cursor.
func (s *History) Run() view.Run {
	r, _ := s.Current()
	return *r
}

// CannotFollow says why that run can be neither undone nor resumed from here, or returns "".
func (s *History) CannotFollow() string {
	r, ok := s.Current()
	switch client := s.ui.Live.Client; {
	case !ok:
		return "Choose a run first."
	case !r.IsOn(client.Addresses(), s.ui.Base.Context):
		return "That run was made on " + r.Broker + "; C switches context."
	}
	return ""
}

// Resumable reports whether that run was cut short, and can be finished.
func (s *History) Resumable() bool {
	r, ok := s.Current()
	return ok && r.Resume.Known
}

func (s *History) Clipping() shell.Clipping {
	r, ok := s.Current()
	switch {
	case !ok:
		return shell.Clipping{}
	case r.Restore.Known:
		return shell.ClipOf("the command that restores its backup", "restore.sh", r.Restore.Value)
	}
	return shell.ClipOf("the command", "history.sh", safe.Command("bolthole", "history", r.Run))
}
