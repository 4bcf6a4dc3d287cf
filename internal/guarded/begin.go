package guarded

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/broker/publish"
	"github.com/bolthole-dev/bolthole/internal/guard"
	"github.com/bolthole-dev/bolthole/internal/opt"
	"github.com/bolthole-dev/bolthole/internal/problem"
	"github.com/bolthole-dev/bolthole/internal/topology"
)

// begin locks out other readers, gathers the facts and asks the guard, all before the caller gets a message.
func (r *Read) begin(ctx context.Context, queue string) error {
	r.facts = guard.Facts{Queue: mgmt.Queue{Name: queue}, Version: r.hold.Version(), Removes: r.opts.Removes}
	if err := r.acquireReaderLock(ctx, fileName(r.hold.Cluster(), r.client.Vhost(), queue)); err != nil {
		return err
	}
	if err := r.describe(ctx); err != nil {
		return err
	}
	if r.opts.LiftLimit {
		if err := r.lift(ctx); err != nil {
			return err
		}
	}
	if r.facts.Queue.Type != mgmt.Classic {
		r.record = openRecord(recordName(r.hold.Cluster(), r.client.Vhost(), r.facts.Queue))
	}
	if err := r.awaitOthers(ctx); err != nil {
		return err
	}

	q, now := r.facts.Queue, r.atStart
	if q.Settings(r.facts.Version).SingleActiveConsumer.Value && now.Consumers > 0 {
		return problem.New(problem.Refused,
			"cannot read %s: it has a single active consumer, and delivers to no other (%d ready)",
			queue, now.Ready).Then("Stop its consumers, then try again.")
	}
	if now.Ready == 0 && !now.MayHaveNoLeader {
		return nil
	}
	if err := r.gatherFacts(ctx); err != nil {
		return err
	}
	r.verdict = guard.Decide(r.facts)
	r.rotates = r.wantsRotation() && r.rotationObstacle() == ""
	if r.verdict.Action == guard.Refuse && now.MayHaveNoLeader {
		// The counts may be those of a queue with no leader. Finding out takes a delivery, which could cost a message
		// its last return, so the queue is treated as empty.
		if q.Messages() == opt.Some[int64](0) && r.effects.Hidden == 0 {
			r.record.clear()
		}
		return nil
	}
	if err := r.enforceVerdict(ctx); err != nil {
		return err
	}
	r.record.begin(r.verdict.Budget, r.facts.Past.AMQP10)
	return r.checkFirst(ctx)
}

// describe looks the queue up as it is now, however old the caller's plan is.
func (r *Read) describe(ctx context.Context) error {
	q, err := mgmt.Of(r.client).QueueNow(ctx, r.name())
	switch {
	case errors.Is(err, broker.ErrNoAPI):
		r.facts.Queue = mgmt.Queue{Name: r.name()}
	case err != nil:
		return err
	default:
		r.facts.Queue = q
	}
	return nil
}

// gatherFacts asks the broker only for what can matter to this queue.
func (r *Read) gatherFacts(ctx context.Context) error {
	f := &r.facts
	f.Past, f.Recorded = r.record.past(f.Queue.Settings(f.Version)), r.record.kept()
	var memory sync.WaitGroup
	defer memory.Wait()
	memory.Go(func() { r.watchMemory(ctx) })
	if !guard.BudgetOf(f.Queue, f.Version).Limit.Known && !r.wantsRotation() {
		return nil
	}
	var group errgroup.Group
	group.Go(func() (err error) {
		f.CannotPublish, err = r.publishObstacle(ctx)
		return err
	})
	group.Go(func() error {
		if guard.InheritsCounts(f.Version) && !r.wantsRotation() {
			t, err := topology.Load(ctx, r.client)
			if err == nil {
				f.Feeders = opt.Some(t.Feeders(r.name()))
			}
			return err
		}
		connected, err := mgmt.Of(r.client).AMQP10Connected(ctx)
		f.Past.AMQP10 = f.Past.AMQP10 || connected
		if err != nil && !r.keepsStatistics(ctx) { // Without statistics a broker lists no protocols.
			return nil
		}
		return err
	})
	return group.Wait()
}

func (r *Read) keepsStatistics(ctx context.Context) bool {
	overview, err := mgmt.Of(r.client).Overview(ctx)
	return err != nil || overview.Statistics
}

// publishObstacle says why copies could not be published to the queue, if they could not.
func (r *Read) publishObstacle(ctx context.Context) (string, error) {
	if r.client.ReadOnly() {
		return "read-only mode forbids renewing them", nil
	}
	p, err := publish.Open(ctx, r.client, publish.Options{})
	if err != nil {
		return "", err
	}
	defer p.Close()
	switch err := p.Check(ctx, r.name()); {
	case errors.Is(err, broker.ErrForbidden):
		return fmt.Sprintf("user %q may not publish to renew them", r.client.User()), nil
	case errors.Is(err, publish.ErrBlocked):
		return "a resource alarm blocks renewing them", nil
	default:
		return "", err
	}
}

// enforceVerdict returns the guard's refusal as an error. With Force it opens a rescue file and warns instead.
func (r *Read) enforceVerdict(ctx context.Context) error {
	if r.verdict.Action != guard.Refuse {
		return nil
	}
	if !r.opts.Force {
		return r.withRemedies(ctx, r.refusal(r.verdict))
	}
	if err := r.openRescue(); err != nil {
		return r.refusal(r.verdict).Then("--force needs a rescue file, but %v", err)
	}
	r.notice("reading %s by force, though %s. Messages go to a rescue file as they arrive; "+
		"a crash or a cut connection can lose up to %d that are not yet in it", r.name(), r.verdict.Reason, MostUnsaved)
	return nil
}

// checkFirst takes one message and asks the guard again with that message's real count of returns. The record covers
// only our own reads, and other tools' reads will have used most returns at the front of the queue.
func (r *Read) checkFirst(ctx context.Context) error {
	var err error
	switch {
	case r.atStart.MayHaveNoLeader:
		err = r.hold.AwaitLeader(ctx, r.takeAhead)
		r.atEnd = r.atEnd || r.Depth() == 0
	case r.verdict.Limited && !r.forced():
		var first *Message
		if first, err = r.Next(ctx, 1); err == nil {
			r.ahead = append(r.ahead, first)
		}
	}
	if len(r.ahead) == 0 || !r.verdict.Limited || r.forced() {
		if errors.Is(err, io.EOF) {
			return nil
		}
		return err
	}
	seen := r.facts
	seen.Past.Spent = max(seen.Past.Spent, r.ahead[0].spent)
	seen.Past.Consumer = cmp.Or(r.consumerLimit(), seen.Past.Consumer)
	verdict := guard.Decide(seen)
	if verdict.Action != guard.Refuse {
		return nil
	}
	r.verdict = verdict
	r.stopped = r.enforceVerdict(ctx)
	return r.stopped
}
