package shell

import (
	"slices"
	"strings"

	"github.com/bolthole-dev/bolthole/internal/problem"
	"github.com/bolthole-dev/bolthole/tui/internal/draw"
	"github.com/bolthole-dev/bolthole/tui/internal/widget"
)

// Choice is one thing that a picker offers.
type Choice struct {
	name string
	note draw.Line
	pick func()
}

// NewChoice is a name, what is said beside it, and what choosing it does.
func NewChoice(name string, note draw.Line, pick func()) *Choice { return &Choice{name, note, pick} }

// The notes that tell a queue from an exchange among choices.
var QueueNote, ExchangeNote = draw.Dim.Of("queue"), draw.Exchange.Of("exchange")

// picker narrows a list as the user types. Its prompt is open for as long as it is.
type picker struct {
	widget.Table[*Choice]
	name    string
	choices []*Choice
	// typed makes a choice of text that names none of the others; it may be nil, or return nil.
	typed func(text string) *Choice
}

// Pick has the user choose. typed, if not nil, makes a choice of text that names no other.
func (ui *Shell) Pick(name, hint string, choices []*Choice, typed func(string) *Choice) {
	p := &picker{name: name, choices: choices, typed: typed, Table: widget.NewTable(
		func(c *Choice) string { return c.name },
		widget.Column[*Choice]{
			Title: "NAME", MinWidth: 30, IsName: true, Cell: func(c *Choice) draw.Line { return draw.Plain.Of(c.name) },
		},
		widget.Column[*Choice]{MinWidth: 20, Cell: func(c *Choice) draw.Line { return c.note }},
	)}
	p.narrow("")
	ui.Push(p)
	ui.Ask(&widget.Prompt{
		Label: name + ":", Hint: hint, Cancel: ui.Pop,
		Change: func(text string) error {
			p.narrow(text)
			return nil
		},
		Submit: func(text string) error {
			c, ok := p.Current()
			if !ok {
				return problem.New(problem.Usage, "nothing here is called %q", text)
			}
			ui.Pop()
			c.pick()
			return nil
		},
	}, "")
}

// narrow puts the exact name first, then names that start with the text, then the rest.
func (p *picker) narrow(text string) {
	var ranks [3][]*Choice
	words := widget.SearchWords(text)
	for _, c := range p.choices {
		switch {
		case c.name == text:
			ranks[0] = append(ranks[0], c)
		case strings.HasPrefix(c.name, text):
			ranks[1] = append(ranks[1], c)
		case words.In(c.name):
			ranks[2] = append(ranks[2], c)
		}
	}
	p.Rows, p.At = slices.Concat(ranks[:]...), 0
	if p.typed != nil && text != "" && len(ranks[0]) == 0 {
		if c := p.typed(text); c != nil {
			p.Rows = append(p.Rows, c)
		}
	}
}

func (p *picker) Title() (string, draw.Line) {
	return p.name, draw.Dim.Of("type to narrow · ↑↓ choose · enter")
}

func (p *picker) View(width, height int) []draw.Line {
	if len(p.Rows) == 0 {
		return draw.Placard(width, draw.Dim.Of("Nothing matches."))
	}
	return p.Table.View(width, height+1)[1:]
}
