// Package letters holds the screens that show messages: one reading of a queue or of all
// dead-letter queues, as groups, as a list, and one message at a time.
package letters

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/bolthole-dev/bolthole/inspect"
	"github.com/bolthole-dev/bolthole/internal/effect"
	"github.com/bolthole-dev/bolthole/internal/letter"
	"github.com/bolthole-dev/bolthole/internal/spool"
	"github.com/bolthole-dev/bolthole/internal/topology"
	"github.com/bolthole-dev/bolthole/internal/view"
	"github.com/bolthole-dev/bolthole/tui/internal/live"
	"github.com/bolthole-dev/bolthole/tui/internal/shell"
)

// glance is how much is read of a queue that is in use: what is held, its consumers cannot have.
const glance = 1000

// AllDeadLetters is the name of the reading of every dead-letter queue.
const AllDeadLetters = "All dead letters"

// Reading is one snapshot of some queues, shared by the screens that show it. They
// are read only when the user asks, and nothing is held afterwards.
type Reading struct {
	UI     *shell.Shell
	Name   string
	Client *inspect.Client
	Scope  inspect.Scope
	Req    inspect.Request
	// Each is the read. It runs in the background.
	Each func(context.Context, inspect.Request, func(*letter.Letter) error) (*inspect.Snapshot, error)

	fetch          shell.Task
	cutShort       context.CancelCauseFunc // ends the read, and keeps what it has brought
	Busy           bool
	Scanned, Depth int
	notice         string // what the read is waiting for, or what it risks
	rotated        bool

	contents
	drawn map[spool.Ref]spool.Outline
	end   ending
	stale bool // a run has left the letters in doubt: they are read again before they are shown
	// edition counts the changes to the letters, other than their arrival.
	edition int
}

// ending is how a read ended.
type ending struct {
	snap *inspect.Snapshot // nil until then, and if it could not begin
	err  error
	cut  error // why not all that could be read was kept
	kept int
}

var errStopped = errors.New("you stopped the read")

// Open reads, and shows, a queue's messages: dead letters by their causes, others as a list.
func Open(ui *shell.Shell, p live.Place) {
	r := newReading(ui, p.Name, ui.Live.Client.InVhost(p.Vhost), inspect.Scope{Queues: []string{p.Name}})
	r.Req.Queue = p.Name
	if ab := ui.Live.Survey.Knows(p); ab.Role == topology.DeadLetterQueue || ab.Role == "" {
		r.show(byTellingField)
	} else {
		r.Req.Limit = glance
		r.show("")
	}
}

// OpenIncident reads every dead-letter queue in view, and shows the causes of their letters.
func OpenIncident(ui *shell.Shell) {
	newReading(ui, AllDeadLetters, ui.Live.Client, inspect.Scope{Dead: true, AllVhosts: ui.Live.EveryVhost()}).
		show(byCause)
}

func newReading(ui *shell.Shell, name string, client *inspect.Client, scope inspect.Scope) *Reading {
	each := func(
		ctx context.Context, req inspect.Request, visit func(*letter.Letter) error,
	) (*inspect.Snapshot, error) {
		return inspect.Each(ctx, client, scope, req, visit)
	}
	return &Reading{UI: ui, Name: name, Client: client, Scope: scope, Req: ui.Base.Request, Each: each}
}

func (r *Reading) show(field string) {
	r.read(r.Req)
	r.UI.Push(newList(r, field, nil))
}

// Reread reads the queues again.
func (r *Reading) Reread() { r.readWith(func(*inspect.Request) {}) }

// readWith reads again, with a change to the request that holds only this once.
func (r *Reading) readWith(change func(*inspect.Request)) {
	req := r.Req
	change(&req)
	r.read(req)
	r.UI.Refresh()
}

