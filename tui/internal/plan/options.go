package plan

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/bolthole-dev/bolthole/internal/problem"
	"github.com/bolthole-dev/bolthole/internal/transform"
	"github.com/bolthole-dev/bolthole/internal/view"
	"github.com/bolthole-dev/bolthole/tui/internal/draw"
	"github.com/bolthole-dev/bolthole/tui/internal/shell"
	"github.com/bolthole-dev/bolthole/tui/internal/widget"
)

// option is a setting of a plan. Changing it makes the plan anew.
type option struct {
	name  string
	usual string // what holds while value is ""
	value func() string
	ask   func()
}

// OptionKey is the key that changes one of a plan's options.
type OptionKey struct{ Key, Name, Help string }

// OptionKeys are those of every kind of plan.
var OptionKeys = []OptionKey{
	{"t", "target", "send to another queue or exchange than each message's origin"},
	{"l", "rate limit", "limit the messages a second"},
	{"n", "canary", "send a few first, and stop if they fail again"},
	{"m", "max depth", "pause while a target holds this many"},
	{"y", "reason", "say why, for the history"},
	{"v", "retries", "reset retry counters, keep them, or send verbatim with nothing restored"},
	{"H", "headers", "set a header on each copy, or take that back"},
	{"J", "transform", "change each JSON body with a jq program"},
	{"S", "sent before", "leave out what an earlier run left in doubt or imported, or send it"},
	{"u", "user_id", "carry another user's user_id in a header"},
	{"f", "file", "choose an export's file"},
}

func keyOf(name string) string {
	return OptionKeys[slices.IndexFunc(OptionKeys, func(o OptionKey) bool { return o.Name == name })].Key
}

func (s *Page) option(name string) (option, bool) {
	for _, o := range s.options {
		if o.name == name {
			return o, s.stage <= confirming
		}
	}
	return option{}, false
}

// Offers reports whether the option can be changed now.
func (s *Page) Offers(name string) bool {
	_, ok := s.option(name)
	return ok
}

// AskOption has the user change an option that is offered.
func (s *Page) AskOption(name string) {
	o, _ := s.option(name)
	o.ask()
}

func (c *change) number(name, hint string, get func() int, set func(int)) option {
	value := func() string {
		if get() == 0 {
			return ""
		}
		return strconv.Itoa(get())
	}
	return c.setting(name, hint, value, func(text string) error {
		n, err := strconv.ParseUint(cmp.Or(strings.ReplaceAll(text, ",", ""), "0"), 10, 31)
		if err != nil {
			return problem.New(problem.Usage, "give a whole number, or nothing")
		}
		set(int(n))
		return nil
	})
}

func (c *change) rate() option {
	return c.number("rate limit", "Messages a second; empty for no limit", func() int { return int(c.req.Rate) },
		func(n int) { c.req.Rate = float64(n) })
}

func (c *change) transform() option {
	const hint = "A jq program for each body, such as .amount |= tonumber; empty for none"
	return c.setting("transform", hint, func() string { return c.req.Transform }, func(text string) (err error) {
		if text != "" {
			_, err = transform.Compile(text)
		}
		if err == nil {
			c.req.Transform = text
		}
		return err
	})
}

func (c *change) skipSent() option {
	return option{"sent before", "sent", func() string { return view.If(c.req.SkipSent, "left out") }, func() {
		c.req.SkipSent = !c.req.SkipSent
		c.Replan()
	}}
}

func (c *change) reason() option {
	return c.setting("reason", "Why, for the history", func() string { return c.req.Reason }, func(text string) error {
		c.req.Reason = text
		return nil
	})
}

// setting is an option that is typed.
func (s *Page) setting(name, hint string, value func() string, set func(string) error) option {
	return option{name, "none", value, func() {
		s.ui.Ask(&widget.Prompt{Label: name + ":", Hint: hint, Submit: func(text string) error {
			err := set(text)
			if err == nil {
				s.Replan()
			}
			return err
		}}, value())
	}}
}

func (c *change) target() string {
	return cmp.Or(c.req.ToQueue, strings.TrimSpace(c.req.ToExchange+" "+c.req.Key))
}

func (c *change) askTarget() {
	ui, vhost := c.ui, c.client.Vhost() // Across vhosts none is offered: a name that is typed holds in each.
	aim := func(queue, exchange, key string) {
		c.req.ToQueue, c.req.ToExchange, c.req.Key = queue, exchange, key
		c.Replan()
	}
	toQueue := func(name string) *shell.Choice {
		return shell.NewChoice(name, shell.QueueNote, func() { aim(name, "", "") })
	}
	choices := []*shell.Choice{
		shell.NewChoice("origin", draw.Dim.Of("each message to the queue where it failed"), func() { aim("", "", "") }),
	}
	for _, row := range ui.Live.Queues {
		if row.IsQueue() && row.Vhost == vhost && !slices.Contains(c.source.sel.Scope.Queues, row.Name) {
			choices = append(choices, toQueue(row.Name))
		}
	}
	for _, e := range ui.Live.Survey.Topology(vhost).Exchanges() {
		if e.Name == "" {
			continue
		}
		choices = append(choices, shell.NewChoice(e.Name, shell.ExchangeNote, func() {
			ui.Ask(&widget.Prompt{Label: "Routing key:", Hint: "Empty keeps each message's original key",
				Submit: func(key string) error {
					aim("", e.Name, key)
					return nil
				}}, "")
		}))
	}
	ui.Pick("Target", "", choices, toQueue)
}

func (c *change) headers() string {
	return strings.Join(slices.Sorted(maps.Keys(c.req.SetHeaders)), ", ")
}

// askHeader takes one header at a time, so that a value may hold anything.
func (c *change) askHeader() {
	c.ui.Ask(&widget.Prompt{
		Label: "header:", Hint: "NAME=VALUE sets it on each copy, as text; NAME alone takes that back",
		Submit: func(text string) error {
			headers := map[string]string{} // a plan that is being checked has the old map
			maps.Copy(headers, c.req.SetHeaders)
			name, value, sets := strings.Cut(text, "=")
			name = strings.TrimSpace(name)
			switch _, isSet := headers[name]; {
			case sets && name != "":
				headers[name] = value
			case isSet:
				delete(headers, name)
			case text != "":
				return problem.New(problem.Usage, "write NAME=VALUE, such as x-ticket=OPS-4711")
			}
			c.req.SetHeaders = headers
			c.Replan()
			return nil
		},
	}, "")
}

func (c *change) restoring() string {
	switch {
	case c.req.Verbatim:
		return "verbatim"
	case c.req.KeepRetries:
		return "kept"
	}
	return ""
}

func (c *change) nextRestoring() {
	c.req.KeepRetries, c.req.Verbatim = c.restoring() == "", c.req.KeepRetries
	c.Replan()
}

func (c *change) userID() string {
	if c.req.MoveUserID {
		return "to a header"
	}
	return ""
}

func (c *change) toggleUserID() {
	c.req.MoveUserID = !c.req.MoveUserID
	c.Replan()
}
