package tui

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/redrive"
)

// shell is what the screens share. Everything in it belongs to the update loop:
// other goroutines reach it through post.
type shell struct {
	ctx  context.Context
	env  []string
	now  func() time.Time
	send func(tea.Msg)
	work sync.WaitGroup

	live  *live
	width int
	// base is what every read and every change starts from: the context's conventions and name, and --force.
	base redrive.Request

	stack   []screen // of the tab in view
	prompt  *prompt
	running bool // a run is under way

	// holding is locked while messages are held, so that a read cannot begin
	// before one that was abandoned has given its messages back.
	holding sync.Mutex

	// exitSummary is printed once the screen is gone, so that a run's outcome outlives it.
	exitSummary exitSummary

	notice notice
	cmds   []tea.Cmd
}

// takeCommands returns what later has collected.
func (a *shell) takeCommands() tea.Cmd {
	cmds := a.cmds
	a.cmds = nil
	return tea.Batch(cmds...)
}

// later has Bubble Tea run a command once this update is over.
func (a *shell) later(cmd tea.Cmd) { a.cmds = append(a.cmds, cmd) }

func (a *shell) top() screen { return a.stack[len(a.stack)-1] }

func (a *shell) push(s screen) {
	a.stack = append(a.stack, s)
	a.refresh()
}

func (a *shell) pop() {
	a.unwind(len(a.stack) - 1)
	a.refresh()
}

// unwind closes screens until so many are left.
func (a *shell) unwind(depth int) {
	for _, s := range a.stack[depth:] {
		if c, ok := s.(closer); ok {
			c.close()
		}
	}
	a.stack = slices.Delete(a.stack, depth, len(a.stack))
}

// refresh rebuilds the screen on top.
func (a *shell) refresh() {
	if r, ok := a.top().(refresher); ok {
		r.refresh()
	}
}

// ask opens a prompt.
func (a *shell) ask(p *prompt, initial string) {
	p.open(initial)
	a.prompt = p
}

// answer gives a key or a paste to the prompt that is open.
func (a *shell) answer(msg tea.Msg) {
	p := a.prompt
	switch key, _ := msg.(tea.KeyPressMsg); key.String() {
	case "enter":
		a.prompt = nil // submitting may open another
		if !p.enter() {
			a.prompt = p
		}
	case "esc", "ctrl+c":
		a.prompt = nil
		if p.cancel != nil {
			p.cancel()
		}
	default:
		p.edit(msg)
	}
}

// askFilter filters as the user types. A screen with a Tailor method may change the prompt.
func (a *shell) askFilter(f filterable) {
	before := f.filter()
	p := &prompt{label: "/", change: f.setFilter, submit: f.setFilter, cancel: func() { _ = f.setFilter(before) }}
	if custom, ok := f.(interface{ tailor(*prompt) }); ok {
		custom.tailor(p)
	}
	a.ask(p, before)
}

// getenv reads the environment of the terminal.
func (a *shell) getenv(name string) (value string) {
	for _, pair := range a.env {
		if rest, ok := strings.CutPrefix(pair, name+"="); ok {
			value = rest
		}
	}
	return value
}

// age is how long ago something was.
func (a *shell) age(t time.Time) line {
	if t.IsZero() {
		return dim.of(unknown)
	}
	return plain.of(human.Duration(a.now().Sub(t).Truncate(time.Second)))
}

// clock writes a time in the local zone, with its date unless that is today's.
func (a *shell) clock(t time.Time) string {
	now := a.now()
	t = t.In(now.Location())
	if t.Format(time.DateOnly) == now.Format(time.DateOnly) {
		return t.Format(time.TimeOnly)
	}
	return t.Format(time.DateTime)
}

// surveyAge says how old the topology is, once that matters: a large broker is surveyed seldom.
func (a *shell) surveyAge() line {
	switch age := a.now().Sub(a.live.survey.at); {
	case !a.live.surveyed() || age < 15*time.Second:
		return nil
	case a.live.surveyErr != nil:
		return warning.f("stuck at %s ago", human.Duration(age))
	default:
		return dim.f("as of %s ago", human.Duration(age))
	}
}
