package tui

import (
	"slices"
	"strings"

	"github.com/bolthole-dev/bolthole/internal/problem"
)

// choice is one thing that a picker offers.
type choice struct {
	name string
	note line
	pick func()
}

// The notes that tell a queue from an exchange among choices.
var queueNote, exchangeNote = dim.of("queue"), exchangeName.of("exchange")

// picker narrows a list as the user types. Its prompt is open for as long as it is.
type picker struct {
	table[*choice]
	name    string
	choices []*choice
	// typed makes a choice of text that names none of the others; it may be nil, or return nil.
	typed func(text string) *choice
}

// pick has the user choose. typed, if not nil, makes a choice of text that names no other.
func (a *shell) pick(name, hint string, choices []*choice, typed func(string) *choice) {
	p := &picker{name: name, choices: choices, typed: typed, table: newTable(
		func(c *choice) string { return c.name },
		column[*choice]{title: "NAME", least: 30, name: true, cell: func(c *choice) line { return plain.of(c.name) }},
		column[*choice]{least: 20, cell: func(c *choice) line { return c.note }},
	)}
	p.narrow("")
	a.push(p)
	a.ask(&prompt{
		label: name + ":", hint: hint, cancel: a.pop,
		change: func(text string) error {
			p.narrow(text)
			return nil
		},
		submit: func(text string) error {
			c, ok := p.current()
			if !ok {
				return problem.New(problem.Usage, "nothing here is called %q", text)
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
