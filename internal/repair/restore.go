package repair

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/journal"
	"github.com/bolthole-dev/bolthole/internal/problem"
	"github.com/bolthole-dev/bolthole/internal/safe"
)

// RestorePolicy takes back a SetPolicy.
type RestorePolicy struct{ set SetPolicy }

// Restoring returns the steps that take back those of a run's policies which are still as it set them, last first.
// Its notes say what stays as it is.
func Restoring(ctx context.Context, c *broker.Client, changes []journal.Change) (Steps, []string, error) {
	var steps Steps
	var notes []string
	for _, change := range slices.Backward(changes) {
		record := change.Policy
		if record == nil {
			notes = append(notes, change.Subject+" stays as it is: only a policy can be put back")
			continue
		}
		set, failures := SetPolicy{Kind: record.Kind, Name: record.Name}, [4]error{}
		set.Policy, failures[0] = fromRecord(record.Vhost, record.Set)
		set.Replaces, failures[1] = fromRecord(record.Vhost, record.Replaced)
		set.Displaces, failures[2] = fromRecord(record.Vhost, record.Displaced)
		var policies []mgmt.Policy
		policies, failures[3] = mgmt.Of(c.InVhost(record.Vhost)).Policies(ctx)
		if err := errors.Join(failures[:]...); err != nil {
			return nil, nil, err
		}
		switch now := Named(policies, set.Policy.Name); toJSON(recorded(now)) {
		case toJSON(record.Set):
			if set.Displaces.Name != set.Policy.Name { // The one that it outranked may have changed meanwhile.
				set.Displaces = Named(policies, set.Displaces.Name)
			}
			steps = append(steps, RestorePolicy{set})
		case toJSON(record.Replaced):
			notes = append(notes, change.Subject+" is already as it was")
		default:
			return nil, nil, problem.New(problem.Refused, "policy %s has changed since that run, to: %s",
				set.Policy.Name, describe(now)).Then("Undo the later change first. Or, to overrule it:").
				Then("%s", RestorePolicy{set}.Command())
		}
	}
	return steps, notes, nil
}

// Command puts back the policy that had the name, or else removes it.
func (s RestorePolicy) Command() string {
	if s.set.Replaces.Name != "" {
		return PolicyCommand("set_policy", s.set.Replaces)
	}
	return safe.Command("rabbitmqctl", "clear_policy", "-p", s.set.Policy.Vhost, "--", s.set.Policy.Name)
}

// Changes are those of the SetPolicy, the other way round.
func (s RestorePolicy) Changes() []journal.Change {
	was := s.set.Changes()[0]
	return []journal.Change{{Subject: was.Subject, Before: was.After, After: was.Before}}
}

func (s RestorePolicy) check(ctx context.Context, c *broker.Client) error {
	if err := maySetPolicies(ctx, c); err != nil || s.set.Kind != "queue" {
		return err
	}
	q, err := mgmt.Of(c.InVhost(s.set.Policy.Vhost)).QueueNow(ctx, s.set.Name)
	if errors.Is(err, broker.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	if limit := exceeded(q, s.set.Displaces); limit != "" {
		return problem.New(problem.Refused, "the old policy would delete messages: %s may hold more than its %s",
			q.Name, limit).Then("Redrive, drop or consume them first.")
	}
	return nil
}

// exceeded names a length limit of a policy that would make a queue drop what it holds.
func exceeded(q mgmt.Queue, p mgmt.Policy) string {
	present := q.Settings("")
	q.Policies.Effective = p.Definition
	switch s := q.Settings(""); {
	// A classic queue is cut down to a new limit unless it already refuses what is too many.
	case s.Overflow.Set() && s.Overflow.Value != mgmt.DropHead && present.Overflow.Value != mgmt.DropHead:
	case s.MaxLength.Set() && s.MaxLength != present.MaxLength &&
		(!q.Messages().Known || q.Messages().Value > s.MaxLength.Value):
		return fmt.Sprint("max-length of ", s.MaxLength.Value)
	case s.MaxBytes.Set() && s.MaxBytes != present.MaxBytes && (!q.Bytes.Known || q.Bytes.Value > s.MaxBytes.Value):
		return fmt.Sprint("max-length-bytes of ", s.MaxBytes.Value)
	}
	return ""
}

func (s RestorePolicy) apply(ctx context.Context, c *broker.Client) error {
	api := mgmt.Of(c.InVhost(s.set.Policy.Vhost))
	if s.set.Replaces.Name != "" {
		return api.PutPolicy(ctx, s.set.Replaces)
	}
	return api.DeletePolicy(ctx, s.set.Policy.Name)
}
