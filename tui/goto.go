package tui

import (
	"strings"

	"github.com/bolthole-dev/bolthole/inspect"
	"github.com/bolthole-dev/bolthole/internal/view"
)

func (a *app) goTo() {
	var choices []*choice
	for i, name := range tabNames {
		choices = append(choices, &choice{strings.ToLower(name), dim.of("screen"), func() { a.openTab(i) }})
	}
	choices = append(choices,
		&choice{"context", dim.of("switch context"), func() { a.press("C") }},
		&choice{"vhost", dim.of("switch vhost"), func() { a.press("V") }},
		&choice{"quit", dim.of("leave bolthole"), a.quit})
	for _, row := range a.live.queues {
		if row.isQueue() {
			choices = append(choices, &choice{row.Name, a.placeNote(row.place), func() { a.openPlace(row.place) }})
		}
	}
	choices = append(choices, a.exchangeChoices(func(p place) { a.describe(p) })...)
	var typed func(string) *choice
	if a.live.noAPI != nil {
		typed = func(name string) *choice {
			return &choice{name, dim.of("the queue with this name"), func() { a.openNamed(name) }}
		}
	}
	a.pick("Go to", "", choices, typed)
}

// openNamed checks over AMQP that a queue exists, and counts it from then on.
func (a *app) openNamed(name string) {
	l := a.live
	count := func() (view.Count, error) { return inspect.Count(a.ctx, l.client, name) }
	background(a.ctx, a.shell, count, func(_ view.Count, err error) {
		if err != nil {
			a.fail(err)
			return
		}
		l.watch(name)
		if a.undisturbed(l) {
			a.openTab(queuesTab)
			a.describe(queueAt(l.client.Vhost(), name))
		}
	})
}

// undisturbed reports whether an answer that was asked of l may still change the screen.
func (a *app) undisturbed(l *live) bool { return a.live == l && a.prompt == nil && !a.running }
