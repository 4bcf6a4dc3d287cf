package tui

import (
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/bolthole-dev/bolthole/tui/internal/draw"
	"github.com/bolthole-dev/bolthole/tui/internal/live"
	"github.com/bolthole-dev/bolthole/tui/internal/shell"
)

// app is the Bubble Tea model: the tabs, the frame around the screens, and the keys.
type app struct {
	*shell.Shell
	opts    Options
	actions []actionGroup
	used    map[string]bool // the extra keys that have done their work

	theme  draw.Theme
	height int

	tab    int
	parked [tabCount][]shell.Screen // the stacks of the tabs that are not in view

	polling shell.Task
	fatal   error // why the first broker never answered
}

type tick struct{}

func nextTick() tea.Cmd { return tea.Tick(time.Second, func(time.Time) tea.Msg { return tick{} }) }

func (a *app) Init() tea.Cmd {
	if a.theme.Chosen {
		return nextTick()
	}
	return tea.Batch(nextTick(), tea.RequestBackgroundColor)
}

func (a *app) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	switch msg := msg.(type) {
	case shell.Posted:
		msg()
	case tick:
		a.ExpireNotice()
		a.Later(nextTick())
	case tea.WindowSizeMsg:
		a.Width, a.height = msg.Width, msg.Height
	case tea.BackgroundColorMsg:
		a.theme.SetLight(!msg.IsDark())
	case tea.PasteMsg:
		if a.Prompt != nil {
			a.Answer(msg)
		}
	case tea.KeyPressMsg:
		a.DismissNotice()
		if key := msg.String(); a.Prompt == nil || slices.Contains(scrollKeys, key) {
			a.press(key)
		} else {
			a.Answer(msg)
		}
	}
	return a, a.TakeCommands()
}

// scrollKeys move through a list even while a prompt is open.
var scrollKeys = []string{"up", "down", "pgup", "pgdown"}

// startPolling keeps the live data current. If mustAnswer, a broker that never answers ends the program.
func (a *app) startPolling(mustAnswer bool) {
	l, ctx := a.Live, a.polling.Restart(a.Ctx)
	go l.Poll(ctx, func(change func(*live.Data)) {
		a.Post(func() {
			if ctx.Err() != nil {
				return
			}
			change(l)
			if mustAnswer && l.PolledAt.IsZero() {
				a.fatal = l.Err
				a.quit()
			}
			a.Refresh()
		})
	})
}

// back undoes the last step: a filter, then a screen, then the tab.
func (a *app) back() {
	switch f, ok := a.Top().(shell.Filterable); {
	case ok && f.Filter() != "":
		_ = f.SetFilter("") // no text cannot be a bad filter
	case len(a.Stack) > 1:
		a.Pop()
	default:
		a.openTab(overviewTab)
	}
}

func (a *app) quit() { a.Later(tea.Quit) }
