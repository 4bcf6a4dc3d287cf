package triage

import (
	"regexp"
	"strconv"
	"strings"
)

// startsWithDate reports text such as 2026-03-14T02:10:00Z. It is asked of every value, and so is no regexp.
func startsWithDate(text []byte) bool {
	const shape = "0000-00-00"
	if len(text) < len(shape) {
		return false
	}
	for i, b := range text[:len(shape)] {
		if isDigit := b >= '0' && b <= '9'; isDigit != (shape[i] == '0') || !isDigit && b != '-' && b != '/' {
			return false
		}
	}
	return len(text) > len(shape) // A date alone may be a version, as Stripe's are.
}

// isUnixTime reports a time from 2011 to 2039, in seconds or in a smaller unit.
func isUnixTime(n float64) bool {
	for unit := 1.0; unit <= 1e9; unit *= 1e3 {
		if n >= 1.3e9*unit && n < 2.2e9*unit {
			return true
		}
	}
	return false
}

var (
	clockTime = regexp.MustCompile(`(^|[ T])\d\d?:\d\d:\d\d|^/Date\(`)
	date      = regexp.MustCompile(`^(\d{4}[-/]\d\d[-/]\d\d|\d\d?[./]\d\d?[./]\d{4})$`)
	timeName  = regexp.MustCompile(`((?i:timestamp|timestamp_in_ms|[._"-](ts|at))|[a-z]At)("\])?$`)

	// messageID names the fields that identify a message or the request behind it. Letters share one only by being
	// copies or siblings.
	messageID = regexp.MustCompile(`(?i)((message|msg|event|request|correlation|corr|conversation|causation|trace|span|` +
		`activity)[._-]?(uu)?id|traceparent|idempotency[_-]?key|^(json|headers)\.(uu)?id)("\])?$`)
	idName  = regexp.MustCompile(`((?i:[._"-](uu|gu)?id)|[a-z](Id|ID))("\])?$`)
	idValue = regexp.MustCompile(`[[:xdigit:]]{8}-[[:xdigit:]]{4}-|[[:xdigit:]]{16}|(^|[^\d.])\d{5}|[-_][[:xdigit:]]{8}`)
)

// fewestForAnID is how many letters must share any other id before it is a finding. It then names a tenant or a
// customer, and not one order that a fanout copied to every service.
const fewestForAnID = 20

// isNoise reports whether a value that count letters share is a time or an id.
func isNoise(k key, count int) bool {
	field := k.field()
	_, text := k.value()
	number, _ := strconv.ParseFloat(text, 64)
	hasDigit := strings.ContainsAny(text, "0123456789")
	switch {
	case text == "", text == "null": // The lack of an id or a time is telling.
		return false
	case isUnixTime(number), clockTime.MatchString(text), hasDigit && timeName.MatchString(field),
		date.MatchString(text) && !strings.Contains(strings.ToLower(field), "version"), messageID.MatchString(field):
		return true
	}
	return count < fewestForAnID && (idValue.MatchString(text) || hasDigit && idName.MatchString(field))
}
