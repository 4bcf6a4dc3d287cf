package cmd

import (
	"context"
	"errors"
	"fmt"

	"github.com/bolthole-dev/bolthole/inspect"
	"github.com/bolthole-dev/bolthole/internal/effect"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/letter"
	"github.com/bolthole-dev/bolthole/internal/problem"
	"github.com/bolthole-dev/bolthole/internal/spool"
)

// connectToRead checks the flags and arguments of a command that reads several queues, and connects.
func (a *app) connectToRead(
	ctx context.Context, s *selection, queues []string,
) (c *inspect.Client, scope inspect.Scope, req inspect.Request, err error) {
	if scope, err = s.scope(queues); err != nil {
		return nil, scope, req, err
	}
	if req, err = s.parse("", a.force); err != nil {
		return nil, scope, req, err
	}
	c, err = a.connectAcross(ctx, scope.AllVhosts)
	return c, scope, req, err
}

// readEach is inspect.Each with its progress, and the offer to lift a limit. A spool that is full cuts it short as a
// scan bound does.
func (a *app) readEach(
	ctx context.Context, c *inspect.Client, scope inspect.Scope, req inspect.Request, visit func(*letter.Letter) error,
) (snapshot *inspect.Snapshot, err error) {
	status := a.newStatus()
	req.Progress, req.Notice = status.scanning, status.notice
	err = a.offeringLift(ctx, &req, func() (err error) {
		defer status.clear()
		snapshot, err = inspect.Each(ctx, c, scope, req, visit)
		return err
	})
	if full, ok := errors.AsType[*spool.FullError](err); ok {
		snapshot.Warnings = append(snapshot.Warnings,
			fmt.Sprintf("stopped after %s: %v", human.Plural(snapshot.Scanned, "message"), full))
		return snapshot, nil
	}
	return snapshot, err
}

// scanEnd reports what a read did to its queue, and whether it was cut short.
func (a *app) scanEnd(snapshot *inspect.Snapshot, err error) error {
	if snapshot == nil {
		return err
	}
	a.warnEach(snapshot.Warnings)
	_, cause := effect.Split(err) // the warnings have told them
	switch harmed := snapshot.Did.Harmed(); {
	case err == nil && (snapshot.Cut || harmed):
		return exitPartial
	case harmed:
		return &problem.Error{Kind: problem.Partial, Cause: cause}
	}
	return cause
}

// queuesRead counts the queues of a pass: "12 queues", or "10 of 12 queues" if some were skipped.
func queuesRead(s *inspect.Snapshot, noun string) string {
	read := 0
	for _, q := range s.Queues {
		if !q.Skipped.Known || q.Scanned > 0 {
			read++
		}
	}
	if read < len(s.Queues) {
		return human.Count(read) + " of " + human.Plural(len(s.Queues), noun)
	}
	return human.Plural(read, noun)
}
