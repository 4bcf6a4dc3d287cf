package redrive

import (
	"sync"

	"github.com/bolthole-dev/bolthole/internal/opt"
)

// stays counts the selected messages that do not move. It is safe for concurrent use.
type stays struct {
	mu     sync.Mutex
	why    counts
	count  int
	offset opt.Opt[int64] // of a stream: every selected message up to here is copied
}

// add counts a message that did not move. The reason is "" for one that is in doubt.
func (s *stays) add(why string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.count++
	if why != "" {
		s.why[why]++
	}
}

// copied moves the offset on, unless an earlier message has stayed.
func (s *stays) copied(offset opt.Opt[int64]) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.count == 0 {
		s.offset = offset
	}
}

// done is how many messages are dealt with, and how many of those moved.
func (r *run) done() (done, moved int) {
	moved = r.transfer.Moved()
	r.stays.mu.Lock()
	defer r.stays.mu.Unlock()
	return moved + r.stays.count, moved
}
