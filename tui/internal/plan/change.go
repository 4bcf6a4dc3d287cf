package plan

import (
	"context"

	"github.com/bolthole-dev/bolthole/internal/effect"
	"github.com/bolthole-dev/bolthole/redrive"
	"github.com/bolthole-dev/bolthole/tui/internal/letters"
	"github.com/bolthole-dev/bolthole/tui/internal/live"
)

// change is a redrive or a drop that is being planned.
type change struct {
	*Page
	req redrive.Request
}

func newChange(sel letters.Selection, verb string) *change {
	c := &change{Page: newPage(sel, verb), req: sel.UI.Base}
	c.Prepare = c.planner
	return c
}

// Redrive opens the plan to redrive what a screen has in hand.
func Redrive(from letters.Selector) { RedriveEdited(from.Selection(), nil) }

// RedriveEdited opens the plan of a redrive. An edited body, if not nil, replaces that of its one message.
func RedriveEdited(sel letters.Selection, editedBody []byte) {
	c := newChange(sel, "redrive")
	c.req.Body = editedBody
	c.options = []option{
		{"target", "origin", c.target, c.askTarget},
		c.rate(),
		c.number("canary", "Send this many first, and stop if they fail again", func() int { return c.req.Canary },
			func(n int) { c.req.Canary = n }),
		c.number("max depth", "Pause while a target holds this many", func() int { return c.req.MaxDepth },
			func(n int) { c.req.MaxDepth = n }),
		c.reason(),
		{"retries", "reset", c.restoring, c.nextRestoring},
		{"headers", "none", c.headers, c.askHeader},
	}
	if editedBody == nil {
		c.options = append(c.options, c.transform(), c.skipSent())
	}
	if sel.AnyUserID() {
		c.options = append(c.options, option{"user_id", "kept", c.userID, c.toggleUserID})
	}
	c.begin()
}

// Drop opens the plan to drop what a screen has in hand.
func Drop(from letters.Selector) {
	c := newChange(from.Selection(), "drop")
	c.req.Drop, c.options = true, []option{c.reason()}
	c.begin()
}

func (c *change) planner() Planner {
	req, from := c.req, c.source
	return func(ctx context.Context, report func(redrive.Progress)) (Proposal, error) {
		facts, err := from.examine(ctx, report)
		if err != nil {
			return Proposal{}, err
		}
		req.Request = facts.Request
		if from.sel.Scope.Several() {
			req.Scope = from.sel.Scope
		}
		p, err := redrive.PrepareFrom(ctx, from.sel.Client, req, from.letters(ctx, report))
		if err != nil {
			return Proposal{}, err
		}
		proposal := propose(p)
		proposal.watch, proposal.renumbers = touchedBy(req, facts), facts.Renumbers
		return proposal, nil
	}
}

func propose(p *redrive.Plan) Proposal {
	return Proposal{
		Lines: p.Lines(), Command: p.Command(), Count: p.Count(),
		Run: func(ctx context.Context, report func(redrive.Progress)) (Outcome, error) {
			return runChange(ctx, p, report)
		},
	}
}

func runChange(ctx context.Context, p *redrive.Plan, report func(redrive.Progress)) (Outcome, error) {
	result, err := p.Run(ctx, report)
	effects, cause := effect.Split(err)
	o := Outcome{unsure: result.Effects.Harmed()}
	if result.Run != "" || len(effects) > 0 {
		o.Lines, err = result.Lines(), cause
	}
	if !result.Copied {
		o.Removed, o.unsure = result.Moved, o.unsure || result.Matched < p.Count() && err == nil
	}
	return o, err
}

func touchedBy(req redrive.Request, facts letters.Facts) watchList {
	list := watchList{sources: facts.Queues}
	if req.ToQueue != "" {
		for _, vhost := range vhostsOf(facts.Queues) {
			list.targets = append(list.targets, live.QueueAt(vhost, req.ToQueue))
		}
	} else if !req.Drop && req.ToExchange == "" {
		list.targets = facts.Origins
	}
	return list
}
