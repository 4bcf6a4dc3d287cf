package spool

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"

	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/state"
)

const (
	// memoryBound is what a store without a file may hold.
	memoryBound = 64 << 20
	// writeSize is what a store collects before it writes.
	writeSize = 256 << 10
	// checkEvery is how much is written between two looks at the disk, which others may be filling too.
	checkEvery = 16 << 20
)

type file interface {
	io.ReaderAt
	io.WriterAt
	io.Closer
}

// store is bytes that are added at the end: those in its file, and then those in its buffer.
type store struct {
	file   file // nil: there is only the buffer, and noDisk says why
	noDisk error
	folder string
	free   func() (int64, error)
	floor  int64 // the free space that is not to be touched

	// The writer alone uses these two.
	checked int64 // what was written when free was last asked
	spare   int64 // what could be written from there

	mu      sync.RWMutex
	written int64
	buffer  []byte
	closed  bool
}

// folders lists where a spool may be, best first.
func folders() []string { return append(state.Folders("spool"), os.TempDir()) }

func openStore(folders []string, reserve int64) *store {
	var first error
	for _, folder := range folders {
		s, err := openIn(folder, reserve)
		if err == nil {
			return s
		}
		first = cmp.Or(first, err)
	}
	return &store{noDisk: first}
}

// disk is what is known of the file system that a folder is on.
type disk struct {
	free     int64
	isMemory bool
}

func openIn(folder string, reserve int64) (*store, error) {
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return nil, err
	}
	d, err := diskOf(folder)
	switch {
	case err != nil:
		return nil, err
	case d.isMemory:
		return nil, fmt.Errorf("%s is itself in memory", folder)
	case (d.free-reserve)/2 < memoryBound:
		return nil, fmt.Errorf("%s has only %s free", folder, human.Bytes(d.free))
	}
	f, err := createNameless(filepath.Join(folder, "bolthole-"+state.NewID()+".spool"))
	if err != nil {
		return nil, err
	}
	free := func() (int64, error) {
		now, err := diskOf(folder)
		return now.free, err
	}
	return &store{file: f, folder: folder, free: free, floor: reserve + (d.free-reserve)/2}, nil
}

func (s *store) size() int64 {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.written + int64(len(s.buffer))
}

// append adds both parts or neither, and returns where they begin.
func (s *store) append(head, body []byte) (at int64, err error) {
	at, length := s.size(), len(head)+len(body)
	if s.file == nil && at+int64(length) > memoryBound {
		return 0, fmt.Errorf("only %s of messages is kept, since there is no disk for them (%w); "+
			"set %s to a writable folder on one", human.Bytes(memoryBound), s.noDisk, state.Env)
	}
	if s.file != nil && int(at-s.written)+length > writeSize {
		return at, s.write(head, body)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return 0, os.ErrClosed
	}
	if s.file == nil && s.buffer == nil {
		s.buffer = make([]byte, 0, memoryBound) // Growing would need twice that, and pages cost nothing until used.
	}
	s.buffer = append(append(s.buffer, head...), body...)
	return at, nil
}

// write puts the buffer in the file, and the two parts after it. If it fails, the store is as it was.
func (s *store) write(head, body []byte) error {
	end := s.written
	err := s.checkRoom(int64(len(s.buffer) + len(head) + len(body)))
	for _, part := range [][]byte{s.buffer, head, body} {
		if err == nil {
			_, err = s.file.WriteAt(part, end)
			end += int64(len(part))
		}
	}
	if failure, ok := errors.AsType[*os.PathError](err); ok {
		err = failure.Err // the file no longer has that path
	}
	if err != nil {
		return fmt.Errorf("no more messages can be kept in %s (%w); set %s to a folder with more room",
			s.folder, err, state.Env)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.written, s.buffer = end, s.buffer[:0]
	return nil
}

func (s *store) checkRoom(length int64) error {
	if s.written-s.checked+length <= s.spare {
		return nil
	}
	free, err := s.free()
	if err == nil && free-length < s.floor {
		return fmt.Errorf("its last %s is left for the broker and others", human.Bytes(free))
	}
	// A folder that has been removed cannot be asked, though its file can still be written.
	s.checked, s.spare = s.written, checkEvery
	if err == nil {
		s.spare = min(free-s.floor, checkEvery)
	}
	return nil
}

// readAt fills p, which must not reach past the store's size.
func (s *store) readAt(p []byte, at int64) error {
	s.mu.RLock()
	onDisk, closed := min(max(s.written-at, 0), int64(len(p))), s.closed
	if onDisk < int64(len(p)) && !closed {
		copy(p[onDisk:], s.buffer[at+onDisk-s.written:])
	}
	s.mu.RUnlock()
	if closed {
		return os.ErrClosed
	}
	if onDisk == 0 {
		return nil
	}
	_, err := s.file.ReadAt(p[:onDisk], at)
	return err
}

func (s *store) close() {
	s.mu.Lock()
	s.closed = true
	if s.file == nil {
		s.written, s.buffer = int64(len(s.buffer)), nil
	}
	s.mu.Unlock()
	if s.file != nil {
		_ = s.file.Close() // nothing in it is wanted any more
	}
}
