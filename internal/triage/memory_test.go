package triage

import (
	"runtime"
	"strings"
	"testing"
	"time"
)

// Every letter here brings a new cause, origin, time, field and value, each as long as will be kept.
func TestTheWorstLettersTakeLittleMemory(t *testing.T) {
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	var tally Tally
	before, most := heap(), int64(0)
	for n := range 2000 {
		body := object{}
		for field := range 50 {
			body[strings.Repeat("f", longestField-20)+word(n*50+field)] = strings.Repeat("v", longestValue)
		}
		tally.Add(dead{
			err: word(n) + strings.Repeat("x", 5000), origin: word(n) + strings.Repeat("o", 240),
			at: night.Add(time.Duration(n) * time.Hour), body: body,
		}.letter())
		if n%200 == 0 {
			most = max(most, heap()-before)
		}
	}
	if r := tally.Result(night, true); most > 40<<20 || r.Letters != 2000 {
		t.Errorf("%d letters took %d MiB", r.Letters, most>>20)
	}
}
