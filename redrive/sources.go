package redrive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/bolthole-dev/bolthole/inspect"
	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/problem"
	"github.com/bolthole-dev/bolthole/internal/scan"
	"github.com/bolthole-dev/bolthole/internal/transform"
)

// scope is the queues that a request names, in either of its two ways.
func (r Request) scope() inspect.Scope {
	scope := r.Scope
	if len(scope.Queues) == 0 && !scope.Dead && r.Queue != "" {
		scope.Queues = []string{r.Queue}
	}
	return scope
}

// at is the request for one of its queues.
func (r Request) at(queue string) Request {
	r.Queue, r.Scope = queue, inspect.Scope{}
	return r
}

// findSources gives the plan a part for each source of its request. It reads no message from a queue.
func (p *Plan) findSources(ctx context.Context) error {
	err := p.check()
	if err == nil {
		err = p.findParts(ctx)
	}
	if s := p.asked.sequel; s != nil && err == nil {
		p.made = s.over
		err = p.leaveOutConfirmed()
	}
	if err == nil {
		p.recallEarlier(p.earlierRuns(), p.parts...)
	}
	return err
}

// check refuses a request that is wrong, and compiles its transform.
func (p *Plan) check() (err error) {
	if err = p.asked.check(); err == nil && p.asked.Transform != "" {
		p.transform, err = transform.Compile(p.asked.Transform)
	}
	if err == nil {
		_, err = scan.NewParser(p.client, p.asked.Request, nil)
	}
	return err
}

func (p *Plan) findParts(ctx context.Context) error {
	req := p.asked
	switch {
	case req.sequel != nil && req.sequel.over:
		return nil
	case req.takingBack != nil:
		p.findTargets()
		return nil
	case req.sequel != nil && req.File == nil:
		p.findWhatIsLeft()
		return nil
	case req.Restore:
		return p.findSections(ctx)
	case req.File != nil:
		p.addPart(scan.Place{Vhost: p.client.Vhost(), Name: req.Queue}, req)
		return nil
	}
	resolved, err := req.scope().Resolve(ctx, p.client)
	if err != nil {
		return err
	}
	p.several, p.across = resolved.Scope.Several(), resolved.Scope.AllVhosts
	if p.several && req.Body != nil {
		return errOneBody
	}
	for _, place := range resolved.Places {
		switch {
		case req.ToQueue == "" || place.Name != req.ToQueue:
			p.addPart(place, req.at(place.Name))
		case resolved.Scope.Dead:
			p.remarks = append(p.remarks, resolved.Label(place)+" is the target, so its own messages stay")
		default:
			return bothSourceAndTarget(place.Name)
		}
	}
	if len(p.parts) == 0 {
		return bothSourceAndTarget(req.ToQueue)
	}
	p.groupByVhost()
	return nil
}

var errOneBody = problem.New(problem.Usage, "a body can be replaced in one message only")

func bothSourceAndTarget(queue string) error {
	return problem.New(problem.Usage, "%s is both the source and the target", queue)
}

func (p *Plan) addPart(place scan.Place, req Request) *part {
	pt := &part{plan: p, place: place, req: req, outline: newOutline(p.rooms)}
	p.parts = append(p.parts, pt)
	return pt
}

// groupByVhost puts the parts of a vhost together, so that a job needs connections to only one vhost at a time.
func (p *Plan) groupByVhost() {
	slices.SortStableFunc(p.parts, func(a, b *part) int { return cmp.Compare(a.place.Vhost, b.place.Vhost) })
}

// endsVhost reports whether the ith part is the last in its vhost.
func (p *Plan) endsVhost(i int) bool {
	return i+1 == len(p.parts) || p.parts[i+1].place.Vhost != p.parts[i].place.Vhost
}

// sharedVhost is the vhost of every part, or broker.AllVhosts if they have none in common.
func (p *Plan) sharedVhost() string {
	if len(p.parts) == 0 {
		return p.client.Vhost()
	}
	if vhost := p.parts[0].place.Vhost; vhost == p.parts[len(p.parts)-1].place.Vhost {
		return vhost
	}
	return broker.AllVhosts
}

// source says in a few words what the messages are taken from.
func (p *Plan) source() string {
	switch {
	case p.asked.File != nil:
		return p.asked.Queue
	case len(p.parts) == 0:
		return cmp.Or(strings.Join(p.asked.scope().Queues, ", "), "the dead-letter queues")
	case len(p.parts) == 1:
		return p.parts[0].label()
	}
	return human.Plural(len(p.parts), "queue")
}

// goesOnAfter reports whether the other sources are still worth trying, after one could not be opened or read.
func (p *Plan) goesOnAfter(ctx context.Context, err error) bool {
	return p.several && ctx.Err() == nil && problem.KindOf(err) != problem.Usage &&
		!errors.Is(err, broker.ErrNoAMQP) && !errors.Is(err, broker.ErrNoAnswer)
}

// commonFailure is the error of the first of several sources, if all of them have failed in the same words. It then
// tells of the job, as a target that does not exist does, and not of any one source.
func commonFailure(failures []error) error {
	differs := func(err error) bool { return err == nil || err.Error() != failures[0].Error() }
	if len(failures) < 2 || slices.ContainsFunc(failures, differs) {
		return nil
	}
	return failures[0]
}

// label names the source for people.
func (pt *part) label() string {
	if pt.plan.across {
		return fmt.Sprintf("%s in vhost %q", pt.place.Name, pt.place.Vhost)
	}
	return pt.place.Name
}

// named puts the source's name before lines that would not say which of several they are about.
func (pt *part) named(lines []string) []string {
	if !pt.plan.several {
		return lines
	}
	return prefixed(pt.label()+": ", lines)
}

// inVhost puts the vhost before lines that name queues, where a job has several.
func (p *Plan) inVhost(vhost string, lines ...string) []string {
	if !p.across {
		return lines
	}
	return prefixed(fmt.Sprintf("vhost %q: ", vhost), lines)
}

func prefixed(prefix string, lines []string) []string {
	with := make([]string, len(lines))
	for i, line := range lines {
		with[i] = prefix + line
	}
	return with
}
