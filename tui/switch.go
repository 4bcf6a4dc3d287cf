package tui

import (
	"cmp"

	"github.com/bolthole-dev/bolthole/inspect"
	"github.com/bolthole-dev/bolthole/redrive"
	"github.com/bolthole-dev/bolthole/tui/internal/draw"
	"github.com/bolthole-dev/bolthole/tui/internal/live"
	"github.com/bolthole-dev/bolthole/tui/internal/shell"
)

// show turns every tab to a client's vhost.
func (a *app) show(client *inspect.Client) {
	a.Live = live.New(client)
	a.resetTabs()
}

func (a *app) switchTo(client *inspect.Client) {
	a.show(client)
	a.startPolling(false)
}

func (a *app) chooseVhost() {
	l := a.Live
	list := func() ([]string, error) { return inspect.Vhosts(a.Ctx, l.Client) }
	shell.Background(a.Ctx, a.Shell, list, func(names []string, err error) {
		if !a.undisturbed(l) {
			return
		}
		option := func(name, vhost string) *shell.Choice {
			return shell.NewChoice(name, inUse(vhost == l.Client.Vhost()),
				func() { a.switchTo(l.Client.InVhost(vhost)) })
		}
		choices, hint := []*shell.Choice{option("all vhosts", inspect.AllVhosts)}, ""
		if err != nil {
			choices, hint = nil, "The vhosts could not be listed, so type one's name."
		}
		for _, name := range names {
			choices = append(choices, option(name, name))
		}
		var typed func(string) *shell.Choice
		if err != nil {
			typed = func(name string) *shell.Choice { return option(name, name) }
		}
		a.Pick("Vhost", hint, choices, typed)
	})
}

func inUse(is bool) draw.Line {
	if is {
		return draw.Good.Of("in use")
	}
	return nil
}

func (a *app) chooseContext() {
	var choices []*shell.Choice
	for _, name := range a.opts.Contexts {
		choices = append(choices,
			shell.NewChoice(name, inUse(name == a.Base.Context), func() { a.switchContext(name) }))
	}
	a.Pick("Context", "", choices, nil)
}

func (a *app) switchContext(name string) {
	l, connect := a.Live, a.opts.Switch
	shell.Background(a.Ctx, a.Shell, func() (Options, error) { return connect(a.Ctx, name) },
		func(next Options, err error) {
			if err != nil {
				a.Fail(err)
			} else if a.undisturbed(l) {
				a.useContext(next)
				a.switchTo(next.Client)
			}
		})
}

// useContext leaves --force behind, which was given for another broker.
func (a *app) useContext(opts Options) {
	profile := opts.Client.Profile()
	a.Base = redrive.Request{Context: cmp.Or(opts.Context, profile.Context)}
	a.Base.Conventions, a.Base.Schemas, a.Base.Redact = opts.Conventions, a.opts.Reading.Schemas, a.opts.Reading.Redact
	a.theme.SetColour(cmp.Or(opts.Colour, profile.Colour))
}
