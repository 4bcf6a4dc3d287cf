package scan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/effect"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/letter"
	"github.com/bolthole-dev/bolthole/internal/opt"
	"github.com/bolthole-dev/bolthole/internal/problem"
)

// Coverage says how much of one queue a pass looked at.
type Coverage struct {
	Name     string `json:"name"`
	Vhost    string `json:"vhost"`
	Scanned  int    `json:"scanned"`
	Matched  int    `json:"matched"`
	Complete bool   `json:"complete"`
	// Skipped is why the queue was not read, or why its read failed on the way. It is one line.
	Skipped opt.Opt[string] `json:"skipped"`

	Queue  mgmt.Queue `json:"-"` // zero if it was not looked up
	Report Report     `json:"-"` // of this queue alone
	Err    error      `json:"-"` // the failure behind Skipped, with its next steps
}

// Pass is what one look at the queues of a scope covered. Its Report is their sum.
type Pass struct {
	Report
	Queues []Coverage
}

// ErrFull is what a visitor returns with the last letter that it has room for. The pass ends as at a scan bound.
var ErrFull = errors.New("no room for more letters")

// pass is a Pass that is being made.
type pass struct {
	Pass
	*Resolved
	req   Request
	visit func(*letter.Letter) error

	halted      error            // what visit returned
	unfound     map[string]bool  // the request's IDs that no queue has had so far
	unreachable map[string]error // by vhost, so that a broker which does not answer is waited for once
	ahead       int              // about how many messages the queues hold that are yet to be read
}

// Each reads the queues in turn, each under its own guard, and calls visit for every selected letter. It keeps none.
// The request's Limit and IDs apply to the whole, and its scan bounds to each queue.
//
// Among several queues, one that cannot be read is skipped, which cuts the Report and is no error. An error from visit
// ends the pass. There is a Pass, even with an error, once a read has begun.
func (r *Resolved) Each(ctx context.Context, req Request, visit func(*letter.Letter) error) (*Pass, error) {
	if err := req.check(); err != nil {
		return nil, err
	}
	p := &pass{Resolved: r, req: req, visit: visit, unfound: map[string]bool{}, unreachable: map[string]error{}}
	for _, id := range req.IDs {
		p.unfound[id] = true
	}
	if r.Scope.Several() {
		err := p.readSeveral(ctx)
		return &p.Pass, effect.Carry(err, p.Did)
	}
	c, began := p.read(ctx, r.Places[0])
	if !began {
		return nil, effect.Carry(c.Err, c.Report.Did)
	}
	return &Pass{Report: c.Report, Queues: []Coverage{c}}, effect.Carry(cmp.Or(c.Err, p.failure()), c.Report.Did)
}

// failure is the visitor's error, unless it was only out of room.
func (p *pass) failure() error {
	if errors.Is(p.halted, ErrFull) {
		return nil
	}
	return p.halted
}

func (p *pass) readSeveral(ctx context.Context) (fatal error) {
	for _, place := range p.Places {
		p.ahead += p.listedDepth(place)
	}
	p.Complete = true
	unread := 0
	for _, place := range p.Places {
		p.ahead -= p.listedDepth(place)
		c := Coverage{Name: place.Name, Vhost: place.Vhost}
		switch {
		case fatal != nil:
			c.Skipped, c.Report.Cut = opt.Some("the read ended before its turn"), true
		case p.req.Limit > 0 && p.Matched >= p.req.Limit:
			c.Skipped, c.Report.Depth = opt.Some("--limit was reached before its turn"), p.listedDepth(place)
		case p.halted != nil:
			c.Skipped, c.Report.Cut = opt.Some("there was no room for more messages"), true
			unread++
		default:
			c, _ = p.read(ctx, place)
			fatal = p.failure()
			if c.Err != nil && (ctx.Err() != nil || problem.KindOf(c.Err) == problem.Usage) {
				fatal, c.Err = c.Err, nil // It is told as the error, and not as a warning too.
			}
		}
		p.add(c)
	}
	if unread > 0 {
		p.warn("%s not read, for lack of room for more messages", human.Plural(unread, "queue"))
	}
	missing := slices.DeleteFunc(slices.Clone(p.req.IDs), func(id string) bool { return !p.unfound[id] })
	if len(missing) > 0 && p.Complete {
		p.warn("%s in none of these queues now: %s", human.Plural(len(missing), "selected message"), human.Few(missing))
	}
	return fatal
}

