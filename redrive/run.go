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
	"github.com/bolthole-dev/bolthole/internal/journal"
	"github.com/bolthole-dev/bolthole/internal/problem"
	"github.com/bolthole-dev/bolthole/internal/safe"
	"github.com/bolthole-dev/bolthole/internal/scan"
	"github.com/bolthole-dev/bolthole/internal/transfer"
)

// run carries out a plan.
type run struct {
	*planner
	plan     *Plan
	start    journal.Start
	reader   *scan.Reader
	transfer *transfer.Transfer
	stays    stays

	queue    []*move // decided, and not yet sent
	sent     int
	limiter  *rate.Limiter
	watched  bool // the canary has passed
	rounds   rounds
	warnings []string
	doubts   []string // from renewals in other queues

	waiting  atomic.Pointer[string]
	expected atomic.Int64 // an estimate of how many will be selected in all
}

// Run plans and runs in one read of the queue, for when nobody is asked. It
// calls announce with a plan of the first messages before any is sent.
func Run(ctx context.Context, c *broker.Client, req Request, announce func(*Plan), progress func(Progress)) (Result, error) {
	if err := c.MayChange(); err != nil {
		return Result{}, err
	}
	p, err := newPlan(ctx, c, req)
	if err != nil {
		return Result{}, err
	}
	return p.run(ctx, progress, func(r *run) error {
		err := r.lookAhead(ctx)
		if err == nil {
			announce(p)
		}
		return err
	})
}

// Run carries the plan out. Once a run has begun, the Result has its name and
// says what it did, whatever the error. progress is called on another goroutine.
func (p *Plan) Run(ctx context.Context, progress func(Progress)) (Result, error) {
	if err := p.client.MayChange(); err != nil {
		return Result{}, err
	}
	if p.moving == 0 && !p.sample {
		result, err := p.Forecast()
		result.DryRun = false
		return result, err
	}
	return p.run(ctx, progress, func(*run) error { return nil })
}

func (p *Plan) run(ctx context.Context, progress func(Progress), first func(*run) error) (Result, error) {
	r := &run{plan: p, stays: stays{why: counts{}}, rounds: newRounds(p.source)}
	r.start = transfer.NewRun(p.client, string(p.req.action()), p.source.Name)
	r.start.Context, r.start.Reason, r.start.Target = p.req.Context, p.req.Reason, p.req.target()
	r.start.Selection = safe.Command(p.asked.Flags()...)
	var err error
	if r.planner, err = openPlanner(ctx, p.client, p.req, p.source, r.start.Run, true); err != nil {
		return Result{}, err
	}
	defer r.close()
	r.transfer = transfer.New(transfer.Options{
		Run: r.start, Publisher: r.publisher, NeedsJournal: r.req.Drop, SourceErr: func() error { return r.reader.Err() },
	})
	if err := r.begin(ctx); err != nil {
		r.transfer.Finish(journal.End{})
		return Result{}, err
	}
	if err = first(r); err == nil {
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
	opts := scan.Options{Run: r.start.Run, Removes: !r.source.Copies()}
	if r.reader, err = r.source.Read(ctx, r.req.Request, opts); err == nil {
		r.setPace()
	}
	return err
}

// finish settles what is in flight, gives back the rest, and records the end.
func (r *run) finish(ctx context.Context, err error) (Result, error) {
	published := r.transfer.Flush()
	if r.rounds.lost = cmp.Or(r.rounds.lost, r.reader.Close()); err == nil || ctx.Err() != nil {
		err = cmp.Or(published, r.rounds.lost, err)
	}
	report := r.reader.Report()
	result := r.result(report)
	outcome := journal.Done
	switch changed := result.Moved+result.InDoubt > 0; {
	case ctx.Err() != nil && err != nil:
		if outcome = journal.Interrupted; !errors.Is(err, ctx.Err()) {
			result.Warnings = append(result.Warnings, err.Error())
		}
		err = ctx.Err()
	case err != nil && changed:
		outcome, err = journal.Partial, &problem.Error{Kind: problem.Partial, Cause: err}
	case err != nil:
		outcome = journal.Failed
	default:
		if err = result.verdict(result.Moved, report.Cut || r.plan.pinned && r.plan.report.Cut); err != nil {
			outcome = journal.Partial
		}
	}

	end := journal.End{
		Outcome: outcome, Scanned: &result.Scanned, Matched: &result.Matched, Moved: result.Moved, Kept: &result.Kept,
		InDoubtIDs: result.InDoubtIDs, Warnings: result.Warnings,
	}
	if err != nil && outcome != journal.Interrupted {
		end.Error = err.Error()
	}
	r.transfer.Finish(end)
	if failed := r.transfer.JournalErr(); failed != nil {
		result.Warnings = append(result.Warnings, fmt.Sprintf("this run's journal is missing or incomplete: %v", failed))
	}
	return result, err
}

func (r *run) result(report scan.Report) Result {
	result := r.plan.newResult(report)
	stays := r.stays.why
	if r.plan.pinned { // the run did not meet those that the plan kept back
		for why, count := range r.plan.stays {
			stays[why] += count
			result.Matched += count
		}
		result.Scanned = max(result.Scanned, r.plan.report.Scanned, result.Matched)
	}
	moved, doubts := r.transfer.Tally(r.loss())
	result.Run, result.Elapsed, result.Moved = r.start.Run, time.Since(r.start.Started), moved
	result.Kept, result.Stayed = result.Scanned-moved-len(doubts), result.Matched-moved-len(doubts)
	result.InDoubtIDs = append(result.InDoubtIDs, slices.Concat(doubts, report.InDoubt, r.doubts)...)
	result.InDoubt = len(result.InDoubtIDs)
	slices.Sort(result.InDoubtIDs)
	for _, warning := range slices.Concat(stays.lines(stayLine), report.Warnings, r.warnings) {
		if !slices.Contains(result.Warnings, warning) {
			result.Warnings = append(result.Warnings, warning)
		}
	}
	result.shown = append(result.shown, r.plan.stays.lines(stayLine)...)
	if result.Backup = r.transfer.BackupPath(); result.Backup != "" {
		result.Restore = r.suggest("import", result.Backup, "--to-queue", r.source.Name)
	}
	if result.Offset = r.stays.offset; result.Moved == result.Matched {
		result.Offset = report.Offset
	}
	return result
}

// loss says which of the last acks may not have lasted.
func (r *run) loss() transfer.Loss {
	switch {
	case r.rounds.lost == nil:
		return transfer.NoLoss
	case !r.gauge.Survived():
		return transfer.RecentAcks
	case r.source.Queue.Type != mgmt.Classic:
		return transfer.LastAcks
	}
	return transfer.NoLoss
}
