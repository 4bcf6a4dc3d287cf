package plan

import (
	"context"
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

// watchList is the queues that a run touches.
type watchList struct{ targets, sources []live.Place }

// rows are the queues that are shown together: each of a few targets or else all of them, and then the sources.
func (w watchList) rows() (rows [][]live.Place) {
	const mostRows = 4
	if len(w.targets) > mostRows {
		rows = append(rows, w.targets)
	} else {
		rows = slices.Collect(slices.Chunk(w.targets, 1))
	}
	return append(rows, w.sources)
}

// count asks the queues themselves, since statistics lag too much. It calls each with the counts of one vhost at a
// time, again and again for as long as each returns true.
func count(ctx context.Context, c *inspect.Client, vhost string, places []live.Place, each func([]view.Count) bool) {
	var names []string
	for _, p := range places {
		if p.Vhost == vhost {
			names = append(names, p.Name)
		}
	}
	// Without an answer the counts are unknown, and the header says why.
	_ = inspect.Watch(ctx, c.InVhost(vhost), names, 500*time.Millisecond, each)
}

func vhostsOf(places []live.Place) (vhosts []string) {
	for _, p := range places {
		if !slices.Contains(vhosts, p.Vhost) {
			vhosts = append(vhosts, p.Vhost)
		}
	}
	return vhosts
}

// counts are the newest of each queue.
type counts map[live.Place]view.Count

func (c counts) add(polled []view.Count) {
	for _, n := range polled {
		c[live.QueueAt(n.Vhost, n.Name)] = n
	}
}

// sum is unknown unless every queue has answered.
func (c counts) sum(places []live.Place) followed {
	f := followed{name: human.Plural(len(places), "queue")}
	if len(places) == 1 {
		f.name = places[0].Name
	}
	f.ready.Known = len(places) > 0
	for _, p := range places {
		n := c[p]
		f.ready = opt.Opt[int64]{Value: f.ready.Value + n.Ready.Value, Known: f.ready.Known && n.Ready.Known}
		f.consumers += n.Consumers.Value
		if n.Consumers == opt.Some[int64](0) {
			f.unconsumed = append(f.unconsumed, p.Name)
		}
	}
	return f
}

// readyIn counts the queues once.
func readyIn(ctx context.Context, c *inspect.Client, places []live.Place) opt.Opt[int64] {
	all := counts{}
	for _, vhost := range vhostsOf(places) {
		count(ctx, c, vhost, places, func(polled []view.Count) bool {
			all.add(polled)
			return false
		})
	}
	return all.sum(places).ready
}

// targetWatch follows the queues that a run touches, to show whether its messages are consumed or come back.
type targetWatch struct {
	shell.Task
	queues []followed // the targets, then the sources as one
	trends [][]int64  // of each of those

	before opt.Opt[int64] // ready in the sources when the run began
}

// followed is a queue, or the sum of several.
type followed struct {
	name       string
	ready      opt.Opt[int64]
	consumers  int64
	unconsumed []string
}

// follow counts the queues until the watch is closed. When it is called again, the
// trends go on, but no count is shown until a new one is in.
func (w *targetWatch) follow(ui *shell.Shell, client *inspect.Client, list watchList) {
	ctx, rows, newest := w.Restart(ui.Ctx), list.rows(), counts{}
	places := slices.Concat(list.targets, list.sources)
	w.queues = nil
	if w.trends == nil {
		w.trends = make([][]int64, len(rows))
	}
	for i, vhost := range vhostsOf(places) {
		show := shell.Relay(ctx, ui, func(polled []view.Count) {
			newest.add(polled)
			w.take(rows, newest, i == 0)
		})
		go func() {
			for ctx.Err() == nil {
				count(ctx, client, vhost, places, func(polled []view.Count) bool {
					show(polled)
					return true
				})
				shell.Rest(ctx, 2*time.Second)
			}
		}()
	}
}

// take shows new counts. Only one vhost's are samples of the trends, so that those keep one pace.
func (w *targetWatch) take(rows [][]live.Place, newest counts, isSample bool) {
	w.queues = nil
	for i, places := range rows {
		f := newest.sum(places)
		if f.ready.Known && isSample {
			w.trends[i] = live.KeepNewest(w.trends[i], f.ready.Value)
		}
		w.queues = append(w.queues, f)
	}
}

// arrivals is how many more the sources hold than the run left in them.
func (w *targetWatch) arrivals(removed int) opt.Opt[int64] {
	if len(w.queues) == 0 {
		return opt.Opt[int64]{}
	}
	source := w.queues[len(w.queues)-1]
	return opt.Opt[int64]{
		Value: max(source.ready.Value-w.before.Value+int64(removed), 0), Known: source.ready.Known && w.before.Known,
	}
}

// describe leaves the sources out until the run is over, since what a run holds is not counted as ready.
func (w *targetWatch) describe(d *draw.Document, result *Outcome) {
	const labelWidth = len("from")
	nameWidth := 0
	for _, q := range w.queues {
		nameWidth = max(nameWidth, min(len(q.name), 36))
	}
	for i, q := range w.queues {
		label, verdict := "to", q.asTarget()
		if isSource := i == len(w.queues)-1; isSource && (result == nil || result.Removed == 0) {
			continue
		} else if isSource {
			label, verdict = "from", asSource(w.arrivals(result.Removed))
		}
		name := draw.Strong.Of(q.name).ClipMiddle(nameWidth).Fit(nameWidth)
		d.WideField(label, labelWidth,
			draw.Join(draw.Gap(2), name, draw.Sparkline(w.trends[i], 16), draw.Amount(q.ready, "ready")))
		if result != nil {
			d.WideField("", labelWidth, verdict)
		}
	}
}

func (q followed) asTarget() draw.Line {
	switch {
	case !q.ready.Known:
		return draw.Dim.Of("? it does not answer")
	case q.consumers == 0:
		return draw.Caution("nothing is consuming it")
	case len(q.unconsumed) > 0:
		return draw.Caution("nothing is consuming " + human.Some(q.unconsumed, 3))
	case q.ready.Value == 0:
		return draw.Cat(draw.Good.Of("✓ all taken"), draw.Dim.Of(" by "+human.Plural(q.consumers, "consumer")))
	}
	return draw.Plain.Sprintf("… waiting for %s", human.Plural(q.consumers, "consumer"))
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