func (p *pass) warn(format string, args ...any) {
	p.Warnings = append(p.Warnings, fmt.Sprintf(format, args...))
}

// listedDepth is how many messages a queue had ready when it was listed, or 0 if that is unknown.
func (p *pass) listedDepth(place Place) int {
	if t := p.Topology(place.Vhost); t != nil {
		q, _ := t.Queue(place.Name)
		return int(q.Ready.Value)
	}
	return 0
}

// read scans one queue, and reports whether it got as far as to begin.
func (p *pass) read(ctx context.Context, place Place) (c Coverage, began bool) {
	c = Coverage{Name: place.Name, Vhost: place.Vhost}
	reader, err := p.begin(ctx, place)
	if err != nil {
		c.Report.Did, err = effect.Split(err)
		c.Report.Effects, c.Report.Warnings = c.Report.Did.Lines(), c.Report.Did.Lines()
		c.Report.Depth = p.listedDepth(place)
	} else {
		err = p.visitEach(ctx, reader)
		if p.Scope.Several() {
			reader.ExpectIDsElsewhere()
		}
		c.Queue, c.Report = reader.source.Queue, reader.Report()
	}
	if failed := cmp.Or(err, p.failure()); failed != nil {
		reason, _, _ := strings.Cut(failed.Error(), "\n")
		c.Err, c.Skipped = err, opt.Some(reason)
		c.Report.Complete, c.Report.Cut = false, true
	}
	c.Scanned, c.Matched, c.Complete = c.Report.Scanned, c.Report.Matched, c.Report.Complete
	return c, reader != nil
}

func (p *pass) visitEach(ctx context.Context, reader *Reader) error {
	var offset opt.Opt[int64] // of the last letter that the visitor took
	err := reader.Each(ctx, func(item *Item) bool {
		delete(p.unfound, item.ID)
		if p.halted = p.visit(item.Letter); p.halted == nil {
			offset = item.Offset
		}
		return p.halted == nil
	})
	if p.failure() != nil { // The letter on which the visitor failed does not count, and no bound is to blame.
		reader.scanned, reader.matched = reader.scanned-1, reader.matched-1
		reader.offset, reader.bound = offset, nil
	}
	return err
}

func (p *pass) begin(ctx context.Context, place Place) (*Reader, error) {
	if err := p.unreachable[place.Vhost]; err != nil {
		return nil, err
	}
	req := p.req
	if req.Limit > 0 {
		req.Limit -= p.Matched
	}
	if req.Progress != nil {
		req.Progress = func(scanned, depth int) {
			if depth > 0 {
				depth += p.Scanned + p.ahead
			}
			p.req.Progress(p.Scanned+scanned, depth)
		}
	}
	source, err := p.Open(ctx, place, req)
	if err != nil {
		return nil, err
	}
	reader, err := source.Read(ctx, req, Options{})
	if errors.Is(err, broker.ErrNoAMQP) {
		_, p.unreachable[place.Vhost] = effect.Split(err)
	}
	return reader, err
}

// ExpectIDsElsewhere keeps the Report of a finished scan from warning of the IDs that it did not find, since they may
// be in another queue of the same job.
func (r *Reader) ExpectIDsElsewhere() {
	if r.wanted.Len() > 0 {
		r.req.IDs, r.req.Only, r.wanted = nil, nil, &IDSet{}
	}
}

// add counts one of several queues towards the whole.
func (p *pass) add(c Coverage) {
	p.Queues = append(p.Queues, c)
	one, where := c.Report, ""
	if p.Scope.AllVhosts {
		where = fmt.Sprintf("vhost %q: ", c.Vhost)
	}
	p.Depth += one.Depth
	p.Scanned += one.Scanned
	p.Matched += one.Matched
	p.Undated += one.Undated
	p.Renewed += one.Renewed
	p.Withheld += one.Withheld
	p.Complete, p.Cut = p.Complete && one.Complete, p.Cut || one.Cut
	p.AtBound, p.Rotatable = p.AtBound || one.AtBound, p.Rotatable || one.Rotatable
	p.InDoubt = append(p.InDoubt, one.InDoubt...)
	for _, e := range one.Did {
		p.Did.Add(e, "%s%s", where, e.Text)
	}
	p.Effects = p.Did.Lines()
	for _, warning := range one.Warnings {
		p.warn("%s%s", where, warning)
	}
	if c.Err != nil {
		p.warn("%sskipped %s: %v", where, c.Name, c.Err)
	}
}
