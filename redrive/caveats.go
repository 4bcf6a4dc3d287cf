package redrive

import (
	"maps"
	"slices"
	"strings"

	"github.com/bolthole-dev/bolthole/internal/message"
)

// mostFields bounds the fields that one warning names. Header names can hold ids, so each message may add one.
const mostFields = 20

// caveats adds up, by their text, the ways in which imported messages may differ from their originals.
type caveats map[string]*caveatTally

type caveatTally struct {
	messages int
	fields   []string // sorted, and at most mostFields
	more     bool     // there were other fields too
}

// add counts the caveats of one message.
func (c caveats) add(ofMessage []message.Caveat) {
	for _, caveat := range ofMessage {
		tally := c[caveat.Text]
		if tally == nil {
			tally = &caveatTally{}
			c[caveat.Text] = tally
		}
		tally.messages++
		for _, field := range caveat.Fields {
			if at, known := slices.BinarySearch(tally.fields, field); !known {
				tally.fields = slices.Insert(tally.fields, at, field)
			}
			if len(tally.fields) > mostFields {
				tally.fields, tally.more = tally.fields[:mostFields], true
			}
		}
	}
}

func (c caveats) lines() (lines []string) {
	for _, text := range slices.Sorted(maps.Keys(c)) {
		tally := c[text]
		subject := strings.Join(tally.fields, ", ")
		if tally.more {
			subject += " and others"
		}
		lines = append(lines, withCount(subject+": "+text, tally.messages))
	}
	return lines
}
