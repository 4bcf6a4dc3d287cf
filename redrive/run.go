package redrive

import (
	"cmp"
	"context"
	"time"

	"github.com/bolthole-dev/bolthole/internal/effect"
	"github.com/bolthole-dev/bolthole/internal/opt"
	"github.com/bolthole-dev/bolthole/internal/scan"
	"github.com/bolthole-dev/bolthole/internal/transfer"
)

// run is a job's work on one source. It reads the source once, or twice where canaries are fetched ahead of the rest.
type run struct {
	*job
	*decider // nil until the source is opened
	part     *part
	transfer *transfer.Transfer

	reader *scan.Reader // nil between reads
	queue  []*move      // decided, and not yet sent
	rounds rounds
	stays  stays
	reads  int // how many have begun

	cautions counts      // of the messages that were sent
	caveats  caveats     // of the messages that were sent; the summary gives them even if the plan did
	did      effect.List // what the reads did to the source
	report   scan.Report // of the read for the rest
	readRest bool

	canaries    int          // how many moved ahead of the rest
	depthBefore opt.Opt[int] // of the source, before the job sent anything

	failure   error // why the job went on without this source
	stopped   bool  // the job stopped here
	reached   bool  // the job came to the rest of this source
	overLimit bool  // it had reached its limit by then
}

func newRun(j *job, pt *part) *run {
	return &run{job: j, part: pt, stays: stays{why: counts{}}, cautions: counts{}, caveats: caveats{}}
}

// open looks the source up, and reads no message.
func (r *run) open(ctx context.Context) (err error) {
	if r.decider != nil {
		return nil
	}
	if r.decider, err = r.surveys.open(ctx, r.part); err != nil {
		return err
	}
	r.facts.Agreed = cmp.Or(r.facts.Agreed, r.plan.topologies[r.part.place.Vhost], r.facts.Topology)
	r.transfer = r.files.From(r.part.journalPlace(), r.publisher, func() error { return r.reader.Err() })
	r.noteDepthBefore()
	return nil
}

// moveRest moves all that is selected, but for the canaries that have gone ahead.
func (r *run) moveRest(ctx context.Context) error {
	r.reached = true
	req, pt := r.part.req.Request, r.part
	if limit := r.plan.asked.Limit; limit > 0 && r.plan.several && r.plan.sampled() {
		left := limit - r.selected()
		req.Limit = min(cmp.Or(req.Limit, left), left)
		if r.overLimit = left <= 0; r.overLimit {
			return nil
		}
	} else if req.Limit > 0 {
		if req.Limit -= r.canaries; req.Limit <= 0 {
			return nil
		}
	}
	if pt.pinned {
		if req.Only = pt.planned.without(r.stays.movedIDs); req.Only.Len() == 0 {
			return nil
		}
	}
	r.stayed.Add(-int64(r.stays.reset())) // A canary that stayed is met again.
	report, err := r.moveSelected(ctx, req)
	if report != nil {
		r.report, r.readRest = *report, true
	}
	return err
}

// selected is how many messages the job has selected so far, counting those that the plan kept back from its runs.
func (r *run) selected() int {
	count := r.files.MovedInAll() + int(r.stayed.Load())
	for _, earlier := range r.runs {
		if earlier.reached && earlier.part.pinned {
			count += earlier.part.staying
		}
	}
	return count
}

// moveSelected reads the source, and moves what a request selects. There is a report once the read has begun.
func (r *run) moveSelected(ctx context.Context, req scan.Request) (*scan.Report, error) {
	if err := r.open(ctx); err != nil {
		return nil, err
	}
	if err := r.stopAuditing(ctx); err != nil {
		return nil, err
	}
	reader, err := r.source.Read(ctx, req, scan.Options{Run: r.start.Run, Removes: !r.source.Copies(), Whole: true})
	if err != nil {
		effects, cause := effect.Split(err)
		r.did = append(r.did, effects...)
		return nil, cause
	}
	if planned := r.part.report; r.part.sample && r.plan.made {
		reader.Cover(planned.Depth + planned.Withheld - r.canaries)
	}
	r.reader, r.rounds, r.job.read = reader, newRounds(r.source), true
	r.reads++
	r.publishing.Store(r.publisher)

	err = r.lookAhead(ctx)
	if err == nil {
		err = r.beginJournal()
	}
	if err == nil {
		err = r.moveAll(ctx)
	}
	err = r.settle(ctx, err)
	if r.plan.several && !r.part.pinned {
		reader.ExpectIDsElsewhere()
	}
	report := reader.Report()
	r.did, r.reader, r.queue = append(r.did, report.Did...), nil, nil
	return &report, err
}

// stopAuditing takes a source out of the audit if it has been a target, since it will now lack what is taken from it.
func (r *run) stopAuditing(ctx context.Context) error {
	t := r.targets[r.source.Name]
	if t == nil || r.source.Copies() {
		return nil
	}
	err := r.audit(ctx)
	t.readyAtStart.Known, t.countedAt = false, time.Time{}
	return err
}

// settle waits for what is in flight, and gives back the rest.
func (r *run) settle(ctx context.Context, err error) error {
	published := r.transfer.Flush()
	r.rounds.lost = cmp.Or(r.rounds.lost, r.reader.Close())
	if err == nil || ctx.Err() != nil {
		return cmp.Or(published, r.rounds.lost, err)
	}
	return err
}
