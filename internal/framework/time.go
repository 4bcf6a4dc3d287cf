package framework

import (
	"strings"
	"time"

	"github.com/bolthole-dev/bolthole/internal/message"
)

// timeLayouts are ISO 8601 and Ruby's default.
var timeLayouts = []string{time.RFC3339, "2006-01-02 15:04:05 -0700"}

// asTime reads a timestamp, Unix seconds or milliseconds, or a date and time, in UTC unless it has a zone.
func asTime(v any) (time.Time, bool) {
	at, ok := parseTime(v)
	return at, ok && at.Year() >= 1970 && at.Year() < 9999
}

func parseTime(v any) (time.Time, bool) {
	if at, ok := v.(time.Time); ok {
		return at, true
	}
	if n, ok := message.Int(v); ok && n > 1e11 { // as seconds, beyond the year 5000
		return time.UnixMilli(n), true
	} else if ok {
		return time.Unix(n, 0), n > 0
	}
	text := message.Text(v)
	for _, layout := range timeLayouts {
		if at, err := time.Parse(layout, text); err == nil {
			return at, true
		}
	}
	// NServiceBus and Wolverine put a colon before the fraction, which no Go layout can describe.
	toSeconds := text[:min(len(text), len(time.DateTime))]
	at, err := time.Parse(time.DateTime, strings.Replace(toSeconds, "T", " ", 1))
	return at, err == nil
}

// isPast reports whether v is a deadline that has gone by.
func isPast(v any) bool {
	at, ok := asTime(v)
	return ok && at.Before(time.Now())
}
