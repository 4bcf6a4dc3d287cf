package tui

import (
	"strings"

	"github.com/bolthole-dev/bolthole/inspect"
	"github.com/bolthole-dev/bolthole/internal/view"
	"github.com/bolthole-dev/bolthole/tui/internal/draw"
	"github.com/bolthole-dev/bolthole/tui/internal/letters"
	"github.com/bolthole-dev/bolthole/tui/internal/live"
	"github.com/bolthole-dev/bolthole/tui/internal/screen"
	"github.com/bolthole-dev/bolthole/tui/internal/shell"
)

func (a *app) goTo() {
	var choices []*shell.Choice
	for i, name := range tabNames {
		choices = append(choices,
			shell.NewChoice(strings.ToLower(name), draw.Dim.Of("screen"), func() { a.openTab(i) }))
	}
	choices = append(choices,
		shell.NewChoice(strings.ToLower(letters.AllDeadLetters), draw.Dim.Of("their causes, across queues"),
			func() { letters.OpenIncident(a.Shell) }),
		shell.NewChoice("context", draw.Dim.Of("switch context"), func() { a.press("C") }),
		shell.NewChoice("vhost", draw.Dim.Of("switch vhost"), func() { a.press("V") }),
		shell.NewChoice("quit", draw.Dim.Of("leave bolthole"), a.quit))
	for _, row := range a.Live.Queues {
		if row.IsQueue() {
			choices = append(choices, shell.NewChoice(row.Name, screen.PlaceNote(a.Shell, row.Place),
				func() { screen.OpenPlace(a.Shell, row.Place) }))
		}
	}
	choices = append(choices, screen.ExchangeChoices(a.Shell, func(p live.Place) { screen.Describe(a.Shell, p) })...)
	var typed func(string) *shell.Choice
	if a.Live.NoAPI != nil {
		typed = func(name string) *shell.Choice {
			return shell.NewChoice(name, draw.Dim.Of("the queue with this name"), func() { a.openNamed(name) })
		}
	}
	a.Pick("Go to", "", choices, typed)
}

// openNamed checks over AMQP that a queue exists, and counts it from then on.
func (a *app) openNamed(name string) {
	l := a.Live
	count := func() (view.Count, error) { return inspect.Count(a.Ctx, l.Client, name) }
	shell.Background(a.Ctx, a.Shell, count, func(_ view.Count, err error) {
		if err != nil {
			a.Fail(err)
			return
		}
		l.Watch(name)
		if a.undisturbed(l) {
			a.openTab(queuesTab)
			screen.Describe(a.Shell, live.QueueAt(l.Client.Vhost(), name))
		}
	})
}

// undisturbed reports whether an answer that was asked of l may still change the screen.
func (a *app) undisturbed(l *live.Data) bool { return a.Live == l && a.Prompt == nil && !a.Running }
