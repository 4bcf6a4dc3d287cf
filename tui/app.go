package tui

import (
	"context"
	"slices"
	"sync"
	"time"

	tea "charm.land/bubbletea/v2"
)

// screen is one page of the UI. What else it can do, it says by having the
// methods below; the action table finds them by type.
type screen interface {
	// title is the screen's part of the trail, and its state for the right of the rule.
	title() (name string, state line)
	view(width, height int) []line
}

type (
	scroller interface {
		move(by int)
		pageSize() int
		position() line
	}
	filterable interface {
		filter() string
		setFilter(text string) error
	}
	// A refresher is rebuilt when it comes to the top and when a poll brings news.
	refresher interface{ refresh() }
	// A previewer describes its current row in whatever room its list leaves.
	previewer interface {
		preview() document
		rowsWanted(width int) int
	}
	// An opener says what enter leads to, or "" if it leads nowhere.
	opener interface {
		opens() string
		open()
	}
	closer interface{ close() }
)

// app is the Bubble Tea model. Everything in it belongs to the update loop:
// other goroutines reach it through post.
type app struct {
	ctx  context.Context
	opts Options
	now  func() time.Time
	send func(tea.Msg)
	work sync.WaitGroup
	cmds []tea.Cmd

	theme         theme
	width, height int
	actions       []actionGroup

	live    *live
	tab     int
	stack   []screen           // of the tab in view
	parked  [tabCount][]screen // of the others
	prompt  *prompt
	notice  notice
	running *runPage
	fatal   error

	// holding is locked while messages are held, so that a read cannot begin
	// before one that was abandoned has given its messages back.
	holding sync.Mutex

	// exitSummary is printed once the screen is gone, so that a run's outcome outlives it.
	exitSummary exitSummary
}

// notice is a remark above the footer. It goes at the next key.
type notice struct {
	text  []line
	until time.Time // zero: it waits for a key
}

const noticeTime = 12 * time.Second

// posted is work for the update loop.
type posted func()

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
		if !a.notice.until.IsZero() && a.now().After(a.notice.until) {
			a.notice = notice{}
		}
		a.later(nextTick())
	case tea.WindowSizeMsg:
		a.width, a.height = msg.Width, msg.Height
	case tea.BackgroundColorMsg:
		a.theme.light = !msg.IsDark()
		a.theme.mix()
	case tea.PasteMsg:
		if a.prompt != nil {
			a.prompt.update(a, msg)
		}
	case tea.KeyPressMsg:
		a.notice = (notice{})
		if a.prompt != nil {
			a.prompt.update(a, msg)
		} else {
			a.press(msg.String())
		}
	}
	cmds := a.cmds
	a.cmds = nil
	return a, tea.Batch(cmds...)
}

func (a *app) later(cmd tea.Cmd) { a.cmds = append(a.cmds, cmd) }

func (a *app) top() screen { return a.stack[len(a.stack)-1] }

func (a *app) push(s screen) {
	a.stack = append(a.stack, s)
	a.refresh()
}

func (a *app) pop() {
	a.unwind(len(a.stack) - 1)
	a.refresh()
}

func (a *app) unwind(depth int) {
	for _, s := range a.stack[depth:] {
		if c, ok := s.(closer); ok {
			c.close()
		}
	}
	a.stack = slices.Delete(a.stack, depth, len(a.stack))
}

func (a *app) refresh() {
	if r, ok := a.top().(refresher); ok {
		r.refresh()
	}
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

func (a *app) askFilter(f filterable) {
	before := f.filter()
	p := &prompt{label: "/", change: f.setFilter, submit: f.setFilter, cancel: func() { _ = f.setFilter(before) }}
	if custom, ok := f.(interface{ tailor(*prompt) }); ok {
		custom.tailor(p)
	}
	a.ask(p, before)
}

func (a *app) quit() { a.later(tea.Quit) }

func (a *app) say(format string, args ...any) {
	a.notice = notice{[]line{cat(good.of("✓ "), hang, plain.f(format, args...))}, a.now().Add(noticeTime)}
}

func (a *app) refuse(why string) { a.notice = notice{text: []line{caution(why)}} }

func (a *app) fail(err error) { a.notice = notice{text: errorLines(err)} }
