package redrive

import (
	"sync"

	"github.com/bolthole-dev/bolthole/internal/letter"
	"github.com/bolthole-dev/bolthole/internal/opt"
	"github.com/bolthole-dev/bolthole/internal/view"
)

// stays counts the selected messages that do not move. It is safe for concurrent use.
type stays struct {
	mu     sync.Mutex
	why    counts
	count  int
	offset opt.Opt[int64] // of a stream: every selected message up to here is copied

	transformed, ofStays view.Transformed // of the messages that moved, and of the others

	keepsIDs bool     // canaries are being sent ahead of the rest
	movedIDs []string // of those
}

// add counts a message that did not move. The reason is "" for one that is in doubt.
func (s *stays) add(why string, transformed view.Transformed) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.count++
	s.ofStays.Add(transformed)
	if why != "" {
		s.why[why]++
	}
}

// reset forgets the messages that have stayed, and returns their number.
func (s *stays) reset() (count int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	count, s.count, s.why, s.ofStays = s.count, 0, counts{}, view.Transformed{}
	return count
}

// copied notes a confirmed copy. It moves the offset on, unless an earlier message has stayed.
func (s *stays) copied(l *letter.Letter, transformed view.Transformed) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.transformed.Add(transformed)
	if s.count == 0 {
		s.offset = l.Offset
	}
	if s.keepsIDs {
		s.movedIDs = append(s.movedIDs, l.ID)
	}
}

// done is how many of the source's messages are dealt with, and how many of those moved.
func (r *run) done() (done, moved int) {
	moved = r.transfer.Moved()
	r.stays.mu.Lock()
	defer r.stays.mu.Unlock()
	return moved + r.stays.count, moved
}
