package tui

import (
	"cmp"

	"github.com/bolthole-dev/bolthole/internal/opt"
	"github.com/bolthole-dev/bolthole/internal/topology"
	"github.com/bolthole-dev/bolthole/internal/view"
)

// queueRow is a queue, or a super stream as a whole, as it was last polled.
type queueRow struct {
	place
	id                        string
	ready, unacked, consumers opt.Opt[int64]
	in, out, growth           opt.Opt[float64]
	trend                     []int64 // ready, at each of the newest polls
	*about                            // from the survey
}

// queue is the row as the commands see a queue, with the figures of the last poll.
func (row *queueRow) queue() view.Queue {
	return view.Queue{
		Type: view.UnlessZero(row.kind), Role: view.UnlessZero(row.role), Sources: row.sources,
		Ready: row.ready, Consumers: row.consumers, PublishRate: row.in, Growth: row.growth,
	}
}

// sparkline does not warn of a stream's growth, which is what streams do.
func (row *queueRow) sparkline(width int) line {
	bars := sparkline(row.trend, width)
	if row.kind == view.Stream {
		return faint.of(bars.String())
	}
	return bars
}

// kindName is the type, with the role where that is not work.
func (row *queueRow) kindName() string {
	switch {
	case row.Kind == topology.ExchangeKind:
		return "super stream"
	case row.role == topology.DeadLetterQueue:
		return string(row.kind) + " DLQ"
	case row.role == topology.RetryLane:
		return string(row.kind) + " retry"
	}
	return string(row.kind)
}

// emptyIn is when the backlog will be gone, at the pace of the last polls.
func (row *queueRow) emptyIn() line {
	switch when := row.queue().EmptyIn(); {
	case when == "never" && row.role == topology.Work:
		return warning.of(when)
	case when == "" || when == "never" || when == unknown:
		return dim.of(cmp.Or(when, none))
	default:
		return good.of(when)
	}
}

// counts is a queue's figures in a line, without the zeros that say nothing.
func (row *queueRow) counts() line {
	if row.kind == view.Stream {
		return dotted(several(row.ready, "message"), dim.of(row.kindName()))
	}
	parts := []line{amount(row.ready, "ready")}
	if row.unacked.Value > 0 {
		parts = append(parts, amount(row.unacked, "unacked"))
	}
	switch q := row.queue(); {
	case q.Unattended():
		parts = append(parts, dim.of("no consumer"))
	case row.consumers.Value > 0 || q.ExpectsConsumers():
		parts = append(parts, several(row.consumers, "consumer"))
	}
	return dotted(parts...)
}

// mark is the sign of its worst finding, if it has one.
func (ab *about) mark() line {
	if len(ab.findings) == 0 {
		return nil
	}
	return severityMark(ab.findings[0].Severity)
}
