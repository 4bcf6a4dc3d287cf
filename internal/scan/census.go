package scan

import (
	"encoding/binary"
	"slices"

	"github.com/bolthole-dev/bolthole/internal/message"
)

// census counts messages by fingerprint. It is all that a scan keeps of each message, so its size decides how deep a
// queue fits in a small pod: about 12 bytes an entry, where a plain map takes 35. The zero value is empty.
type census struct {
	buckets map[uint16][]censusEntry // by the first two bytes of a fingerprint
	total   int
}

type censusEntry struct {
	rest  uint32 // the other four
	count uint32
}

func split(f message.Fingerprint) (bucket uint16, rest uint32) {
	return binary.BigEndian.Uint16(f[:2]), binary.BigEndian.Uint32(f[2:])
}

func (c *census) find(f message.Fingerprint) *censusEntry {
	bucket, rest := split(f)
	entries := c.buckets[bucket]
	for i := range entries {
		if entries[i].rest == rest {
			return &entries[i]
		}
	}
	return nil
}

// add counts one more, and returns how many there are now.
func (c *census) add(f message.Fingerprint) int {
	c.total++
	if e := c.find(f); e != nil {
		e.count++
		return int(e.count)
	}
	if c.buckets == nil {
		c.buckets = map[uint16][]censusEntry{}
	}
	bucket, rest := split(f)
	entries := c.buckets[bucket]
	if len(entries) == cap(entries) { // append would double it
		entries = append(make([]censusEntry, 0, len(entries)+len(entries)/4+2), entries...)
	}
	c.buckets[bucket] = append(entries, censusEntry{rest, 1})
	return 1
}

// remove counts one fewer, and reports whether there was one.
func (c *census) remove(f message.Fingerprint) bool {
	e := c.find(f)
	if e == nil || e.count == 0 {
		return false
	}
	e.count--
	c.total--
	return true
}

func (c *census) has(f message.Fingerprint) bool {
	e := c.find(f)
	return e != nil && e.count > 0
}

// each visits every fingerprint that is counted, in no order.
func (c *census) each(visit func(message.Fingerprint) bool) {
	for bucket, entries := range c.buckets {
		for _, e := range entries {
			var f message.Fingerprint
			binary.BigEndian.PutUint16(f[:2], bucket)
			binary.BigEndian.PutUint32(f[2:], e.rest)
			if e.count > 0 && !visit(f) {
				return
			}
		}
	}
}

func (c *census) clone() census {
	clone := census{buckets: make(map[uint16][]censusEntry, len(c.buckets)), total: c.total}
	for bucket, entries := range c.buckets {
		clone.buckets[bucket] = slices.Clone(entries)
	}
	return clone
}
