package redrive

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/effect"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/journal"
	"github.com/bolthole-dev/bolthole/internal/opt"
	"github.com/bolthole-dev/bolthole/internal/problem"
	"github.com/bolthole-dev/bolthole/internal/transfer"
)

// finish adds up what the job did, and records the end.
func (j *job) finish(ctx context.Context, err error) (Result, error) {
	// After a fault the broker may not answer, and the job is partial as it is.
	if err != nil && errors.Is(err, ctx.Err()) {
		for _, vhost := range j.surveys.vhosts() {
			j.auditAfterwards(ctx, vhost)
		}
	}
	j.nodeDown = j.mayHaveLostNode(ctx, err) && !j.surveys.nodeIsUp()

	result := j.result()
	outcome := journal.Partial
	cutShort := err != nil && (result.Moved+result.InDoubt > 0 || ctx.Err() != nil)
	if cutShort {
		result.Resume = j.start.ResumeCommand()
	}
	switch {
	case ctx.Err() != nil && err != nil:
		if !errors.Is(err, ctx.Err()) {
			result.Warnings = append(result.Warnings, err.Error())
		}
		outcome, err = journal.Interrupted, ctx.Err()
	case err == nil:
		err = result.verdict(result.Moved)
	case result.Moved > 0 || result.Effects.Harmed():
		err = &problem.Error{Kind: problem.Partial, Cause: err}
	default:
		outcome = journal.Failed
	}

	end := journal.End{
		Outcome: outcome, Scanned: &result.Scanned, Matched: &result.Matched, Moved: result.Moved, Kept: &result.Kept,
		InDoubtIDs: result.InDoubtIDs, Warnings: result.Warnings, Effects: result.Effects, CutShort: cutShort,
	}
	if j.plan.several {
		end.Queues = result.Queues
	}
	if err == nil {
		end.Outcome = journal.Done
	} else if outcome != journal.Interrupted {
		end.Error = err.Error()
	}
	j.files.Finish(end)
	if failed := j.files.JournalErr(); failed != nil {
		var unrecorded effect.List
		unrecorded.Add(effect.Effect{Kind: effect.JournalFailed, Queue: j.start.Source},
			"this run's journal is missing or incomplete: %v", failed)
		result.add(unrecorded)
	}
	return result, effect.Carry(err, result.Effects)
}

// mayHaveLostNode reports whether a failure could be the broker's death. Between two sources nothing is held, so there
// it shows only as a source that cannot be opened.
func (j *job) mayHaveLostNode(ctx context.Context, err error) bool {
	return j.plan.several && err != nil && ctx.Err() == nil || slices.ContainsFunc(j.runs, func(r *run) bool {
		return r.rounds.lost != nil || r.failure != nil && problem.KindOf(r.failure) == problem.Failed
	})
}

func (j *job) result() Result {
	p := j.plan
	result := p.newResult()
	result.Run, result.Elapsed = j.start.Run, time.Since(j.start.Started)
	var doubtful effect.List
	for _, r := range j.runs {
		share, doubts := r.share()
		result.addShare(share)
		result.warn(r.lines()...)
		result.Transformed.Value.Add(r.stays.transformed)
		result.Transformed.Value.Add(r.stays.ofStays)
		if r.part.pinned || !r.part.hasWork() {
			result.Transformed.Value.Add(r.part.keptBack)
		}
		result.shown = append(result.shown, r.part.named(r.part.stays.lines(stayLine))...)
		if len(doubts) > 0 {
			text := r.part.named([]string{human.Plural(len(doubts), "message") + " may now exist twice"})[0]
			doubtful = append(doubtful, effect.Effect{
				Kind: effect.InDoubt, Queue: r.part.place.Name, Count: len(doubts), IDs: doubts, Text: text,
			})
		}
		if r.decider != nil {
			result.Copied = r.source.Copies() && (result.Copied || len(j.runs) == 1)
		}
	}
	result.warn(j.warnings...)
	result.add(slices.Concat(j.readEffects(), j.effects, j.discards(), doubtful))
	result.shown = append(result.shown, doubtful.Lines()...) // the summary names them

	result.Backup = j.files.BackupPath()
	if result.Backup != "" {
		result.Restore = j.start.RestoreCommand(result.Backup)
	}
	if len(j.runs) == 1 {
		result.Offset = result.shares[0].offset
	}
	return result
}

// readEffects is what the job's reads did to its sources.
func (j *job) readEffects() (all effect.List) {
	for _, r := range j.runs {
		all = append(all, j.plan.effectsIn(r.part.place.Vhost, r.did)...)
	}
	return all
}

// share is what became of the source's messages, with the ids of those in doubt.
func (r *run) share() (s share, doubts []string) {
	pt := r.part
	s = pt.share(0)
	if r.transfer != nil {
		s.Moved, doubts = r.transfer.Tally(r.loss())
	}
	switch {
	case r.readRest:
		s.Scanned, s.Matched, s.read = r.report.Scanned+r.canaries, r.report.Matched+r.canaries, r.report
		if pt.pinned { // The run did not meet those that the plan kept back.
			s.Matched += pt.staying
			s.Scanned = max(s.Scanned, pt.report.Scanned, s.Matched)
			if pt.report.Cut && !r.report.Cut {
				s.read = pt.report
			}
		}
		s.Complete = r.report.Complete || pt.pinned && pt.report.Complete
	case r.overLimit:
		s.Matched, s.Skipped = s.Moved+len(doubts), opt.Some(overLimit)
	default:
		s.Scanned = max(s.Scanned, s.Moved+len(doubts))
	}
	s.InDoubt, s.Stayed = len(doubts), s.Matched-s.Moved-len(doubts)
	switch {
	case r.failure != nil:
		s.skip(r.failure)
	case r.stopped && !r.readRest || pt.hasWork() && !r.reached:
		s.Complete, s.Skipped = false, opt.Some("the run ended first")
	}
	s.offset = r.stays.offset
	if s.Moved == s.Matched {
		s.offset = r.report.Offset
	}
	return s, doubts
}

// lines are the warnings of the source's run.
func (r *run) lines() []string {
	pt, stays := r.part, counts{}
	if r.readRest {
		stays = maps.Clone(r.stays.why)
	}
	if pt.pinned || !pt.hasWork() {
		for why, count := range pt.stays {
			stays[why] += count
		}
	}
	for shown := range pt.warnings {
		delete(r.cautions, shown)
	}
	var notes []string
	if r.decider != nil {
		notes = r.notes
	}
	vhost := pt.place.Vhost
	return slices.Concat(r.plan.inVhost(vhost, notes...),
		pt.named(slices.Concat(r.cautions.lines(withCount), r.caveats.lines(), stays.lines(stayLine))),
		r.plan.inVhost(vhost, r.report.Warnings...))
}

// loss says which of the last acks may not have lasted.
func (r *run) loss() transfer.Loss {
	switch {
	case r.nodeDown:
		return transfer.RecentAcks
	case r.rounds.lost != nil && r.source.Queue.Type != mgmt.Classic:
		return transfer.LastAcks
	}
	return transfer.NoLoss
}
