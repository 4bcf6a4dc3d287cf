package tui

import (
	"strings"

	"charm.land/bubbles/v2/textinput"
	tea "charm.land/bubbletea/v2"
)

// prompt takes over the footer and the keyboard until enter or esc.
type prompt struct {
	label  string
	hint   string
	change func(text string) error // after every edit; may be nil
	submit func(text string) error // an error keeps the prompt open
	cancel func()                  // may be nil

	input textinput.Model
	err   error
}

// open makes the prompt ready for typing.
func (p *prompt) open(initial string) {
	p.input = textinput.New()
	p.input.KeyMap.Paste.SetEnabled(false) // it would run xclip on the server
	p.input.SetVirtualCursor(false)
	p.input.Focus()
	p.input.SetValue(initial)
}

// edit takes a key or a paste.
func (p *prompt) edit(msg tea.Msg) {
	before := p.input.Value()
	p.input, _ = p.input.Update(msg)
	if p.input.Value() != before {
		p.err = nil
		if p.change != nil {
			p.err = p.change(strings.TrimSpace(p.input.Value()))
		}
	}
}

// enter submits the text, and reports whether it was accepted.
func (p *prompt) enter() bool {
	p.err = p.submit(strings.TrimSpace(p.input.Value()))
	return p.err == nil
}

// remarks are what is wrong with the text, or else the hint.
func (p *prompt) remarks() []line {
	if p.err != nil {
		return errorLines(p.err)
	}
	return dim.lines(p.hint)
}

// view returns the prompt's line and the column of its caret. The input's own view would let a
// direction override in a broker's routing key through, and counts a wide character as one cell.
func (p *prompt) view(width int) (line, int) {
	label := heading.f(" %s ", p.label).clip(width * 2 / 3)
	text, caret := []rune(p.input.Value()), p.input.Position()
	before := plain.of(string(text[:caret])).tail(width - label.width() - 2)
	return cat(label, before, plain.of(string(text[caret:]))).clip(width), label.width() + before.width()
}
