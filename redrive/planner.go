package redrive

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/broker/publish"
	"github.com/bolthole-dev/bolthole/internal/problem"
	"github.com/bolthole-dev/bolthole/internal/safe"
	"github.com/bolthole-dev/bolthole/internal/scan"
	"github.com/bolthole-dev/bolthole/internal/topology"
)

const (
	// alarmWait is how long a run that has begun waits for a resource alarm to clear.
	alarmWait = 5 * time.Minute
	// refreshEvery is the least time between two looks at the bindings and policies.
	refreshEvery = 5 * time.Second
)

// planner decides what becomes of each letter. The plan and the run use the
// same one, so a plan shows what its run will do.
type planner struct {
	req    Request
	client *broker.Client
	source *scan.Source
	run    string

	gauge     *broker.Gauge
	publisher *publish.Publisher // nil for a drop, and for a plan that may not publish
	topology  *topology.Topology // nil without the management API
	refreshAt time.Time
	notes     []string // what could not be checked

	probes  probes
	targets map[string]*target
	routes  map[address]*route
}

// openPlanner refuses what no message could get past. Close must follow.
func openPlanner(ctx context.Context, c *broker.Client, req Request, source *scan.Source, run string, toRun bool) (*planner, error) {
	p := &planner{req: req, client: c, source: source, run: run, targets: map[string]*target{}, routes: map[address]*route{}}
	var err error
	if p.gauge, err = c.OpenGauge(ctx); err != nil {
		return nil, err
	}
	if !req.Drop {
		err = p.prepare(ctx, toRun)
	}
	if err != nil {
		p.close()
		return nil, err
	}
	return p, nil
}

func (p *planner) prepare(ctx context.Context, toRun bool) error {
	began := time.Now()
	if t, err := p.source.Topology(); err == nil {
		p.learn(t, began)
		p.noteAMQP10(ctx)
	} else if errors.Is(err, broker.ErrNoAPI) || errors.Is(err, broker.ErrForbidden) {
		p.notes = append(p.notes, "without the management API, the targets' bindings, length limits and TTLs are unknown: "+
			"a full or expiring queue could discard what it is sent")
	} else {
		return err
	}
	if err := p.openPublisher(ctx, toRun); err != nil {
		return err
	}
	return p.checkTarget(ctx)
}

// noteAMQP10 warns of what a copy loses. No mark tells such a message apart, so a connection has to.
func (p *planner) noteAMQP10(ctx context.Context) {
	// A broker without statistics lists no protocols, and then there is nothing to go by.
	if connected, _ := mgmt.Of(p.client).AMQP10Connected(ctx); connected && p.req.File == nil {
		p.notes = append(p.notes, "AMQP 1.0 is in use in this vhost: the copy of a message that came that way loses its "+
			"subject, to, group-sequence, reply-to-group-id and absolute-expiry-time, and a numeric id becomes text")
	}
}

func (p *planner) openPublisher(ctx context.Context, toRun bool) (err error) {
	if !toRun && p.client.ReadOnly() {
		p.notes = append(p.notes, "read-only mode is on: permissions were not checked, and a run would be refused")
		return nil
	}
	if p.publisher, err = publish.Open(ctx, p.client, publish.Options{AlarmWait: alarmWait}); err != nil {
		return err
	}
	p.probes = newProbes(p.publisher)
	if _, err = p.probes.mayPublish(ctx, "", "", false); !errors.Is(err, publish.ErrBlocked) {
		return err
	} else if toRun {
		return problem.New(problem.Refused, "%w", err).Then("See what holds the memory or the disk: %s", p.suggest("doctor"))
	}
	p.notes = append(p.notes, fmt.Sprintf("%v: permissions were not checked, and a run would be refused", err))
	p.publisher.Close()
	p.publisher, p.probes = nil, probes{}
	return nil
}

// checkTarget refuses a target that was named and does not exist.
func (p *planner) checkTarget(ctx context.Context) error {
	if name := p.req.ToQueue; name != "" {
		if t, err := p.target(name); err != nil {
			return err
		} else if t.missing {
			return problem.New(problem.Refused, "the target queue %q does not exist in vhost %q", name, p.client.Vhost()).
				Then("List the queues: %s", p.suggest("queues"))
		}
	}
	name := p.req.ToExchange
	if name == "" {
		return nil
	}
	refusal, err := p.probes.mayPublish(ctx, name, p.req.Key, false)
	if errors.Is(refusal, broker.ErrNotFound) || p.topology != nil && !p.topology.Has(topology.ExchangeNode(name)) {
		return problem.New(problem.Refused, "the target exchange %q does not exist in vhost %q", name, p.client.Vhost()).
			Then("See the exchanges: %s", p.suggest("graph"))
	}
	return err
}

func (p *planner) suggest(words ...string) string {
	return safe.Command(append(append([]string{"bolthole"}, words...), p.client.CommandFlags()...)...)
}

// refresh follows bindings and policies that change during a long run. It takes
// at most a twentieth of the run's time; if it fails, the last look still holds.
func (p *planner) refresh(ctx context.Context) {
	began := time.Now()
	if p.topology == nil || began.Before(p.refreshAt) {
		return
	}
	t, err := topology.Load(ctx, p.client)
	if err != nil {
		t = p.topology
	}
	p.learn(t, began)
}

func (p *planner) learn(t *topology.Topology, began time.Time) {
	p.topology, p.refreshAt = t, time.Now().Add(max(refreshEvery, 20*time.Since(began)))
	clear(p.routes)
	for _, known := range p.targets {
		known.describe(t)
	}
}

func (p *planner) close() {
	if p.publisher != nil {
		p.publisher.Close()
	}
	p.gauge.Close()
}
