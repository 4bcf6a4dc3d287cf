package tui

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
)

// glance is how much is read of a queue that is in use: what is held, its consumers cannot have.
const glance = 1000

// reading is one snapshot of a queue, shared by the screens that show it. The
// queue is read only when the user asks, and nothing is held afterwards.
type reading struct {
	a      *shell
	at     place
	client *inspect.Client
	req    inspect.Request

	fetch          task
	busy           bool
	scanned, depth int
	notice         string // what the read is waiting for, or what it risks

	snap    *inspect.Snapshot // nil until one is in
	err     error
	letters []*letter.Letter // the snapshot's, less those that runs have taken
	stale   bool             // a run has left them in doubt: they are read again before they are shown
	edition int              // counts the changes to letters
}

// read opens a queue's messages: dead letters by their causes, others as a list.
func (a *shell) read(p place) {
	r := &reading{a: a, at: p, client: a.live.client.InVhost(p.vhost), req: a.base.Request}
	r.req.Queue = p.Name
	s := newLetterList(r, nil, nil)
	if ab := a.live.survey.knows(p); ab.role == topology.DeadLetterQueue || ab.role == "" {
		s.field = byCause
	} else {
		r.req.Limit = glance
	}
	r.reread()
	a.push(s)
}

func (r *reading) reread() {
	a, ctx, req := r.a, r.fetch.restart(r.a.ctx), r.req
	r.busy, r.stale, r.scanned, r.depth, r.notice = true, false, 0, 0, ""
	r.req.LiftLimit = false // it was asked for once
	a.work.Go(func() {
		counting, done := context.WithCancel(ctx)
		report := relay(counting, a, func(n [2]int) { r.scanned, r.depth = n[0], n[1] })
		req.Progress = func(scanned, depth int) { report([2]int{scanned, depth}) }
		req.Notice = relay(counting, a, func(text string) { r.notice = text })
		a.holding.Lock()
		snap, err := inspect.Peek(ctx, r.client, req)
		a.holding.Unlock()
		done()
		effects, cause := effect.Split(err)
		news := effects.Lines()
		if snap != nil {
			news, err = snap.Warnings, cause
		}
		if a.ctx.Err() != nil {
			a.exitSummary.add(news...)
		}
		a.post(func() {
			if ctx.Err() == nil {
				r.take(snap, err)
			} else if len(news) > 0 { // what a read did to its queue is news even if nobody waited
				a.refuse(strings.Join(news, "; "))
			}
		})
	})
}

func (r *reading) take(snap *inspect.Snapshot, err error) {
	r.busy, r.snap, r.err, r.letters = false, snap, err, nil
	if snap != nil {
		r.letters = snap.Letters
	}
	r.edition++
	r.a.refresh()
}

// forget takes out the letters that a run removed. An identical twin's id
// depends on those before it, so where one went the queue is read again.
func (r *reading) forget(gone []*letter.Letter) {
	content := func(l *letter.Letter) string {
		id, _, _ := strings.Cut(l.ID, "-")
		return id
	}
	removed, contents := make(map[*letter.Letter]bool, len(gone)), make(map[string]bool, len(gone))
	for _, l := range gone {
		removed[l], contents[content(l)] = true, true
	}
	r.letters = slices.DeleteFunc(slices.Clone(r.letters), func(l *letter.Letter) bool { return removed[l] })
	r.edition++
	r.stale = slices.ContainsFunc(r.letters, func(l *letter.Letter) bool { return contents[content(l)] })
}

func (r *reading) isStream() bool { return r.a.live.survey.knows(r.at).kind == view.Stream }

// partial reports whether only a glance was taken, and there is more.
func (r *reading) partial() bool { return r.req.Limit > 0 && r.snap != nil && !r.snap.Complete }

// invalidate has the queue read again before it is next shown.
func (r *reading) invalidate() { r.stale = true }

func (r *reading) readAll() {
	r.req.Limit = 0
	r.reread()
}

func (r *reading) askStart() {
	r.a.ask(&prompt{label: "Read from:", hint: "first, last, an offset, a time, or a duration such as 90m", submit: func(text string) error {
		err := scan.CheckStart(text)
		if err == nil {
			r.req.From = text
			r.reread()
		}
		return err
	}}, r.req.From)
}

func (r *reading) refused() bool {
	return !r.busy && r.snap == nil && !r.req.Force && problem.KindOf(r.err) == problem.Refused
}

func (r *reading) liftable() bool {
	_, liftable := guarded.Liftable(r.err)
	return liftable && r.refused()
}

func (r *reading) liftLimit() {
	r.req.LiftLimit = true
	r.reread()
}

func (r *reading) askForce() {
	r.a.ask(&prompt{
		label: "Type the queue's name to read it anyway:",
		hint:  fmt.Sprintf("It may delete messages. They go to a rescue file; a crash can lose %d.", guarded.MostUnsaved),
		submit: func(text string) error {
			if text != strings.TrimSpace(r.at.Name) {
				return problem.New(problem.Usage, "that is not the name of %s", r.at.Name)
			}
			r.req.Force = true
			r.reread()
			return nil
		},
	}, "")
}

// state says how much of the queue the snapshot has, and how old it is.
func (r *reading) state() line {
	if r.busy || r.snap == nil {
		return nil
	}
	size := dim.of(human.Count(len(r.letters)))
	switch {
	case !r.snap.Complete && r.isStream():
		size = warning.f("the first %s", human.Count(len(r.letters)))
	case !r.snap.Complete:
		size = warning.f("the first %s of %s", human.Count(len(r.letters)), human.Count(r.snap.Depth-len(r.snap.Letters)+len(r.letters)))
	}
	return cat(size, dim.of(" read "+r.a.age(r.snap.ReadAt).String()+" ago"))
}

// waiting says why there are no messages to show, or returns nil.
func (r *reading) waiting() []line {
	switch {
	case r.busy && r.depth > 0:
		return []line{plain.f("Reading %s…", r.at.Name), nil,
			cat(bar(int64(r.scanned), int64(r.depth), 40, accent), dim.f("  %s of %s", human.Count(r.scanned), human.Count(r.depth))), nil,
			dim.of("The messages stay in the queue. Esc stops."), dim.of(r.notice)}
	case r.busy:
		return []line{plain.f("Reading %s…", r.at.Name), nil, dim.of(r.notice)}
	case len(r.letters) > 0:
		return nil
	case r.liftable():
		return append(errorLines(r.err), nil, cat(strong.of("L"), plain.of(" sets that policy, and reads the messages.")))
	case r.err != nil:
		return errorLines(r.err)
	case len(r.snap.Letters) > 0:
		return []line{good.of("✓ Every message that was read has been dealt with."), dim.of("  ctrl+r reads the queue again.")}
	}
	return []line{plain.f("%s had no ready messages %s ago.", r.at.Name, r.a.age(r.snap.ReadAt)), dim.of("ctrl+r reads it again.")}
}

// warnings are what the read did to the queue, and what it could not see.
func (r *reading) warnings() (lines []line) {
	if r.busy || r.snap == nil {
		return nil
	}
	if r.err != nil && len(r.letters) > 0 {
		lines = errorLines(r.err)
	}
	for _, w := range r.snap.Warnings {
		lines = append(lines, caution(w))
	}
	return lines
}
