package redrive

import (
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/topology"
)

// countLasts is how long a count is relied on; others publish to the queue too.
const countLasts = time.Second

// electionLasts is how long a quorum queue that suddenly seems empty is disbelieved.
const electionLasts = 5 * time.Second

// target is a queue that a run sends to.
type target struct {
	name     string
	missing  bool
	queue    mgmt.Queue
	settings mgmt.Settings

	ready, consumers      broker.Opt[int64] // unknown where the user may not ask
	countedAt, answeredAt time.Time
	sent                  load // since then
	largest               int64
	used                  bool

	closed atomic.Pointer[string] // why it is sent no more
}

// load is an amount of messages. Bytes count bodies, as max-length-bytes does.
type load struct{ count, bytes int64 }

func (l load) with(m *move) load { return load{l.count + 1, l.bytes + int64(len(m.copy.Body))} }

// target looks a queue up the first time that it is asked for.
func (p *planner) target(name string) (*target, error) {
	if t, ok := p.targets[name]; ok {
		return t, nil
	}
	t := &target{name: name}
	if p.topology != nil {
		if t.missing = !p.topology.Has(topology.QueueNode(name)); t.missing {
			return t, nil // not kept: every message could name another
		}
		t.describe(p.topology)
	}
	p.targets[name] = t
	return t, t.count(p.gauge)
}

func (t *target) describe(from *topology.Topology) {
	if q, ok := from.Queue(t.name); ok {
		t.queue, t.settings = q, from.Settings(t.name)
	}
}

// count asks the queue itself. All that was sent must have been confirmed.
func (t *target) count(gauge *broker.Gauge) error {
	ready, consumers, err := gauge.Depth(t.name)
	t.countedAt = time.Now()
	// A quorum queue that is electing a leader is said to have no messages and no consumers.
	silent := err == nil && t.queue.Type == mgmt.Quorum && ready+consumers == 0 && t.ready.Value+t.sent.count > 0
	if !silent {
		t.answeredAt = t.countedAt
	}
	switch {
	case silent && time.Since(t.answeredAt) < electionLasts: // the last count stands
	case err == nil:
		t.ready, t.consumers, t.sent = broker.Some(int64(ready)), broker.Some(int64(consumers)), load{}
	case errors.Is(err, broker.ErrNotFound):
		t.missing = true
		t.close(t.gone())
	case errors.Is(err, broker.ErrForbidden), t.queue.Exclusive:
		t.ready, t.consumers = t.queue.Ready, t.queue.Consumers // these lag, so what was sent goes on counting
	default:
		return err
	}
	return nil
}

func (t *target) close(why string) { t.closed.CompareAndSwap(nil, &why) }

func (t *target) gone() string { return fmt.Sprintf("queue %s does not exist", t.name) }

func (t *target) unattended() bool { return t.consumers.Value == 0 && t.queue.Type != mgmt.Stream }

// limited reports whether the queue discards or refuses messages when it is full.
func (t *target) limited() bool {
	return t.queue.Type != mgmt.Stream && (t.settings.MaxLength.Set() || t.settings.MaxBytes.Set())
}

// holds reports whether this much more stays within the queue's length limits.
func (t *target) holds(more load) bool {
	length, bytes := t.settings.MaxLength, t.settings.MaxBytes
	return !t.limited() || t.ready.Known &&
		(!length.Set() || t.ready.Value+more.count <= length.Value) &&
		(!bytes.Set() || t.readyBytes(more)+more.bytes <= bytes.Value)
}

// readyBytes errs on the high side: only the statistics tell it, and they lag.
func (t *target) readyBytes(more load) int64 {
	q := t.queue
	if q.Ready == t.ready && q.ReadyBytes.Known && t.largest == 0 {
		return q.ReadyBytes.Value
	}
	each := max(t.largest, more.bytes/max(more.count, 1))
	if q.Ready.Value > 0 {
		each = max(each, q.ReadyBytes.Value/q.Ready.Value+1)
	}
	return each * t.ready.Value
}

// below reports whether the queue holds fewer than depth; 0 is no bound.
func (t *target) below(depth int) bool {
	return depth == 0 || t.queue.Type == mgmt.Stream || t.ready.Value+t.sent.count < int64(depth)
}

// admits reports whether m may be sent without counting the queue again.
func (t *target) admits(m *move, maxDepth int) bool {
	if !t.limited() && maxDepth == 0 {
		return true
	}
	return t.holds(t.sent.with(m)) && t.below(maxDepth) && time.Since(t.countedAt) < countLasts
}

func (t *target) limit() string {
	s := t.settings
	switch {
	case !s.MaxBytes.Set():
		return fmt.Sprintf("max-length %s, %s", human.Count(s.MaxLength.Value), s.Overflow.Value)
	case !s.MaxLength.Set():
		return fmt.Sprintf("max-length-bytes %s, %s", human.Bytes(s.MaxBytes.Value), s.Overflow.Value)
	}
	return fmt.Sprintf("max-length %s, max-length-bytes %s, %s", human.Count(s.MaxLength.Value), human.Bytes(s.MaxBytes.Value), s.Overflow.Value)
}

func (t *target) full() string {
	if t.settings.Overflow.Value == mgmt.DropHead {
		return fmt.Sprintf("%s has no room (%s), and would discard messages", t.name, t.limit())
	}
	return fmt.Sprintf("%s has no room (%s), and would refuse them", t.name, t.limit())
}

func (t *target) String() string {
	if t.queue.Type == mgmt.Stream { // which does not count its readers
		return t.name + " (a stream)"
	} else if !t.consumers.Known {
		return t.name + " (consumers unknown)"
	}
	return fmt.Sprintf("%s (%s)", t.name, human.Plural(t.consumers.Value, "consumer"))
}
