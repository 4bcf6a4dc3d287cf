package redrive

import (
	"slices"
	"sync"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/journal"
	"github.com/bolthole-dev/bolthole/internal/letter"
	"github.com/bolthole-dev/bolthole/internal/message"
)

// forgettable is how many acks a broker that dies may not have written yet: a
// classic queue's journal holds this many before it is flushed.
const forgettable = 32_768

// ledger knows which messages are on their way, and keeps the journal in step.
// Whatever is still open when a run ends is in doubt. It is safe for concurrent use.
type ledger struct {
	mu      sync.Mutex
	journal *journal.Writer
	open    map[string][]*move // by id, which twins can share
	moved   int
	stays   counts
	stayed  int

	copied      []string   // moved, and not yet in the journal
	recent      [][]string // the last acks, as they were committed
	recentCount int
	offset      broker.Opt[int64]
	gap         bool // a message before the latest was not copied
}

func newLedger() *ledger { return &ledger{open: map[string][]*move{}, stays: counts{}} }

func idsOf(moves []*move) []string {
	ids := make([]string, len(moves))
	for i, m := range moves {
		ids[i] = m.letter.ID
	}
	return ids
}

// sending opens moves. Its error is the journal's.
func (l *ledger) sending(moves []*move) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, m := range moves {
		l.open[m.letter.ID] = append(l.open[m.letter.ID], m)
	}
	if len(l.copied) > 0 {
		_ = l.journal.Moved(l.copied)
		l.copied = l.copied[:0]
	}
	return l.journal.Sending(idsOf(moves))
}

func (l *ledger) close(id string, which func(*move) bool) {
	moves := l.open[id]
	if i := slices.IndexFunc(moves, which); len(moves) == 1 && i == 0 {
		delete(l.open, id)
	} else if i >= 0 {
		l.open[id] = slices.Delete(moves, i, i+1)
	}
}

// confirmed notes that a queue or the backup has the copy, and lets go of the message.
func (l *ledger) confirmed(m *move) {
	l.mu.Lock()
	defer l.mu.Unlock()
	m.confirmed, m.copy, *m.letter = true, message.Message{}, letter.Letter{ID: m.letter.ID}
}

// copiedFrom closes a move whose source keeps the original.
func (l *ledger) copiedFrom(m *move) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.close(m.letter.ID, func(other *move) bool { return other == m })
	if l.moved, l.copied = l.moved+1, append(l.copied, m.letter.ID); !l.gap {
		l.offset = m.letter.Offset
	}
}

// removed closes the moves whose originals have left their queue.
func (l *ledger) removed(ids []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, id := range ids {
		l.close(id, func(m *move) bool { return m.confirmed })
	}
	l.moved += len(ids)
	l.recent, l.recentCount = append(l.recent, ids), l.recentCount+len(ids)
	for l.recentCount-len(l.recent[0]) >= forgettable {
		l.recentCount -= len(l.recent[0])
		l.recent[0], l.recent = nil, l.recent[1:]
	}
	_ = l.journal.Moved(ids)
}

// withdrawn closes moves that are known to have gone nowhere.
func (l *ledger) withdrawn(moves ...*move) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, m := range moves {
		l.close(m.letter.ID, func(other *move) bool { return other == m })
	}
	_ = l.journal.Stayed(idsOf(moves))
}

// stay counts a selected message that does not move; why is "" for one in doubt.
func (l *ledger) stay(why string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.stayed, l.gap = l.stayed+1, true; why != "" {
		l.stays[why]++
	}
}

// done is how many messages are dealt with, and how many of those moved.
func (l *ledger) done() (done, moved int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.moved + l.stayed, l.moved
}

// unacked returns the moves whose copy is safe and whose original has not left.
func (l *ledger) unacked() (moves []*move) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, twins := range l.open {
		for _, m := range twins {
			if m.confirmed {
				moves = append(moves, m)
			}
		}
	}
	return moves
}

// tally returns how many moved and which are in doubt, counting the acks of
// the last few commits as doubtful. Nothing may be on its way any more.
func (l *ledger) tally(doubtfulCommits int) (moved int, inDoubt []string) {
	inDoubt = slices.Concat(l.recent[max(len(l.recent)-doubtfulCommits, 0):]...)
	moved = l.moved - len(inDoubt)
	for _, twins := range l.open {
		inDoubt = append(inDoubt, idsOf(twins)...)
	}
	return moved, inDoubt
}
