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

func (a *app) ask(p *prompt, initial string) {
	p.input = textinput.New()
	p.input.KeyMap.Paste.SetEnabled(false) // it would run xclip on the server
	p.input.SetVirtualCursor(false)
	p.input.Focus()
	p.input.SetValue(initial)
	a.prompt = p
}

func (p *prompt) update(a *app, msg tea.Msg) {
	key, _ := msg.(tea.KeyPressMsg)
	switch key.String() {
	case "enter":
		a.prompt = nil // submit may open another
		p.err = p.submit(strings.TrimSpace(p.input.Value()))
		if p.err != nil {
			a.prompt = p
		}
	case "esc", "ctrl+c":
		a.prompt = nil
		if p.cancel != nil {
			p.cancel()
		}
	case "up", "down", "pgup", "pgdown":
		a.press(key.String())
	default:
		before := p.input.Value()
		p.input, _ = p.input.Update(msg)
		if p.input.Value() != before {
			p.err = nil
			if p.change != nil {
				p.err = p.change(strings.TrimSpace(p.input.Value()))
			}
		}
	}
}

// view returns the prompt's line and the column of its caret.
func (p *prompt) view(width int) (line, int) {
	label := heading.f(" %s ", p.label).clip(width * 2 / 3)
	text := []rune(p.input.Value())
	before, after := plain.of(string(text[:p.input.Position()])), plain.of(string(text[p.input.Position():]))
	if over := label.width() + before.width() + 2 - width; over > 0 {
		typed := before.String()
		before = cat(dim.of("…"), before.slice(fitting(typed, over+1), len(typed)))
	}
	return cat(label, before, after).clip(width), label.width() + before.width()
}
