package view

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/bolthole-dev/bolthole/internal/letter"
	"github.com/bolthole-dev/bolthole/internal/message"
)

// Step is one failure on a letter's way to where it is now.
type Step struct {
	At       time.Time // zero is unknown
	What     string    // the broker's reason, or "failed" where a framework parked it
	Count    int64
	Queue    string
	ParkedBy string
}

// Journey is a letter's failures, oldest first.
func Journey(l *letter.Letter) (steps []Step) {
	for _, d := range slices.Backward(l.Deaths) {
		steps = append(steps, Step{At: d.Time, What: string(d.Reason), Count: d.Count, Queue: d.Queue})
	}
	slices.SortStableFunc(steps, func(a, b Step) int { return a.At.Compare(b.At) })
	if f := l.Failure; f.Moved && f.Reason != "" {
		steps = slices.Insert(steps, 0, Step{At: f.At, What: string(f.Reason), Count: 1, Queue: f.Origin})
	} else if f.Origin != "" && l.Reason == "" {
		steps = append(steps, Step{At: f.At, What: "failed", Count: 1, Queue: f.Origin, ParkedBy: f.Framework})
	}
	return steps
}

// AgeFrom is when a letter died or, for one that has not, when it was published. Zero is unknown.
func AgeFrom(l *letter.Letter) time.Time { return cmp.Or(l.DiedAt, l.Message.Timestamp) }

// Field is a property or a header.
type Field struct {
	Name, Value string
	IsText      bool // and not a number, a time or a table
	InError     bool // it holds the letter's error or stack trace, which is shown by itself
}

// Properties are those that are set, in order of name.
func Properties(l *letter.Letter) []Field { return fields(l.Message.Properties()) }

// Headers are in order of name, without those that Journey tells.
func Headers(l *letter.Letter) []Field {
	headers := slices.DeleteFunc(fields(l.Message.Headers), func(f Field) bool {
		return len(l.Deaths) > 0 && IsDeathHeader(f.Name)
	})
	for i, h := range headers {
		text := message.Text(l.Message.Headers[h.Name])
		headers[i].InError = text != "" && (text == l.Failure.Stack || text == l.Failure.Error)
	}
	return headers
}

func fields(values map[string]any) (all []Field) {
	for _, name := range slices.Sorted(maps.Keys(values)) {
		_, isText := message.Plain(values[name]).(string)
		all = append(all, Field{Name: name, Value: Value(values[name]), IsText: isText})
	}
	return all
}

// IsDeathHeader reports whether the broker writes this header when it dead-letters a message.
func IsDeathHeader(name string) bool {
	return name == "x-death" || strings.HasPrefix(name, "x-first-death-") || strings.HasPrefix(name, "x-last-death-")
}

// Value writes a header, a property or an argument: text as it is, and the rest as JSON.
func Value(value any) string {
	plain := message.Plain(value)
	switch v := plain.(type) {
	case string:
		return cmp.Or(v, `""`)
	case time.Time:
		return v.Format(time.RFC3339)
	}
	doc, err := json.Marshal(plain)
	if err != nil {
		return fmt.Sprint(plain)
	}
	return string(doc)
}
