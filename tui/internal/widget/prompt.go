package widget

import (
	"strings"

	"charm.land/bubbles/v2/textinput"
	tea "charm.land/bubbletea/v2"

	"github.com/bolthole-dev/bolthole/tui/internal/draw"
)

// Prompt takes over the footer and the keyboard until enter or esc.
type Prompt struct {
	Label  string
	Hint   string
	Change func(text string) error // after every edit; may be nil
	Submit func(text string) error // an error keeps the prompt open
	Cancel func()                  // may be nil

	input textinput.Model
	err   error
}

// Open makes the prompt ready for typing.
func (p *Prompt) Open(initial string) {
	p.input = textinput.New()
	p.input.KeyMap.Paste.SetEnabled(false) // it would run xclip on the server
	p.input.SetVirtualCursor(false)
	p.input.Focus()
	p.input.SetValue(initial)
}

// Edit takes a key or a paste.
func (p *Prompt) Edit(msg tea.Msg) {
	before := p.input.Value()
	p.input, _ = p.input.Update(msg)
	if p.input.Value() != before {
		p.err = nil
		if p.Change != nil {
			p.err = p.Change(strings.TrimSpace(p.input.Value()))
		}
	}
}

// Enter submits the text, and reports whether it was accepted.
func (p *Prompt) Enter() bool {
	p.err = p.Submit(strings.TrimSpace(p.input.Value()))
	return p.err == nil
}

// Remarks are what is wrong with the text, or else the hint.
func (p *Prompt) Remarks() []draw.Line {
	if p.err != nil {
		return draw.ErrorLines(p.err)
	}
	return draw.Dim.Lines(p.Hint)
}

// View returns the prompt's line and the column of its caret. The input's own view would let a
// direction override in a broker's routing key through, and counts a wide character as one cell.
func (p *Prompt) View(width int) (draw.Line, int) {
	label := draw.Heading.Sprintf(" %s ", p.Label).Clip(width * 2 / 3)
	text, caret := []rune(p.input.Value()), p.input.Position()
	before := draw.Plain.Of(string(text[:caret])).Tail(width - label.Width() - 2)
	return draw.Cat(label, before, draw.Plain.Of(string(text[caret:]))).Clip(width), label.Width() + before.Width()
}
