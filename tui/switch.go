package tui

import (
	"cmp"

	"github.com/bolthole-dev/bolthole/inspect"
	"github.com/bolthole-dev/bolthole/redrive"
)

// show turns every tab to a client's vhost.
func (a *app) show(client *inspect.Client) {
	a.live = newLive(client)
	a.resetTabs()
}

func (a *app) switchTo(client *inspect.Client) {
	a.show(client)
	a.startPolling(false)
}

func (a *app) chooseVhost() {
	l := a.live
	list := func() ([]string, error) { return inspect.Vhosts(a.ctx, l.client) }
	background(a.ctx, a.shell, list, func(names []string, err error) {
		if !a.undisturbed(l) {
			return
		}
		option := func(name, vhost string) *choice {
			return &choice{name, inUse(vhost == l.client.Vhost()), func() { a.switchTo(l.client.InVhost(vhost)) }}
		}
		choices, hint := []*choice{option("all vhosts", inspect.AllVhosts)}, ""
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

func (a *app) chooseContext() {
	var choices []*choice
	for _, name := range a.opts.Contexts {
		choices = append(choices, &choice{name, inUse(name == a.base.Context), func() { a.switchContext(name) }})
	}
	a.pick("Context", "", choices, nil)
}

func (a *app) switchContext(name string) {
	l, connect := a.live, a.opts.Switch
	background(a.ctx, a.shell, func() (Options, error) { return connect(a.ctx, name) }, func(next Options, err error) {
		if err != nil {
			a.fail(err)
		} else if a.undisturbed(l) {
			a.useContext(next)
			a.switchTo(next.Client)
		}
	})
}

// useContext leaves --force behind, which was given for another broker.
func (a *app) useContext(opts Options) {
	profile := opts.Client.Profile()
	a.base = redrive.Request{Context: cmp.Or(opts.Context, profile.Context)}
	a.base.Conventions = opts.Conventions
	a.theme.setColour(cmp.Or(opts.Colour, profile.Colour))
}
