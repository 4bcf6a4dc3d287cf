package guard

import (
	"fmt"
	"maps"
	"regexp"
	"slices"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/message"
	"github.com/bolthole-dev/bolthole/internal/repair"
)

const limitKey = "delivery-limit"

// Lift is the way to take a queue's delivery limit away.
type Lift struct {
	// Obstacle says why no policy can do it, and what can. The step is then zero.
	Obstacle string
	repair.SetPolicy
}

// PlanLift works out the policy that lifts the limit, given those of the vhost.
// Only one policy applies to a queue, so it repeats what the present one sets.
func PlanLift(q mgmt.Queue, version broker.Version, policies, operatorPolicies []mgmt.Policy) Lift {
	argument, hasArgument := message.Int(q.Arguments["x-"+limitKey])
	operatorLimit, hasOperatorLimit := message.Int(q.Policies.Operator[limitKey])
	switch p := q.Policies; {
	case q.Type != mgmt.Quorum:
		return Lift{Obstacle: "Only a quorum queue has a limit that can be lifted."}
	case hasArgument && (argument >= 0 || !version.AtLeast(4, 0)):
		return Lift{Obstacle: fmt.Sprintf("No policy can lift the limit: it is the queue's argument x-%s (%d). "+
			"Only declaring the queue anew removes that.", limitKey, argument)}
	case !p.Known || p.Name != "" && p.Own == nil || p.OperatorName != "" && p.Operator == nil:
		return Lift{Obstacle: "The limit cannot be lifted while the queue's policies are unknown. " +
			"Use a user with the policymaker tag, who is shown them."}
	case hasOperatorLimit && operatorLimit >= 0:
		// The filler is a key that RabbitMQ 3.10 and later ignore.
		over := unlimited(q, version, p.Operator, amqp.Table{"max-in-memory-length": 0}, operatorPolicies)
		return Lift{Obstacle: fmt.Sprintf("No policy can lift the limit: operator policy %s sets it. "+
			"An administrator can exempt this queue:  %s", p.OperatorName,
			repair.PolicyCommand("set_operator_policy", over))}
	}
	// The filler is the default strategy, so it changes nothing.
	policy := unlimited(q, version, q.Policies.Own, amqp.Table{"dead-letter-strategy": "at-most-once"}, policies)
	return Lift{SetPolicy: repair.SetPolicy{
		Policy: policy, Kind: "queue", Name: q.Name,
		Displaces: repair.Named(policies, q.Policies.Name), Replaces: repair.Named(policies, policy.Name),
	}}
}

// unlimited returns a policy for this queue alone that outranks the others, and has the keys of present but no limit. A
// policy cannot be empty, so it gets the keys of filler if it would have none.
func unlimited(q mgmt.Queue, version broker.Version, present, filler amqp.Table, others []mgmt.Policy) mgmt.Policy {
	p := mgmt.Policy{
		Name: "unlimited-" + q.Name, Vhost: q.Vhost, Pattern: "^" + regexp.QuoteMeta(q.Name) + "$",
		ApplyTo: "queues", Priority: 1000, Definition: amqp.Table{},
	}
	maps.Copy(p.Definition, present)
	p.Definition[limitKey] = -1
	if !version.AtLeast(4, 0) { // RabbitMQ 3 has no default limit, and refuses -1.
		delete(p.Definition, limitKey)
	}
	if len(p.Definition) == 0 {
		p.Definition = filler
	}
	// Setting a policy replaces the one of that name, which may serve other queues.
	servesOthers := func(other mgmt.Policy) bool {
		return other.Name == p.Name && (other.Pattern != p.Pattern || other.ApplyTo != p.ApplyTo)
	}
	for n := 2; slices.ContainsFunc(others, servesOthers); n++ {
		p.Name = fmt.Sprintf("unlimited-%s-%d", q.Name, n)
	}
	for _, other := range others {
		if other.Name != p.Name {
			p.Priority = max(p.Priority, other.Priority+1)
		}
	}
	return p
}
