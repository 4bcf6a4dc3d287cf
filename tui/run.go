package tui

import (
	"context"
	"strconv"
	"strings"

	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/redrive"
)

// plan is an action that has been checked and waits to be confirmed.
type plan struct {
	lines   []string // the first is the title
	command string
	count   int
	run     func(context.Context, func(redrive.Progress)) (outcome, error)
}

// outcome is what a run did.
type outcome struct {
	lines   []string
	removed int      // from the queue
	unsure  bool     // the queue may have changed in other ways
	watch   []string // the queues whose counts tell what happens next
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
	task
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
	watched  table[*queueRow]
}

// option is a setting of a plan. Changing it makes the plan anew.
type option struct {
	name  string
	usual string // what holds while value is ""
	value func() string
	ask   func()
}

func (s *runPage) begin() {
	s.watched = newQueueTable(s.sel.a)
	s.watched.idle = true
	s.replan()
	s.sel.a.push(s)
}

func (s *runPage) replan() {
	ctx, prepare := s.restart(s.sel.a.ctx), s.prepare()
	s.stage, s.typed, s.err = planning, "", nil
	background(ctx, s.sel.a, func() (plan, error) { return prepare(ctx) }, func(p plan, err error) {
		s.stage, s.plan, s.err = confirming, p, err
		s.sel.a.refresh()
	})
}

func (s *runPage) option(name string) (option, bool) {
	for _, o := range s.options {
		if o.name == name {
			return o, s.stage <= confirming
		}
	}
	return option{}, false
}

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
	case s.stage == finished:
		return "back to the messages"
	}
	return ""
}

func (s *runPage) open() {
	switch a := s.sel.a; {
	case s.stage == finished:
		a.pop()
	case strings.ReplaceAll(s.typed, ",", "") == strconv.Itoa(s.plan.count):
		s.start()
	default:
		s.typed = ""
		a.refuse("Nothing was done: that is not the number of messages.")
	}
}

func (s *runPage) start() {
	a, ctx, run := s.sel.a, s.restart(s.sel.a.ctx), s.plan.run
	s.stage, s.progress, a.running = running, redrive.Progress{Total: s.plan.count}, s
	report := relay(ctx, a, func(p redrive.Progress) { s.progress = p })
	background(a.ctx, a, func() (outcome, error) {
		a.holding.Lock()
		defer a.holding.Unlock()
		o, err := run(ctx, report)
		if a.farewell.add(o.lines...); err != nil && ctx.Err() == nil {
			a.farewell.add(err.Error())
		}
		return o, err
	}, s.finish)
}

func (s *runPage) stop() {
	s.stage = stopping
	s.close()
}

func (s *runPage) finish(o outcome, err error) {
	a := s.sel.a
	s.close()
	s.stage, s.outcome, s.err, s.top, a.running = finished, o, err, 0, nil
	if o.removed == len(s.sel.chosen) && !o.unsure {
		s.sel.forget(s.sel.chosen)
	} else if o.removed > 0 || o.unsure {
		s.sel.reread()
	}
	if under := len(a.stack) - 2; (o.removed > 0 || o.unsure) && is[*letterPage](a.stack[under]) {
		a.stack[under].(closer).close()
		a.stack = append(a.stack[:under], s)
	}
	a.live.poller.pollNow()
	a.refresh()
}

func (s *runPage) title() (string, line) {
	return s.verb, [...]line{
		planning: nil, confirming: dim.of("the plan: nothing has changed yet"),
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
