package framework

import (
	"regexp"
	"strings"
)

var rebus = framework{
	name:    "Rebus",
	markers: []string{"rbs2-source-queue", "rbs2-error-details", "rbs2-msg-id"},
	origin:  headers("rbs2-source-queue"),
	stack:   headers("rbs2-error-details"),
	retries: headers("rbs2-delivery-count", "rbs2-defer-count"),
	remove:  []string{"rbs2-source-queue", "rbs2-error-details"},
	// A delivery count above the limit parks the message before its handler runs. The defer count is what second-level
	// retry handlers go by.
	counters: []string{"rbs2-delivery-count", "rbs2-defer-count"},
	read:     func(_ *parked, f *Failure) { f.Stack = lastRebusAttempt(f.Stack) },
	foresee: func(c *forecast) {
		if c.has("rbs2-delivery-count") {
			c.warn("Rebus parks a message unhandled while rbs2-delivery-count is above its limit")
		}
	},
}

var rebusReturnCost = ReturnCost{
	Framework: "Rebus",
	Caution: "Rebus counts every return to a quorum queue as a failed attempt, " +
		"and by default parks a message unhandled after more than 5",
	Limit: 5,
}

// awaitsRebus reports whether an endpoint has yet to handle a message: it is no failure and no audit copy.
func awaitsRebus(p *parked) bool {
	return p.has("rbs2-msg-id") && !p.has("rbs2-error-details") && !p.has("rbs2-audit-copytime") &&
		!p.wasDeadLetteredHere()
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
