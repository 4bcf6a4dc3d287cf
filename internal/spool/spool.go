// Package spool keeps the letters of a read on disk, so that they can be gone through
// again and again with neither the broker nor much memory. Its file has no name, and so
// cannot outlive the process.
package spool

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"iter"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/bolthole-dev/bolthole/internal/letter"
)

var errDamaged = errors.New("the spool is damaged; read the queue again")

// Ref stands for a letter in a Spool. Later letters have greater refs.
type Ref int64

// Spool is a list of letters that only grows. One goroutine may add to it while others read.
type Spool struct {
	store   *store
	scratch []byte
	known   map[place]int // an index into sources

	redacted atomic.Bool

	mu      sync.RWMutex
	sources []source
}

type place struct{ vhost, queue string }

// source is what the letters of one queue have in common.
type source struct {
	place
	parser letter.Parser
}

// New opens a spool in the state folder, or else in the temporary one. That disk may be the broker's, so the spool
// takes at most half of what is free beyond reserve. Where no disk will do, it keeps what fits in a little memory.
func New(reserve int64) *Spool { return on(openStore(folders(), reserve)) }

func on(s *store) *Spool { return &Spool{store: s, known: map[place]int{}} }

// A record is the sizes of a letter's head and body, then its head, and then its body.
const sizesLength = 8

// Add keeps a letter. Its error says why there is no room for it; the letters before it can still be read.
func (s *Spool) Add(l *letter.Letter) (Ref, error) {
	from := place{l.Vhost, l.Queue}
	index, ok := s.known[from]
	if !ok {
		index, s.known[from] = len(s.known), len(s.known)
		s.redacted.CompareAndSwap(false, l.Redacted())
		s.mu.Lock()
		s.sources = append(s.sources, source{from, l.Parser()})
		s.mu.Unlock()
	}
	s.scratch = appendHead(append(s.scratch[:0], make([]byte, sizesLength)...), index, l)
	binary.BigEndian.PutUint32(s.scratch, uint32(len(s.scratch)-sizesLength))
	binary.BigEndian.PutUint32(s.scratch[4:], uint32(len(l.Message.Body)))
	at, err := s.store.append(s.scratch, l.Message.Body)
	return Ref(at), err
}

// Letter reads a letter back, as it was added.
func (s *Spool) Letter(ref Ref) (*letter.Letter, error) {
	o, err := s.read(ref, false)
	return o.Letter, err
}

// Letters reads letters back one at a time. It ends after an error, which may be that of ctx.
func (s *Spool) Letters(ctx context.Context, refs []Ref) iter.Seq2[*letter.Letter, error] {
	return func(yield func(*letter.Letter, error) bool) {
		for _, ref := range refs {
			l, err := s.Letter(ref)
			err = cmp.Or(ctx.Err(), err)
			if !yield(l, err) || err != nil {
				return
			}
		}
	}
}

// outlineBody is as much of a body as an Outline has.
const outlineBody = 16 << 10

// Outline is a letter that is only for showing: it has no redacted value, and its body may be just the start of the
// real one.
type Outline struct {
	*letter.Letter
	Size int // of the whole body
	Cut  bool
}

// Outline reads what a list shows of a letter. It takes no longer for a large one, unless that must be redacted.
func (s *Spool) Outline(ref Ref) (Outline, error) {
	if !s.redacted.Load() {
		return s.read(ref, true)
	}
	o, err := s.read(ref, false)
	if err != nil {
		return o, err
	}
	o.Letter = o.Shown()
	body := o.Message.Body
	o.Message.Body, o.Cut = slices.Clone(body[:min(len(body), outlineBody)]), len(body) > outlineBody
	return o, nil
}

func (s *Spool) read(ref Ref, outline bool) (Outline, error) {
	record, size, err := s.record(ref, outline)
	if err != nil {
		return Outline{}, fmt.Errorf("cannot read a message back from the spool: %w", err)
	}
	headEnd := sizesLength + int(binary.BigEndian.Uint32(record))
	h, err := decodeHead(record[sizesLength:headEnd])
	s.mu.RLock()
	sources := s.sources
	s.mu.RUnlock()
	if err != nil || h.source >= len(sources) {
		return Outline{}, errDamaged
	}
	from := sources[h.source]
	h.message.Body = slices.Clip(record[headEnd:])
	var l *letter.Letter
	if len(h.message.Body) < size {
		l = h.withoutParsing()
	} else {
		l = from.parser.Parse(from.queue, h.message)
	}
	l.ID, l.Vhost, l.Queue, l.ReturnsLeft, l.Offset = h.id, from.vhost, from.queue, h.returnsLeft, h.offset
	return Outline{l, size, len(h.message.Body) < size}, nil
}

// record reads a record, or as much of it as an outline needs, and gives the size of its whole body.
func (s *Spool) record(ref Ref, outline bool) (record []byte, size int, err error) {
	const usual = 2 << 10 // most records take one read
	record, rest := make([]byte, usual), s.store.size()-int64(ref)
	if ref < 0 || rest < sizesLength {
		return nil, 0, errDamaged
	}
	record = record[:min(usual, rest)]
	if err := s.store.readAt(record, int64(ref)); err != nil {
		return nil, 0, err
	}
	size = int(binary.BigEndian.Uint32(record[4:]))
	length := sizesLength + int(binary.BigEndian.Uint32(record)) + size
	if int64(length) > rest {
		return nil, 0, errDamaged
	}
	if outline {
		length -= max(size-outlineBody, 0)
	}
	have := len(record)
	if length <= have {
		return record[:length], size, nil
	}
	whole := make([]byte, length)
	copy(whole, record)
	return whole, size, s.store.readAt(whole[have:], int64(ref)+int64(have))
}

// Close frees the spool's disk. Reading fails from then on.
func (s *Spool) Close() { s.store.close() }
