package spool

import (
	"context"
	"io"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
)

// smallBuffer is what a Buffer keeps in memory before it looks for a disk.
const smallBuffer = 1 << 20

// Buffer keeps a command's output while messages are held, so that they never wait for whoever reads it. It has the
// disk, and the bounds, of a Spool. It is for one goroutine.
type Buffer struct {
	open  func() *store
	small []byte
	store *store // nil while all is in small
	size  int64  // of the entries that are whole
	err   error
}

// NewBuffer returns an empty Buffer, which leaves the disk space that the client's broker needs. Close must follow.
func NewBuffer(ctx context.Context, c *broker.Client) *Buffer {
	return &Buffer{open: func() *store {
		nodes, _ := mgmt.Of(c).Nodes(ctx) // Reserve presumes what is unknown.
		return openStore(folders(), Reserve(nodes))
	}}
}

// Reserve is the free space that a spool must leave. We may be on a node's own disk, where less than its limit would
// raise the alarm that blocks every publisher.
func Reserve(nodes []mgmt.Node) (reserve int64) {
	const presumed = 2 << 30 // a little over what the Kubernetes operator sets
	for _, node := range nodes {
		reserve = max(reserve, node.DiskLimit.Value)
	}
	if reserve == 0 {
		return presumed
	}
	return reserve
}

// FullError says why a Buffer has no room for more.
type FullError struct{ error }

// Add keeps all that write writes, or none of it. After an error it keeps no more, and what it has can still be read.
func (b *Buffer) Add(write func(io.Writer) error) error {
	if b.err != nil {
		return b.err
	}
	if err := write(appender{b}); b.err == nil {
		b.err = err
	}
	switch {
	case b.err != nil:
	case b.store != nil:
		b.size = b.store.size()
	default:
		b.size = int64(len(b.small))
	}
	return b.err
}

// appender keeps its first error in its Buffer, so that an entry's writer need not check each write.
type appender struct{ *Buffer }

func (a appender) Write(p []byte) (int, error) {
	if a.err != nil {
		return 0, a.err
	}
	if a.store == nil && len(a.small)+len(p) <= smallBuffer {
		a.small = append(a.small, p...)
		return len(p), nil
	}
	s := a.store
	if s == nil {
		s = a.open()
	}
	if _, err := s.append(a.small, p); err != nil {
		if a.store == nil {
			s.close()
		}
		a.err = &FullError{err}
		return 0, a.err
	}
	a.store, a.small = s, nil
	return len(p), nil
}

// Reader reads the entries that have been kept so far.
func (b *Buffer) Reader() *io.SectionReader { return io.NewSectionReader(contents{b}, 0, b.size) }

type contents struct{ *Buffer }

func (c contents) ReadAt(p []byte, at int64) (int, error) {
	if c.store == nil {
		return copy(p, c.small[at:]), nil
	}
	if err := c.store.readAt(p, at); err != nil {
		return 0, err
	}
	return len(p), nil
}

// Close frees the disk, and leaves the Buffer empty.
func (b *Buffer) Close() {
	if b.store != nil {
		b.store.close()
	}
	*b = Buffer{open: b.open}
}
