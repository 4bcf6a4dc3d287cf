package tui

import (
	"context"
	"strconv"
	"strings"

	"github.com/bolthole-dev/bolthole/inspect"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/opt"
	"github.com/bolthole-dev/bolthole/redrive"
)

// plan is an action that has been checked and waits to be confirmed.
type plan struct {
	lines   []string // the first is the title
	command string
	count   int
	watch   []string // the targets, then the source; none if no queue changes
	run     func(context.Context, func(redrive.Progress)) (outcome, error)
}

// outcome is what a run did.
type outcome struct {
	lines   []string
	removed int  // from the queue
	unsure  bool // the queue may have changed in other ways
}

type stage int

const (
	planning stage = iota
	confirming
	running
	stopping
	finished
)

// runPage takes an action through its plan, a typed confirmation, its progress and its result.
type runPage struct {
	pager
	work    task
	sel     selection
	verb    string
	options []option
	prepare func() func(context.Context) (plan, error) // copies the options; the result runs in the background

	stage    stage
	plan     plan
	err      error
	typed    string
	progress redrive.Progress
	outcome  outcome
	after    targetWatch
}

func (s *runPage) begin() {
	s.replan()
	s.sel.a.push(s)
}

func (s *runPage) replan() {
	ctx, prepare := s.work.restart(s.sel.a.ctx), s.prepare()
	s.stage, s.typed, s.err = planning, "", nil
	background(ctx, s.sel.a, func() (plan, error) { return prepare(ctx) }, func(p plan, err error) {
		s.stage, s.plan, s.err, s.typed = confirming, p, err, ""
	})
}

// awaitsNumber reports whether digits go to the confirmation.
func (s *runPage) awaitsNumber() bool { return s.stage <= confirming }

// underWay reports whether there is a run to stop.
func (s *runPage) underWay() bool { return s.stage == running || s.stage == stopping }

func (s *runPage) confirmable() bool {
	return s.stage == confirming && s.err == nil && s.plan.count > 0
}

func (s *runPage) typeKey(key string) {
	if key == "backspace" {
		s.typed = s.typed[:max(len(s.typed)-1, 0)]
	} else if len(s.typed) < 12 {
		s.typed += key
	}
}

func (s *runPage) opens() string {
	switch {
	case s.confirmable():
		return "go"
	case s.cameBack():
		return "read the queue again"
	case s.stage == finished:
		return "back to the messages"
	}
	return ""
}

func (s *runPage) open() {
	switch a := s.sel.a; {
	case s.cameBack():
		s.sel.invalidate()
		s.dismissLetter()
		a.pop()
	case s.stage == finished:
		a.pop()
	case strings.ReplaceAll(s.typed, ",", "") == strconv.Itoa(s.plan.count):
		s.start()
	default:
		s.typed = ""
		a.refuse("Nothing was done: that is not the number of messages.")
	}
}

func (s *runPage) cameBack() bool {
	return s.stage == finished && s.outcome.removed > 0 && s.after.arrivals(s.outcome.removed).Value > 0
}

func (s *runPage) start() {
	a, ctx, plan := s.sel.a, s.work.restart(s.sel.a.ctx), s.plan
	s.stage, s.progress, a.running = running, redrive.Progress{Total: plan.count}, true
	report := relay(ctx, a, func(p redrive.Progress) { s.progress = p })
	if len(plan.watch) > 0 {
		s.after.follow(a, s.sel.client, plan.watch)
	}
	var before opt.Opt[int64]
	background(a.ctx, a, func() (outcome, error) {
		a.holding.Lock()
		defer a.holding.Unlock()
		if len(plan.watch) > 0 {
			count, _ := inspect.Count(ctx, s.sel.client, s.sel.at.Name) // without it, arrivals are unknown
			before = count.Ready
		}
		o, err := plan.run(ctx, report)
		a.exitSummary.add(o.lines...)
		if err != nil && ctx.Err() == nil {
			a.exitSummary.add(err.Error())
		}
		return o, err
	}, func(o outcome, err error) {
		s.after.before = before
		s.finish(o, err)
	})
}

func (s *runPage) stop() {
	s.stage = stopping
	s.work.close()
}

func (s *runPage) close() {
	s.work.close()
	s.after.close()
}

func (s *runPage) finish(o outcome, err error) {
	a := s.sel.a
	s.work.close()
	s.stage, s.outcome, s.err, a.running = finished, o, err, false
	s.rewind()
	if len(s.plan.watch) > 0 { // the counts in hand are from before the end
		s.after.follow(a, s.sel.client, s.plan.watch)
	}
	if o.removed == len(s.sel.chosen) && !o.unsure {
		s.sel.forget(s.sel.chosen)
	} else if o.removed > 0 || o.unsure {
		s.sel.invalidate()
	}
	if o.removed > 0 || o.unsure {
		s.dismissLetter()
	}
	a.live.pollNow()
}

// dismissLetter closes the message under this page, which its list no longer has.
func (s *runPage) dismissLetter() {
	a := s.sel.a
	if page, ok := a.stack[len(a.stack)-2].(*letterPage); ok {
		page.close()
		a.stack = append(a.stack[:len(a.stack)-2], s)
	}
}

func (s *runPage) title() (string, line) {
	return s.verb, [...]line{
		planning: nil, confirming: dim.of("the plan: nothing has moved yet"),
		running: warning.of("running"), stopping: warning.of("stopping"), finished: nil,
	}[s.stage]
}

func (s *runPage) clipping() clipping {
	switch {
	case s.stage == finished:
		return clipOf("the result", "result.txt", strings.Join(s.outcome.lines, "\n"))
	case s.err != nil:
		return clipOf("the error", "error.txt", s.err.Error())
	case s.stage == planning || s.plan.command == "":
		return clipping{}
	}
	return clipOf("the command", s.verb+".sh", s.plan.command)
}

func (s *runPage) remarks() []line {
	if !s.confirmable() {
		return nil
	}
	return []line{cat(plain.of("Type "), found.f(" %d ", s.plan.count), plain.f(" and press enter to %s %s: ", s.verb, human.Plural(s.plan.count, "message")),
		strong.of(s.typed), accent.of("_"))}
}
