package plan

import (
	"slices"
	"time"

	"github.com/bolthole-dev/bolthole/inspect"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/opt"
	"github.com/bolthole-dev/bolthole/internal/view"
	"github.com/bolthole-dev/bolthole/tui/internal/draw"
	"github.com/bolthole-dev/bolthole/tui/internal/live"
	"github.com/bolthole-dev/bolthole/tui/internal/shell"
)

// targetWatch follows the queues that a run touches, to show whether its messages
// are consumed or come back. It asks the queues themselves: statistics lag too much.
type targetWatch struct {
	shell.Task
	queues []followed // the targets, then the source

	before opt.Opt[int64] // ready in the source when the run began
}

type followed struct {
	name             string
	ready, consumers opt.Opt[int64]
	trend            []int64
}

// follow counts the queues until the watch is closed. When it is called again, the
// trends go on, but no count is shown until a new one is in.
func (w *targetWatch) follow(ui *shell.Shell, client *inspect.Client, names []string) {
	ctx, queues := w.Restart(ui.Ctx), make([]followed, len(names))
	for i, name := range names {
		queues[i].name = name
		if i < len(w.queues) {
			queues[i].trend = w.queues[i].trend
		}
	}
	w.queues = nil
	show := shell.Relay(ctx, ui, func(queues []followed) { w.queues = queues })
	go func() {
		for ctx.Err() == nil {
			_ = inspect.Watch(ctx, client, names, 500*time.Millisecond, func(counts []view.Count) (again bool) {
				for i, c := range counts {
					trend := slices.Clone(queues[i].trend)
					queues[i] = followed{name: c.Name, ready: c.Ready, consumers: c.Consumers}
					if c.Ready.Known {
						queues[i].trend = live.KeepNewest(trend, c.Ready.Value)
					}
				}
				show(slices.Clone(queues))
				return true
			})
			shell.Rest(ctx, 2*time.Second) // the connection may be gone; the header says so
		}
	}()
}

// arrivals is how many more the source holds than the run left in it.
func (w *targetWatch) arrivals(removed int) opt.Opt[int64] {
	if len(w.queues) == 0 {
		return opt.Opt[int64]{}
	}
	source := w.queues[len(w.queues)-1]
	return opt.Opt[int64]{
		Value: max(source.ready.Value-w.before.Value+int64(removed), 0), Known: source.ready.Known && w.before.Known,
	}
}

// describe leaves the source out until the run is over, since what a run holds is not counted as ready.
func (w *targetWatch) describe(d *draw.Document, result *Outcome) {
	nameWidth := 0
	for _, q := range w.queues {
		nameWidth = max(nameWidth, min(len(q.name), 36))
	}
	for i, q := range w.queues {
		verdict := q.asTarget()
		if isSource := i == len(w.queues)-1; isSource && (result == nil || result.Removed == 0) {
			continue
		} else if isSource {
			verdict = asSource(w.arrivals(result.Removed))
		}
		name := draw.Strong.Of(q.name).ClipMiddle(nameWidth).Fit(nameWidth)
		d.Add(draw.Cat(draw.Gap(2),
			draw.Join(draw.Gap(2), name, draw.Sparkline(q.trend, 16), draw.Amount(q.ready, "ready"))))
		if result != nil {
			d.Add(draw.Cat(draw.Gap(4), verdict))
		}
	}
}

func (q followed) asTarget() draw.Line {
	switch {
	case !q.ready.Known:
		return draw.Dim.Of("? it does not answer")
	case q.consumers.Value == 0:
		return draw.Caution("nothing is consuming it")
	case q.ready.Value == 0:
		return draw.Cat(draw.Good.Of("✓ all taken"), draw.Dim.Of(" by "+human.Plural(q.consumers.Value, "consumer")))
	}
	return draw.Plain.Sprintf("… waiting for %s", human.Plural(q.consumers.Value, "consumer"))
}

func asSource(arrivals opt.Opt[int64]) draw.Line {
	switch {
	case !arrivals.Known:
		return draw.Dim.Of("? it does not answer")
	case arrivals.Value == 0:
		return draw.Good.Of("✓ nothing has come back so far")
	}
	return draw.Cat(draw.Warning.Of("! "), draw.Hang,
		draw.Warning.Sprintf("%s arrived since the run began: new failures, or these again",
			human.Count(int(arrivals.Value))))
}
