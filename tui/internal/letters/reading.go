// Package letters holds the screens that show messages: one reading of a queue, as
// groups, as a list, and one message at a time.
package letters

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/bolthole-dev/bolthole/inspect"
	"github.com/bolthole-dev/bolthole/internal/effect"
	"github.com/bolthole-dev/bolthole/internal/guarded"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/letter"
	"github.com/bolthole-dev/bolthole/internal/problem"
	"github.com/bolthole-dev/bolthole/internal/scan"
	"github.com/bolthole-dev/bolthole/internal/topology"
	"github.com/bolthole-dev/bolthole/internal/view"
	"github.com/bolthole-dev/bolthole/tui/internal/draw"
	"github.com/bolthole-dev/bolthole/tui/internal/live"
	"github.com/bolthole-dev/bolthole/tui/internal/shell"
	"github.com/bolthole-dev/bolthole/tui/internal/widget"
)

// glance is how much is read of a queue that is in use: what is held, its consumers cannot have.
const glance = 1000

// Reading is one snapshot of a queue, shared by the screens that show it. The
// queue is read only when the user asks, and nothing is held afterwards.
type Reading struct {
	UI     *shell.Shell
	At     live.Place
	Client *inspect.Client
	Req    inspect.Request

	fetch          shell.Task
	Busy           bool
	Scanned, Depth int
	notice         string // what the read is waiting for, or what it risks

	snap    *inspect.Snapshot // nil until one is in
	err     error
	Letters []*letter.Letter // the snapshot's, less those that runs have taken
	stale   bool             // a run has left them in doubt: they are read again before they are shown
	edition int              // counts the changes to letters
}

// Open reads, and shows, a queue's messages: dead letters by their causes, others as a list.
func Open(ui *shell.Shell, p live.Place) {
	r := &Reading{UI: ui, At: p, Client: ui.Live.Client.InVhost(p.Vhost), Req: ui.Base.Request}
	r.Req.Queue = p.Name
	s := newLetterList(r, nil, nil)
	if ab := ui.Live.Survey.Knows(p); ab.Role == topology.DeadLetterQueue || ab.Role == "" {
		s.field = byCause
	} else {
		r.Req.Limit = glance
	}
	r.Reread()
	ui.Push(s)
}

func (r *Reading) Reread() {
	ui, ctx, req := r.UI, r.fetch.Restart(r.UI.Ctx), r.Req
	r.Busy, r.stale, r.Scanned, r.Depth, r.notice = true, false, 0, 0, ""
	r.Req.LiftLimit = false // it was asked for once
	ui.Work.Go(func() {
		counting, done := context.WithCancel(ctx)
		report := shell.Relay(counting, ui, func(n [2]int) { r.Scanned, r.Depth = n[0], n[1] })
		req.Progress = func(scanned, depth int) { report([2]int{scanned, depth}) }
		req.Notice = shell.Relay(counting, ui, func(text string) { r.notice = text })
		ui.Holding.Lock()
		snap, err := inspect.Peek(ctx, r.Client, req)
		ui.Holding.Unlock()
		done()
		effects, cause := effect.Split(err)
		news := effects.Lines()
		if snap != nil {
			news, err = snap.Warnings, cause
		}
		if ui.Ctx.Err() != nil {
			ui.ExitSummary.Add(news...)
		}
		ui.Post(func() {
			if ctx.Err() == nil {
				r.Take(snap, err)
			} else if len(news) > 0 { // what a read did to its queue is news even if nobody waited
				ui.Refuse(strings.Join(news, "; "))
			}
		})
	})
}

func (r *Reading) Take(snap *inspect.Snapshot, err error) {
	r.Busy, r.snap, r.err, r.Letters = false, snap, err, nil
	if snap != nil {
		r.Letters = snap.Letters
	}
	r.edition++
	r.UI.Refresh()
}

// Forget takes out the letters that a run removed. An identical twin's id
// depends on those before it, so where one went the queue is read again.
func (r *Reading) Forget(gone []*letter.Letter) {
	content := func(l *letter.Letter) string {
		id, _, _ := strings.Cut(l.ID, "-")
		return id
	}
	removed, contents := make(map[*letter.Letter]bool, len(gone)), make(map[string]bool, len(gone))
	for _, l := range gone {
		removed[l], contents[content(l)] = true, true
	}
	r.Letters = slices.DeleteFunc(slices.Clone(r.Letters), func(l *letter.Letter) bool { return removed[l] })
	r.edition++
	r.stale = slices.ContainsFunc(r.Letters, func(l *letter.Letter) bool { return contents[content(l)] })
}

