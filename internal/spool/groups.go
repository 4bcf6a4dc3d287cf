package spool

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"fmt"
	"hash/maphash"
	"io"
	"slices"
	"time"

	"github.com/bolthole-dev/bolthole/internal/letter"
)

// mostRemembered bounds the values that Groups knows it has written.
const mostRemembered = 4096

// Groups sorts letters into groups by a value. It takes 16 bytes of memory a letter and 8 a group, even if each letter
// has a value of its own: ids, times and values are in a Buffer. Values are told apart by a seeded 64-bit hash.
type Groups struct {
	buffer  *Buffer
	seed    maphash.Seed
	members []member
	written map[uint64]bool // the hashes of values that later records leave out
	scratch []byte

	order  []span // nil until the groups are first listed
	window *bufio.Reader
	next   int64 // where the window reads on
	err    error
}

type member struct {
	hash uint64
	at   int64 // of its record
}

// span is the members of one group, once they are sorted.
type span struct{ start, count uint32 }

// Group is the letters that share a value.
type Group struct {
	Value   string // "" for those that have none
	Count   int
	Oldest  time.Time // the earliest death; zero is unknown
	FirstID string

	of      *Groups
	members []member
}

// NewGroups returns no groups. It keeps their records in an empty buffer.
func NewGroups(buffer *Buffer) *Groups {
	return &Groups{buffer: buffer, seed: maphash.MakeSeed(), written: map[uint64]bool{}}
}

// Add counts a letter in the group of a value. It must not follow All.
func (g *Groups) Add(value string, l *letter.Letter) error {
	m := member{hash: maphash.String(g.seed, value), at: g.buffer.size}
	if g.written[m.hash] {
		value = ""
	} else if len(g.written) < mostRemembered {
		g.written[m.hash] = true
	}
	record := appendText(append(g.scratch[:0], 0, 0, 0, 0), l.ID)
	record = appendText(appendNumber(appendNumber(record, l.DiedAt.Unix()), int64(l.DiedAt.Nanosecond())), value)
	binary.BigEndian.PutUint32(record, uint32(len(record)-4))
	g.scratch = record
	err := g.buffer.Add(func(w io.Writer) error {
		_, err := w.Write(record)
		return err
	})
	if err == nil {
		g.members = append(g.members, m)
	}
	return err
}

// All yields the groups: the largest first, and those of one size as they first came. Check Err after it.
func (g *Groups) All(yield func(Group) bool) {
	if g.order == nil {
		g.sort()
	}
	for _, s := range g.order {
		group := Group{Count: int(s.count), of: g, members: g.members[s.start:][:s.count]}
		for i, m := range group.members {
			id, died, value := g.read(m)
			if i == 0 {
				group.FirstID, group.Value = string(id), string(value)
			}
			if !died.IsZero() && (group.Oldest.IsZero() || died.Before(group.Oldest)) {
				group.Oldest = died
			}
		}
		if g.err != nil || !yield(group) {
			return
		}
	}
}

// IDs yields the ids of the group's letters, in their order.
func (g Group) IDs(yield func(string) bool) {
	if g.Count == 1 {
		yield(g.FirstID)
		return
	}
	for _, m := range g.members {
		if id, _, _ := g.of.read(m); g.of.err != nil || !yield(string(id)) {
			return
		}
	}
}

// Err is what has cut All or IDs short, if anything has.
func (g *Groups) Err() error { return g.err }

func (g *Groups) sort() {
	slices.SortFunc(g.members, func(a, b member) int {
		return cmp.Or(cmp.Compare(a.hash, b.hash), cmp.Compare(a.at, b.at))
	})
	g.order = make([]span, 0, len(g.members)) // Pages that stay unused cost nothing.
	for i, m := range g.members {
		if i == 0 || m.hash != g.members[i-1].hash {
			g.order = append(g.order, span{start: uint32(i)})
		}
		g.order[len(g.order)-1].count++
	}
	slices.SortFunc(g.order, func(a, b span) int {
		return cmp.Or(cmp.Compare(b.count, a.count), cmp.Compare(g.members[a.start].at, g.members[b.start].at))
	})
	g.window = bufio.NewReaderSize(g.buffer.Reader(), 1<<10)
}

// read returns a member's record, which lasts until the next. Records that are close together take one read of the disk.
func (g *Groups) read(m member) (id []byte, died time.Time, value []byte) {
	if gap := m.at - g.next; gap >= 0 && gap <= int64(g.window.Buffered()) {
		_, _ = g.window.Discard(int(gap))
	} else {
		g.window.Reset(io.NewSectionReader(g.buffer.Reader(), m.at, g.buffer.size-m.at))
	}
	record := g.scratch[:4] // It has room for the largest record, having been each of them.
	_, err := io.ReadFull(g.window, record)
	if err == nil {
		record = record[:min(int(binary.BigEndian.Uint32(record)), cap(record))]
		_, err = io.ReadFull(g.window, record)
	}
	g.next = m.at + 4 + int64(len(record))
	d := decoder{rest: record}
	id, died, value = d.bytes(), time.Unix(d.number(), d.number()), d.bytes()
	if err = cmp.Or(err, d.err); err != nil {
		g.err = fmt.Errorf("cannot read the groups back from the spool: %w", err)
	}
	return id, died, value
}
