package triage

import (
	"hash/crc32"
	"math"
	"slices"
	"strings"
)

// values counts how many of a cause's letters have each value, by lossy counting (Manku and Motwani, 2002): rare values
// are forgotten, and the most that each can have lost is remembered. So a count is never too high, and the truth lies
// within a known distance of it.
type values struct {
	counts map[key]*counter
	// missed is, for the fields that share a slot, the most letters that can have had a value that is not in counts.
	missed     []int
	mostMissed int
	// slack is how many more any value can have lost before its cause was folded into this one.
	slack int
}

const fieldSlots = 509

type counter struct {
	count  int
	missed int // the most letters that can have had the value before this counter was made
	letter int // the last that was counted, since a list can hold a value twice
	// telling says that in some letter the value was more than a record of the failure or of the origin.
	telling bool
}

func slotOf(k key) uint32 { return crc32.ChecksumIEEE([]byte(k.field())) % fieldSlots }

// counterFor returns the counter of a value, and whether it is new.
func (v *values) counterFor(k []byte) (c *counter, isNew bool) {
	if c := v.counts[key(k)]; c != nil {
		return c, false
	}
	if v.counts == nil {
		v.counts = map[key]*counter{}
	}
	kept := key(k)
	c = &counter{missed: v.missedOf(kept)}
	v.counts[kept] = c
	return c, true
}

func (v *values) missedOf(k key) int {
	if v.missed == nil {
		return 0
	}
	return v.missed[slotOf(k)]
}

// atMost is the most letters that can have the value.
func (v *values) atMost(k key) int {
	if c := v.counts[k]; c != nil {
		return c.count + c.missed + v.slack
	}
	return v.missedOf(k) + v.slack
}

// forget drops the values that at most so many letters can have, and returns how many they were.
func (v *values) forget(rare func(atMost int) bool) (dropped int) {
	kept := map[key]*counter{} // A map never gives back the room of what is deleted from it.
	for k, c := range v.counts {
		most := c.count + c.missed
		if !rare(most) {
			kept[k] = c
			continue
		}
		if v.missed == nil {
			v.missed = make([]int, fieldSlots)
		}
		slot := slotOf(k)
		v.missed[slot], v.mostMissed = max(v.missed[slot], most), max(v.mostMissed, most)
		dropped++
	}
	v.counts = kept
	return dropped
}

// absorb adds the counts of other letters, and returns how many counters that saved.
func (v *values) absorb(other *values) (saved int) {
	v.slack += other.mostMissed
	for k, theirs := range other.counts {
		ours, isNew := v.counterFor([]byte(k))
		ours.count += theirs.count
		if !isNew {
			saved++
		}
	}
	return saved
}

// forgetRareValues makes room by dropping at least half of the counters. They are ranked by count over the root of
// their cause's size. By count alone a small cause would lose everything to a large one's ids, and by share alone a
// crowd of single letters would push out what a large cause has in common.
func (t *Tally) forgetRareValues() {
	all := t.withFolded()
	rank := func(atMost int, c *cause) float64 { return float64(atMost) / math.Sqrt(float64(c.count)) }
	ranks := make([]float64, 0, t.values)
	for _, c := range all {
		for _, value := range c.values.counts {
			ranks = append(ranks, rank(value.count+value.missed, c))
		}
	}
	slices.Sort(ranks)
	median := ranks[len(ranks)/2]
	for _, c := range all {
		t.values -= c.values.forget(func(atMost int) bool { return rank(atMost, c) <= median })
	}
}

func (t *Tally) withFolded() []*cause {
	all := []*cause{&t.folded}
	for _, c := range t.causes {
		all = append(all, c)
	}
	return all
}

// key is a field as a filter spells it, a separator, a letter for the value's type, and the value as text.
type key string

const (
	separator = "\x00"
	anyItem   = "\x01" // stands for [] in a field, where a quoted name may hold those brackets but no control character

	textValue  = 's'
	otherValue = 'j' // a number, true, false or null, as JSON writes it
)

func (k key) field() string {
	field, _, _ := strings.Cut(string(k), separator)
	return field
}

func (k key) value() (kind byte, text string) {
	_, value, _ := strings.Cut(string(k), separator)
	return value[0], value[1:]
}

func (k key) inBody() bool { return strings.HasPrefix(string(k), "json") }
