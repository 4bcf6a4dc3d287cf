package redrive

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/broker/hold"
	"github.com/bolthole-dev/bolthole/internal/effect"
	"github.com/bolthole-dev/bolthole/internal/letter"
	"github.com/bolthole-dev/bolthole/internal/problem"
	"github.com/bolthole-dev/bolthole/internal/scan"
	"github.com/bolthole-dev/bolthole/internal/state"
	"github.com/bolthole-dev/bolthole/internal/topology"
	"github.com/bolthole-dev/bolthole/internal/transfer"
)

// A plan that is not made from every selected message is made from the first of them.
const (
	sampleMessages = 1000
	sampleBytes    = 32 << 20
)

// Plan says what a run will do. It holds no message and no connection.
type Plan struct {
	client *broker.Client
	asked  Request // as it is shown and recorded
	req    Request // as it is run

	// A plan is shown before its run, or else announced by it, from the first messages that it reads.
	shown    bool
	announce func(*Plan)

	outline
	topology *topology.Topology // as the plan found it
	copies   bool               // the source keeps its messages
	report   scan.Report
	notes    []string
	sample   bool // the outline covers only the first of the selected messages
	pinned   bool // req names the messages that move, so the run meets no others
}

func newPlan(c *broker.Client, req Request) *Plan {
	req.Progress = nil // it is for the plan's own scan
	return &Plan{client: c, asked: req, req: req, outline: newOutline()}
}

// makePlan opens a survey that sends no message, and calls fill to add the letters to a new plan.
func makePlan(ctx context.Context, c *broker.Client, req Request, fill func(*Plan, *survey) error) (*Plan, error) {
	s, err := openSurvey(ctx, c, req, state.NewID(), false)
	if err != nil {
		return nil, err
	}
	defer s.close()
	p := newPlan(c, req)
	p.recordSurvey(s)
	if err := fill(p, s); err != nil {
		return nil, err
	}
	return p, nil
}

// recordSurvey notes the survey from which the plan is made.
func (p *Plan) recordSurvey(s *survey) {
	p.shown, p.topology, p.copies, p.notes = true, s.facts.Topology, s.source.Copies(), s.notes
}

// include decides on letters and adds them to the plan. It returns those that will move.
func (p *Plan) include(ctx context.Context, s *survey, letters []*letter.Letter) (moving []*letter.Letter, err error) {
	for chunk := range slices.Chunk(letters, transfer.ChunkMessages) {
		moves := make([]*move, len(chunk))
		for i, l := range chunk {
			moves[i] = undecided(l, nil)
		}
		if err := s.decide(ctx, moves); err != nil {
			return nil, err
		}
		for _, m := range moves {
			if p.add(m) {
				moving = append(moving, m.Letter)
			}
		}
	}
	return moving, nil
}

// Prepare reads the selected messages, gives them back, and plans their move.
// Its run acts on those messages, and on none that arrive later.
func Prepare(ctx context.Context, c *broker.Client, req Request) (*Plan, error) {
	return makePlan(ctx, c, req, func(p *Plan, s *survey) error {
		reader, err := s.source.Read(ctx, req.Request, scan.Options{Whole: true})
		if err != nil {
			return err
		}
		// An unfiltered run has no scan bound, and its plan cannot hold all that it covers.
		unbounded := !req.Selective() && req.Scan == 0 && !p.copies
		if unbounded && min(reader.Depth(), cmp.Or(req.Limit, reader.Depth())) > hold.DefaultMaxHeld {
			reader.Stride, p.sample = sampleMessages, true
		}
		ids, err := p.includeAll(ctx, s, reader)
		p.report = reader.Report()
		if err != nil {
			_, cause := effect.Split(err)
			return effect.Carry(cause, p.report.Did)
		}
		p.req.LiftLimit = false // This read has lifted the limit, so the run need not.
		p.sample = unbounded && p.report.AtBound
		switch {
		case p.sample:
			p.req.Limit = min(p.report.Depth, cmp.Or(req.Limit, p.report.Depth))
			p.report.Cut, p.report.AtBound, p.report.Warnings = false, false, p.report.Effects
		case p.copies:
			p.req.Limit = p.report.Matched
		default:
			p.pin(ids)
		}
		return nil
	})
}

