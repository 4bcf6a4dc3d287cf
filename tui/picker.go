package tui

import (
	"slices"
	"strings"
)

// choice is one thing that a picker offers.
type choice struct {
	name string
	note line
	pick func()
}

// picker narrows a list as the user types. Its prompt is open for as long as it is.
type picker struct {
	table[*choice]
	name    string
	choices []*choice
	// typed makes a choice of text that names none of the others; it may be nil, or return nil.
	typed func(text string) *choice
}

func (a *app) pick(name, hint string, choices []*choice, typed func(string) *choice) {
	p := &picker{name: name, choices: choices, typed: typed, table: newTable(
		func(c *choice) string { return c.name },
		column[*choice]{title: "NAME", least: 30, name: true, cell: func(c *choice) line { return plain.of(c.name) }},
		column[*choice]{least: 20, cell: func(c *choice) line { return c.note }},
	)}
	p.narrow("")
	a.push(p)
	a.ask(&prompt{
		label: name + ":", hint: hint, cancel: a.pop,
		change: func(text string) error { p.narrow(text); return nil },
		submit: func(text string) error {
			c, ok := p.current()
			if !ok {
				return usage("nothing here is called %q", text)
			}
			a.pop()
			c.pick()
			return nil
		},
	}, "")
}

// narrow puts the exact name first, then names that start with the text, then the rest.
func (p *picker) narrow(text string) {
	var ranks [3][]*choice
	words := searchWords(text)
	for _, c := range p.choices {
		switch {
		case c.name == text:
			ranks[0] = append(ranks[0], c)
		case strings.HasPrefix(c.name, text):
			ranks[1] = append(ranks[1], c)
		case words.in(c.name):
			ranks[2] = append(ranks[2], c)
		}
	}
	p.rows, p.at = slices.Concat(ranks[:]...), 0
	if p.typed != nil && text != "" && len(ranks[0]) == 0 {
		if c := p.typed(text); c != nil {
			p.rows = append(p.rows, c)
		}
	}
}

func (p *picker) title() (string, line) {
	return p.name, dim.of("type to narrow · ↑↓ choose · enter")
}

func (p *picker) view(width, height int) []line {
	if len(p.rows) == 0 {
		return placard(width, dim.of("Nothing matches."))
	}
	return p.table.view(width, height+1)[1:]
}

// words is a search: every word must occur, in any case.
type words []string

func searchWords(text string) words { return strings.Fields(strings.ToLower(text)) }

func (w words) in(texts ...string) bool {
	for _, word := range w {
		if !slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(strings.ToLower(text), word) }) {
			return false
		}
	}
	return true
}

// search is the filter of a list that is rebuilt from live data.
type search struct {
	text    string
	words   words
	changed func()
}

func (s *search) filter() string { return s.text }

func (s *search) setFilter(text string) error {
	s.text, s.words = text, searchWords(text)
	s.changed()
	return nil
}
