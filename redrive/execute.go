package redrive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/effect"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/journal"
	"github.com/bolthole-dev/bolthole/internal/problem"
	"github.com/bolthole-dev/bolthole/internal/safe"
	"github.com/bolthole-dev/bolthole/internal/scan"
	"github.com/bolthole-dev/bolthole/internal/transfer"
)

// run carries out a plan.
type run struct {
	*survey
	plan     *Plan
	start    journal.Start
	reader   *scan.Reader
	transfer *transfer.Transfer
	stays    stays

	queue          []*move // decided, and not yet sent
	sent           int
	limiter        *rate.Limiter
	earlyRefreshes *rate.Limiter // limits how often the facts are refreshed before that is due
	canaryPassed   bool
	rounds         rounds
	cautions       counts      // of the messages that were sent
	caveats        caveats     // of the messages that were sent; the summary gives them even if the plan did
	warnings       []string    // about the run itself
	effects        effect.List // what searching other queues for the canary did to them

	waiting  atomic.Pointer[string]
	expected atomic.Int64 // an estimate of how many will be selected in all
}

// Run plans and runs in one read of the queue, for when nobody is asked. It
// calls announce with a plan of the first messages before any is sent.
func Run(
	ctx context.Context, c *broker.Client, req Request, announce func(*Plan), progress func(Progress),
) (Result, error) {
	p := newPlan(c, req)
	p.announce = announce
	return execute(ctx, p, progress)
}

// Run carries the plan out, as far as the broker still is as the plan found it.
// The Result says what was done, whatever the error. progress is called on another goroutine.
func (p *Plan) Run(ctx context.Context, progress func(Progress)) (Result, error) {
	return execute(ctx, p, progress)
}

// execute is the one way to run. It takes from the plan only what was asked for
// and what was shown; all that it knows of the broker, it finds out itself.
func execute(ctx context.Context, p *Plan, progress func(Progress)) (Result, error) {
	if err := p.client.MayChange(); err != nil {
		return p.notRun(err)
	}
	if p.shown && p.moving == 0 && !p.sample {
		return p.forecast(false)
	}
	r := &run{
		plan: p, stays: stays{why: counts{}}, cautions: counts{}, caveats: caveats{},
		earlyRefreshes: rate.NewLimiter(rate.Every(refreshEvery), 1),
	}
	r.start = transfer.NewRun(p.client, string(p.req.action()), p.req.Queue)
	r.start.Context = cmp.Or(p.req.Context, r.start.Context)
	r.start.Reason, r.start.Target = p.req.Reason, p.req.target()
	r.start.Selection = safe.Command(p.asked.Flags()...)
	var err error
	r.survey, err = openSurvey(ctx, p.client, p.req, r.start.Run, true)
	if err != nil {
		return p.notRun(err)
	}
	defer r.close()
	r.facts.Agreed = cmp.Or(p.topology, r.facts.Topology)
	r.rounds = newRounds(r.source)
	r.transfer = transfer.New(transfer.Options{
		Run: r.start, Publisher: r.publisher, NeedsJournal: r.req.Drop,
		SourceErr: func() error { return r.reader.Err() },
	})
	if err := r.begin(ctx); err != nil {
		r.transfer.Finish(journal.End{})
		return p.notRun(err)
	}
	err = r.lookAhead(ctx)
	if err == nil {
		err = r.transfer.Begin()
	}
	if err == nil {
		stop := r.reportProgress(progress)
		err = r.moveAll(ctx)
		stop()
	}
	return r.finish(ctx, err)
}

// begin opens the source, after all that could refuse the run without a read.
func (r *run) begin(ctx context.Context) (err error) {
	if r.req.Drop || r.req.Body != nil {
		if err := r.transfer.OpenBackup(); err != nil {
			return err
		}
	}
	r.reader, err = r.source.Read(ctx, r.req.Request, scan.Options{
		Run: r.start.Run, Removes: !r.source.Copies(), Whole: true,
	})
	if err == nil {
		r.setPace()
	}
	return err
}

