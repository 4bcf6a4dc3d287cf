package redrive

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/opt"
	"github.com/bolthole-dev/bolthole/internal/topology"
	"github.com/bolthole-dev/bolthole/redrive/internal/planner"
)

const (
	// countValidFor is how long a count is relied on; others publish to the queue too.
	countValidFor = time.Second
	// longestElection is how long a quorum queue that suddenly seems empty is disbelieved.
	longestElection = 5 * time.Second
	// statisticsLag covers a quorum queue's tick, the collection of its count, and then that of its bytes.
	statisticsLag = 3 * mgmt.QuorumTick
)

// target is a queue that copies are sent to, or reach by expiry.
type target struct {
	planner.Room
	vhost                         string
	countedAt, answeredAt, sentAt time.Time

	// While nothing takes from the queue, it should hold readyAtStart plus confirmed. The audit sets discarded to the
	// number that it lacks.
	readyAtStart opt.Opt[int64]
	confirmed    atomic.Int64
	discarded    int64

	proven bool                   // its canaries have passed
	closed atomic.Pointer[string] // why it is sent no more
}

// target looks a queue up the first time that it is asked for.
func (s *survey) target(ctx context.Context, name string) (*target, error) {
	if t, ok := s.targets[name]; ok {
		return t, nil
	}
	t := &target{Room: planner.Room{Name: name}, vhost: s.client.Vhost()}
	t.describe(s.facts.Topology)
	s.targets[name] = t
	if t.Delays() {
		s.notice("waiting %s for %s to count its delayed messages", human.Duration(mgmt.QuorumTick), name)
		if err := sleep(ctx, mgmt.QuorumTick); err != nil {
			return nil, err
		}
	}
	err := s.recount(ctx, t)
	// With no consumer the queue does not change, so the lagging statistics will soon show its true size.
	for began := time.Now(); err == nil && t.NeedsStatistics() && t.Unattended() && time.Since(began) < statisticsLag; {
		s.notice("waiting for the broker's statistics to tell how many bytes %s holds", name)
		if err = sleep(ctx, 5*recountEvery); err == nil {
			err = s.recount(ctx, t)
		}
	}
	if t.Unattended() && !t.Count.Lags {
		t.readyAtStart = t.Count.Ready
	}
	return t, err
}

func (s *survey) notice(format string, args ...any) {
	if s.notify != nil {
		s.notify(fmt.Sprintf(format, args...))
	}
}

func (t *target) describe(from *topology.Topology) {
	if from == nil {
		return
	}
	if q, ok := from.Queue(t.Name); ok && t.Describe(q, from.Version()) {
		t.countedAt = time.Time{}
	}
}

// count asks a queue for its current counts. If the user may not, it uses the management API's, which lag.
func (s *survey) count(queue string) (planner.Count, error) {
	var listed mgmt.Queue
	if t := s.facts.Topology; t != nil {
		listed, _ = t.Queue(queue)
	}
	ready, consumers, err := s.gauge.Depth(queue)
	now := planner.Count{Ready: opt.Some(int64(ready)), Consumers: opt.Some(int64(consumers))}
	switch {
	case errors.Is(err, broker.ErrNotFound):
		return planner.Count{Missing: true}, nil
	case errors.Is(err, broker.ErrForbidden), errors.Is(err, broker.ErrExclusive):
		return planner.Count{Ready: listed.Ready, Consumers: listed.Consumers, Lags: true}, nil
	case err != nil:
		return now, err
	}
	// A quorum queue that is electing a leader is said to have no messages and no consumers.
	if t := s.targets[queue]; t != nil {
		if listed.Type != mgmt.Quorum || ready+consumers > 0 || t.Depth() == 0 {
			t.answeredAt = time.Now()
		} else if time.Since(t.answeredAt) < longestElection {
			now, now.Lags = t.Count, true
		}
	}
	return now, nil
}

// recount finds the room that a target has. All that was sent to it must have been confirmed.
func (s *survey) recount(ctx context.Context, t *target) error {
	now, err := s.count(t.Name)
	if err != nil {
		return err
	}
	if now.Missing {
		t.close(planner.Gone(t.Name))
	} else if t.Delays() || t.NeedsStatistics() && now.Ready.Value > 0 {
		if err := s.describeAfresh(ctx, t); err != nil {
			return err
		}
	}
	now.Lags = now.Lags || t.Delays() && time.Since(t.sentAt) < mgmt.QuorumTick
	now.At = time.Now()
	t.Recount(now)
	t.countedAt = now.At
	return nil
}

func (s *survey) describeAfresh(ctx context.Context, t *target) error {
	if s.facts.Topology == nil {
		return nil
	}
	q, err := mgmt.Of(s.client).Queue(ctx, t.Name)
	if err == nil {
		t.Describe(q, s.facts.Topology.Version())
	}
	return err
}

func (t *target) close(why string) { t.closed.CompareAndSwap(nil, &why) }

func (t *target) used() bool { return !t.sentAt.IsZero() }

// admits reports whether m may be sent without counting the queue again. A maxDepth of 0 is none.
func (t *target) admits(m *move, maxDepth int) bool {
	if !t.Limited() && maxDepth == 0 {
		return true
	}
	shallow := maxDepth == 0 || t.Stream() || t.Depth() < int64(maxDepth)
	return shallow && t.Takes(&m.Copy) && time.Since(t.countedAt) < countValidFor
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
