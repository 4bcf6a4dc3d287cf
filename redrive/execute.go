package redrive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"golang.org/x/time/rate"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/broker/publish"
	"github.com/bolthole-dev/bolthole/internal/effect"
	"github.com/bolthole-dev/bolthole/internal/guarded"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/journal"
	"github.com/bolthole-dev/bolthole/internal/safe"
	"github.com/bolthole-dev/bolthole/internal/transfer"
)

// job carries out a plan, one source after another. It has what they share: the journal, the pace and the canary.
type job struct {
	plan    *Plan
	start   journal.Start
	files   *transfer.Transfer // keeps the journal and the backup; each source sends through its own
	surveys *surveys
	runs    []*run // one for each part of the plan
	read    bool   // the read of some source has begun
	begun   bool   // so has the journal

	limiter        *rate.Limiter
	earlyRefreshes *rate.Limiter // limits how often the facts are refreshed before that is due
	canary         canary
	warnings       []string    // about the job itself
	effects        effect.List // what searching other queues for the canary did to them
	nodeDown       bool        // the broker died, and may have forgotten acks from any source

	progress     func(Progress)
	stopProgress func()
	stayed       atomic.Int64 // selected messages that are dealt with, and did not move
	expected     atomic.Int64 // an estimate of how many the present source will select in all
	waiting      atomic.Pointer[string]
	publishing   atomic.Pointer[publish.Publisher]
}

// Run plans and runs at once, for when nobody is asked. It calls announce with
// a plan of the first messages before any is sent. A single source is read once.
func Run(
	ctx context.Context, c *broker.Client, req Request, announce func(*Plan), progress func(Progress),
) (Result, error) {
	p := newPlan(c, req)
	p.unasked, p.announce = true, announce
	err := c.MayChange()
	if err == nil {
		err = p.findSources(ctx)
	}
	// Only a look at each of several sources gives one plan, and fixes what was there when the job began.
	// An undo must look too, to say how many copies are gone.
	if err == nil && (p.several || p.made || req.takingBack != nil) {
		if err = p.readSources(ctx, req.Progress); err == nil && announce != nil {
			announce(p)
		}
	}
	if err != nil {
		return p.notRun(err)
	}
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
	if (!p.unasked || p.asked.sequel != nil) && !slices.ContainsFunc(p.parts, (*part).hasWork) {
		return p.forecast(false)
	}
	j := newJob(p, progress)
	defer j.surveys.close()
	err := j.moveFromAll(ctx)
	j.stopProgress()
	if err != nil && !j.read {
		j.files.Finish(journal.End{})
		return p.notRun(effect.Carry(err, j.readEffects()))
	}
	return j.finish(ctx, err)
}

func newJob(p *Plan, progress func(Progress)) *job {
	j := &job{
		plan: p, progress: progress, stopProgress: func() {}, canary: canary{size: p.asked.Canary},
		earlyRefreshes: rate.NewLimiter(rate.Every(refreshEvery), 1),
	}
	source := p.source()
	if !p.several && len(p.parts) == 1 {
		source = p.parts[0].place.Name
	}
	j.start = transfer.NewRun(p.client.InVhost(p.sharedVhost()), string(p.asked.action()), source)
	j.start.Context = cmp.Or(p.asked.Context, j.start.Context)
	j.start.Reason, j.start.Target, j.start.KeepsIDs = p.asked.Reason, p.asked.target(), true
	j.start.Selection = safe.Command(p.asked.Flags()...)
	if p.chosen > 0 {
		j.start.Selection = human.Plural(p.chosen, "chosen message")
	}
	for _, pt := range p.parts {
		j.runs = append(j.runs, newRun(j, pt))
		if p.several {
			j.start.Sources = append(j.start.Sources, pt.journalPlace())
		}
	}
	if s := p.asked.sequel; s != nil {
		j.start.Resumes, j.start.Undoes = s.resumes, s.undoes
	}
	j.start.Options = p.options()
	j.files = transfer.New(transfer.Options{Run: j.start, NeedsJournal: p.asked.Drop})
	j.surveys = newSurveys(p.client, j.start.Run, true)
	return j
}

// moveFromAll sends the canaries, and then takes the sources in turn. Its error is what stopped the job.
func (j *job) moveFromAll(ctx context.Context) error {
	if req := j.plan.asked; req.Drop || req.Body != nil || req.Transform != "" && req.File == nil {
		if err := j.files.OpenBackup(); err != nil {
			return err
		}
	}
	if err := j.sendCanaries(ctx); err != nil {
		return err
	}
	var failures []error
	for i, r := range j.runs {
		if err := j.attempt(ctx, r, r.moveRest); err != nil {
			return err
		}
		if r.part.hasWork() {
			failures = append(failures, r.failure)
		}
		if j.plan.endsVhost(i) {
			j.leave(ctx, r.part.place.Vhost)
		}
	}
	if err := commonFailure(failures); err != nil && !j.read {
		return err
	}
	return j.beginJournal()
}

// attempt does some work on a source that has any. If the failure is that source's alone, the job goes on without it.
func (j *job) attempt(ctx context.Context, r *run, work func(context.Context) error) error {
	if !r.part.hasWork() || r.failure != nil {
		return nil //nolint:nilerr // That failure is the source's alone, and is already on record.
	}
	reads := r.reads
	err := work(ctx)
	if err == nil {
		return nil
	}
	_, err = effect.Split(err) // The source's run has those effects too.
	_, refused := errors.AsType[*guarded.Refusal](err)
	if j.plan.goesOnAfter(ctx, err) && (refused || r.reads == reads) && r.rounds.lost == nil {
		r.failure, err = err, nil
	}
	r.stopped = err != nil
	return err
}

// beginJournal is called once a source has been read, so that a run which cannot begin leaves no journal.
func (j *job) beginJournal() error {
	if j.begun {
		return nil
	}
	j.begun, *j.start.Options = true, *j.plan.options() // A run that makes its own plan has only now done so.
	if err := j.files.Begin(); err != nil {
		return err
	}
	j.stopProgress = j.reportProgress()
	return nil
}

// leave counts the targets in a vhost for the last time, and disconnects from it unless a canary is yet to be watched.
func (j *job) leave(ctx context.Context, vhost string) {
	j.auditAfterwards(ctx, vhost)
	if len(j.canary.runs) == 0 && vhost != j.runs[len(j.runs)-1].part.place.Vhost {
		j.surveys.leave(vhost)
	}
}

func (j *job) auditAfterwards(ctx context.Context, vhost string) {
	i := slices.IndexFunc(j.runs, func(r *run) bool { return r.decider != nil && r.part.place.Vhost == vhost })
	if i < 0 || !j.runs[i].connected() {
		return
	}
	if failed := j.runs[i].audit(context.WithoutCancel(ctx)); failed != nil {
		j.warn("the targets could not be counted afterwards: %v", failed)
	}
}

func (j *job) warn(format string, args ...any) {
	if warning := fmt.Sprintf(format, args...); !slices.Contains(j.warnings, warning) {
		j.warnings = append(j.warnings, warning)
	}
}
