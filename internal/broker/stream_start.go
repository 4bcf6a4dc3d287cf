package broker

import (
	"strconv"
	"strings"
	"time"

	"github.com/bolthole-dev/bolthole/internal/problem"
)

// StreamStart is where a read of a stream begins. The zero value is its first message.
type StreamStart struct {
	last   bool
	offset int64
	since  time.Time
}

var timeLayouts = []string{
	time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateTime, "2006-01-02 15:04", time.DateOnly,
}

// ParseStreamStart reads first (or ""), last, an offset, a time, or a duration
// such as 90m or 7d, which counts back from now. A time with no zone is local.
func ParseStreamStart(s string) (StreamStart, error) {
	if s == "" || s == "first" || s == "last" {
		return StreamStart{last: s == "last"}, nil
	}
	if offset, err := strconv.ParseInt(s, 10, 64); err == nil && offset >= 0 {
		return StreamStart{offset: offset}, nil
	}
	for _, layout := range timeLayouts {
		if since, err := time.ParseInLocation(layout, s, time.Local); err == nil {
			return StreamStart{since: since}, nil
		}
	}
	ago, err := time.ParseDuration(s)
	if days, ok := strings.CutSuffix(strings.ToLower(s), "d"); ok {
		var n int64
		n, err = strconv.ParseInt(days, 10, 64)
		ago = times(max(n, 0), day)
	}
	if err != nil || ago <= 0 {
		return StreamStart{}, problem.New(problem.Usage, "%q is not a place in a stream", s).
			Then("Use first, last, an offset (1500), a time (2026-03-01T04:00:00Z) or a duration (90m, 7d).")
	}
	return StreamStart{since: time.Now().Add(-ago)}, nil
}

// argument is the x-stream-offset for a stream whose last message is at end.
func (s StreamStart) argument(end int64) any {
	switch {
	case s.last: // to the broker "last" is the last batch written, of any length
		return end
	case s.since.Unix() > 0: // AMQP has no earlier times
		return s.since
	}
	return s.offset // one that retention has removed means the first that is left
}
