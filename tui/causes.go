package tui

import (
	"bytes"
	"cmp"

	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/letter"
	"github.com/bolthole-dev/bolthole/internal/view"
)

const causeColumn = 2

func (c *cause) name() line {
	if c.Value == "" {
		return dim.of("(no " + c.field + ")")
	}
	return plain.of(brief(c.Value))
}

// oneOrSome names a value that a whole group shares.
func oneOrSome(values []string) line {
	if len(values) > 1 {
		return dim.of("several")
	}
	return dim.of(cmp.Or(values[0], none))
}

func newCauseTable(s *letterList) table[*cause] {
	groupedBy := func(field string) func() bool { return func() bool { return s.shown.field == field } }
	return newTable(func(c *cause) string { return c.Value },
		column[*cause]{title: "COUNT", right: true, cell: func(c *cause) line { return strong.of(human.Count(len(c.Letters))) }},
		column[*cause]{spare: 4, cell: func(c *cause) line { return bar(int64(len(c.Letters)), int64(len(s.shown.letters)), 8, bad) }},
		column[*cause]{least: 44, cell: (*cause).name},
		column[*cause]{title: "ORIGIN", least: 14, name: true, spare: 1, hidden: groupedBy("origin"), cell: func(c *cause) line { return oneOrSome(c.origins) }},
		column[*cause]{title: "REASON", spare: 3, hidden: groupedBy("reason"), cell: func(c *cause) line { return oneOrSome(c.reasons) }},
		column[*cause]{title: "OLDEST", right: true, spare: 2, cell: func(c *cause) line { return s.a.age(c.Oldest) }},
	)
}

func newMessageTable(s *letterList) table[*letter.Letter] {
	type message = *letter.Letter
	alive := func() bool { return len(s.letters) > 0 && s.letters[0].Origin == "" && s.letters[0].ErrorText() == "" }
	said, oneError := "ERROR OR BODY", s.within != nil && s.within.field == "error"
	if oneError {
		said = "BODY"
	}
	return newTable(func(l message) string { return l.ID },
		column[message]{title: "OFFSET", right: true, hidden: func() bool { return !s.isStream() }, cell: func(l message) line { return figure(l.Offset) }},
		column[message]{title: "ID", cell: func(l message) line { return accent.of(l.ID) }},
		column[message]{title: "AGE", right: true, spare: 2, cell: func(l message) line {
			return s.a.age(view.AgeFrom(l))
		}},
		column[message]{title: "KEY", least: 14, name: true, spare: 1, cell: func(l message) line { return orNone(l.Key) }},
		column[message]{title: "ORIGIN", least: 14, name: true, spare: 4, hidden: alive, cell: func(l message) line { return dim.of(cmp.Or(l.Origin, none)) }},
		column[message]{title: "SIZE", right: true, spare: 3, cell: func(l message) line { return dim.of(human.Bytes(len(l.Message.Body))) }},
		column[message]{title: said, least: 30, cell: func(l message) line {
			if text := l.ErrorText(); text != "" && !oneError {
				return plain.of(brief(text))
			} else if name := l.Compression(); name != "" {
				return dim.of("(" + name + ")")
			}
			return dim.of(string(bytes.Join(bytes.Fields(l.Message.Body[:min(len(l.Message.Body), 200)]), []byte(" "))))
		}},
	)
}

// describeCause says where a group would go back to, and shows its first message.
func (s *letterList) describeCause(c *cause) (d document) {
	d.add(cat(strong.of(human.Plural(len(c.Letters), "message")), gap(2), hang, c.name()))
	for _, origin := range c.origins {
		if row := s.a.live.row(queueAt(s.at.vhost, origin)); origin == "" {
			d.field("origin", warning.of("unknown: a redrive needs a target"))
		} else {
			d.field("origin", join(gap(2), plain.of(origin), row.counts(), row.mark()))
		}
	}
	first := c.Letters[0]
	if c.redriven > 0 {
		d.field("redriven", warning.f("%s of these have been redriven before, and failed again", human.Count(c.redriven)))
	}
	if text := first.ErrorText(); text != c.Value {
		d.field("first error", plain.of(brief(text)))
	}
	if stack := stackLines(first.Failure.Stack, false); len(stack) > 0 {
		d.field("root cause", stack[0])
	}
	d.section("First message", accent.of(first.ID), dim.of(first.Key))
	d.add(indented(2, bodyGlimpse(first))...)
	s.a.journey(&d, first)
	return d
}
