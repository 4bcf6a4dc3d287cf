package redrive

import (
	"cmp"
	"slices"
	"time"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/effect"
	"github.com/bolthole-dev/bolthole/internal/scan"
	"github.com/bolthole-dev/bolthole/internal/topology"
	"github.com/bolthole-dev/bolthole/internal/transform"
)

// Plan says what a run will do. It holds no message and no connection.
type Plan struct {
	client *broker.Client
	asked  Request // as it is shown and recorded
	chosen int     // how many letters were chosen one by one, where they are too many for asked to name

	parts   []*part // one for each source, with those of a vhost together
	several bool    // the sources are told apart in what is shown, even if there has turned out to be only one
	across  bool    // so are their vhosts

	// A plan is made before its run, or else by it, from the first messages that it reads of its only source.
	made bool
	// unasked says that nobody confirms the plan. It is only announced, so it need not cover every message.
	unasked  bool
	announce func(*Plan)

	transform   *transform.Program
	transformed transforms

	topologies map[string]*topology.Topology // by vhost, as the plan found them
	rooms      rooms
	canaries   canaryCandidates
	remarks    []string
	warnings   []string // about the job as a whole
}

// part is what a plan says of one of its sources.
type part struct {
	plan  *Plan
	place scan.Place
	req   Request // as it is run

	outline
	report  scan.Report
	notes   []string
	copies  bool // the source keeps its messages
	lane    bool // it is a retry lane
	classic bool // it is a classic queue
	sample  bool // the outline covers only the first of the selected messages
	pinned  bool // the run takes the planned messages, and no others
	rotates bool // the run must rotate the queue to see all of it

	earlier earlier // its letters that other runs have sent
	leftOut earlier

	failure   error // why the source could not be read
	overLimit bool  // it was not read, since those before it reach the limit
}

func newPlan(c *broker.Client, req Request) *Plan {
	req.Progress = nil // it is for the plan's own scan
	if req.sequel != nil {
		c = c.InVhost(req.sequel.vhost)
	}
	return &Plan{client: c, asked: req, topologies: map[string]*topology.Topology{}, rooms: rooms{}}
}

// recordSurvey notes the facts from which the part is planned.
func (pt *part) recordSurvey(d *decider) {
	pt.plan.topologies[pt.place.Vhost] = d.facts.Topology
	pt.copies, pt.lane, pt.notes = d.source.Copies(), d.order.Lane, d.notes
	pt.classic = d.source.Queue.Type == mgmt.Classic
}

// include adds a letter that has been decided on.
func (pt *part) include(m *move) {
	nth := pt.moving + pt.staying
	pt.plan.transformed.add(m, pt.req.Body)
	if pt.add(m) && pt.req.Canary > 0 && !pt.copies {
		pt.plan.canaries.offer(canaryPick{part: pt, id: m.Letter.ID, nth: nth}, m.Route.To, pt.req.Canary)
	}
}

// pin restricts the run to the planned messages.
func (pt *part) pin() {
	r := &pt.req.Request
	r.IDs, r.Only, r.Filter, r.Limit, pt.pinned = nil, nil, nil, 0, true
	r.Since, r.Until, r.Except = time.Time{}, time.Time{}, nil
}

// hasWork reports whether a run must read the source.
func (pt *part) hasWork() bool {
	return !pt.plan.made || pt.failure == nil && (pt.moving > 0 || pt.sample)
}

func (p *Plan) sum(of func(*part) int) (sum int) {
	for _, pt := range p.parts {
		sum += of(pt)
	}
	return sum
}

func (p *Plan) sampled() bool {
	return slices.ContainsFunc(p.parts, func(pt *part) bool { return pt.sample })
}

// openEnded reports whether only the run will find out how many of the messages are selected.
func (p *Plan) openEnded() bool { return p.sampled() && p.asked.Selective() }

// Count is how many messages the run is to move. For a plan made from a sample it is an upper bound, or 0 if there is
// none.
func (p *Plan) Count() int {
	if p.unasked && p.openEnded() {
		return 0
	}
	count := p.sum((*part).most)
	if p.sampled() && p.asked.Limit > 0 {
		return min(count, p.asked.Limit)
	}
	return count
}

// most is how many messages can move from the source.
func (pt *part) most() int {
	if !pt.sample {
		return pt.moving
	}
	count := pt.report.Depth - (pt.report.Scanned - pt.report.Matched)
	for _, bound := range []int{pt.req.Limit, pt.req.Scan} {
		if bound > 0 && (count == 0 || bound < count) {
			count = bound
		}
	}
	return count
}

// Command is the command line that does the same. There is none for an edited body, or for more chosen letters than a
// command line can name.
func (p *Plan) Command() string {
	if p.asked.Body != nil || p.asked.message != nil || p.chosen > 0 {
		return ""
	}
	return p.asked.command(p.client)
}

// Forecast is the result that the plan expects, with the error that its run would end in.
func (p *Plan) Forecast() (Result, error) { return p.forecast(true) }

func (p *Plan) forecast(dryRun bool) (Result, error) {
	r := p.newResult()
	r.DryRun, r.Transformed.Value = dryRun, p.transformed.Transformed
	for _, pt := range p.parts {
		r.addShare(pt.share(pt.staying))
		r.warn(pt.named(slices.Concat(pt.stays.lines(stayLine), pt.caveats.lines()))...)
	}
	r.shown = r.Warnings
	return r, effect.Carry(r.verdict(p.sum(func(pt *part) int { return pt.moving })), r.Effects)
}

// notRun is the result of a run that could not begin. Its plan, and its first read, may have had effects.
func (p *Plan) notRun(err error) (Result, error) {
	r := p.newResult()
	effects, cause := effect.Split(err)
	for _, pt := range p.parts {
		s := pt.share(pt.report.Matched)
		s.skip(cmp.Or(pt.failure, cause))
		r.addShare(s)
	}
	r.add(effects)
	return r, effect.Carry(cause, r.Effects)
}
