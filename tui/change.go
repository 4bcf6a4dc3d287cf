package tui

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/effect"
	"github.com/bolthole-dev/bolthole/internal/letter"
	"github.com/bolthole-dev/bolthole/redrive"
)

// change is a redrive or a drop that is being planned.
type change struct {
	*runPage
	req redrive.Request
}

func newChange(sel selection, verb string) *change {
	c := &change{runPage: &runPage{sel: sel, verb: verb}, req: redrive.Request{Context: sel.a.opts.Context}}
	c.prepare = c.planner
	return c
}

func (a *app) redrive(from selector) { a.redriveWith(from.selection(), nil) }

func (a *app) redriveWith(sel selection, editedBody []byte) {
	c := newChange(sel, "redrive")
	c.req.Body = editedBody
	c.options = []option{
		{"target", "origin", c.target, c.askTarget},
		c.number("rate limit", "Messages a second; empty for no limit", func() int { return int(c.req.Rate) }, func(n int) { c.req.Rate = float64(n) }),
		c.number("canary", "Send this many first, and stop if they fail again", func() int { return c.req.Canary }, func(n int) { c.req.Canary = n }),
		c.number("max depth", "Pause while a target holds this many", func() int { return c.req.MaxDepth }, func(n int) { c.req.MaxDepth = n }),
		c.reason(),
		{"retries", "reset", c.restoring, c.nextRestoring},
	}
	if slices.ContainsFunc(sel.chosen, func(l *letter.Letter) bool { return l.Message.UserId != "" }) {
		c.options = append(c.options, option{"user_id", "kept", c.userID, func() { c.req.MoveUserID = !c.req.MoveUserID; c.replan() }})
	}
	c.begin()
}

func (a *app) drop(from selector) {
	c := newChange(from.selection(), "drop")
	c.req.Drop, c.options = true, []option{c.reason()}
	c.begin()
}

func (c *change) planner() func(context.Context) (plan, error) {
	req, sel, all, base := c.req, c.sel, c.sel.letters, c.sel.req
	return func(ctx context.Context) (plan, error) {
		req.Request = sel.request(base, all)
		p, err := redrive.PrepareFor(ctx, sel.client, req, sel.chosen)
		if err != nil {
			return plan{}, err
		}
		return plan{p.Lines(), p.Command(), p.Count(), watchList(req, sel.chosen), func(ctx context.Context, report func(redrive.Progress)) (outcome, error) {
			result, err := p.Run(ctx, report)
			effects, cause := effect.Split(err)
			o := outcome{unsure: result.Effects.Harmed()}
			if result.Run != "" || len(effects) > 0 {
				o.lines, err = result.Lines(), cause
			}
			if !result.Copied {
				o.removed, o.unsure = result.Moved, o.unsure || result.Matched < p.Count() && err == nil
			}
			return o, err
		}}, nil
	}
}

func watchList(req redrive.Request, letters []*letter.Letter) []string {
	var targets []string
	if req.ToQueue != "" {
		targets = []string{req.ToQueue}
	} else if !req.Drop && req.ToExchange == "" {
		for _, l := range letters {
			if l.Origin != "" {
				targets = note(targets, l.Origin)
			}
		}
	}
	return append(targets, req.Queue)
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
			return usage("give a whole number, or nothing")
		}
		set(int(n))
		return nil
	})
}

func (c *change) reason() option {
	return c.setting("reason", "Why, for the history", func() string { return c.req.Reason }, func(text string) error {
		c.req.Reason = text
		return nil
	})
}

// setting is an option that is typed.
func (s *runPage) setting(name, hint string, value func() string, set func(string) error) option {
	return option{name, "none", value, func() {
		s.sel.a.ask(&prompt{label: name + ":", hint: hint, submit: func(text string) error {
			err := set(text)
			if err == nil {
				s.replan()
			}
			return err
		}}, value())
	}}
}

func (c *change) target() string {
	return cmp.Or(c.req.ToQueue, strings.TrimSpace(c.req.ToExchange+" "+c.req.Key))
}

func (c *change) askTarget() {
	a, vhost := c.sel.a, c.sel.at.vhost
	aim := func(queue, exchange, key string) {
		c.req.ToQueue, c.req.ToExchange, c.req.Key = queue, exchange, key
		c.replan()
	}
	toQueue := func(name string) *choice { return &choice{name, queueNote, func() { aim(name, "", "") }} }
	choices := []*choice{{"origin", dim.of("each message to the queue where it failed"), func() { aim("", "", "") }}}
	for _, row := range a.live.queues {
		if row.isQueue() && row.vhost == vhost && row.place != c.sel.at {
			choices = append(choices, toQueue(row.Name))
		}
	}
	for _, e := range slices.DeleteFunc(slices.Clone(a.live.survey.topology(vhost).Exchanges()), func(e mgmt.Exchange) bool { return e.Name == "" }) {
		choices = append(choices, &choice{e.Name, exchangeNote, func() {
			a.ask(&prompt{label: "Routing key:", hint: "Empty keeps each message's original key", submit: func(key string) error {
				aim("", e.Name, key)
				return nil
			}}, "")
		}})
	}
	a.pick("Target", "", choices, toQueue)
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
	c.replan()
}

func (c *change) userID() string {
	if c.req.MoveUserID {
		return "to a header"
	}
	return ""
}
