// Package transfer is the one way to write. For each message it journals, saves
// what must be saved, publishes, awaits the confirm, and only then acks.
// Redrives, drops, imports, undos and renewals differ only in the moves that they send.
package transfer

import (
	"context"
	"fmt"
	"os"
	"os/user"
	"slices"
	"time"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/broker/hold"
	"github.com/bolthole-dev/bolthole/internal/broker/publish"
	"github.com/bolthole-dev/bolthole/internal/journal"
	"github.com/bolthole-dev/bolthole/internal/message"
	"github.com/bolthole-dev/bolthole/internal/originals"
	"github.com/bolthole-dev/bolthole/internal/problem"
	"github.com/bolthole-dev/bolthole/internal/state"
)

// A chunk is what one line of the journal announces, and one sync of a backup covers.
const (
	ChunkMessages = 256
	ChunkBytes    = 8 << 20
)

// Original is a message that is held in its queue.
type Original interface {
	// Ack removes the message from its queue. The id goes to the receipt once the broker has taken the ack.
	Ack(id string, receipt hold.Receipt)
}

// Move is one message on its way. It has a Copy, a Backup or both.
type Move struct {
	ID        string
	MessageID string            // the publisher's, for the journal
	Copy      *message.Message  // published to its Exchange with its Key
	Backup    *message.Message  // synced to the backup first
	Original  Original          // nil where the source keeps its messages
	Undo      *originals.Record // written before the copy is sent, if not nil
	// Settled, if not nil, is told the outcome of a move that was sent, on another goroutine.
	Settled func(publish.Outcome)
	// Forks says that the copy may reach several queues, so that a refusal by one leaves it in doubt.
	Forks bool

	confirmed bool // the ledger's lock guards this
}

// Options say where a Transfer writes.
type Options struct {
	Run       journal.Start
	Publisher *publish.Publisher // nil if no move has a Copy
	// SourceErr is the failure of the connection that holds the originals. After
	// one they are back in their queue, and each further copy would be a duplicate.
	SourceErr func() error
	// NeedsJournal stops the transfer if its journal fails. Otherwise it goes on, and JournalErr returns the failure.
	NeedsJournal bool
}

// Transfer carries the moves of one run. One goroutine sends, and Finish must follow.
type Transfer struct {
	ledger
	opts Options
}

// NewRun names a run that begins now, and says who makes it and where.
func NewRun(c *broker.Client, action, source string) journal.Start {
	start := journal.Start{
		Run: state.NewID(), Action: action, Started: time.Now().UTC(), Source: source,
		BrokerUser: c.User(), Broker: c.Address(), Context: c.Profile().Context, Vhost: c.Vhost(),
		Flags: c.CommandFlags(),
	}
	// A container may know neither; history then shows them as unknown.
	if host, err := os.Hostname(); err == nil {
		start.Host = host
	}
	if who, err := user.Current(); err == nil {
		start.User = who.Username
	}
	return start
}

// New returns a Transfer that has written nothing.
func New(opts Options) *Transfer {
	only := journal.Place{Name: opts.Run.Source}
	return &Transfer{
		opts: opts, ledger: ledger{record: &record{current: only}, source: only, open: map[string][]*Move{}},
	}
}

// From returns a Transfer for one source of the run. It counts its own moves, and writes to the same journal and
// backup, which t begins and finishes. Before one sends, every move of the others must have its outcome.
func (t *Transfer) From(source journal.Place, publisher *publish.Publisher, sourceErr func() error) *Transfer {
	next := New(t.opts)
	next.record, next.opts.Publisher, next.opts.SourceErr = t.record, publisher, sourceErr
	if len(t.opts.Run.Sources) > 0 {
		next.source = source
	}
	return next
}

// Begin starts the journal.
func (t *Transfer) Begin() error {
	writer, err := journal.Begin(t.opts.Run)
	t.mu.Lock()
	t.journal = writer
	t.noteJournalErr(err)
	t.mu.Unlock()
	return t.checkJournal()
}

func (t *Transfer) checkJournal() error {
	if err := t.JournalErr(); err != nil && t.opts.NeedsJournal {
		return problem.New(problem.Refused, "a %s must keep a journal, but %w", t.opts.Run.Action, err)
	}
	return nil
}

