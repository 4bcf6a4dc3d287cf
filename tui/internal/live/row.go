package live

import (
	"cmp"

	"github.com/bolthole-dev/bolthole/internal/opt"
	"github.com/bolthole-dev/bolthole/internal/topology"
	"github.com/bolthole-dev/bolthole/internal/view"
	"github.com/bolthole-dev/bolthole/tui/internal/draw"
)

// Row is a queue, or a super stream as a whole, as it was last polled.
type Row struct {
	Place
	ID                        string
	Ready, Unacked, Consumers opt.Opt[int64]
	In, Out, Growth           opt.Opt[float64]
	Trend                     []int64 // ready, at each of the newest polls
	*About                            // from the survey
}

// AsQueue is the row as the commands see a queue, with the figures of the last poll.
func (row *Row) AsQueue() view.Queue {
	return view.Queue{
		Type: view.UnlessZero(row.Type), Role: view.UnlessZero(row.Role), Sources: row.Sources,
		Ready: row.Ready, Consumers: row.Consumers, PublishRate: row.In, Growth: row.Growth,
	}
}

// Sparkline does not warn of a stream's growth, which is what streams do.
func (row *Row) Sparkline(width int) draw.Line {
	bars := draw.Sparkline(row.Trend, width)
	if row.Type == view.Stream {
		return draw.Faint.Of(bars.String())
	}
	return bars
}

// KindName is the type, with the role where that is not work.
func (row *Row) KindName() string {
	switch {
	case row.Kind == topology.ExchangeKind:
		return "super stream"
	case row.Role == topology.DeadLetterQueue:
		return string(row.Type) + " DLQ"
	case row.Role == topology.RetryLane:
		return string(row.Type) + " retry"
	}
	return string(row.Type)
}

// EmptyIn is when the backlog will be gone, at the pace of the last polls.
func (row *Row) EmptyIn() draw.Line {
	switch when := row.AsQueue().EmptyIn(); {
	case when == "never" && row.Role == topology.Work:
		return draw.Warning.Of(when)
	case when == "" || when == "never" || when == draw.Unknown:
		return draw.Dim.Of(cmp.Or(when, draw.None))
	default:
		return draw.Good.Of(when)
	}
}

// Counts is a queue's figures in a line, without the zeros that say nothing.
func (row *Row) Counts() draw.Line {
	if row.Type == view.Stream {
		return draw.Dotted(draw.Several(row.Ready, "message"), draw.Dim.Of(row.KindName()))
	}
	parts := []draw.Line{draw.Amount(row.Ready, "ready")}
	if row.Unacked.Value > 0 {
		parts = append(parts, draw.Amount(row.Unacked, "unacked"))
	}
	switch q := row.AsQueue(); {
	case q.Unattended():
		parts = append(parts, draw.Dim.Of("no consumer"))
	case row.Consumers.Value > 0 || q.ExpectsConsumers():
		parts = append(parts, draw.Several(row.Consumers, "consumer"))
	}
	return draw.Dotted(parts...)
}

// Mark is the sign of its worst finding, if it has one.
func (ab *About) Mark() draw.Line {
	if len(ab.Findings) == 0 {
		return nil
	}
	return draw.SeverityMark(ab.Findings[0].Severity)
}
