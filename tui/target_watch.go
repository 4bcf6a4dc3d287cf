package tui

import (
	"slices"
	"time"

	"github.com/bolthole-dev/bolthole/inspect"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/opt"
	"github.com/bolthole-dev/bolthole/internal/view"
)

// targetWatch follows the queues that a run touches, to show whether its messages
// are consumed or come back. It asks the queues themselves: statistics lag too much.
type targetWatch struct {
	task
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
func (w *targetWatch) follow(a *shell, client *inspect.Client, names []string) {
	ctx, queues := w.restart(a.ctx), make([]followed, len(names))
	for i, name := range names {
		queues[i].name = name
		if i < len(w.queues) {
			queues[i].trend = w.queues[i].trend
		}
	}
	w.queues = nil
	show := relay(ctx, a, func(queues []followed) { w.queues = queues })
	go func() {
		for ctx.Err() == nil {
			_ = inspect.Watch(ctx, client, names, 500*time.Millisecond, func(counts []view.Count) (again bool) {
				for i, c := range counts {
					trend := slices.Clone(queues[i].trend)
					queues[i] = followed{name: c.Name, ready: c.Ready, consumers: c.Consumers}
					if c.Ready.Known {
						queues[i].trend = keepNewest(trend, c.Ready.Value)
					}
				}
				show(slices.Clone(queues))
				return true
			})
			rest(ctx, 2*time.Second) // the connection may be gone; the header says so
		}
	}()
}

// arrivals is how many more the source holds than the run left in it.
func (w *targetWatch) arrivals(removed int) opt.Opt[int64] {
	if len(w.queues) == 0 {
		return opt.Opt[int64]{}
	}
	source := w.queues[len(w.queues)-1]
	return opt.Opt[int64]{Value: max(source.ready.Value-w.before.Value+int64(removed), 0), Known: source.ready.Known && w.before.Known}
}

// describe leaves the source out until the run is over, since what a run holds is not counted as ready.
func (w *targetWatch) describe(d *document, result *outcome) {
	nameWidth := 0
	for _, q := range w.queues {
		nameWidth = max(nameWidth, min(len(q.name), 36))
	}
	for i, q := range w.queues {
		verdict := q.asTarget()
		if isSource := i == len(w.queues)-1; isSource && (result == nil || result.removed == 0) {
			continue
		} else if isSource {
			verdict = asSource(w.arrivals(result.removed))
		}
		name := strong.of(q.name).clipMiddle(nameWidth).fit(nameWidth)
		d.add(cat(gap(2), join(gap(2), name, sparkline(q.trend, 16), amount(q.ready, "ready"))))
		if result != nil {
			d.add(cat(gap(4), verdict))
		}
	}
}

func (q followed) asTarget() line {
	switch {
	case !q.ready.Known:
		return dim.of("? it does not answer")
	case q.consumers.Value == 0:
		return caution("nothing is consuming it")
	case q.ready.Value == 0:
		return cat(good.of("✓ all taken"), dim.of(" by "+human.Plural(q.consumers.Value, "consumer")))
	}
	return plain.f("… waiting for %s", human.Plural(q.consumers.Value, "consumer"))
}

func asSource(arrivals opt.Opt[int64]) line {
	switch {
	case !arrivals.Known:
		return dim.of("? it does not answer")
	case arrivals.Value == 0:
		return good.of("✓ nothing has come back so far")
	}
	return cat(warning.of("! "), hang, warning.f("%s arrived since the run began: new failures, or these again", human.Count(int(arrivals.Value))))
}
