package doctor

import (
	"maps"
	"slices"

	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/guard"
	"github.com/bolthole-dev/bolthole/internal/repair"
	"github.com/bolthole-dev/bolthole/internal/topology"
)

const deliveryLimit = "delivery-limit"

// nearlyFull is the share of its limit at which a queue is reported. A quorum queue that has refused publishes also
// goes on refusing them until it is below this share.
const nearlyFull = 0.8

// describeLimits words limits for the evidence, and gives the finding the cause that other queues can share with it.
// A queue's own argument is no such cause, and the broker's default is one for every vhost.
func (q *queue) describeLimits(d *draft, limits []topology.Limit) string {
	var parts []string
	sources := map[mgmt.Source]bool{}
	for _, l := range limits {
		if l.Key == "" {
			parts = append(parts, l.Text)
		} else {
			parts = append(parts, l.Text+", from "+q.setBy(l.Source))
		}
		sources[l.Source] = true
	}
	text := nameList(parts)
	switch {
	case sources[mgmt.FromArgument]:
	case sources[mgmt.FromDefault] && len(sources) == 1:
		d.causedInCluster(text)
	default:
		d.causedBy(text)
	}
	return text
}

// lacksDLX reports whether a queue is known to have no dead-letter exchange.
func (q *queue) lacksDLX() bool {
	return q.Type != mgmt.Stream && q.PoliciesKnown && !q.DeadLetterExchange.Set()
}

// yieldsToPolicy reports whether a policy alone decides one of the queue's limits. An argument or an operator policy
// with a looser value would take over as soon as the policy's were gone.
func (q *queue) yieldsToPolicy(l topology.Limit) bool {
	return l.Source == mgmt.FromDefault ||
		l.Source == mgmt.FromPolicy && q.Arguments["x-"+l.Key] == nil && q.Policies.Operator[l.Key] == nil
}

// liftingPolicy takes these limits from a queue. For a delivery limit it is the policy that
// a refused read proposes, less the other limits. If no policy can do it, obstacle may say what can.
func (v *vhostRun) liftingPolicy(q *queue, limits []topology.Limit) (step repair.Step, obstacle string) {
	changes := table{}
	for _, l := range limits {
		if l.Key != deliveryLimit && !q.yieldsToPolicy(l) {
			return nil, ""
		}
		changes[l.Key] = nil
	}
	if !slices.ContainsFunc(limits, isDeliveryLimit) {
		if policy, ok := v.queuePolicy(q, changes); ok {
			return policy, ""
		}
		return nil, ""
	}
	without := *q.Queue
	without.Policies.Own = maps.Clone(q.Policies.Own)
	maps.DeleteFunc(without.Policies.Own, func(key string, _ any) bool {
		_, lifted := changes[key]
		return lifted
	})
	lift := guard.PlanLift(without, v.Version(), v.policiesIn[v.vhost], v.operatorPoliciesIn[v.vhost])
	if lift.Obstacle != "" {
		return nil, lift.Obstacle
	}
	return lift.SetPolicy, ""
}

func isDeliveryLimit(l topology.Limit) bool { return l.Key == deliveryLimit }

// raisingPolicy gives a queue twice the room that it needs.
func (v *vhostRun) raisingPolicy(q *queue, needed int64) (policy repair.SetPolicy, newLimit string, ok bool) {
	f := v.Fullness(q.Name)
	raised := 2 * max(f.Most, needed, 1)
	policy, ok = v.queuePolicy(q, table{f.Key: raised})
	return policy, f.Format(raised), ok && q.yieldsToPolicy(f.Limit)
}
