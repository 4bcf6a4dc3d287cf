package view

import (
	"fmt"

	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/letter"
	"github.com/bolthole-dev/bolthole/internal/safe"
	"github.com/bolthole-dev/bolthole/internal/scan"
)

// Find is what a search covered. JSON adds its messages.
type Find struct {
	Peek
	Text        string   `json:"text"`
	NotSearched []string `json:"not_searched"` // one line each
}

// FindOf adds to a read what its search may have missed.
func FindOf(text string, read Peek, misses letter.Misses) Find {
	f := Find{Peek: read, Text: text, NotSearched: []string{}}
	add := func(format string, args ...any) {
		f.NotSearched = append(f.NotSearched, safe.Line(fmt.Sprintf(format, args...)))
	}
	for _, q := range read.Queues {
		name := q.Name + If(read.allVhosts, fmt.Sprintf(" in vhost %q", q.Vhost))
		if gap := gapIn(q); gap != "" {
			add("%s: %s", name, gap)
		}
		if q.Report.Undated > 0 {
			add("%s: %s with no known time of death", name, human.Plural(q.Report.Undated, "message"))
		}
	}
	if misses.Undecoded > 0 {
		add("the body of %s, which could not be decoded; the first is %v",
			human.Plural(misses.Undecoded, "message"), misses.First)
	}
	if misses.Binary > 0 {
		add("numbers and packed text in the binary body of %s; only the bytes were compared",
			human.Plural(misses.Binary, "message"))
	}
	return f
}

// gapIn says what a read left out of a queue, if anything.
func gapIn(q scan.Coverage) string {
	switch r := q.Report; {
	case q.Skipped.Known:
		return q.Skipped.Value
	case q.Complete:
		return ""
	case r.Depth > r.Scanned:
		return fmt.Sprintf("all but the first %s of %s", human.Count(r.Scanned), human.Plural(r.Depth, "message"))
	case r.Withheld > 0:
		return human.Plural(r.Withheld, "message") + " that others hold, or that a delay hides"
	}
	return "some of its messages, perhaps; the warnings say why"
}
