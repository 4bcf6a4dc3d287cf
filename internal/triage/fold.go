package triage

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"maps"
	"slices"
)

// weight is the most letters that the cause can have had. Ranking by it lets a cause that was once folded catch up.
func (c *cause) weight() int { return c.count + c.headStart }

// foldRareCauses makes room by giving up the lighter half of the causes.
func (t *Tally) foldRareCauses() {
	all := slices.SortedFunc(maps.Values(t.causes), func(a, b *cause) int {
		return cmp.Or(cmp.Compare(a.weight(), b.weight()), cmp.Compare(a.name, b.name))
	})
	for _, c := range all[:(len(all)+1)/2] {
		t.folded.count += c.count
		t.folded.unopened += c.unopened
		t.values -= t.folded.values.absorb(&c.values)
		t.places -= len(c.queues.counts) + len(c.origins.counts)
		t.foldedWeight = max(t.foldedWeight, c.weight())
		t.foldedNames.add(c.name)
		delete(t.causes, c.name)
	}
}

// nameSet is a Bloom filter. It proves that a cause which is first seen late has lost no letter to folding.
type nameSet []bool

const nameSetSize = 1 << 20

func (s *nameSet) add(name string) {
	if *s == nil {
		*s = make(nameSet, nameSetSize)
	}
	for _, slot := range slotsOf(name) {
		(*s)[slot] = true
	}
}

func (s nameSet) mayHave(name string) bool {
	return s != nil && !slices.ContainsFunc(slotsOf(name), func(slot uint32) bool { return !s[slot] })
}

func slotsOf(name string) []uint32 {
	digest := sha256.Sum256([]byte(name))
	slots := make([]uint32, 3)
	for i := range slots {
		slots[i] = binary.BigEndian.Uint32(digest[4*i:]) % nameSetSize
	}
	return slots
}
