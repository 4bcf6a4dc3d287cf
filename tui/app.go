package tui

import (
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"
)

// app is the Bubble Tea model: the tabs, the frame around the screens, and the keys.
type app struct {
	*shell
	opts    Options
	actions []actionGroup

	theme  theme
	height int

	tab    int
	parked [tabCount][]screen // the stacks of the tabs that are not in view

	polling task
	fatal   error // why the first broker never answered
}

type tick struct{}

func nextTick() tea.Cmd { return tea.Tick(time.Second, func(time.Time) tea.Msg { return tick{} }) }

func (a *app) Init() tea.Cmd {
	if a.theme.chosen {
		return nextTick()
	}
	return tea.Batch(nextTick(), tea.RequestBackgroundColor)
}

func (a *app) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	switch msg := msg.(type) {
	case posted:
		msg()
	case tick:
		a.expireNotice()
		a.later(nextTick())
	case tea.WindowSizeMsg:
		a.width, a.height = msg.Width, msg.Height
	case tea.BackgroundColorMsg:
		a.theme.setLight(!msg.IsDark())
	case tea.PasteMsg:
		if a.prompt != nil {
			a.answer(msg)
		}
	case tea.KeyPressMsg:
		a.dismissNotice()
		if key := msg.String(); a.prompt == nil || slices.Contains(scrollKeys, key) {
			a.press(key)
		} else {
			a.answer(msg)
		}
	}
	return a, a.takeCommands()
}

// scrollKeys move through a list even while a prompt is open.
var scrollKeys = []string{"up", "down", "pgup", "pgdown"}

// startPolling keeps the live data current. If mustAnswer, a broker that never answers ends the program.
func (a *app) startPolling(mustAnswer bool) {
	l, ctx := a.live, a.polling.restart(a.ctx)
	go l.poll(ctx, func(change func(*live)) {
		a.post(func() {
			if ctx.Err() != nil {
				return
			}
			change(l)
			if mustAnswer && l.polledAt.IsZero() {
				a.fatal = l.err
				a.quit()
			}
			a.refresh()
		})
	})
}

// back undoes the last step: a filter, then a screen, then the tab.
func (a *app) back() {
	switch f, ok := a.top().(filterable); {
	case ok && f.filter() != "":
		_ = f.setFilter("") // no text cannot be a bad filter
	case len(a.stack) > 1:
		a.pop()
	default:
		a.openTab(overviewTab)
	}
}

func (a *app) quit() { a.later(tea.Quit) }
