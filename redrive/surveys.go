package redrive

import (
	"context"
	"maps"
	"slices"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/scan"
	"github.com/bolthole-dev/bolthole/internal/topology"
	"github.com/bolthole-dev/bolthole/redrive/internal/planner"
)

// surveys has one survey for each vhost that a plan or a job has come to. The sources of a vhost share it, and with it
// their targets, so that the room in a target is counted once.
type surveys struct {
	client *broker.Client
	run    string
	toRun  bool

	byVhost  map[string]*survey
	failures map[string]error
	claims   *claims // of an undo
}

// newSurveys connects to nothing yet. The caller must close them.
func newSurveys(c *broker.Client, run string, toRun bool) *surveys {
	return &surveys{client: c, run: run, toRun: toRun, byVhost: map[string]*survey{}, failures: map[string]error{}}
}

// decider decides on the letters of one source.
type decider struct {
	*survey
	part   *part
	claims *claims
	req    Request
	source *scan.Source
	order  planner.Order

	planner   *planner.Planner
	plannedAt int // the survey's count of refreshes when planner was made
}

// open looks up a source, and refuses a request that would fail for all its messages. It reads no message.
func (all *surveys) open(ctx context.Context, pt *part) (*decider, error) {
	vhost := pt.place.Vhost
	if err := all.failures[vhost]; err != nil {
		return nil, err
	}
	c := all.client.InVhost(vhost)
	source, err := pt.req.open(ctx, c)
	if err != nil {
		return nil, err
	}
	s := all.byVhost[vhost]
	if s == nil {
		if s, err = openSurvey(ctx, c, pt.req, source, all.toRun); err != nil {
			all.failures[vhost] = err
			return nil, err
		}
		all.byVhost[vhost] = s
	}
	s.lend(source)
	source.Parser.Vhost = vhost
	if err := s.checkTarget(ctx, pt.req); err != nil {
		return nil, err
	}
	if pt.req.takingBack != nil && all.claims == nil {
		all.claims = newClaims(pt.req.takingBack)
	}
	d := &decider{
		survey: s, part: pt, claims: all.claims, req: pt.req, source: source, order: pt.req.order(c, source, all.run),
	}
	// A read of ours can make a lane look consumed, so a run goes by what its plan saw.
	d.order.Lane = pt.lane
	if !all.toRun || !pt.plan.made {
		d.order.Lane = isLane(s.facts.Topology, source)
	}
	return d, nil
}

func isLane(t *topology.Topology, source *scan.Source) bool {
	return t != nil && !source.Copies() && t.Settings(source.Name).DeadLetterExchange.Set() &&
		t.Role(source.Name) == topology.RetryLane
}

// currentPlanner knows the facts as the survey last found them.
func (d *decider) currentPlanner() *planner.Planner {
	if d.planner == nil || d.plannedAt != d.refreshes {
		d.planner, d.plannedAt = planner.New(d.order, &d.facts), d.refreshes
	}
	return d.planner
}

func (all *surveys) vhosts() []string { return slices.Sorted(maps.Keys(all.byVhost)) }

// nodeIsUp reports whether the broker still answers, after a connection to it was lost.
func (all *surveys) nodeIsUp() bool {
	vhosts := all.vhosts()
	return len(vhosts) == 0 || all.byVhost[vhosts[len(vhosts)-1]].gauge.NodeIsUp()
}

// leave disconnects from a vhost for good.
func (all *surveys) leave(vhost string) {
	if s := all.byVhost[vhost]; s != nil {
		s.close()
	}
}

func (all *surveys) close() {
	for vhost := range all.byVhost {
		all.leave(vhost)
	}
}
