package letters

import (
	"bytes"
	"cmp"

	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/letter"
	"github.com/bolthole-dev/bolthole/internal/view"
	"github.com/bolthole-dev/bolthole/tui/internal/draw"
	"github.com/bolthole-dev/bolthole/tui/internal/live"
	"github.com/bolthole-dev/bolthole/tui/internal/widget"
)

const causeColumn = 2

func (c *cause) name() draw.Line {
	if c.Value == "" {
		return draw.Dim.Of("(no " + c.field + ")")
	}
	return draw.Plain.Of(draw.Brief(c.Value))
}

// oneOrSome names a value that a whole group shares.
func oneOrSome(values []string) draw.Line {
	if len(values) > 1 {
		return draw.Dim.Of("several")
	}
	return draw.Dim.Of(cmp.Or(values[0], draw.None))
}

func newCauseTable(s *List) widget.Table[*cause] {
	groupedBy := func(field string) func() bool { return func() bool { return s.shown.field == field } }
	return widget.NewTable(func(c *cause) string { return c.Value },
		widget.Column[*cause]{
			Title: "COUNT", AlignRight: true,
			Cell: func(c *cause) draw.Line { return draw.Strong.Of(human.Count(len(c.Letters))) },
		},
		widget.Column[*cause]{DropOrder: 4, Cell: func(c *cause) draw.Line {
			return draw.Bar(int64(len(c.Letters)), int64(len(s.shown.letters)), 8, draw.Bad)
		}},
		widget.Column[*cause]{MinWidth: 44, Cell: (*cause).name},
		widget.Column[*cause]{
			Title: "ORIGIN", MinWidth: 14, IsName: true, DropOrder: 1, Hidden: groupedBy("origin"),
			Cell: func(c *cause) draw.Line { return oneOrSome(c.origins) },
		},
		widget.Column[*cause]{
			Title: "REASON", DropOrder: 3, Hidden: groupedBy("reason"),
			Cell: func(c *cause) draw.Line { return oneOrSome(c.reasons) },
		},
		widget.Column[*cause]{
			Title: "OLDEST", AlignRight: true, DropOrder: 2,
			Cell: func(c *cause) draw.Line { return s.UI.Age(c.Oldest) },
		},
	)
}

func newMessageTable(s *List) widget.Table[*letter.Letter] {
	type message = *letter.Letter
	alive := func() bool { return len(s.Letters) > 0 && s.Letters[0].Origin == "" && s.Letters[0].ErrorText() == "" }
	said, oneError := "ERROR OR BODY", s.within != nil && s.within.field == "error"
	if oneError {
		said = "BODY"
	}
	return widget.NewTable(func(l message) string { return l.ID },
		widget.Column[message]{
			Title: "OFFSET", AlignRight: true, Hidden: func() bool { return !s.IsStream() },
			Cell: func(l message) draw.Line { return draw.Figure(l.Offset) },
		},
		widget.Column[message]{Title: "ID", Cell: func(l message) draw.Line { return draw.Accent.Of(l.ID) }},
		widget.Column[message]{Title: "AGE", AlignRight: true, DropOrder: 2, Cell: func(l message) draw.Line {
			return s.UI.Age(view.AgeFrom(l))
		}},
		widget.Column[message]{
			Title: "KEY", MinWidth: 14, IsName: true, DropOrder: 1,
			Cell: func(l message) draw.Line { return draw.OrNone(l.Key) },
		},
		widget.Column[message]{
			Title: "ORIGIN", MinWidth: 14, IsName: true, DropOrder: 4, Hidden: alive,
			Cell: func(l message) draw.Line { return draw.Dim.Of(cmp.Or(l.Origin, draw.None)) },
		},
		widget.Column[message]{
			Title: "SIZE", AlignRight: true, DropOrder: 3,
			Cell: func(l message) draw.Line { return draw.Dim.Of(human.Bytes(len(l.Message.Body))) },
		},
		widget.Column[message]{Title: said, MinWidth: 30, Cell: func(l message) draw.Line {
			if text := l.ErrorText(); text != "" && !oneError {
				return draw.Plain.Of(draw.Brief(text))
			} else if name := l.Compression(); name != "" {
				return draw.Dim.Of("(" + name + ")")
			}
			return draw.Dim.Of(
				string(bytes.Join(bytes.Fields(l.Message.Body[:min(len(l.Message.Body), 200)]), []byte(" "))))
		}},
	)
}

// describeCause says where a group would go back to, and shows its first message.
func (s *List) describeCause(c *cause) (d draw.Document) {
	d.Add(draw.Cat(draw.Strong.Of(human.Plural(len(c.Letters), "message")), draw.Gap(2), draw.Hang, c.name()))
	for _, origin := range c.origins {
		if row := s.UI.Live.Row(live.QueueAt(s.At.Vhost, origin)); origin == "" {
			d.Field("origin", draw.Warning.Of("unknown: a redrive needs a target"))
		} else {
			d.Field("origin", draw.Join(draw.Gap(2), draw.Plain.Of(origin), row.Counts(), row.Mark()))
		}
	}
	first := c.Letters[0]
	if c.redriven > 0 {
		d.Field("redriven",
			draw.Warning.Sprintf("%s of these have been redriven before, and failed again", human.Count(c.redriven)))
	}
	if text := first.ErrorText(); text != c.Value {
		d.Field("first error", draw.Plain.Of(draw.Brief(text)))
	}
	if stack := stackLines(first.Failure.Stack, false); len(stack) > 0 {
		d.Field("root cause", stack[0])
	}
	d.Section("First message", draw.Accent.Of(first.ID), draw.Dim.Of(first.Key))
	d.Add(draw.Indented(2, bodyGlimpse(first))...)
	journey(s.UI, &d, first)
	return d
}
