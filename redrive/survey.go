package redrive

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/broker/publish"
	"github.com/bolthole-dev/bolthole/internal/problem"
	"github.com/bolthole-dev/bolthole/internal/safe"
	"github.com/bolthole-dev/bolthole/internal/scan"
	"github.com/bolthole-dev/bolthole/internal/topology"
	"github.com/bolthole-dev/bolthole/redrive/internal/planner"
)

const (
	// alarmWait is how long a run that has begun waits for a resource alarm to clear.
	alarmWait = 5 * time.Minute
	// refreshEvery is the least time between two looks at the bindings, policies and permissions.
	refreshEvery = time.Second
	// refreshShare keeps those looks to a twentieth of a run's time.
	refreshShare = 20
)

// survey gathers the facts about one vhost for the planner, and keeps them current. Every
// plan and every run makes its own, so a run relies on nothing that its plan has seen.
type survey struct {
	client *broker.Client
	drops  bool
	notify func(string)
	load   func() (*topology.Topology, error) // the topology, for a drop that turns out to need it

	gauge     *broker.Gauge
	publisher *publish.Publisher // nil for a drop, and for a plan that may not publish
	notes     []string           // what could not be checked
	closed    bool

	facts     planner.Facts
	targets   map[string]*target
	refreshAt time.Time
	refreshes int
}

// openSurvey connects to the vhost of a request's first source there. The caller must close the survey.
func openSurvey(ctx context.Context, c *broker.Client, req Request, first *scan.Source, toRun bool) (*survey, error) {
	gauge, err := c.OpenGauge(ctx)
	if err != nil {
		return nil, err
	}
	s := &survey{
		client: c, drops: req.Drop, notify: req.Notice, load: first.Topology, gauge: gauge,
		facts: planner.NewFacts(nil), targets: map[string]*target{},
	}
	if !req.Drop {
		err = s.prepare(ctx, req, toRun)
	}
	if err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

// lend has a source go by the survey's topology, and not load its own.
func (s *survey) lend(source *scan.Source) {
	source.Topology = func() (*topology.Topology, error) {
		if s.facts.Topology != nil {
			return s.facts.Topology, nil
		}
		return s.load()
	}
}

func (s *survey) prepare(ctx context.Context, req Request, toRun bool) error {
	began := time.Now()
	t, err := s.load()
	if err != nil && !errors.Is(err, broker.ErrNoAPI) && !errors.Is(err, broker.ErrForbidden) {
		return err
	}
	s.learn(t, began)
	if req.File == nil {
		s.noteAMQP10(ctx)
	}
	return s.openPublisher(ctx, toRun)
}

// noteAMQP10 warns that copies of AMQP 1.0 messages lose some fields. Such a message bears no mark, so the warning is
// given whenever an AMQP 1.0 client is connected.
func (s *survey) noteAMQP10(ctx context.Context) {
	if s.facts.Topology == nil {
		return
	}
	// A broker without statistics lists no protocols, and then there is nothing to go by.
	if connected, _ := mgmt.Of(s.client).AMQP10Connected(ctx); connected {
		s.notes = append(s.notes, planner.AMQP10Losses("AMQP 1.0 is in use in this vhost"))
	}
}

func (s *survey) openPublisher(ctx context.Context, toRun bool) (err error) {
	if !toRun && s.client.ReadOnly() {
		s.notes = append(s.notes, "read-only mode is on: permissions were not checked, and a run would be refused")
		return nil
	}
	var opts publish.Options
	if toRun {
		opts.AlarmWait = alarmWait
	}
	s.publisher, err = publish.Open(ctx, s.client, opts)
	if err != nil {
		return err
	}
	s.facts.Sizes = s.publisher.Sizes()
	switch err := s.publisher.Check(ctx, ""); {
	case errors.Is(err, broker.ErrForbidden): // other exchanges may be permitted
		return nil
	case !errors.Is(err, publish.ErrBlocked):
		return err
	case toRun:
		return problem.New(problem.Refused, "%w", err).
			Then("See what holds the memory or the disk: %s", s.suggest("doctor"))
	default:
		s.notes = append(s.notes, fmt.Sprintf("%v: permissions were not checked, and a run would be refused", err))
	}
	s.publisher.Close()
	s.publisher = nil
	return nil
}

// checkTarget refuses a target that was named and does not exist.
func (s *survey) checkTarget(ctx context.Context, req Request) error {
	t, queue, exchange := s.facts.Topology, req.ToQueue, req.ToExchange
	missing := func(kind, name, list string) error {
		err := problem.New(problem.Refused, "the target %s %q does not exist in vhost %q", kind, name, s.client.Vhost())
		if t != nil {
			err.Next = mgmt.Of(s.client).Elsewhere(ctx, name, kind)
		}
		return err.Then("See the %ss: %s", kind, s.suggest(list))
	}
	if queue != "" {
		count, err := s.count(queue)
		if err == nil && count.Missing {
			return missing("queue", queue, "queues")
		}
		return err
	}
	if exchange == "" || t != nil && t.Has(topology.ExchangeNode(exchange)) {
		return nil
	}
	if t == nil && s.publisher != nil {
		refusal, _, err := s.publisher.RefusalUnrouted(ctx, publish.Address{Exchange: exchange, Key: req.Key})
		if !errors.Is(refusal, broker.ErrNotFound) {
			return err
		}
	} else if t == nil {
		return nil
	}
	return missing("exchange", exchange, "graph")
}

func (s *survey) suggest(words ...string) string {
	return safe.Command(append(append([]string{"bolthole"}, words...), s.client.CommandFlags()...)...)
}

// refresh looks at the broker again, if that is due, and reports whether it did.
// Where the management API fails, its last answer still holds, and the error says so.
func (s *survey) refresh(ctx context.Context) (looked bool, stale error) {
	began, t := time.Now(), s.facts.Topology
	if s.drops || began.Before(s.refreshAt) {
		return false, nil
	}
	if t != nil {
		if now, err := topology.Load(ctx, s.client); err == nil {
			t = now
		} else {
			stale = err
		}
	}
	// A refused probe costs a line in the broker's log, so only probes that the broker accepted are repeated.
	maps.DeleteFunc(s.facts.Permissions, func(ask planner.MayPublish, answer planner.Permission) bool {
		return ask.Stateless && answer.Refusal == ""
	})
	maps.DeleteFunc(s.facts.Counts, func(_ string, count planner.Count) bool { return !count.Missing })
	s.learn(t, began)
	return true, stale
}

func (s *survey) learn(t *topology.Topology, began time.Time) {
	s.facts.Topology, s.refreshAt = t, time.Now().Add(max(refreshEvery, refreshShare*time.Since(began)))
	s.refreshes++
	for _, known := range s.targets {
		known.describe(t)
	}
}

func (s *survey) connected() bool { return !s.closed }

func (s *survey) close() {
	if s.closed {
		return
	}
	s.closed = true
	if s.publisher != nil {
		s.publisher.Close()
	}
	s.gauge.Close()
}
