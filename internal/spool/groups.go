package spool

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"fmt"
	"hash/maphash"
	"io"
	"runtime"
	"slices"
	"time"

	"github.com/bolthole-dev/bolthole/internal/letter"
	"github.com/bolthole-dev/bolthole/internal/packed"
)

// mostRemembered bounds the values that Groups knows it has written.
const mostRemembered = 4096

// Groups sorts letters into groups by a value, even if each has one of its own. Ids, times and values are in a Buffer.
// Listing the groups takes 16 bytes of memory a letter and 8 a group, but not until the read has freed its own. Values
// are told apart by a seeded 64-bit hash.
type Groups struct {
	buffer  *Buffer
	seed    maphash.Seed
	count   int
	written map[uint64]bool // the hashes of values that later records leave out
	scratch []byte

	// These are nil until the groups are first listed.
	members []member
	order   []span
	window  *bufio.Reader
	next    int64 // where the window reads on
	err     error
}

// record is what the buffer has of a letter, after the record's length.
type record struct {
	hash      uint64
	id, value []byte
	died      time.Time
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
	hash := maphash.String(g.seed, value)
	if g.written[hash] {
		value = ""
	} else if len(g.written) < mostRemembered {
		g.written[hash] = true
	}
	data := packed.AppendNumber(append(g.scratch[:0], 0, 0, 0, 0), int64(hash))
	data = packed.AppendText(packed.AppendText(data, l.ID), value)
	data = packed.AppendNumber(packed.AppendNumber(data, l.DiedAt.Unix()), int64(l.DiedAt.Nanosecond()))
	binary.BigEndian.PutUint32(data, uint32(len(data)-4))
	g.scratch = data
	err := g.buffer.Add(func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
	if err == nil {
		g.count++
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
			r := g.read(m.at)
			if i == 0 {
				group.FirstID, group.Value = string(r.id), string(r.value)
			}
			if !r.died.IsZero() && (group.Oldest.IsZero() || r.died.Before(group.Oldest)) {
				group.Oldest = r.died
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
		if r := g.of.read(m.at); g.of.err != nil || !yield(string(r.id)) {
			return
		}
	}
}

// Err is what has cut All or IDs short, if anything has.
func (g *Groups) Err() error { return g.err }

func (g *Groups) sort() {
	runtime.GC() // What the read kept of each message can then be used again.
	g.window, g.members = bufio.NewReaderSize(g.buffer.Reader(), 1<<10), make([]member, g.count)
	for i := range g.members {
		at := g.next
		g.members[i] = member{g.read(at).hash, at}
	}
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
}

// read returns a record, which lasts until the next. Records that are close together take one read of the disk.
func (g *Groups) read(at int64) record {
	if gap := at - g.next; gap >= 0 && gap <= int64(g.window.Buffered()) {
		_, _ = g.window.Discard(int(gap))
	} else {
		g.window.Reset(io.NewSectionReader(g.buffer.Reader(), at, g.buffer.size-at))
	}
	data := g.scratch[:4] // It has room for the largest record, having been each of them.
	_, err := io.ReadFull(g.window, data)
	if err == nil {
		data = data[:min(int(binary.BigEndian.Uint32(data)), cap(data))]
		_, err = io.ReadFull(g.window, data)
	}
	g.next = at + 4 + int64(len(data))
	d := packed.Decoder{Rest: data}
	r := record{hash: uint64(d.Number()), id: d.Bytes(), value: d.Bytes(), died: time.Unix(d.Number(), d.Number())}
	if err = cmp.Or(err, d.Err); err != nil && g.err == nil {
		g.err = fmt.Errorf("cannot read the groups back from the spool: %w", err)
	}
	return r
}
