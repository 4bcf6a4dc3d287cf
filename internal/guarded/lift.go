package guarded

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/guard"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/problem"
	"github.com/bolthole-dev/bolthole/internal/repair"
	"github.com/bolthole-dev/bolthole/internal/transfer"
)

// leastLiftWait covers a quorum queue's tick and the statistics' interval, 5 seconds each, several times over.
const leastLiftWait = 30 * time.Second

// planLift works out the policy that lifts the limit, or says what stands in the way and what would work.
func (r *Read) planLift(ctx context.Context) (lift guard.Lift, obstacle string) {
	q, api := r.facts.Queue, mgmt.Of(r.client)
	if q.Type == "" {
		return lift, r.client.WhyNoAPI()
	}
	// If the policies cannot be listed, the suggested command gets a priority that is high enough for most vhosts.
	policies, unlisted := api.Policies(ctx)
	operatorPolicies, operatorUnlisted := api.OperatorPolicies(ctx)
	allowed, err := api.MaySetPolicies(ctx)
	lift = guard.PlanLift(q, r.facts.Version, policies, operatorPolicies)
	switch {
	case lift.Obstacle != "":
		return lift, lift.Obstacle
	case r.client.ReadOnly():
		return lift, "Read-only mode forbids --lift-limit. To lift the limit yourself:  " + lift.Command()
	case err == nil && !allowed:
		return lift, fmt.Sprintf("User %q has no policymaker tag, which --lift-limit needs. "+
			"Someone who may can lift the limit:  %s", r.client.Options().APIUser, lift.Command())
	}
	if err := errors.Join(err, unlisted, operatorUnlisted); err != nil {
		return lift, fmt.Sprintf("The policies could not be read (%v). To lift the limit yourself:  %s",
			err, lift.Command())
	}
	return lift, ""
}

// lift takes the queue's delivery limit away, if it has one.
func (r *Read) lift(ctx context.Context) error {
	if err := r.client.MayChange(); err != nil {
		return err
	}
	before := r.facts.Queue
	if !guard.BudgetOf(before, r.facts.Version).Limited {
		return nil
	}
	lift, obstacle := r.planLift(ctx)
	if obstacle != "" {
		return problem.New(problem.Refused, "cannot lift the delivery limit of %s", r.name()).Then("%s", obstacle)
	}

	start := transfer.NewRun(r.client, "lift-limit", r.name())
	start.Target, start.Reason = "policy "+lift.Policy.Name, "the delivery limit made reading unsafe"
	did, err := repair.Steps{lift.SetPolicy}.Run(ctx, r.client, start, func() error {
		r.effects.Lifted = &Lifted{Name: lift.Policy.Name, Displaced: before.Policies.Name, Undo: start.UndoCommand()}
		return r.awaitNoLimit(ctx)
	})
	r.effects.unrecorded(did.Unrecorded)
	if err != nil {
		return fmt.Errorf("lift the delivery limit of %s: %w", r.name(), err)
	}
	return nil
}

// awaitNoLimit waits until the queue itself reports that it has no limit, on brokers that show this. A policy is
// accepted even when the queue has no leader and so never applies it.
func (r *Read) awaitNoLimit(ctx context.Context) error {
	r.notice("set policy %s; waiting until %s reports no delivery limit", r.effects.Lifted.Name, r.name())
	patience := max(r.client.Timeout(), leastLiftWait)
	lifted, err := poll(ctx, patience, func() (bool, error) {
		err := r.describe(ctx)
		q := r.facts.Queue
		enforced := q.EnforcedLimit.Known && q.EnforcedLimit.Value >= 0
		return !guard.BudgetOf(q, r.facts.Version).Limited && !enforced && !q.Down(), err
	})
	if err == nil && !lifted {
		return fmt.Errorf("the policy is set, but after %s the queue still reports a limit", human.Duration(patience))
	}
	return err
}