// OpenBackup makes the file for the moves' backups. Send does so when it first needs it.
func (t *Transfer) OpenBackup() (err error) {
	if t.backup == nil {
		if t.backup, err = state.CreateBackup("backups", t.opts.Run.Run, t.opts.Run.Source); err != nil {
			return problem.New(problem.Refused, "the originals must be saved first, but %w", err)
		}
	}
	return nil
}

// BackupPath is where the backup is, or "" while it holds nothing.
func (t *Transfer) BackupPath() string { return t.backup.Path() }

// Send starts a chunk of moves, and returns how many it started. After an error, the rest stay where they are.
func (t *Transfer) Send(ctx context.Context, chunk []*Move) (started int, err error) {
	t.sending(chunk)
	t.keepOriginals(chunk)
	err = t.checkJournal()
	if err == nil {
		err = t.save(chunk)
	}
	if err != nil {
		t.withdrawn(chunk...)
		return 0, err
	}
	err = t.checkJournal()
	for err == nil && started < len(chunk) {
		if err = t.start(ctx, chunk[started]); err == nil {
			started++
		}
	}
	if err != nil {
		// Where the backup is a move's only copy, that copy exists now, so the move stays in doubt.
		t.withdrawn(slices.DeleteFunc(slices.Clone(chunk[started:]), func(m *Move) bool { return m.Copy == nil })...)
	}
	return started, err
}

// keepOriginals counts a failure as one of the journal, since the moves can do without it.
func (t *Transfer) keepOriginals(chunk []*Move) {
	var records []*originals.Record
	for _, m := range chunk {
		if m.Undo != nil {
			records, m.Undo = append(records, m.Undo), nil
		}
	}
	if len(records) == 0 || t.JournalErr() != nil {
		return
	}
	var err error
	if t.originals == nil {
		t.originals, err = originals.Create(t.opts.Run.Run)
	}
	if err == nil {
		err = t.originals.Write(records)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.noteJournalErr(err)
}

func (t *Transfer) save(chunk []*Move) error {
	var saved []message.Message
	for _, m := range chunk {
		if m.Backup != nil {
			saved = append(saved, *m.Backup)
		}
	}
	if len(saved) == 0 {
		return nil
	}
	if err := t.OpenBackup(); err != nil {
		return err
	}
	first := t.backup.Path() == ""
	t.backup.Queue, t.backup.Vhost = t.source.Name, t.source.Vhost
	if err := t.backup.Save(saved); err != nil {
		return fmt.Errorf("stopped before removing anything unsaved: %w", err)
	}
	if first {
		t.backedUp(t.backup.Path())
	}
	return nil
}

func (t *Transfer) start(ctx context.Context, m *Move) error {
	if m.Copy == nil { // its copy is the backup, whatever has become of the source since
		t.settle(m, publish.Confirmed)
		return nil
	}
	if err := t.opts.SourceErr(); err != nil {
		return err
	}
	return t.opts.Publisher.Send(ctx, *m.Copy, func(outcome publish.Outcome) { t.settle(m, outcome) })
}

// settle acts on the outcome of a publish. A move that stays open is in doubt.
func (t *Transfer) settle(m *Move, outcome publish.Outcome) {
	if m.Settled != nil {
		m.Settled(outcome)
	}
	m.Copy, m.Backup, m.Settled = nil, nil, nil // the ledger keeps the move until its ack is taken
	switch {
	case outcome == publish.Confirmed && m.Original == nil:
		t.copied(m)
	case outcome == publish.Confirmed:
		t.confirmed(m)
		m.Original.Ack(m.ID, t)
	case outcome == publish.Unroutable, outcome == publish.Rejected && !m.Forks:
		t.withdrawn(m)
	}
}

// Flush waits for the outcome of all that was sent, and returns what ended the publishing, if anything has.
func (t *Transfer) Flush() error {
	if t.opts.Publisher == nil {
		return nil
	}
	err := t.opts.Publisher.Flush()
	t.mu.Lock()
	defer t.mu.Unlock()
	t.logCopied()
	return err
}

// Finish closes the backup and records the end, if the journal was begun. Call it only once every publish and ack has
// its outcome.
func (t *Transfer) Finish(end journal.End) {
	t.backup.Close()
	t.originals.Close()
	end.Backup = t.backup.Path()
	t.mu.Lock()
	defer t.mu.Unlock()
	t.noteJournalErr(t.journal.Finish(end))
}
