// Package live polls a broker through package inspect, and keeps what the screens
// show of it: counts with their trends, and a survey of all that changes slowly.
package live

import (
	"cmp"
	"slices"
	"time"

	"github.com/bolthole-dev/bolthole/inspect"
	"github.com/bolthole-dev/bolthole/internal/opt"
	"github.com/bolthole-dev/bolthole/internal/view"
	"github.com/bolthole-dev/bolthole/tui/internal/draw"
)

// Data is what the UI knows of one vhost, or of all. Only polls change it.
type Data struct {
	Client *inspect.Client
	poller poller

	Queues   []*Row // in order of vhost and name
	Rows     map[Place]*Row
	Total    int // more than len(queues) while only the first page is in
	times    []time.Time
	PolledAt time.Time
	Err      error // of the last poll

	Survey *Survey // never nil; at is zero until the first is in
	// Surveys counts them. A screen remembers this number, since a pointer would keep an old survey in memory.
	Surveys   int
	SurveyErr error

	// NoAPI is why only queues that the user names can be shown, if that is so.
	NoAPI error
}

const (
	trendLength  = 32
	growthWindow = 15 // samples: several of the broker's statistics intervals
)

// New knows nothing until Poll has delivered.
func New(client *inspect.Client) *Data {
	return &Data{
		Client: client, poller: poller{client: client, wake: make(chan struct{}, 1)},
		Survey: &Survey{Diagnosis: &view.Diagnosis{}}, Rows: map[Place]*Row{},
	}
}

func (l *Data) EveryVhost() bool { return l.Client.Vhost() == inspect.AllVhosts }
func (l *Data) Surveyed() bool   { return !l.Survey.At.IsZero() }

// Patience is how old the data may grow before the header says so.
func (l *Data) Patience() time.Duration { return 3*pollInterval(l.Total) + 4*time.Second }

// TakeCounts replaces the rows with a poll's, which are in order.
func (l *Data) TakeCounts(polled view.Counts, at time.Time) {
	counts := polled.Queues
	l.PolledAt, l.Err, l.Total = at, nil, polled.Total
	l.times = KeepNewest(l.times, at)
	before := l.Rows
	l.Queues, l.Rows = make([]*Row, 0, len(counts)), make(map[Place]*Row, len(counts))
	for _, c := range counts {
		row := l.adopt(QueueAt(c.Vhost, c.Name), before)
		row.Ready, row.Unacked, row.Consumers, row.In, row.Out = c.Ready, c.Unacked, c.Consumers, c.PublishRate,
			c.DeliverRate
		l.sample(row)
	}
	l.sumSuperStreams(before, true)
}

func (l *Data) adopt(p Place, before map[Place]*Row) *Row {
	row := before[p]
	if row == nil {
		row = &Row{Place: p, ID: p.key(), About: l.Survey.Knows(p)}
	}
	l.Queues, l.Rows[p] = append(l.Queues, row), row
	return row
}

func (l *Data) sample(row *Row) {
	l.fillRates(row)
	if !row.Ready.Known {
		row.Trend, row.Growth = nil, opt.Opt[float64]{}
		return
	}
	row.Trend = KeepNewest(row.Trend, row.Ready.Value)
	back := min(len(row.Trend), len(l.times), growthWindow)
	if span := l.PolledAt.Sub(l.times[len(l.times)-back]); span >= 5*time.Second {
		row.Growth = opt.Some(float64(row.Ready.Value-row.Trend[len(row.Trend)-back]) / span.Seconds())
	}
}

// fillRates gives a queue that never had traffic rates of 0. They stay unknown on a broker that keeps none.
func (l *Data) fillRates(row *Row) {
	if l.Survey.Facts.Overview.Rates && row.Consumers.Known {
		row.In, row.Out = row.In.Or(opt.Some(0.0)), row.Out.Or(opt.Some(0.0))
	}
}

// KeepNewest appends a sample, and drops the oldest once a trend is full.
func KeepNewest[T any](samples []T, newest T) []T {
	if len(samples) == trendLength {
		samples = slices.Delete(samples, 0, 1)
	}
	return append(samples, newest)
}

func (l *Data) TakeSurvey(s *Survey) {
	l.Survey, l.Surveys, l.SurveyErr = s, l.Surveys+1, nil
	l.Queues = slices.DeleteFunc(slices.Clone(l.Queues), func(row *Row) bool { return !row.IsQueue() })
	for _, row := range l.Queues {
		row.About = s.Knows(row.Place)
		l.fillRates(row)
	}
	l.sumSuperStreams(l.Rows, false)
}

// sumSuperStreams adds one row for each super stream.
func (l *Data) sumSuperStreams(before map[Place]*Row, polled bool) {
	for p, super := range l.Survey.SuperStreams {
		row := l.adopt(p, before)
		row.About = l.Survey.Knows(p)
		zero, still := opt.Some[int64](0), opt.Some(0.0)
		row.Ready, row.Unacked, row.Consumers, row.In, row.Out = zero, zero, zero, still, still
		for _, partition := range super.Partitions {
			part := l.Row(QueueAt(p.Vhost, partition.Stream))
			row.Ready, row.Unacked = plus(row.Ready, part.Ready), plus(row.Unacked, part.Unacked)
			row.Consumers, row.In, row.Out = plus(row.Consumers, part.Consumers), plus(row.In, part.In),
				plus(row.Out, part.Out)
		}
		if polled {
			l.sample(row)
		}
	}
	if len(l.Survey.SuperStreams) > 0 {
		slices.SortStableFunc(l.Queues, func(a, b *Row) int {
			return cmp.Or(cmp.Compare(a.Vhost, b.Vhost), cmp.Compare(a.Name, b.Name))
		})
	}
}

func plus[T int64 | float64](a, b opt.Opt[T]) opt.Opt[T] {
	if !a.Known || !b.Known {
		return opt.Opt[T]{}
	}
	return opt.Some(a.Value + b.Value)
}

// Row returns a queue as it was last polled. Of one that was not, every figure is unknown.
func (l *Data) Row(p Place) *Row {
	if row := l.Rows[p]; row != nil {
		return row
	}
	return &Row{Place: p, ID: p.key(), About: l.Survey.Knows(p)}
}

// Waiting says why a screen has nothing to show yet, or returns nil if it has.
// what names the part of the survey that the screen needs, or is "".
func (l *Data) Waiting(what string) []draw.Line {
	switch {
	case l.PolledAt.IsZero() && l.Err != nil:
		return append(draw.ErrorLines(l.Err), nil, draw.Dim.Of("Trying again. C switches context, V switches vhost."))
	case l.PolledAt.IsZero():
		return []draw.Line{draw.Dim.Sprintf("Connecting to %s…", l.Client.Address())}
	case l.NoAPI != nil && (what != "" || len(l.Queues) == 0):
		return slices.Concat([]draw.Line{
			draw.Caution("Without the management API there is no " + cmp.Or(what, "list of queues") + "."),
			draw.Cat(draw.Gap(2), draw.Hang, draw.Plain.Of("Press "), draw.Heading.Of(":"),
				draw.Plain.Of(" and type a queue's name to count, read and redrive it.")), nil,
		}, draw.Dim.Lines(l.NoAPI.Error()))
	case what == "" || l.Surveyed():
		return nil
	case l.SurveyErr != nil:
		return draw.ErrorLines(l.SurveyErr)
	}
	return []draw.Line{draw.Dim.Of("Reading the topology…")}
}
