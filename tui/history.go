package tui

import (
	"time"

	"github.com/bolthole-dev/bolthole/inspect"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/journal"
	"github.com/bolthole-dev/bolthole/internal/safe"
	"github.com/bolthole-dev/bolthole/internal/view"
)

type record = *view.Run

// history is the History tab: the runs made from this machine, on any broker.
type history struct {
	table[record]
	search
	a *shell

	runs   []view.Run
	err    error
	readAt time.Time // when the journals were last asked for
	loaded bool
}

func newHistory(a *shell) *history {
	s := &history{a: a, table: newTable(func(r record) string { return r.Run },
		column[record]{title: "WHEN", cell: func(r record) line { return dim.of(a.clock(r.Started)) }},
		column[record]{title: "ACTION", cell: func(r record) line { return plain.of(r.Action) }},
		column[record]{title: "FROM", least: 18, name: true, cell: func(r record) line { return plain.of(r.Source) }},
		column[record]{title: "MOVED", right: true, cell: func(r record) line { return plain.of(human.Count(r.Moved)) }},
		column[record]{title: "OUTCOME", cell: outcomeOf},
		column[record]{title: "BY", least: 6, spare: 1, cell: func(r record) line { return dim.of(r.User) }},
		column[record]{title: "CONTEXT", least: 7, spare: 3, cell: func(r record) line { return dim.of(r.Context) }},
		column[record]{title: "REASON", least: 10, spare: 2, cell: func(r record) line { return dim.of(brief(r.Reason)) }},
	)}
	s.changed = s.refresh
	return s
}

func outcomeOf(r record) line {
	switch r.Outcome {
	case journal.Done:
		return good.f("✓ %s", r.Outcome)
	case journal.Failed:
		return bad.f("✗ %s", r.Outcome)
	}
	return warning.f("! %s", r.Outcome)
}

func (s *history) refresh() {
	if now := s.a.now(); now.Sub(s.readAt) > time.Second {
		s.readAt = now
		background(s.a.ctx, s.a, inspect.History, s.take)
	}
	s.list()
}

// take shows the runs that have been read.
func (s *history) take(runs []view.Run, err error) {
	s.runs, s.err, s.loaded = runs, err, true
	s.list()
}

func (s *history) list() {
	var rows []record
	for i := range s.runs {
		if r := &s.runs[i]; s.words.in(r.Run, r.Action, r.Source, r.User, r.Context, r.Reason, string(r.Outcome)) {
			rows = append(rows, r)
		}
	}
	s.fill(rows)
}

func (s *history) title() (string, line) {
	if len(s.rows) == 0 {
		return "History", nil
	}
	return "History", dim.of(human.Plural(len(s.rows), "run") + " from this machine")
}

func (s *history) remarks() []line {
	if s.err != nil {
		return errorLines(s.err)
	}
	return nil
}

func (s *history) view(width, height int) []line {
	switch {
	case !s.loaded:
		return placard(width, dim.of("Reading the journals…"))
	case len(s.rows) > 0:
		return s.table.view(width, height)
	case s.text != "":
		return placard(width, dim.of("No run matches. Esc clears the search."))
	}
	return placard(width, dim.of("No runs yet. Every change made from this machine is listed here."))
}

func (s *history) preview() (d document) {
	r, ok := s.current()
	if !ok {
		return nil
	}
	d.add(join(gap(2), strong.of(r.Action+" "+r.Source), outcomeOf(r)))
	d.facts(view.RunFacts(r, s.a.clock))
	return d
}

func (s *history) opens() string {
	if len(s.rows) == 0 {
		return ""
	}
	return "details"
}

func (s *history) open() {
	r, _ := s.current()
	s.a.push(newPage(r.Run, s.preview()))
}

func (s *history) clipping() clipping {
	if r, ok := s.current(); ok {
		return clipOf("the command", "history.sh", safe.Command("bolthole", "history", r.Run))
	}
	return clipping{}
}
