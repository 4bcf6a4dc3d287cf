// Package shell is what every screen shares: the stack that it is on, prompts and
// notices, work in the background, the clipboard and the live data.
package shell

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/redrive"
	"github.com/bolthole-dev/bolthole/tui/internal/draw"
	"github.com/bolthole-dev/bolthole/tui/internal/live"
	"github.com/bolthole-dev/bolthole/tui/internal/widget"
)

// Shell is what the screens share. Everything in it belongs to the update loop:
// other goroutines reach it through Post.
type Shell struct {
	Ctx  context.Context
	Env  []string
	Now  func() time.Time
	Send func(tea.Msg)
	Work sync.WaitGroup

	Live  *live.Data
	Width int
	// Base is what every read and every change starts from: the context's conventions and name, and --force.
	Base redrive.Request

	Stack   []Screen // of the tab in view
	Prompt  *widget.Prompt
	Running bool // a run is under way

	holding sync.Mutex // see Hold

	// ExitSummary is printed once the screen is gone, so that a run's outcome outlives it.
	ExitSummary ExitSummary

	notice notice
	cmds   []tea.Cmd
}

// TakeCommands returns what Later has collected.
func (ui *Shell) TakeCommands() tea.Cmd {
	cmds := ui.cmds
	ui.cmds = nil
	return tea.Batch(cmds...)
}

// Later has Bubble Tea run a command once this update is over.
func (ui *Shell) Later(cmd tea.Cmd) { ui.cmds = append(ui.cmds, cmd) }

func (ui *Shell) Top() Screen { return ui.Stack[len(ui.Stack)-1] }

func (ui *Shell) Push(s Screen) {
	ui.Stack = append(ui.Stack, s)
	ui.Refresh()
}

func (ui *Shell) Pop() {
	ui.Unwind(len(ui.Stack) - 1)
	ui.Refresh()
}

// Unwind closes screens until so many are left.
func (ui *Shell) Unwind(depth int) {
	for _, s := range ui.Stack[depth:] {
		if c, ok := s.(closer); ok {
			c.Close()
		}
	}
	ui.Stack = slices.Delete(ui.Stack, depth, len(ui.Stack))
}

// Refresh rebuilds the screen on top.
func (ui *Shell) Refresh() {
	if r, ok := ui.Top().(refresher); ok {
		r.Refresh()
	}
}

// Ask opens a prompt.
func (ui *Shell) Ask(p *widget.Prompt, initial string) {
	p.Open(initial)
	ui.Prompt = p
}

// Answer gives a key or a paste to the prompt that is open.
func (ui *Shell) Answer(msg tea.Msg) {
	p := ui.Prompt
	switch key, _ := msg.(tea.KeyPressMsg); key.String() {
	case "enter":
		ui.Prompt = nil // submitting may open another
		if !p.Enter() {
			ui.Prompt = p
		}
	case "esc", "ctrl+c":
		ui.Prompt = nil
		if p.Cancel != nil {
			p.Cancel()
		}
	default:
		p.Edit(msg)
	}
}

// AskFilter filters as the user types. A screen with a Tailor method may change the prompt.
func (ui *Shell) AskFilter(f Filterable) {
	before := f.Filter()
	p := &widget.Prompt{
		Label: "/", Change: f.SetFilter, Submit: f.SetFilter, Cancel: func() { _ = f.SetFilter(before) },
	}
	if custom, ok := f.(interface{ Tailor(*widget.Prompt) }); ok {
		custom.Tailor(p)
	}
	ui.Ask(p, before)
}

// Getenv reads the environment of the terminal.
func (ui *Shell) Getenv(name string) (value string) {
	for _, pair := range ui.Env {
		if rest, ok := strings.CutPrefix(pair, name+"="); ok {
			value = rest
		}
	}
	return value
}

// Age is how long ago something was.
func (ui *Shell) Age(t time.Time) draw.Line {
	if t.IsZero() {
		return draw.Dim.Of(draw.Unknown)
	}
	return draw.Plain.Of(human.Duration(ui.Now().Sub(t).Truncate(time.Second)))
}

// Clock writes a time with its zone, in a form that a filter reads back as the same instant.
func (ui *Shell) Clock(t time.Time) string { return human.ShortTime(t, ui.Now()) }

// SurveyAge says how old the topology is, once that matters: a large broker is surveyed seldom.
func (ui *Shell) SurveyAge() draw.Line {
	switch age := ui.Now().Sub(ui.Live.Survey.At); {
	case !ui.Live.Surveyed() || age < 15*time.Second:
		return nil
	case ui.Live.SurveyErr != nil:
		return draw.Warning.Sprintf("stuck at %s ago", human.Duration(age))
	default:
		return draw.Dim.Sprintf("as of %s ago", human.Duration(age))
	}
}