func (r *Reading) IsStream() bool { return r.UI.Live.Survey.Knows(r.At).Type == view.Stream }

// Partial reports whether only a glance was taken, and there is more.
func (r *Reading) Partial() bool { return r.Req.Limit > 0 && r.snap != nil && !r.snap.Complete }

// Invalidate has the queue read again before it is next shown.
func (r *Reading) Invalidate() { r.stale = true }

func (r *Reading) ReadAll() {
	r.Req.Limit = 0
	r.Reread()
}

func (r *Reading) AskStart() {
	r.UI.Ask(&widget.Prompt{Label: "Read from:", Hint: "first, last, an offset, a time, or a duration such as 90m",
		Submit: func(text string) error {
			err := scan.CheckStart(text)
			if err == nil {
				r.Req.From = text
				r.Reread()
			}
			return err
		}}, r.Req.From)
}

func (r *Reading) Refused() bool {
	return !r.Busy && r.snap == nil && !r.Req.Force && problem.KindOf(r.err) == problem.Refused
}

func (r *Reading) Liftable() bool {
	_, liftable := guarded.Liftable(r.err)
	return liftable && r.Refused()
}

func (r *Reading) LiftLimit() {
	r.Req.LiftLimit = true
	r.Reread()
}

func (r *Reading) AskForce() {
	r.UI.Ask(&widget.Prompt{
		Label: "Type the queue's name to read it anyway:",
		Hint: fmt.Sprintf("It may delete messages. They go to a rescue file; a crash can lose %d.",
			guarded.MostUnsaved),
		Submit: func(text string) error {
			if text != strings.TrimSpace(r.At.Name) {
				return problem.New(problem.Usage, "that is not the name of %s", r.At.Name)
			}
			r.Req.Force = true
			r.Reread()
			return nil
		},
	}, "")
}

// state says how much of the queue the snapshot has, and how old it is.
func (r *Reading) state() draw.Line {
	if r.Busy || r.snap == nil {
		return nil
	}
	size := draw.Dim.Of(human.Count(len(r.Letters)))
	switch {
	case !r.snap.Complete && r.IsStream():
		size = draw.Warning.Sprintf("the first %s", human.Count(len(r.Letters)))
	case !r.snap.Complete:
		size = draw.Warning.Sprintf("the first %s of %s", human.Count(len(r.Letters)),
			human.Count(r.snap.Depth-len(r.snap.Letters)+len(r.Letters)))
	}
	return draw.Cat(size, draw.Dim.Of(" read "+r.UI.Age(r.snap.ReadAt).String()+" ago"))
}

// waiting says why there are no messages to show, or returns nil.
func (r *Reading) waiting() []draw.Line {
	switch {
	case r.Busy && r.Depth > 0:
		return []draw.Line{draw.Plain.Sprintf("Reading %s…", r.At.Name), nil,
			draw.Cat(draw.Bar(int64(r.Scanned), int64(r.Depth), 40, draw.Accent),
				draw.Dim.Sprintf("  %s of %s", human.Count(r.Scanned), human.Count(r.Depth))), nil,
			draw.Dim.Of("The messages stay in the queue. Esc stops."), draw.Dim.Of(r.notice)}
	case r.Busy:
		return []draw.Line{draw.Plain.Sprintf("Reading %s…", r.At.Name), nil, draw.Dim.Of(r.notice)}
	case len(r.Letters) > 0:
		return nil
	case r.Liftable():
		return append(draw.ErrorLines(r.err), nil,
			draw.Cat(draw.Strong.Of("L"), draw.Plain.Of(" sets that policy, and reads the messages.")))
	case r.err != nil:
		return draw.ErrorLines(r.err)
	case len(r.snap.Letters) > 0:
		return []draw.Line{
			draw.Good.Of("✓ Every message that was read has been dealt with."),
			draw.Dim.Of("  ctrl+r reads the queue again."),
		}
	}
	return []draw.Line{
		draw.Plain.Sprintf("%s had no ready messages %s ago.", r.At.Name, r.UI.Age(r.snap.ReadAt)),
		draw.Dim.Of("ctrl+r reads it again."),
	}
}

// warnings are what the read did to the queue, and what it could not see.
func (r *Reading) warnings() (lines []draw.Line) {
	if r.Busy || r.snap == nil {
		return nil
	}
	if r.err != nil && len(r.Letters) > 0 {
		lines = draw.ErrorLines(r.err)
	}
	for _, w := range r.snap.Warnings {
		lines = append(lines, draw.Caution(w))
	}
	return lines
}
