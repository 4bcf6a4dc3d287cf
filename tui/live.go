package tui

import (
	"cmp"
	"slices"
	"time"

	"github.com/bolthole-dev/bolthole/inspect"
	"github.com/bolthole-dev/bolthole/internal/opt"
	"github.com/bolthole-dev/bolthole/internal/view"
)

// live is what the UI knows of one vhost, or of all. Only polls change it.
type live struct {
	client *inspect.Client
	poller poller

	queues   []*queueRow // in order of vhost and name
	rows     map[place]*queueRow
	total    int // more than len(queues) while only the first page is in
	times    []time.Time
	polledAt time.Time
	err      error // of the last poll

	survey *survey // never nil; at is zero until the first is in
	// surveys counts them. A screen remembers this number, since a pointer would keep an old survey in memory.
	surveys   int
	surveyErr error

	// noAPI is why only queues that the user names can be shown, if that is so.
	noAPI error
}

const (
	trendLength  = 32
	growthWindow = 15 // samples: several of the broker's statistics intervals
)

func newLive(client *inspect.Client) *live {
	return &live{client: client, poller: poller{client: client, wake: make(chan struct{}, 1)}, survey: &survey{Diagnosis: &view.Diagnosis{}}, rows: map[place]*queueRow{}}
}

func (l *live) everyVhost() bool { return l.client.Vhost() == inspect.AllVhosts }
func (l *live) surveyed() bool   { return !l.survey.at.IsZero() }

// patience is how old the data may grow before the header says so.
func (l *live) patience() time.Duration { return 3*pollInterval(l.total) + 4*time.Second }

// takeCounts replaces the rows with a poll's, which are in order.
func (l *live) takeCounts(polled view.Counts, at time.Time) {
	counts := polled.Queues
	l.polledAt, l.err, l.total = at, nil, polled.Total
	l.times = keepNewest(l.times, at)
	before := l.rows
	l.queues, l.rows = make([]*queueRow, 0, len(counts)), make(map[place]*queueRow, len(counts))
	for _, c := range counts {
		row := l.adopt(queueAt(c.Vhost, c.Name), before)
		row.ready, row.unacked, row.consumers, row.in, row.out = c.Ready, c.Unacked, c.Consumers, c.PublishRate, c.DeliverRate
		l.sample(row)
	}
	l.sumSuperStreams(before, true)
}

func (l *live) adopt(p place, before map[place]*queueRow) *queueRow {
	row := before[p]
	if row == nil {
		row = &queueRow{place: p, id: p.key(), about: l.survey.knows(p)}
	}
	l.queues, l.rows[p] = append(l.queues, row), row
	return row
}

func (l *live) sample(row *queueRow) {
	l.fillRates(row)
	if !row.ready.Known {
		row.trend, row.growth = nil, opt.Opt[float64]{}
		return
	}
	row.trend = keepNewest(row.trend, row.ready.Value)
	back := min(len(row.trend), len(l.times), growthWindow)
	if span := l.polledAt.Sub(l.times[len(l.times)-back]); span >= 5*time.Second {
		row.growth = opt.Some(float64(row.ready.Value-row.trend[len(row.trend)-back]) / span.Seconds())
	}
}

// fillRates tells a queue that never had traffic from a broker that keeps no rates.
func (l *live) fillRates(row *queueRow) {
	if l.survey.Facts.Overview.Rates && row.consumers.Known {
		row.in, row.out = row.in.Or(opt.Some(0.0)), row.out.Or(opt.Some(0.0))
	}
}

// keepNewest appends a sample, and drops the oldest once a trend is full.
func keepNewest[T any](samples []T, newest T) []T {
	if len(samples) == trendLength {
		samples = slices.Delete(samples, 0, 1)
	}
	return append(samples, newest)
}

func (l *live) takeSurvey(s *survey) {
	l.survey, l.surveys, l.surveyErr = s, l.surveys+1, nil
	l.queues = slices.DeleteFunc(slices.Clone(l.queues), func(row *queueRow) bool { return !row.isQueue() })
	for _, row := range l.queues {
		row.about = s.knows(row.place)
		l.fillRates(row)
	}
	l.sumSuperStreams(l.rows, false)
}

// sumSuperStreams adds one row for each super stream.
func (l *live) sumSuperStreams(before map[place]*queueRow, polled bool) {
	for p, super := range l.survey.superStreams {
		row := l.adopt(p, before)
		row.about = l.survey.knows(p)
		zero, still := opt.Some[int64](0), opt.Some(0.0)
		row.ready, row.unacked, row.consumers, row.in, row.out = zero, zero, zero, still, still
		for _, partition := range super.Partitions {
			part := l.row(queueAt(p.vhost, partition.Stream))
			row.ready, row.unacked = plus(row.ready, part.ready), plus(row.unacked, part.unacked)
			row.consumers, row.in, row.out = plus(row.consumers, part.consumers), plus(row.in, part.in), plus(row.out, part.out)
		}
		if polled {
			l.sample(row)
		}
	}
	if len(l.survey.superStreams) > 0 {
		slices.SortStableFunc(l.queues, func(a, b *queueRow) int {
			return cmp.Or(cmp.Compare(a.vhost, b.vhost), cmp.Compare(a.Name, b.Name))
		})
	}
}

func plus[T int64 | float64](a, b opt.Opt[T]) opt.Opt[T] {
	if !a.Known || !b.Known {
		return opt.Opt[T]{}
	}
	return opt.Some(a.Value + b.Value)
}

// row is never nil: of a queue that was not polled, every figure is unknown.
func (l *live) row(p place) *queueRow {
	if row := l.rows[p]; row != nil {
		return row
	}
	return &queueRow{place: p, id: p.key(), about: l.survey.knows(p)}
}

// waiting says why a screen has nothing to show yet, or returns nil if it has.
// what names the part of the survey that the screen needs, or is "".
func (l *live) waiting(what string) []line {
	switch {
	case l.polledAt.IsZero() && l.err != nil:
		return append(errorLines(l.err), nil, dim.of("Trying again. C switches context, V switches vhost."))
	case l.polledAt.IsZero():
		return []line{dim.f("Connecting to %s…", l.client.Address())}
	case l.noAPI != nil && (what != "" || len(l.queues) == 0):
		return slices.Concat([]line{
			caution("Without the management API there is no " + cmp.Or(what, "list of queues") + "."),
			cat(gap(2), hang, plain.of("Press "), heading.of(":"), plain.of(" and type a queue's name to count, read and redrive it.")), nil,
		}, dim.lines(l.noAPI.Error()))
	case what == "" || l.surveyed():
		return nil
	case l.surveyErr != nil:
		return errorLines(l.surveyErr)
	}
	return []line{dim.of("Reading the topology…")}
}
