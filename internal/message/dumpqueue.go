package message

import (
	"strconv"
	"strings"
	"time"
)

// decodeDumpQueueFile reads the file of headers and properties that rabbitmq-dump-queue -full writes beside a body.
func decodeDumpQueueFile(raw []byte) (rec Record, err error) {
	var saved struct{ Headers, Properties map[string]any }
	if err := decodeObject(raw, &saved, true); err != nil {
		return rec, err
	}
	properties := saved.Properties
	exchange, key := properties["exchange"], properties["routing_key"]
	delete(properties, "exchange")
	delete(properties, "routing_key")
	if text, ok := properties["timestamp"].(string); ok {
		if at, ok := parseGoTime(text); ok {
			properties["timestamp"] = strconv.FormatInt(at.Unix(), 10)
		}
	}
	err = rec.decodeUntyped(exchange, key, properties, saved.Headers, guessFromGo)
	return rec, err
}

// parseGoTime reads what time.Time.String writes. A publisher that sends milliseconds makes a year of five digits,
// which no layout describes, so the date is read in a year that has the same calendar and then moved.
func parseGoTime(text string) (time.Time, bool) {
	const calendarCycle = 400 // years
	digits, rest, _ := strings.Cut(text, "-")
	year, badYear := strconv.Atoi(digits)
	standIn := 2000 + year%calendarCycle
	zoneName := strings.LastIndexByte(rest, ' ') // The offset before it says all, and some names do not parse.
	at, badTime := time.Parse("2006-01-02 15:04:05 -0700", strconv.Itoa(standIn)+"-"+rest[:max(zoneName, 0)])
	return at.UTC().AddDate(year-standIn, 0, 0), badYear == nil && badTime == nil
}
