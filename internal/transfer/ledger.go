package transfer

import (
	"cmp"
	"slices"
	"sync"

	"github.com/bolthole-dev/bolthole/internal/journal"
	"github.com/bolthole-dev/bolthole/internal/originals"
	"github.com/bolthole-dev/bolthole/internal/state"
)

// mostUnwrittenAcks is how many acks a broker that dies may not have written yet: a
// classic queue's journal holds this many before it is flushed.
const mostUnwrittenAcks = 32_768

// Loss says how the connection that held the originals ended, and so which acks may not have lasted.
type Loss int

// The losses.
const (
	NoLoss Loss = iota
	// LastAcks means that the connection to a quorum queue was cut. The queue may have missed the last two commits of
	// acks.
	LastAcks
	// RecentAcks means that the broker died, and has forgotten any acks that it had not written to disk.
	RecentAcks
)

// record is the files of a run, which the ledgers of all its sources share.
type record struct {
	mu         sync.Mutex      // guards those ledgers too
	journal    *journal.Writer // nil if it could not be begun
	journalErr error
	backup     *state.Backup
	originals  *originals.Writer // nil until a move has one
	current    journal.Place     // the source that the journal's lines now tell of
	movedInAll int
}

// ledger knows which messages are on their way, and keeps the journal in step.
// Whatever is still open when a run ends is in doubt. It is safe for concurrent use.
type ledger struct {
	*record
	source journal.Place
	open   map[string][]*Move // moves that have begun and not ended, by id; identical messages can share one
	moved  int

	unlogged    []string   // ids that were copied, and are not yet in the journal
	recent      [][]string // the ids of the last acks, one list for each commit
	recentCount int
}

func idsOf(moves []*Move) []string {
	ids := make([]string, len(moves))
	for i, m := range moves {
		ids[i] = m.ID
	}
	return ids
}

func (l *ledger) noteJournalErr(err error) { l.journalErr = cmp.Or(l.journalErr, err) }

// JournalErr is the first failure of the journal, which is then missing or incomplete.
func (l *ledger) JournalErr() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.journalErr
}

// sending opens moves, and writes their ids to the journal before any of them is published.
func (l *ledger) sending(moves []*Move) {
	l.mu.Lock()
	defer l.mu.Unlock()
	messageIDs := make([]string, len(moves))
	for i, m := range moves {
		l.open[m.ID], messageIDs[i] = append(l.open[m.ID], m), m.MessageID
	}
	l.logCopied()
	if l.current != l.source {
		l.current = l.source
		l.noteJournalErr(l.journal.From(l.source))
	}
	l.noteJournalErr(l.journal.Sending(idsOf(moves), messageIDs))
}

func (l *ledger) logCopied() {
	if len(l.unlogged) > 0 {
		l.noteJournalErr(l.journal.Moved(l.unlogged))
		l.unlogged = l.unlogged[:0]
	}
}

func (l *ledger) backedUp(path string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.noteJournalErr(l.journal.Backup(path))
}

func (l *ledger) close(id string, which func(*Move) bool) {
	moves := l.open[id]
	if i := slices.IndexFunc(moves, which); len(moves) == 1 && i == 0 {
		delete(l.open, id)
	} else if i >= 0 {
		l.open[id] = slices.Delete(moves, i, i+1)
	}
}

// confirmed notes that a queue or the backup has the copy.
func (l *ledger) confirmed(m *Move) {
	l.mu.Lock()
	defer l.mu.Unlock()
	m.confirmed = true
}

// copied closes a move whose source keeps the original.
func (l *ledger) copied(m *Move) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.close(m.ID, func(other *Move) bool { return other == m })
	l.moved, l.unlogged = l.moved+1, append(l.unlogged, m.ID)
	l.movedInAll++
}

// Removed closes the moves whose originals have left their queue.
func (l *ledger) Removed(ids []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, id := range ids {
		l.close(id, func(m *Move) bool { return m.confirmed })
	}
	l.moved += len(ids)
	l.movedInAll += len(ids)
	l.recent, l.recentCount = append(l.recent, ids), l.recentCount+len(ids)
	for l.recentCount-len(l.recent[0]) >= mostUnwrittenAcks {
		l.recentCount -= len(l.recent[0])
		l.recent[0], l.recent = nil, l.recent[1:]
	}
	l.noteJournalErr(l.journal.Moved(ids))
}

// withdrawn closes moves that are known to have gone nowhere.
func (l *ledger) withdrawn(moves ...*Move) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, m := range moves {
		l.close(m.ID, func(other *Move) bool { return other == m })
	}
	l.noteJournalErr(l.journal.Stayed(idsOf(moves)))
}

// Moved is how many moves are complete.
func (l *ledger) Moved() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.moved
}

// MovedInAll is how many moves are complete, from all the sources of the run.
func (l *ledger) MovedInAll() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.movedInAll
}

// Unremoved returns the moves whose copy is safe and whose original has not left.
func (l *ledger) Unremoved() (moves []*Move) {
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

// Tally returns how many messages moved, and the sorted ids of those in doubt. Call it only once every publish and ack
// has its outcome.
func (l *ledger) Tally(loss Loss) (moved int, inDoubt []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	commits := map[Loss]int{LastAcks: min(2, len(l.recent)), RecentAcks: len(l.recent)}[loss]
	inDoubt = slices.Concat(l.recent[len(l.recent)-commits:]...)
	moved = l.moved - len(inDoubt)
	for _, twins := range l.open {
		inDoubt = append(inDoubt, idsOf(twins)...)
	}
	slices.Sort(inDoubt)
	return moved, inDoubt
}