func (r *Reading) read(req inspect.Request) {
	ui, ctx, each := r.UI, r.fetch.Restart(r.UI.Ctx), r.Each
	reserve := spool.Reserve(ui.Live.Survey.Facts.Nodes.Items)
	reading, cutShort := context.WithCancelCause(ctx)
	r.Busy, r.Scanned, r.Depth, r.notice, r.rotated, r.cutShort = true, 0, 0, "", req.Rotate, cutShort
	r.contents, r.drawn, r.end, r.stale = contents{}, nil, ending{}, false
	r.edition++
	ui.Work.Go(func() {
		got := contents{spool: spool.New(reserve)}
		context.AfterFunc(ctx, got.spool.Close)
		arrived := r.relay(reading, &req)
		var end ending
		release := ui.Hold(req.Notice)
		end.snap, end.err = each(reading, req, func(l *letter.Letter) error {
			if end.cut == nil {
				end.cut = got.add(l)
				arrived(got)
			}
			if end.cut != nil && !req.Rotate { // A rotation goes on, since only a whole one keeps the order.
				cutShort(end.cut)
			}
			return nil
		})
		release()
		if errors.Is(context.Cause(reading), errStopped) && end.cut == nil && end.err != nil {
			end.cut = errStopped
		}
		cutShort(nil)
		news := end.sortOut()
		if ui.Ctx.Err() != nil {
			ui.ExitSummary.Add(news...)
		}
		ui.Post(func() {
			if ctx.Err() == nil {
				end.kept = got.Count()
				r.Busy, r.contents, r.end = false, got, end
				ui.Refresh()
			} else if len(news) > 0 { // what a read did to its queue is news even if nobody waited
				ui.Refuse(strings.Join(news, "; "))
			}
		})
	})
}

// relay has a read report to the screen. It returns the function that shows the letters so far.
func (r *Reading) relay(ctx context.Context, req *inspect.Request) func(contents) {
	const quickRead = 200 * time.Millisecond // One that takes less is shown whole, and does not flicker.
	count := shell.Relay(ctx, r.UI, func(n [2]int) { r.Scanned, r.Depth = n[0], n[1] })
	req.Progress = func(scanned, depth int) { count([2]int{scanned, depth}) }
	req.Notice = shell.Relay(ctx, r.UI, func(text string) { r.notice = text })
	return shell.RelayAfter(ctx, r.UI, quickRead, func(sofar contents) {
		r.contents = sofar
		r.UI.Refresh()
	})
}

// sortOut leaves in err only what neither the snapshot nor cut tells, and returns what the read has to say.
func (e *ending) sortOut() (news []string) {
	effects, cause := effect.Split(e.err)
	if e.snap == nil {
		return effects.Lines()
	}
	e.err = cause
	if e.cut != nil && (errors.Is(cause, context.Canceled) || errors.Is(cause, e.cut)) {
		e.err = nil
	}
	return e.snap.Warnings
}

// StopReading ends the read early. What it has brought can then be acted on.
func (r *Reading) StopReading() { r.cutShort(errStopped) }

// CanStop reports whether there is a read going on with something to keep.
func (r *Reading) CanStop() bool { return r.Busy && r.Count() > 0 }

// unfinished says why nothing can be planned yet, or returns "".
func (r *Reading) unfinished() string {
	if r.Busy {
		return "The read is still going on. Wait for its end, or stop it with x."
	}
	return ""
}

// complete reports whether the read has ended with every message that there was.
func (r *Reading) complete() bool {
	return r.end.snap != nil && r.end.snap.Complete && r.end.cut == nil
}

// Invalidate has the queues read again before they are next shown.
func (r *Reading) Invalidate() { r.stale = true }

// place is the queue, where only one is read.
func (r *Reading) place() (live.Place, bool) {
	return live.QueueAt(r.Client.Vhost(), r.Req.Queue), !r.Scope.Several()
}

func (r *Reading) IsStream() bool {
	p, one := r.place()
	return one && r.UI.Live.Survey.Knows(p).Type == view.Stream
}
