package hold

import (
	"os"
	"os/user"
	"slices"
	"sync"
	"time"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/journal"
	"github.com/bolthole-dev/bolthole/internal/state"
)

// renewalChunk is how many renewals one line of the journal announces.
const renewalChunk = 256

// NewRun names a run that begins now, and says who makes it and where.
func NewRun(c *broker.Client, action, source string) journal.Start {
	start := journal.Start{
		Run: state.NewID(), Action: action, Started: time.Now().UTC(), Source: source,
		BrokerUser: c.User(), Broker: c.Address(), Vhost: c.Vhost(),
	}
	start.Host, _ = os.Hostname()
	if who, err := user.Current(); err == nil {
		start.User = who.Username
	}
	return start
}

// renewalRecord is a renewal's journal, so that even a killed read can name
// the messages that it may have left twice. It is safe for concurrent use.
type renewalRecord struct {
	journal *journal.Writer // nil where no folder is writable

	mu      sync.Mutex
	pending map[string]int // sent, and the original not yet removed
	moved   int
}

func recordRenewal(c *broker.Client, queue string) *renewalRecord {
	start := NewRun(c, "renew", queue)
	start.Target, start.Reason = "queue "+queue, "a read would have come close to the delivery limit"
	w, _ := journal.Begin(start)
	return &renewalRecord{journal: w, pending: map[string]int{}}
}

func (r *renewalRecord) announce(ids []string) { _ = r.journal.Sending(ids) }

func (r *renewalRecord) open(id string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.pending[id]++
}

func (r *renewalRecord) close(ids []string, renewed bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, id := range ids {
		if r.pending[id]--; r.pending[id] == 0 {
			delete(r.pending, id)
		}
	}
	if !renewed {
		_ = r.journal.Stayed(ids)
		return
	}
	r.moved += len(ids)
	_ = r.journal.Moved(ids)
}

// finish ends the record, if there is one, and returns the ids in doubt.
func (r *renewalRecord) finish(obstacle error) []string {
	if r == nil {
		return nil
	}
	ended := time.Now().UTC()
	end := journal.End{Outcome: journal.Done, Ended: &ended, Moved: r.moved, InDoubtIDs: []string{}, Warnings: []string{}}
	for id, count := range r.pending {
		end.InDoubtIDs = append(end.InDoubtIDs, slices.Repeat([]string{id}, count)...)
	}
	slices.Sort(end.InDoubtIDs)
	if end.InDoubt = len(end.InDoubtIDs); end.InDoubt > 0 || obstacle != nil {
		end.Outcome = journal.Partial
	}
	if obstacle != nil {
		end.Error = obstacle.Error()
	}
	_ = r.journal.Finish(end)
	return end.InDoubtIDs
}
