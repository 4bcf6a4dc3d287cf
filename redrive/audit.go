package redrive

import (
	"context"
	"maps"
	"slices"

	"github.com/bolthole-dev/bolthole/internal/effect"
	"github.com/bolthole-dev/bolthole/internal/human"
)

// audit checks that each target which nothing drains holds what it was sent. A
// full queue confirms what it then discards, so only its count can show that.
func (r *run) audit(ctx context.Context) error {
	for _, t := range r.targets {
		if !t.atFirst.Known || t.confirmed.Load() == 0 {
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
	due := t.atFirst.Value + t.confirmed.Load()
	now, err := r.count(t.Name)
	if now.Consumers.Value > 0 {
		t.atFirst.Known = false
	}
	if err != nil || now.Missing || now.Lags || !t.atFirst.Known {
		return 0, 0, err
	}
	return due - now.Ready.Value, now.Ready.Value, nil
}

// explainShortfall tells a length limit from a client that polls the queue, which is not counted as a consumer.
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
			err = sleep(ctx, countLasts)
		}
		if err != nil {
			return err
		}
		_, after, err := r.shortfall(t)
		if err != nil || after >= before {
			t.discarded = missing
			t.close(t.Name + " discards what it is sent")
			return err
		}
	}
	t.atFirst.Known = false
	return nil
}

// discards are what the audit has found.
func (r *run) discards() (found effect.List) {
	for _, name := range slices.Sorted(maps.Keys(r.targets)) {
		if missing := r.targets[name].discarded; missing > 0 {
			found.Add(effect.Effect{
				Kind: effect.Deleted, Queue: name, Count: int(missing), File: r.transfer.BackupPath(),
			},
				"%s holds %s fewer than it had and was sent, and has no consumer: a length limit has discarded or "+
					"dead-lettered them", name, human.Plural(missing, "message"))
		}
	}
	return found
}
