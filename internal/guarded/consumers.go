package guarded

import (
	"github.com/bolthole-dev/bolthole/internal/broker/hold"
	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/framework"
	"github.com/bolthole-dev/bolthole/internal/guard"
)

// costOfReturn is what a message's consumer will hold against it if this read gives it back.
func (r *Read) costOfReturn(held *hold.Held) framework.ReturnCost {
	cost := framework.CostOfReturn(held.Message)
	if counted := r.facts.Queue.Type != mgmt.Classic && r.verdict.ReadCost > 0; cost.Limit > 0 && !counted {
		return framework.ReturnCost{}
	}
	return cost
}

// consumerLimit is the lowest limit on returns among the consumers of the held messages.
func (r *Read) consumerLimit() (lowest guard.ConsumerLimit) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for cost, count := range r.costs {
		if count > 0 && cost.Limit > 0 && (lowest.Returns == 0 || cost.Limit < lowest.Returns) {
			lowest = guard.ConsumerLimit{Framework: cost.Framework, Returns: cost.Limit}
		}
	}
	return lowest
}

// noteReturnCosts adds to the effects what the messages that went back have lost with their consumers.
func (r *Read) noteReturnCosts() {
	for cost, count := range r.costs {
		if count <= 0 || cost.Caution == "" {
			continue
		}
		if r.effects.AttemptsUsed == nil {
			r.effects.AttemptsUsed = map[string]int{}
		}
		// A later round of the same scan gives the same messages back again, so the counts are not added up.
		r.effects.AttemptsUsed[cost.Caution] = max(r.effects.AttemptsUsed[cost.Caution], count)
	}
}
