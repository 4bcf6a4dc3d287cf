package redrive

import (
	"context"
	"maps"
	"slices"

	"github.com/bolthole-dev/bolthole/internal/effect"
	"github.com/bolthole-dev/bolthole/internal/human"
)

// audit checks that each target with no consumer holds what it was sent. A full queue can confirm a message and then
// discard it, which only its count shows.
func (r *run) audit(ctx context.Context) error {
	for _, t := range r.targets {
		if !t.readyAtStart.Known || t.confirmed.Load() == 0 {
			continue
		}
		missing, ready, err := r.shortfall(t)
		if err == nil && missing > t.discarded {
			err = r.explainShortfall(ctx, t, ready)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *run) shortfall(t *target) (missing, ready int64, err error) {
	due := t.readyAtStart.Value + t.confirmed.Load()
	now, err := r.count(t.Name)
	if now.Consumers.Value > 0 {
		t.readyAtStart.Known = false
	}
	if err != nil || now.Missing || now.Lags || !t.readyAtStart.Known {
		return 0, 0, err
	}
	return due - now.Ready.Value, now.Ready.Value, nil
}

// explainShortfall decides why a target holds too few messages. Either a length limit discarded them, and the target is
// closed, or a client is polling it with basic.get, which does not count as a consumer.
func (r *run) explainShortfall(ctx context.Context, t *target, ready int64) error {
	if err := r.describeAfresh(ctx, t); err != nil {
		return err
	}
	if t.MayHaveDiscarded(ready) {
		if err := r.transfer.Flush(); err != nil {
			return err
		}
		missing, before, err := r.shortfall(t)
		if err == nil {
			err = sleep(ctx, countValidFor)
		}
		if err != nil {
			return err
		}
		_, after, err := r.shortfall(t)
		if err != nil || after >= before {
			t.discarded = missing
			t.close(t.Name + " has discarded messages")
			return err
		}
	}
	t.readyAtStart.Known = false
	return nil
}

// discards reports the messages that audit found a length limit to have discarded.
func (j *job) discards() (all effect.List) {
	for _, vhost := range j.surveys.vhosts() {
		var found effect.List
		targets := j.surveys.byVhost[vhost].targets
		for _, name := range slices.Sorted(maps.Keys(targets)) {
			if missing := targets[name].discarded; missing > 0 {
				deleted := effect.Effect{
					Kind: effect.Deleted, Queue: name, Count: int(missing), File: j.files.BackupPath(),
				}
				found.Add(deleted, "%s holds %s fewer than it had and was sent, and has no consumer: "+
					"a length limit has discarded or dead-lettered them", name, human.Plural(missing, "message"))
			}
		}
		all = append(all, j.plan.effectsIn(vhost, found)...)
	}
	return all
}