// finish settles what is in flight, gives back the rest, and records the end.
func (r *run) finish(ctx context.Context, err error) (Result, error) {
	published := r.transfer.Flush()
	r.rounds.lost = cmp.Or(r.rounds.lost, r.reader.Close())
	if err == nil || ctx.Err() != nil {
		err = cmp.Or(published, r.rounds.lost, err)
	}
	// After a fault the broker may not answer, and the run is partial as it is.
	if err == nil || errors.Is(err, ctx.Err()) {
		if failed := r.audit(context.WithoutCancel(ctx)); failed != nil {
			r.warn("the targets could not be counted afterwards: %v", failed)
		}
	}
	if _, cause := effect.Split(err); cause != nil { // the report has those effects too
		err = cause
	}

	report := r.reader.Report()
	result := r.result(report)
	outcome := journal.Partial
	switch {
	case ctx.Err() != nil && err != nil:
		if !errors.Is(err, ctx.Err()) {
			result.Warnings = append(result.Warnings, err.Error())
		}
		outcome, err = journal.Interrupted, ctx.Err()
	case err == nil:
		if r.plan.pinned && r.plan.report.Cut && !report.Cut {
			report = r.plan.report
		}
		err = result.verdict(result.Moved, report)
	case result.Moved > 0 || result.Effects.Harmed():
		err = &problem.Error{Kind: problem.Partial, Cause: err}
	default:
		outcome = journal.Failed
	}

	end := journal.End{
		Outcome: outcome, Scanned: &result.Scanned, Matched: &result.Matched, Moved: result.Moved, Kept: &result.Kept,
		InDoubtIDs: result.InDoubtIDs, Warnings: result.Warnings, Effects: result.Effects,
	}
	if err == nil {
		end.Outcome = journal.Done
	} else if outcome != journal.Interrupted {
		end.Error = err.Error()
	}
	r.transfer.Finish(end)
	if failed := r.transfer.JournalErr(); failed != nil {
		var unrecorded effect.List
		unrecorded.Add(effect.Effect{Kind: effect.JournalFailed, Queue: r.source.Name},
			"this run's journal is missing or incomplete: %v", failed)
		result.add(unrecorded)
	}
	return result, effect.Carry(err, result.Effects)
}

func (r *run) warn(format string, args ...any) {
	if warning := fmt.Sprintf(format, args...); !slices.Contains(r.warnings, warning) {
		r.warnings = append(r.warnings, warning)
	}
}

func (r *run) result(report scan.Report) Result {
	p := r.plan
	result := p.newResult()
	result.Scanned, result.Matched, result.Copied = report.Scanned, report.Matched, r.source.Copies()
	stays := r.stays.why
	if p.pinned { // the run did not meet those that the plan kept back
		for why, count := range p.stays {
			stays[why] += count
			result.Matched += count
		}
		result.Scanned = max(result.Scanned, p.report.Scanned, result.Matched)
	}
	moved, doubts := r.transfer.Tally(r.loss())
	result.Run, result.Elapsed, result.Moved = r.start.Run, time.Since(r.start.Started), moved
	result.Kept, result.Stayed = result.Scanned-moved-len(doubts), result.Matched-moved-len(doubts)

	for shown := range p.warnings {
		delete(r.cautions, shown)
	}
	own := r.discards()
	if len(doubts) > 0 {
		own.Add(effect.Effect{Kind: effect.InDoubt, Queue: r.source.Name, Count: len(doubts), IDs: doubts},
			"%s may now exist twice", human.Plural(len(doubts), "message"))
		result.shown = append(result.shown, own[len(own)-1].Text) // the summary names them
	}
	result.warn(slices.Concat(r.notes, r.cautions.lines(withCount), r.caveats.lines(), stays.lines(stayLine),
		report.Warnings, r.warnings)...)
	result.add(slices.Concat(report.Did, r.effects, own))
	result.shown = append(result.shown, p.stays.lines(stayLine)...)

	result.Backup = r.transfer.BackupPath()
	if result.Backup != "" {
		result.Restore = r.suggest("import", result.Backup, "--to-queue", r.source.Name)
	}
	result.Offset = r.stays.offset
	if result.Moved == result.Matched {
		result.Offset = report.Offset
	}
	return result
}

// loss says which of the last acks may not have lasted.
func (r *run) loss() transfer.Loss {
	switch {
	case r.rounds.lost == nil:
		return transfer.NoLoss
	case !r.gauge.NodeIsUp():
		return transfer.RecentAcks
	case r.source.Queue.Type != mgmt.Classic:
		return transfer.LastAcks
	}
	return transfer.NoLoss
}
