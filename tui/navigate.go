package tui

import (
	"strings"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/topology"
)

// A pointer is a screen on which a queue or an exchange is in hand.
type pointer interface{ subject() (place, bool) }

// atSubject makes a handler for the queue or exchange in hand.
func atSubject(do func(*app, place)) func(*app, pointer) {
	return func(a *app, s pointer) {
		if p, ok := s.subject(); ok {
			do(a, p)
		}
	}
}

func noSubject(s pointer) string {
	if _, ok := s.subject(); !ok {
		return "Choose a queue or an exchange first."
	}
	return ""
}

func noQueue(s pointer) string {
	if p, ok := s.subject(); !ok || !p.isQueue() {
		return "Choose a queue first."
	}
	return ""
}

func noTopology(a *app) string {
	switch {
	case a.live.noAPI != nil:
		return "That needs the management API."
	case !a.live.surveyed():
		return "The topology has not been read yet."
	}
	return ""
}

func (a *app) opensSubject(s pointer) string {
	switch p, ok := s.subject(); {
	case !ok:
		return ""
	case a.live.survey.knows(p).role == topology.DeadLetterQueue:
		return "read dead letters"
	}
	return "details"
}

func (a *app) openSubject(s pointer) { atSubject((*app).openPlace)(a, s) }

// openPlace opens a dead-letter queue on its causes, and anything else on its details.
func (a *app) openPlace(p place) {
	if a.live.survey.knows(p).role == topology.DeadLetterQueue {
		a.read(p)
	} else {
		a.describe(p)
	}
}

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
	choices = append(choices, a.exchangeChoices(a.describe)...)
	var typed func(string) *choice
	if a.live.noAPI != nil {
		typed = func(name string) *choice {
			return &choice{name, dim.of("the queue with this name"), func() { a.openNamed(name) }}
		}
	}
	a.pick("Go to", "", choices, typed)
}

var queueNote, exchangeNote = dim.of("queue"), exchangeName.of("exchange")

func (a *app) placeNote(p place) line {
	note := exchangeNote
	if p.isQueue() {
		note = queueNote
	}
	if a.live.everyVhost() {
		return cat(note, dim.of(" in "+p.vhost))
	}
	return note
}

func (a *app) exchangeChoices(pick func(place)) []*choice {
	var own, builtIn []*choice
	for _, vhost := range a.live.survey.vhosts() {
		for _, e := range a.live.survey.Topologies[vhost].Exchanges() {
			p := exchangeAt(vhost, e.Name)
			if c := (&choice{p.Label(), a.placeNote(p), func() { pick(p) }}); e.Name == "" || strings.HasPrefix(e.Name, "amq.") {
				builtIn = append(builtIn, c)
			} else {
				own = append(own, c)
			}
		}
	}
	return append(own, builtIn...)
}

// openNamed checks over AMQP that a queue exists, and counts it from then on.
func (a *app) openNamed(name string) {
	l := a.live
	background(a.ctx, a, func() (int, error) {
		ready, _, err := l.client.Depth(a.ctx, name)
		return ready, err
	}, func(_ int, err error) {
		if err != nil {
			a.fail(err)
		} else if l.poller.watch(name); a.undisturbed(l) {
			a.openTab(queuesTab)
			a.describe(queueAt(l.client.Vhost(), name))
		}
	})
}

// undisturbed reports whether an answer that was asked of l may still change the screen.
func (a *app) undisturbed(l *live) bool { return a.live == l && a.prompt == nil && a.running == nil }

// show turns every tab to a client's vhost.
func (a *app) show(client *broker.Client) {
	a.theme.colour = a.opts.Colour
	a.theme.mix()
	a.live = newLive(client)
	a.resetTabs()
}

func (a *app) switchTo(client *broker.Client) {
	a.live.poller.close()
	a.show(client)
	a.startPolling()
}

func (a *app) chooseVhost() {
	l := a.live
	background(a.ctx, a, func() ([]string, error) { return mgmt.Of(l.client).Vhosts(a.ctx) }, func(names []string, err error) {
		if !a.undisturbed(l) {
			return
		}
		option := func(name, vhost string) *choice {
			return &choice{name, inUse(vhost == l.client.Vhost()), func() { a.switchTo(l.client.InVhost(vhost)) }}
		}
		choices, hint := []*choice{option("all vhosts", broker.AllVhosts)}, ""
		if err != nil {
			choices, hint = nil, "The vhosts could not be listed, so type one's name."
		}
		for _, name := range names {
			choices = append(choices, option(name, name))
		}
		var typed func(string) *choice
		if err != nil {
			typed = func(name string) *choice { return option(name, name) }
		}
		a.pick("Vhost", hint, choices, typed)
	})
}

func inUse(is bool) line {
	if is {
		return good.of("in use")
	}
	return nil
}

func noContexts(a *app) string {
	if len(a.opts.Contexts) == 0 || a.opts.Switch == nil {
		return "There are no contexts to switch to; bolthole context add makes one."
	}
	return ""
}

func (a *app) chooseContext() {
	var choices []*choice
	for _, name := range a.opts.Contexts {
		choices = append(choices, &choice{name, inUse(name == a.opts.Context), func() { a.switchContext(name) }})
	}
	a.pick("Context", "", choices, nil)
}

func (a *app) switchContext(name string) {
	l, connect := a.live, a.opts.Switch
	background(a.ctx, a, func() (Options, error) { return connect(a.ctx, name) }, func(next Options, err error) {
		if err != nil {
			a.fail(err)
		} else if a.undisturbed(l) {
			next.fillFromProfile()
			a.opts.Context, a.opts.Colour, a.opts.Conventions = next.Context, next.Colour, next.Conventions
			a.opts.Force = false // it was given for another broker
			a.switchTo(next.Client)
		}
	})
}
