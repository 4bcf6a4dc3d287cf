package framework

import (
	"regexp"
	"strings"
)

var rebus = framework{
	name:    "Rebus",
	marks:   []string{"rbs2-source-queue", "rbs2-error-details"},
	origin:  headers("rbs2-source-queue"),
	stack:   headers("rbs2-error-details"),
	retries: headers("rbs2-delivery-count"),
	remove:  []string{"rbs2-source-queue", "rbs2-error-details"},
	// A count above the limit parks the message before its handler runs.
	counters: []string{"rbs2-delivery-count"},
	read:     func(_ *parked, f *Failure) { f.Stack = lastRebusAttempt(f.Stack) },
	restore: func(e *edit) {
		if e.keepRetries && e.has("rbs2-delivery-count") {
			e.warn("Rebus parks a message unhandled while rbs2-delivery-count is above its limit")
		}
	},
}

// rebusTime matches up to the end of a .NET time, whose date follows the machine's culture.
var rebusTime = regexp.MustCompile(`^[^\n]{0,80}? [+-]\d\d:\d\d: `)

// lastRebusAttempt takes the final exception from "5 unhandled exceptions: TIME: ...",
// where a blank line and a time start each attempt.
func lastRebusAttempt(details string) string {
	details = strings.ReplaceAll(details, "\r\n", "\n")
	for end := len(details); end >= 0; {
		end = strings.LastIndex(details[:end], "\n\n")
		attempt := details
		if end >= 0 {
			attempt = details[end+2:]
		}
		if stamp := rebusTime.FindString(attempt[:min(len(attempt), 100)]); stamp != "" {
			return attempt[len(stamp):]
		}
	}
	return details
}
