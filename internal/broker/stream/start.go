package stream

import (
	"strconv"
	"time"

	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/problem"
)

// Start is where a read of a stream begins. The zero value is its first message.
type Start struct {
	last   bool
	offset int64
	since  time.Time
}

// ParseStart reads first (or ""), last, an offset, a time, or a duration
// such as 90m or 7d, which counts back from now. A time with no zone is local.
func ParseStart(s string) (Start, error) {
	if s == "" || s == "first" || s == "last" {
		return Start{last: s == "last"}, nil
	}
	if offset, err := strconv.ParseInt(s, 10, 64); err == nil && offset >= 0 {
		return Start{offset: offset}, nil
	}
	since, err := human.ParseTime(s, time.Now())
	if err != nil {
		return Start{}, problem.New(problem.Usage, "%q is not a place in a stream", s).
			Then("Use first, last, an offset (1500), a time (2026-03-01T04:00:00Z) or a duration (90m, 7d).")
	}
	return Start{since: since}, nil
}

// argument is the x-stream-offset for a stream whose last message is at end.
func (s Start) argument(end int64) any {
	switch {
	case s.last: // to the broker "last" is the last batch written, of any length
		return end
	case s.since.Unix() > 0: // AMQP has no earlier times
		return s.since
	}
	return s.offset // one that retention has removed means the first that is left
}
