package scan

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/problem"
	"github.com/bolthole-dev/bolthole/internal/safe"
	"github.com/bolthole-dev/bolthole/internal/topology"
)

// Scope says which queues are meant: those that are named, or else every dead-letter queue.
type Scope struct {
	Queues    []string
	Dead      bool // every dead-letter queue, and no retry lane
	AllVhosts bool // look in every vhost that the user may see, not only in the client's
}

// Several reports whether the scope is other than one queue, named in the client's vhost. It may still turn out to
// hold only one.
func (s Scope) Several() bool {
	return s.Dead || s.AllVhosts || slices.ContainsFunc(s.Queues, func(name string) bool { return name != s.Queues[0] })
}

// Check refuses a scope that names no queues, or names them in both ways.
func (s Scope) Check() error {
	switch {
	case s.Dead && len(s.Queues) > 0:
		return problem.New(problem.Usage, "--dead means every dead-letter queue, so no queue can be named beside it")
	case !s.Dead && len(s.Queues) == 0:
		return problem.New(problem.Usage, "no queue is named").
			Then("Name one or more, or give --dead for every dead-letter queue.")
	}
	return nil
}

// Place is a queue of a broker.
type Place struct{ Vhost, Name string }

// Resolved is the queues that a Scope meant at one moment.
type Resolved struct {
	Scope  Scope
	Places []Place // each once; as they were named, or else in order of vhost and name

	client     *broker.Client
	topologies map[string]*topology.Topology // by vhost; nil if none was needed, or there is no management API
}

// Resolve lists the queues of the scope, and reads no message. It fails if a named queue does not exist, or if there
// is no dead-letter queue. A queue that is named alone is not looked up until it is opened.
func (s Scope) Resolve(ctx context.Context, c *broker.Client) (*Resolved, error) {
	if s.AllVhosts {
		c = c.InVhost(broker.AllVhosts)
	}
	s.AllVhosts = c.Vhost() == broker.AllVhosts
	if err := s.Check(); err != nil {
		return nil, err
	}
	r := &Resolved{Scope: s, client: c}
	if !s.Several() {
		r.Places = []Place{{c.Vhost(), s.Queues[0]}}
		return r, nil
	}
	var err error
	_, r.topologies, err = topology.LoadEach(ctx, c, mgmt.Of(c).Queues)
	switch noAPI := errors.Is(err, broker.ErrNoAPI); {
	case noAPI && (s.Dead || s.AllVhosts):
		err = fmt.Errorf("cannot list the queues, so each must be named, in one vhost: %w", err)
	case err != nil && !noAPI:
	case s.Dead:
		err = r.findDead()
	default:
		err = r.findNamed(ctx)
	}
	if err != nil {
		return nil, err
	}
	return r, nil
}

func (r *Resolved) findDead() error {
	for _, vhost := range slices.Sorted(maps.Keys(r.topologies)) {
		t := r.topologies[vhost]
		for _, q := range t.Queues() {
			if t.Role(q.Name) == topology.DeadLetterQueue {
				r.Places = append(r.Places, Place{vhost, q.Name})
			}
		}
	}
	switch {
	case len(r.Places) > 0:
		return nil
	case r.Scope.AllVhosts:
		return problem.New(problem.Failed, "no vhost that this user may see has a dead-letter queue").
			Then("Name the queues instead.")
	}
	return problem.New(problem.Failed, "vhost %q has no dead-letter queue", r.client.Vhost()).
		Then("Name the queues instead, or add --all-vhosts to look in the others.")
}

func (r *Resolved) findNamed(ctx context.Context) error {
	var missing []string
	seen := map[string]bool{}
	for _, name := range r.Scope.Queues {
		if seen[name] {
			continue
		}
		seen[name] = true
		places, err := r.placesOf(ctx, name)
		if err != nil {
			return err
		}
		if len(places) == 0 {
			missing = append(missing, name)
		}
		r.Places = append(r.Places, places...)
	}
	if len(missing) == 0 {
		return nil
	}
	where := "any vhost that this user may see"
	if !r.Scope.AllVhosts {
		where = fmt.Sprintf("vhost %q", r.client.Vhost())
	}
	words := make([]string, len(missing))
	for i, name := range missing {
		words[i] = safe.Word(name)
	}
	failure := problem.New(problem.Failed, "%s %w in %s, so none was read: %s",
		human.Plural(len(missing), "queue"), broker.ErrNotFound, where, human.Few(words))
	if !r.Scope.AllVhosts {
		failure.Next = mgmt.Of(r.client).Elsewhere(ctx, missing[0], "queue")
	}
	return failure
}

// placesOf lists the queues that have a name. Without the management API it asks over AMQP.
func (r *Resolved) placesOf(ctx context.Context, name string) (places []Place, err error) {
	if r.topologies == nil {
		if _, _, err = r.client.Depth(ctx, name); errors.Is(err, broker.ErrNotFound) {
			return nil, nil
		}
		if errors.Is(err, broker.ErrForbidden) || errors.Is(err, broker.ErrExclusive) {
			err = nil // It is skipped when its turn comes.
		}
		return []Place{{r.client.Vhost(), name}}, err
	}
	for _, vhost := range slices.Sorted(maps.Keys(r.topologies)) {
		if r.topologies[vhost].Has(topology.QueueNode(name)) {
			places = append(places, Place{vhost, name})
		}
	}
	return places, nil
}

// Topology is a vhost's, as Resolve loaded it. It is nil for a queue named alone, and without the management API.
func (r *Resolved) Topology(vhost string) *topology.Topology { return r.topologies[vhost] }

// Client reaches the vhost of a place.
func (r *Resolved) Client(p Place) *broker.Client { return r.client.InVhost(p.Vhost) }

// Label names a place for people: with its vhost, where the scope has more than one.
func (r *Resolved) Label(p Place) string {
	if r.Scope.AllVhosts {
		return fmt.Sprintf("%s in vhost %q", p.Name, p.Vhost)
	}
	return p.Name
}

// Open is OpenQueue for one of the places, which takes the place of the request's queue. The places of a vhost share
// one topology.
func (r *Resolved) Open(ctx context.Context, p Place, req Request) (*Source, error) {
	req.Queue = p.Name
	s, err := OpenQueue(ctx, r.Client(p), req)
	if err != nil {
		return nil, err
	}
	s.Parser.Vhost = p.Vhost
	if t := r.topologies[p.Vhost]; t != nil {
		s.Topology = func() (*topology.Topology, error) { return t, nil }
	}
	return s, nil
}
