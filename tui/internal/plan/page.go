// Package plan takes a change or an export from its plan, through a typed
// confirmation and its progress, to its result.
package plan

import (
	"cmp"
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/bolthole-dev/bolthole/inspect"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/opt"
	"github.com/bolthole-dev/bolthole/redrive"
	"github.com/bolthole-dev/bolthole/tui/internal/draw"
	"github.com/bolthole-dev/bolthole/tui/internal/letters"
	"github.com/bolthole-dev/bolthole/tui/internal/shell"
	"github.com/bolthole-dev/bolthole/tui/internal/widget"
)

// Proposal is an action that has been checked and waits to be confirmed.
type Proposal struct {
	Lines   []string // the first is the title
	Command string
	Count   int
	watch   watchList // empty if no queue changes
	Run     func(context.Context, func(redrive.Progress)) (Outcome, error)

	renumbers bool // the run changes the ids of messages that stay
}

// Planner checks an action, in the background.
type Planner func(context.Context, func(redrive.Progress)) (Proposal, error)

// Outcome is what a run did.
type Outcome struct {
	Lines   []string
	Removed int  // from the queue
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

// Page takes an action through its plan, a typed confirmation, its progress and its result.
type Page struct {
	widget.Pager
	work    shell.Task
	ui      *shell.Shell
	client  *inspect.Client
	verb    string
	about   string  // what it is for, in a line
	noun    string  // of what is counted; the default is messages
	source  *source // nil unless it is for letters that have been read
	options []option
	Prepare func() Planner // copies the options

	stage    stage
	plan     Proposal
	folded   folded
	err      error
	typed    string
	progress redrive.Progress
	outcome  Outcome
	after    targetWatch
}

func (s *Page) counted() string { return cmp.Or(s.noun, "message") }

func (s *Page) begin() {
	s.Replan()
	s.ui.Push(s)
}

func (s *Page) Replan() {
	ctx, prepare := s.work.Restart(s.ui.Ctx), s.Prepare()
	s.stage, s.typed, s.err, s.progress = planning, "", nil, redrive.Progress{}
	shell.Background(ctx, s.ui, func() (Proposal, error) {
		const quickPlan = 300 * time.Millisecond // One that takes less needs no bar.
		checking, done := context.WithCancel(ctx)
		defer done()
		return prepare(ctx, shell.RelayAfter(checking, s.ui, quickPlan, func(p redrive.Progress) { s.progress = p }))
	}, func(p Proposal, err error) {
		s.stage, s.plan, s.folded, s.err, s.typed = confirming, p, folded{}, err, ""
	})
}

// AwaitsNumber reports whether digits go to the confirmation.
func (s *Page) AwaitsNumber() bool { return s.stage <= confirming }

// UnderWay reports whether there is a run to stop.
func (s *Page) UnderWay() bool { return s.stage == running || s.stage == stopping }

func (s *Page) confirmable() bool {
	return s.stage == confirming && s.err == nil && s.plan.Count > 0
}

func (s *Page) TypeKey(key string) {
	if key == "backspace" {
		s.typed = s.typed[:max(len(s.typed)-1, 0)]
	} else if len(s.typed) < 12 {
		s.typed += key
	}
}

func (s *Page) Opens() string {
	switch {
	case s.confirmable():
		return "go"
	case s.cameBack():
		return "read again"
	case s.stage == finished && s.source == nil:
		return "back"
	case s.stage == finished:
		return "back to the messages"
	}
	return ""
}

func (s *Page) Open() {
	switch ui := s.ui; {
	case s.cameBack():
		s.source.sel.Invalidate()
		s.dismissLetter()
		ui.Pop()
	case s.stage == finished:
		ui.Pop()
	case strings.ReplaceAll(s.typed, ",", "") == strconv.Itoa(s.plan.Count):
		s.start()
	default:
		s.typed = ""
		ui.Refuse("Nothing was done: that is not the number of " + s.counted() + "s.")
	}
}

func (s *Page) cameBack() bool {
	return s.stage == finished && s.source != nil && s.outcome.Removed > 0 &&
		s.after.arrivals(s.outcome.Removed).Value > 0
}

func (s *Page) start() {
	ui, ctx, plan := s.ui, s.work.Restart(s.ui.Ctx), s.plan
	s.stage, s.progress, ui.Running = running, redrive.Progress{Total: plan.Count}, true
	report := shell.Relay(ctx, ui, func(p redrive.Progress) { s.progress = p })
	if len(plan.watch.sources) > 0 {
		s.after.follow(ui, s.client, plan.watch)
	}
	var before opt.Opt[int64]
	shell.Background(ui.Ctx, ui, func() (Outcome, error) {
		release := ui.Hold(func(text string) { report(redrive.Progress{Total: plan.Count, Waiting: text}) })
		defer release()
		before = readyIn(ctx, s.client, plan.watch.sources)
		o, err := plan.Run(ctx, report)
		ui.ExitSummary.Add(o.Lines...)
		if err != nil && ctx.Err() == nil {
			ui.ExitSummary.Add(err.Error())
		}
		return o, err
	}, func(o Outcome, err error) {
		s.after.before = before
		s.finish(o, err)
	})
}

func (s *Page) Stop() {
	s.stage = stopping
	s.work.Close()
}

func (s *Page) Close() {
	s.work.Close()
	s.after.Close()
}

func (s *Page) finish(o Outcome, err error) {
	ui := s.ui
	s.work.Close()
	s.stage, s.outcome, s.err, ui.Running = finished, o, err, false
	s.Rewind()
	if len(s.plan.watch.sources) > 0 { // the counts in hand are from before the end
		s.after.follow(ui, s.client, s.plan.watch)
	}
	if s.source != nil && (o.Removed > 0 || o.unsure) {
		if sel := s.source.sel; o.Removed == len(sel.Chosen) && !o.unsure && !s.plan.renumbers {
			sel.Forget()
		} else {
			sel.Invalidate()
		}
		s.dismissLetter()
	}
	ui.Live.PollNow()
}

// dismissLetter closes the message under this page, which its list no longer has.
func (s *Page) dismissLetter() {
	ui := s.ui
	if page, ok := ui.Stack[len(ui.Stack)-2].(*letters.Page); ok {
		page.Close()
		ui.Stack = append(ui.Stack[:len(ui.Stack)-2], s)
	}
}

func (s *Page) Title() (string, draw.Line) {
	yet := "the plan: nothing has moved yet"
	if s.noun != "" {
		yet = "the plan: nothing has changed yet"
	}
	return s.verb, [...]draw.Line{
		planning: nil, confirming: draw.Dim.Of(yet),
		running: draw.Warning.Of("running"), stopping: draw.Warning.Of("stopping"), finished: nil,
	}[s.stage]
}

func (s *Page) Clipping() shell.Clipping {
	switch {
	case s.stage == finished:
		return shell.ClipOf("the result", "result.txt", strings.Join(s.outcome.Lines, "\n"))
	case s.err != nil:
		return shell.ClipOf("the error", "error.txt", s.err.Error())
	case s.stage == planning || s.plan.Command == "":
		return shell.Clipping{}
	}
	return shell.ClipOf("the command", s.verb+".sh", s.plan.Command)
}

func (s *Page) Remarks() []draw.Line {
	if !s.confirmable() {
		return nil
	}
	return []draw.Line{draw.Cat(draw.Plain.Of("Type "), draw.Found.Sprintf(" %d ", s.plan.Count),
		draw.Plain.Sprintf(" and press enter to %s %s: ", s.verb, human.Plural(s.plan.Count, s.counted())),
		draw.Strong.Of(s.typed), draw.Accent.Of("_"))}
}
