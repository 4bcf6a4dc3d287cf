package cmd

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bolthole-dev/bolthole/inspect"
	"github.com/bolthole-dev/bolthole/internal/effect"
	"github.com/bolthole-dev/bolthole/internal/problem"
	"github.com/bolthole-dev/bolthole/redrive"
)

// change is what redrive, drop and import share: a plan, a confirmation, a run and a summary.
type change struct {
	selection
	req         redrive.Request
	headers     []string
	dryRun, yes bool
}

func (ch *change) register(c *cobra.Command, ofQueue bool) {
	ch.selection.register(c, 0, ofQueue)
	if ofQueue {
		ch.registerScope(c, false)
	}
	ch.registerRun()
	ch.registerPace()
}

func (ch *change) registerConfirmation() {
	ch.flags.BoolVar(&ch.dryRun, "dry-run", false, "show the plan and change nothing")
	ch.flags.BoolVarP(&ch.yes, "yes", "y", false, "go ahead without asking; needed when there is no terminal")
}

func (ch *change) registerRun() {
	ch.registerConfirmation()
	ch.flags.StringVar(&ch.req.Reason, "reason", "", "record `TEXT` in the run's journal")
}

func (ch *change) registerPace() {
	ch.flags.Float64Var(&ch.req.Rate, "rate", 0, "handle at most `N` messages a second, in all")
}

func (ch *change) registerSkipSent() {
	ch.flags.BoolVar(&ch.req.SkipSent, "skip-sent", false,
		"leave out the messages that an earlier run has imported, or left in doubt")
}

// registerSending adds the flags of the commands that publish.
func (ch *change) registerSending() {
	f, req := ch.flags, &ch.req
	f.StringVar(&req.ToQueue, "to-queue", "", "send to `QUEUE`, not to each message's origin")
	f.StringVar(&req.ToExchange, "to-exchange", "", "publish to `EXCHANGE`, and so to every queue that it routes to")
	f.StringVar(&req.Key, "key", "", "with --to-exchange, use the routing `KEY` (default: each message's original one)")
	f.IntVar(&req.MaxDepth, "max-depth", 0, "pause while a target holds `N` or more ready messages")
	f.IntVar(&req.Canary, "canary", 0,
		"send `N` first, at least one to each origin, and stop unless they are consumed and do not fail again")
	f.DurationVar(&req.CanaryWait, "canary-wait", 0, "watch the canary for `DURATION` (default 10s)")
	f.StringArrayVar(&ch.headers, "set-header", nil, "set the text header `NAME=VALUE` on each copy; may be repeated")
	f.StringVar(&req.Transform, "transform", "", "change each JSON body with the `JQ` program; the plan shows diffs")
	ch.registerSkipSent()
	f.BoolVar(&req.KeepRetries, "keep-retries", false, "keep retry counters such as x-retry-count")
	f.BoolVar(&req.Verbatim, "verbatim", false, "do not restore what a framework changed when it parked the message")
	f.BoolVar(&req.MoveUserID, "move-user-id", false,
		"carry another user's user_id in a header, since the broker would refuse it")
}

func (ch *change) parse(source string, force bool) (req redrive.Request, err error) {
	req = ch.req
	req.EmptyKey = ch.flags.Changed("key") && req.Key == ""
	for _, flag := range []string{"to-queue", "to-exchange"} {
		if ch.flags.Changed(flag) && ch.flags.Lookup(flag).Value.String() == "" {
			return req, problem.New(problem.Usage, "--%s is empty", flag).
				Then("Leave it out to send each message to its origin.")
		}
	}
	if ch.flags.Changed("transform") && req.Transform == "" {
		return req, problem.New(problem.Usage, "--transform is empty").Then("Leave it out to keep each body.")
	}
	for _, flag := range []string{"rate", "max-depth", "canary"} {
		if ch.flags.Changed(flag) && ch.flags.Lookup(flag).Value.String() == "0" {
			return req, problem.New(problem.Usage, "--%s must be more than 0", flag)
		}
	}
	req.SetHeaders = map[string]string{}
	for _, pair := range ch.headers {
		name, value, ok := strings.Cut(pair, "=")
		if !ok {
			return req, problem.New(problem.Usage, "--set-header takes NAME=VALUE, not %q", pair)
		}
		req.SetHeaders[name] = value
	}
	req.Request, err = ch.selection.parse(source, force)
	return req, err
}

// changeQueues runs a command whose arguments are the queues to take from.
func (a *app) changeQueues(ch *change) func(*cobra.Command, []string) error {
	return func(c *cobra.Command, args []string) error {
		scope, err := ch.scope(args)
		if err != nil {
			return err
		}
		req, err := ch.parse("", a.force)
		if err != nil {
			return err
		}
		req.Scope = scope
		return a.change(c.Context(), ch, req)
	}
}

func (a *app) change(ctx context.Context, ch *change, req redrive.Request) error {
	client, err := a.connectAcross(ctx, req.Scope.AllVhosts)
	if err != nil {
		return err
	}
	return a.changeOn(ctx, client, ch, req)
}

func (a *app) changeOn(ctx context.Context, client *inspect.Client, ch *change, req redrive.Request) error {
	status := a.newStatus()
	req.Notice, req.Progress = status.notice, status.scanning
	if ch.yes && !ch.dryRun {
		var plan *redrive.Plan
		announce := func(p *redrive.Plan) {
			plan = p
			status.clear()
			_ = printLines(a.err, p.Lines())
		}
		result, err := redrive.Run(ctx, client, req, announce, status.moving)
		status.clear()
		return a.summarise(plan, result, err)
	}

	if !ch.dryRun {
		if err := a.mayAsk(ctx, client, req); err != nil {
			return err
		}
	}
	var plan *redrive.Plan
	err := a.offeringLift(ctx, &req.Request, func() (err error) {
		defer status.clear()
		plan, err = redrive.Prepare(ctx, client, req)
		return err
	})
	if err != nil {
		return a.summarise(nil, redrive.Result{DryRun: ch.dryRun}, err)
	}
	if ch.dryRun {
		result, err := plan.Forecast()
		return a.summarise(plan, result, err)
	}
	_ = printLines(a.err, plan.Lines())
	if plan.Count() > 0 {
		if err := a.confirm(ctx, plan.Count()); err != nil {
			expected, _ := plan.Forecast()
			return a.summarise(nil, redrive.Result{}, effect.Carry(err, expected.Effects))
		}
	}
	result, err := plan.Run(ctx, status.moving)
	status.clear()
	return a.summarise(plan, result, err)
}

// mayAsk refuses, before any message is read, a change that nobody could confirm.
func (a *app) mayAsk(ctx context.Context, c *inspect.Client, req redrive.Request) error {
	if err := c.MayChange(); err != nil || a.canAsk() {
		return err
	}
	if err := req.Check(ctx, c); err != nil {
		return err
	}
	return errNobodyToAsk
}

var errNobodyToAsk = problem.New(problem.Refused, "there is no terminal to ask on, so nothing was changed").
	Then("See the plan with --dry-run, and go ahead with --yes.")

// confirm asks for something that habit cannot supply.
func (a *app) confirm(ctx context.Context, count int) error {
	if !a.canAsk() {
		return errNobodyToAsk
	}
	typed, err := a.ask(ctx, fmt.Sprintf("Type %d to go ahead:", count))
	if err == nil && strings.ReplaceAll(typed, ",", "") != strconv.Itoa(count) {
		return problem.New(problem.Refused, "declined; nothing was done")
	}
	return err
}
