// Package demo plays small RabbitMQ systems, flaws included, on a real broker.
// It stands in for other people's applications, so it uses the AMQP and
// management clients directly and none of bolthole's safeguards.
package demo

import (
	"context"
	"fmt"
	"maps"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/problem"
)

// System is a topology with the applications that use it.
type System struct {
	Name     string
	Summary  string
	Look     []string // the arguments of a bolthole command that shows the trouble
	Recovery string   // what changes when the outage ends

	topology topology
	cast     func(*Running) []application // started in order
}

// Systems lists every system, the default first.
func Systems() []System {
	return []System{zoth(10 * time.Minute), zothHardened(), projects(10 * time.Second), payments(), orders(), shop()}
}

// Find returns the system with this name.
func Find(name string) (System, error) {
	var names []string
	for _, s := range Systems() {
		if s.Name == name {
			return s, nil
		}
		names = append(names, s.Name)
	}
	return System{}, problem.New(problem.Usage, "there is no demo system %q", name).
		Then("Use one of: %s, all", strings.Join(names, ", "))
}

// Start plays the named system in the vhost of opts, which must exist.
func Start(ctx context.Context, opts broker.Options, name string) (*Running, error) {
	s, err := Find(name)
	if err != nil {
		return nil, err
	}
	return s.Start(ctx, opts)
}

// Start declares the topology in the vhost of opts and returns once every
// application is connected and its opening traffic is sent. The system then
// runs until Stop, or until ctx ends.
func (s System) Start(ctx context.Context, opts broker.Options) (*Running, error) {
	r := &Running{System: s, opts: opts, outageOver: make(chan struct{}), counts: map[string]int{}}
	ctx, r.cancel = context.WithCancel(ctx)
	if err := r.start(ctx); err != nil {
		r.Stop()
		return nil, fmt.Errorf("start the %s demo: %w", s.Name, err)
	}
	return r, nil
}

// Running is a system being played. It begins in an outage.
type Running struct {
	System

	opts       broker.Options
	cancel     context.CancelFunc
	apps       sync.WaitGroup
	recovered  atomic.Bool
	outageOver chan struct{}

	mu     sync.Mutex
	counts map[string]int
}

func (r *Running) start(ctx context.Context) error {
	if err := r.topology.declare(ctx, r.opts); err != nil {
		return err
	}
	for _, app := range r.cast(r) {
		if err := r.launch(ctx, app); err != nil {
			return fmt.Errorf("%s: %w", app.name, err)
		}
	}
	return nil
}

// Stop disconnects the applications. Queues and messages stay.
func (r *Running) Stop() {
	r.cancel()
	r.apps.Wait()
}

// EndOutage repairs what the system's consumers depend on.
func (r *Running) EndOutage() {
	if !r.recovered.Swap(true) {
		close(r.outageOver)
	}
}

func (r *Running) inOutage() bool { return !r.recovered.Load() }

// Counts says how often the applications did each thing so far.
func (r *Running) Counts() map[string]int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return maps.Clone(r.counts)
}

func (r *Running) count(what string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.counts[what]++
}
