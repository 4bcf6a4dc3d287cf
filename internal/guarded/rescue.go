package guarded

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/bolthole-dev/bolthole/internal/broker/hold"
	"github.com/bolthole-dev/bolthole/internal/journal"
	"github.com/bolthole-dev/bolthole/internal/message"
	"github.com/bolthole-dev/bolthole/internal/safe"
	"github.com/bolthole-dev/bolthole/internal/state"
	"github.com/bolthole-dev/bolthole/internal/transfer"
)

// rescueWindow is the most that is asked for at once while messages are at
// risk, and the most that waits to be synced.
const rescueWindow = 50

// MostUnsaved is how many messages at risk can be missing from the rescue file at a crash.
const MostUnsaved = 2 * rescueWindow

// rescue is a file of the messages that a crash could delete. They are saved as
// they arrive, and when the read ends only those that need it are kept.
type rescue struct {
	file     *state.Backup
	unsynced []message.Message
	count    int // messages given to the file, whether synced or not
	err      error
}

func (r *Read) openRescue() error {
	if r.rescue == nil {
		r.rescue = &rescue{}
		r.rescue.file, r.rescue.err = state.CreateBackup("rescued", state.NewID(), r.name())
	}
	return r.rescue.err
}

// save queues a message for the rescue file. If that fails, the end of the read says so.
func (r *Read) save(m *Message) {
	if r.openRescue() == nil && m.Unreadable == "" {
		r.rescue.unsynced = append(r.rescue.unsynced, m.Clone()) // the caller may change its headers
		r.rescue.count++
		m.saved = r.rescue.count
	}
}

// syncIf saves the unsynced messages if now is true, or if they fill a window.
func (f *rescue) syncIf(now bool) error {
	if f == nil {
		return nil
	}
	if f.err == nil && len(f.unsynced) > 0 && (now || len(f.unsynced) >= rescueWindow) {
		f.err = f.file.Save(f.unsynced)
		if f.err == nil {
			f.unsynced = nil
		}
	}
	if f.err != nil {
		return fmt.Errorf("stopped, since messages at risk cannot be saved: %w", f.err)
	}
	return nil
}

// closeRescue keeps the messages that the broker has deleted, or may have.
func (r *Read) closeRescue(back hold.Released) {
	f := r.rescue
	if f == nil {
		return
	}
	foreseen := r.verdict.Limit.Known && !back.Abrupt // After an orderly release, only doomed messages are lost.
	var rescued Rescued
	keep := map[int]bool{}
	for _, m := range r.watched {
		if !r.verdict.Doomed(m.spent) && (foreseen || !r.verdict.AtRisk(m.spent)) {
			continue
		}
		if m.saved > 0 && m.saved <= f.count-len(f.unsynced) {
			keep[m.saved] = true
		} else {
			rescued.Unsaved++
		}
	}
	rescued.Saved, rescued.Failure = len(keep), f.err
	rescued.Certain = foreseen && back.Ready.Known && r.arrivals(back) < 0
	if back.Abrupt && r.verdict.Limit.Known {
		rescued.Unseen = MostUnsaved
	}
	switch {
	case f.file == nil:
	case len(keep) == 0:
		f.file.Discard()
	default:
		rescued.File = f.file.Path()
		rescued.Restore = r.suggest("import", rescued.File, "--to-queue", r.name())
		rescued.Failure = cmp.Or(f.err, f.file.Keep(func(place int) bool { return keep[place] }))
	}
	if rescued.Saved+rescued.Unsaved > 0 {
		rescued.InCase = !r.verdict.Limit.Known
		rescued.DeadLettered = r.facts.Queue.Settings(r.facts.Version).DeadLetterExchange.Set()
		r.effects.Rescued = append(r.effects.Rescued, rescued)
		r.journalLoss(rescued)
	}
}

// journalLoss adds a read that has cost messages to the history, in case nobody saw its output.
func (r *Read) journalLoss(rescued Rescued) {
	effects := rescued.list(r.name())
	if !effects.Harmed() {
		return
	}
	start := transfer.NewRun(r.client, "rescue", r.name())
	start.Target, start.Reason = "a rescue file", "a read took messages to the delivery limit"
	writer, err := journal.Begin(start)
	r.effects.unrecorded(cmp.Or(err, writer.Finish(journal.End{
		Outcome: journal.Partial, Backup: rescued.File, Warnings: effects.Lines(), Effects: effects,
	})))
}

func (r *Read) suggest(words ...string) string {
	return safe.Command(slices.Concat([]string{"bolthole"}, words, r.client.CommandFlags())...)
}