// includeAll plans all that a reader selects, a chunk at a time, and returns the ids of the messages that will move.
func (p *Plan) includeAll(ctx context.Context, s *survey, reader *scan.Reader) (ids []string, err error) {
	var chunk []*letter.Letter
	var seen, bytes int
	var failure error
	flush := func() {
		var moving []*letter.Letter
		moving, failure = p.include(ctx, s, chunk)
		for _, l := range moving {
			if !p.copies {
				ids = append(ids, l.ID)
			}
		}
		chunk, bytes = chunk[:0], 0
	}
	err = reader.Each(ctx, func(item *scan.Item) bool {
		// A start such as "last" or "10m" would mean a later offset by the time of the run.
		if seen == 0 && item.Offset.Known && len(p.req.IDs) == 0 {
			p.req.From = strconv.FormatInt(item.Offset.Value, 10)
		}
		chunk, seen, bytes = append(chunk, item.Letter), seen+1, bytes+len(item.Message.Body)
		if len(chunk) == transfer.ChunkMessages || bytes >= transfer.ChunkBytes {
			flush()
		}
		return failure == nil && (!p.sample || seen < sampleMessages)
	})
	if err == nil && failure == nil {
		flush()
	}
	return ids, cmp.Or(failure, err)
}

// PrepareFor plans the move of letters that have been read already. It reads no message.
func PrepareFor(ctx context.Context, c *broker.Client, req Request, letters []*letter.Letter) (*Plan, error) {
	if req.Body != nil && len(letters) != 1 {
		return nil, problem.New(problem.Usage, "a body can be replaced in one message only")
	}
	return makePlan(ctx, c, req, func(p *Plan, s *survey) error {
		moving, err := p.include(ctx, s, letters)
		if req.Filter == nil && req.Limit != len(letters) {
			p.asked.IDs, p.asked.Limit = nil, 0
			for _, l := range letters {
				p.asked.IDs = append(p.asked.IDs, l.ID)
			}
		}
		p.report.Matched = len(letters)
		p.pinLetters(moving)
		return err
	})
}

// pin restricts the run to the messages with these ids.
func (p *Plan) pin(ids []string) {
	p.req.IDs, p.req.Filter, p.req.Limit, p.pinned = ids, nil, 0, true
}

// pinLetters restricts the run to these letters. A stream is then read from the first of them, so identical messages
// are numbered again from there.
func (p *Plan) pinLetters(letters []*letter.Letter) {
	ids, twins := make([]string, len(letters)), map[string]int{}
	for i, l := range letters {
		ids[i] = l.ID
		if l.Offset.Known {
			first, _, _ := strings.Cut(l.ID, "-")
			twins[first]++
			ids[i] = scan.TwinID(first, twins[first])
		}
	}
	if len(letters) > 0 && letters[0].Offset.Known {
		first := slices.MinFunc(letters, func(a, b *letter.Letter) int {
			return cmp.Compare(a.Offset.Value, b.Offset.Value)
		})
		p.req.From = strconv.FormatInt(first.Offset.Value, 10)
	}
	p.pin(ids)
}

// Count is how many messages the run is to move. For a plan made from a sample it is an upper bound, or 0 if there is
// none.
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
func (p *Plan) Forecast() (Result, error) { return p.forecast(true) }

func (p *Plan) forecast(dryRun bool) (Result, error) {
	r := p.newResult()
	r.DryRun, r.Stayed, r.Kept = dryRun, p.stays.total(), r.Scanned
	r.warn(slices.Concat(p.stays.lines(stayLine), p.caveats.lines())...)
	r.shown = r.Warnings
	return r, effect.Carry(r.verdict(p.moving, p.report), r.Effects)
}

// notRun is the result of a run that could not begin. Its plan, and its first read, may have had effects.
func (p *Plan) notRun(err error) (Result, error) {
	r := p.newResult()
	effects, cause := effect.Split(err)
	r.Kept, r.Stayed = r.Scanned, r.Matched
	r.add(effects)
	return r, effect.Carry(cause, r.Effects)
}
