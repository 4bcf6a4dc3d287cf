package tui

import (
	"strings"
	"time"

	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/journal"
	"github.com/bolthole-dev/bolthole/internal/safe"
)

type record = *journal.Run

// history is the History tab: the runs made from this machine, on any broker.
type history struct {
	table[record]
	search
	a *app

	runs   []journal.Run
	err    error
	readAt time.Time // zero: the journals are to be read again
	loaded bool
}

func newHistory(a *app) *history {
	s := &history{a: a, table: newTable(func(r record) string { return r.Run },
		column[record]{title: "WHEN", cell: func(r record) line { return dim.of(a.clock(r.Started)) }},
		column[record]{title: "ACTION", cell: func(r record) line { return plain.of(r.Action) }},
		column[record]{title: "FROM", least: 18, name: true, cell: func(r record) line { return plain.of(r.Source) }},
		column[record]{title: "MOVED", right: true, cell: func(r record) line { return plain.of(count(r.Moved)) }},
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
		background(s.a.ctx, s.a, journal.List, func(runs []journal.Run, err error) {
			s.runs, s.err, s.loaded = runs, err, true
			s.list()
		})
	}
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
	of := func(n *int, what string) line {
		if n == nil {
			return dim.of(unknown + " " + what)
		}
		return cat(plain.of(count(*n)), dim.of(" "+what))
	}
	d.add(join(gap(2), strong.of(r.Action+" "+r.Run), outcomeOf(r)))
	d.field("counts", dotted(of(&r.Moved, "moved"), of(r.Kept, "kept"), of(&r.InDoubt, "in doubt"), of(r.Scanned, "scanned")))
	d.field("from", plain.of(r.Source))
	d.field("to", plain.of(r.Target))
	if r.Policy != nil {
		d.field("policy", plain.of(strings.Join(r.Policy.Lines(), ", ")))
	}
	d.field("selection", plain.of(brief(r.Selection)))
	d.field("reason", plain.of(r.Reason))
	when := plain.of(s.a.clock(r.Started))
	if r.Ended != nil {
		when = cat(when, dim.of(" for "+human.Duration(r.Ended.Sub(r.Started))))
	}
	d.field("started", when)
	d.field("by", dotted(plain.of(r.User+"@"+r.Host), dim.of("as "+r.BrokerUser)))
	d.field("on", dotted(plain.of(r.Context), plain.of(r.Broker), plain.of("vhost "+r.Vhost)))
	d.field("backup", literal.of(r.Backup))
	d.paragraph("Error", plain, r.Error)
	d.paragraph("Warnings", warning, strings.Join(r.Warnings, "\n"))
	d.paragraph("In doubt", plain, strings.Join(r.InDoubtIDs, " "))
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
