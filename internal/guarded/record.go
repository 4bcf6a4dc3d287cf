package guarded

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/lockedfile"

	"github.com/bolthole-dev/bolthole/internal/broker/hold"
	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/guard"
	"github.com/bolthole-dev/bolthole/internal/state"
)

const (
	recordFolder  = "reads"
	recordVersion = 1
)

// entry is the content of a record's file.
type entry struct {
	Version int `json:"version"`
	Reads   int `json:"reads"` // how many reads have begun; a change shows that another overlapped with ours
	guard.Past

	Hidden      int64     `json:"hidden,omitempty"` // messages that a delayed retry hid after the last read
	HiddenUntil time.Time `json:"hidden_until,omitzero"`
}

// record is what reads have done to one queue. A read is written down as a
// crash before it begins, and corrected when it ends well. A nil record keeps nothing.
type record struct {
	path     string
	err      error // the first failure; nothing is written after it
	before   entry // the file as this read found it
	begun    bool
	presumed entry // the file as this read has written it in advance, in case it is killed
}

// recordName is the same through every node. Each node of a cluster that was never named
// gives its own name as the cluster's, so there a replicated queue is known by its members.
func recordName(cluster, vhost string, q mgmt.Queue) string {
	if len(q.Members) > 1 && strings.Contains(cluster, "@") {
		cluster = strings.Join(slices.Sorted(slices.Values(q.Members)), " ")
	}
	return fileName(cluster, vhost, q.Name)
}

func openRecord(file string) *record {
	rec := &record{}
	rec.path, rec.err = state.Touch(recordFolder, file+".json")
	rec.update(func(e *entry) { rec.before = *e }) // writing it back shows that it can be written
	return rec
}

func (rec *record) update(change func(*entry)) {
	if rec.err != nil {
		return
	}
	rec.err = lockedfile.Transform(rec.path, func(text []byte) ([]byte, error) {
		e := entry{Version: recordVersion}
		err := json.Unmarshal(text, &e)
		if e.Version > recordVersion {
			return nil, fmt.Errorf("%s is in format version %d; a newer bolthole reads it", rec.path, e.Version)
		} else if err != nil && len(text) > 0 {
			return nil, fmt.Errorf("%s is damaged, and can be removed: %w", rec.path, err)
		}
		change(&e)
		return json.Marshal(e)
	})
}

func (rec *record) kept() bool     { return rec != nil && rec.err == nil }
func (rec *record) cutShort() bool { return rec != nil && rec.before.Unfinished > 0 }

func (rec *record) hidden() (count int64, until time.Time) {
	if rec == nil {
		return 0, until
	}
	return rec.before.Hidden, rec.before.HiddenUntil
}

// past is what still holds of earlier reads. Once a queue's TTL has passed, the messages that they saw are gone.
func (rec *record) past(s mgmt.Settings) guard.Past {
	if rec == nil {
		return guard.Past{}
	}
	if s.MessageTTL.Set() && time.Since(rec.before.At) > s.MessageTTL.Value {
		rec.clear()
	}
	return rec.before.Past
}

// clear forgets the reads of messages that are gone.
func (rec *record) clear() {
	if rec != nil {
		rec.before.Past = guard.Past{}
		rec.update(func(e *entry) { e.Past = guard.Past{} })
	}
}

// begin presumes that the read will be cut short, and so cost every message a return.
func (rec *record) begin(b guard.Budget, amqp10 bool) {
	if rec == nil {
		return
	}
	rec.begun = true
	rec.update(func(e *entry) {
		e.Reads, e.At, e.Unfinished, e.AMQP10 = e.Reads+1, time.Now().UTC(), e.Unfinished+1, e.AMQP10 || amqp10
		e.Spent += b.CrashCost
		rec.presumed = *e
	})
}

// raiseSpent raises the count that begin wrote, for a message that other readers have returned more often.
func (rec *record) raiseSpent(spent int64) {
	if rec != nil && spent > rec.presumed.Spent {
		rec.presumed.Spent = spent
		rec.update(func(e *entry) { e.Spent = max(e.Spent, spent) })
	}
}

// readOutcome is what a read that ended well has learned.
type readOutcome struct {
	spent    int64 // the most returns used by any message that it gave back
	whole    bool  // it saw every message that had been delivered before
	obstacle string
	consumer guard.ConsumerLimit
	hidden   int64
	until    time.Time
}

// finish replaces what begin presumed with what the read found.
func (rec *record) finish(found readOutcome) {
	rec.update(func(e *entry) {
		switch {
		case e.Reads != rec.presumed.Reads: // Another read has begun since, and what it wrote must not be lowered.
			e.Spent = max(e.Spent, found.spent)
		case found.whole:
			e.Spent, e.Obstacle, e.Break, e.Consumer = found.spent, "", "", guard.ConsumerLimit{}
		default:
			e.Spent = max(rec.before.Spent, found.spent)
		}
		e.At, e.Unfinished, e.Obstacle = time.Now().UTC(), 0, cmp.Or(found.obstacle, e.Obstacle)
		e.Consumer = cmp.Or(found.consumer, e.Consumer)
		if found.hidden > 0 {
			if time.Now().After(e.HiddenUntil) {
				e.Hidden = 0
			}
			e.Hidden, e.HiddenUntil = e.Hidden+found.hidden, found.until
		}
	})
}

// noteBreak notes a message whose delivery ends the connection.
func (rec *record) noteBreak(b *hold.Break) { rec.update(func(e *entry) { e.Break = b.Error() }) }
