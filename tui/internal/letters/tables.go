package letters

import (
	"bytes"
	"cmp"
	"strconv"

	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/spool"
	"github.com/bolthole-dev/bolthole/internal/view"
	"github.com/bolthole-dev/bolthole/tui/internal/draw"
	"github.com/bolthole-dev/bolthole/tui/internal/widget"
)

const valueColumn = 2

func (g *group) name() draw.Line {
	switch {
	case g.besides != nil:
		return draw.Dim.Of("(other values)")
	case g.value == "":
		return draw.Dim.Of("(no " + g.field + ")")
	}
	return draw.Plain.Of(draw.Brief(g.value))
}

// oneOrSome names a value that a whole group shares.
func oneOrSome(first string, count int) draw.Line {
	if count > 1 {
		return draw.Dim.Of("several")
	}
	return draw.Dim.Of(cmp.Or(first, draw.None))
}

func newGroupTable(s *List) widget.Table[*group] {
	hiddenBy := func(field string) func() bool {
		return func() bool { return s.shown.field == field || s.shown.field == byCause }
	}
	notByCause := func() bool { return s.shown.field != byCause }
	return widget.NewTable(func(g *group) string { return g.key },
		widget.Column[*group]{
			Title: "COUNT", AlignRight: true,
			Cell: func(g *group) draw.Line { return draw.Strong.Of(human.Count(len(g.letters))) },
		},
		widget.Column[*group]{DropOrder: 4, Cell: func(g *group) draw.Line {
			return draw.Bar(int64(len(g.letters)), int64(len(s.shown.letters)), 8, draw.Bad)
		}},
		widget.Column[*group]{MinWidth: 44, Cell: (*group).name},
		widget.Column[*group]{
			Title: "ORIGIN", MinWidth: 14, IsName: true, DropOrder: 1, Hidden: hiddenBy("origin"),
			Cell: func(g *group) draw.Line { return oneOrSome(g.origins[0].Name, len(g.origins)) },
		},
		widget.Column[*group]{
			Title: "REASON", DropOrder: 3, Hidden: hiddenBy("reason"),
			Cell: func(g *group) draw.Line { return oneOrSome(g.reasons[0], len(g.reasons)) },
		},
		widget.Column[*group]{Title: "QUEUES", AlignRight: true, DropOrder: 1, Hidden: notByCause, Cell: queueCount},
		widget.Column[*group]{
			Title: "OLDEST", AlignRight: true, DropOrder: 2,
			Cell: func(g *group) draw.Line { return s.UI.Age(g.oldest) },
		},
		widget.Column[*group]{Title: "NOW", Hidden: notByCause, Cell: stoppedOrGoing},
	)
}

func newMessageTable(s *List) widget.Table[spool.Ref] {
	type column = widget.Column[spool.Ref]
	cell := func(of func(spool.Outline) draw.Line) func(spool.Ref) draw.Line {
		return func(ref spool.Ref) draw.Line { return of(s.outline(ref)) }
	}
	within := s.within()
	said, oneError := "ERROR OR BODY", within != nil && (within.field == "error" || within.field == byCause)
	if oneError {
		said = "BODY"
	}
	several, keyDropOrder := s.Scope.Several(), 1
	if several {
		keyDropOrder = 5
	}
	return widget.NewTable(func(ref spool.Ref) string { return strconv.FormatInt(int64(ref), 36) },
		column{
			Title: "OFFSET", AlignRight: true, Hidden: func() bool { return !s.IsStream() },
			Cell: cell(func(l spool.Outline) draw.Line { return draw.Figure(l.Offset) }),
		},
		column{Title: "ID", Cell: cell(func(l spool.Outline) draw.Line { return draw.Accent.Of(l.ID) })},
		column{Title: "AGE", AlignRight: true, DropOrder: 2, Cell: cell(func(l spool.Outline) draw.Line {
			return s.UI.Age(view.AgeFrom(l.Letter))
		})},
		column{
			Title: "QUEUE", MinWidth: 14, IsName: true, DropOrder: 1, Hidden: func() bool { return !several },
			Cell: cell(func(l spool.Outline) draw.Line { return draw.Plain.Of(l.Queue) }),
		},
		column{
			Title: "KEY", MinWidth: 14, IsName: true, DropOrder: keyDropOrder,
			Cell: cell(func(l spool.Outline) draw.Line { return draw.OrNone(l.Key) }),
		},
		column{
			Title: "ORIGIN", MinWidth: 14, IsName: true, DropOrder: 4, Hidden: func() bool { return s.alive() },
			Cell: cell(func(l spool.Outline) draw.Line { return draw.Dim.Of(cmp.Or(l.Origin, draw.None)) }),
		},
		column{
			Title: "SIZE", AlignRight: true, DropOrder: 3,
			Cell: cell(func(l spool.Outline) draw.Line { return draw.Dim.Of(human.Bytes(l.Size)) }),
		},
		column{Title: said, MinWidth: 30, Cell: cell(func(l spool.Outline) draw.Line {
			if text := l.ErrorText(); text != "" && !oneError {
				return draw.Plain.Of(draw.Brief(text))
			} else if name := l.Compression(); name != "" {
				return draw.Dim.Of("(" + name + ")")
			}
			body, _ := quickBody(l)
			return draw.Dim.Of(string(bytes.Join(bytes.Fields(body[:min(len(body), 200)]), []byte(" "))))
		})},
	)
}

// describeGroup says where a group would go back to, and shows its first message.
func (s *List) describeGroup(g *group, first spool.Outline) (d draw.Document) {
	d.Add(g.heading())
	for _, origin := range g.origins {
		if row := s.UI.Live.Row(origin); origin.Name == "" {
			d.Field("origin", draw.Warning.Of("unknown: a redrive needs a target"))
		} else {
			d.Field("origin", draw.Join(draw.Gap(2), draw.Plain.Of(origin.Name), row.Counts(), row.Mark()))
		}
	}
	s.describeFirst(&d, g, first)
	return d
}

func (g *group) heading() draw.Line {
	return draw.Cat(draw.Strong.Of(human.Plural(len(g.letters), "message")), draw.Gap(2), draw.Hang, g.name())
}

func (s *List) describeFirst(d *draw.Document, g *group, first spool.Outline) {
	if g.redriven > 0 {
		d.Field("redriven",
			draw.Warning.Sprintf("%s of these have been redriven before, and failed again", human.Count(g.redriven)))
	}
	if text := first.ErrorText(); text != g.value {
		d.Field("first error", draw.Plain.Of(draw.Brief(text)))
	}
	if stack := stackLines(first.Failure.Stack, false); len(stack) > 0 {
		d.Field("root cause", stack[0])
	}
	d.Section("First message", draw.Accent.Of(first.ID), draw.Dim.Of(first.Key))
	d.Add(draw.Indented(2, bodyGlimpse(first))...)
	journey(s.UI, d, first.Letter)
}
