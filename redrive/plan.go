package redrive

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/broker/hold"
	"github.com/bolthole-dev/bolthole/internal/letter"
	"github.com/bolthole-dev/bolthole/internal/problem"
	"github.com/bolthole-dev/bolthole/internal/scan"
	"github.com/bolthole-dev/bolthole/internal/state"
)

// A plan that is not made from every selected message is made from the first of them.
const (
	sampleMessages = 1000
	sampleBytes    = 32 << 20
)

// Plan says what a run will do. It holds no message and no connection.
type Plan struct {
	client *broker.Client
	source *scan.Source
	asked  Request // as it is shown and recorded
	req    Request // as it is run

	outline
	report scan.Report
	notes  []string
	sample bool // the outline covers only the first of the selected messages
	pinned bool // req names the messages that move, so the run meets no others
}

func newPlan(ctx context.Context, c *broker.Client, req Request) (*Plan, error) {
	source, err := req.open(ctx, c)
	if err != nil {
		return nil, err
	}
	req.Progress = nil // it is for the plan's own scan
	return &Plan{client: c, source: source, asked: req, req: req, outline: newOutline()}, nil
}

// forecast has a planner that sends nothing fill in the plan.
func forecast(ctx context.Context, c *broker.Client, req Request, fill func(*Plan, *planner) error) (*Plan, error) {
	p, err := newPlan(ctx, c, req)
	if err != nil {
		return nil, err
	}
	planner, err := openPlanner(ctx, c, req, p.source, state.NewID(), false)
	if err != nil {
		return nil, err
	}
	defer planner.close()
	p.notes = planner.notes
	if err := fill(p, planner); err != nil {
		return nil, err
	}
	return p, nil
}

// Prepare reads the selected messages, gives them back, and plans their move.
// Its run acts on those messages, and on none that arrive later.
func Prepare(ctx context.Context, c *broker.Client, req Request) (*Plan, error) {
	return forecast(ctx, c, req, func(p *Plan, planner *planner) error {
		reader, err := p.source.Read(ctx, req.Request, scan.Options{})
		if err != nil {
			return err
		}
		// An unfiltered run has no scan bound, and its plan cannot hold all that it covers.
		unbounded := !req.Selective() && req.Scan == 0 && !p.source.Copies()
		if unbounded && min(reader.Depth(), cmp.Or(req.Limit, reader.Depth())) > hold.DefaultMaxHeld {
			reader.Stride, p.sample = sampleMessages, true
		}
		var ids []string
		var failure error
		err = reader.Each(ctx, func(item *scan.Item) bool {
			var m *move
			if m, failure = planner.decide(ctx, item.Letter); failure != nil {
				return false
			}
			if p.moving+len(p.stays) == 0 && item.Offset.Known && len(req.IDs) == 0 { // "last" and "10m" move on meanwhile
				p.req.From = strconv.FormatInt(item.Offset.Value, 10)
			}
			if p.add(m) && !p.source.Copies() {
				ids = append(ids, item.ID)
			}
			return !p.sample || p.moving+p.stays.total() < sampleMessages
		})
		p.report = reader.Report()
		if err = cmp.Or(failure, err); err != nil {
			return problem.With(err, p.report.Warnings...)
		}
		switch p.sample = unbounded && p.report.AtBound; {
		case p.sample:
			p.req.Limit = min(p.report.Depth, cmp.Or(req.Limit, p.report.Depth))
			p.report.Cut, p.report.AtBound, p.report.Warnings = false, false, p.report.Effects
		case p.source.Copies():
			p.req.Limit = p.report.Matched
		default:
			p.pin(ids)
		}
		return nil
	})
}

// PrepareFor plans the move of letters that have been read already. It reads no message.
func PrepareFor(ctx context.Context, c *broker.Client, req Request, letters []*letter.Letter) (*Plan, error) {
	if req.Body != nil && len(letters) != 1 {
		return nil, problem.New(problem.Usage, "a body can be replaced in one message only")
	}
	return forecast(ctx, c, req, func(p *Plan, planner *planner) error {
		var all []string
		var moving []*letter.Letter
		for _, l := range letters {
			m, err := planner.decide(ctx, l)
			if err != nil {
				return err
			}
			if all = append(all, l.ID); p.add(m) {
				moving = append(moving, l)
			}
		}
		if req.Filter == nil && req.Limit != len(letters) {
			p.asked.IDs, p.asked.Limit = all, 0
		}
		p.report.Matched = len(letters)
		p.pinLetters(moving)
		return nil
	})
}

func (p *Plan) pin(ids []string) {
	p.req.IDs, p.req.Filter, p.req.Limit, p.pinned = ids, nil, 0, true
}

// pinLetters has a stream read from the first of the letters, where the count of twins begins anew.
func (p *Plan) pinLetters(letters []*letter.Letter) {
	ids, twins := make([]string, len(letters)), map[string]int{}
	for i, l := range letters {
		if ids[i] = l.ID; l.Offset.Known {
			first, _, _ := strings.Cut(l.ID, "-")
			twins[first]++
			ids[i] = scan.TwinID(first, twins[first])
		}
	}
	if len(letters) > 0 && letters[0].Offset.Known {
		first := slices.MinFunc(letters, func(a, b *letter.Letter) int { return cmp.Compare(a.Offset.Value, b.Offset.Value) })
		p.req.From = strconv.FormatInt(first.Offset.Value, 10)
	}
	p.pin(ids)
}

// Count is how many messages the run is to move. In a plan made from a sample,
// it is the most that it may; 0 there is unknown.
func (p *Plan) Count() int {
	switch {
	case !p.sample:
		return p.moving
	case p.req.Selective():
		return 0
	}
	count := p.report.Depth
	for _, bound := range []int{p.req.Limit, p.req.Scan} {
		if bound > 0 && (count == 0 || bound < count) {
			count = bound
		}
	}
	return count
}

// Command is the command line that does the same. There is none for an edited body.
func (p *Plan) Command() string {
	if p.asked.Body != nil {
		return ""
	}
	return p.asked.command(p.client)
}

// Forecast is the result that the plan expects, with the error that its run would end in.
func (p *Plan) Forecast() (Result, error) {
	r := p.newResult(p.report)
	r.DryRun, r.Stayed, r.Kept = true, p.stays.total(), r.Scanned
	r.Warnings = slices.Concat(r.Warnings, p.stays.lines(stayLine))
	return r, r.verdict(p.moving, p.report.Cut)
}
