package doctor

import (
	"maps"
	"regexp"

	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/repair"
	"github.com/bolthole-dev/bolthole/internal/topology"
)

// table is a policy's definition.
type table = map[string]any

// policyChange gives one queue or exchange other settings; nil removes one. Only one policy applies to each, so the new
// one copies the current one and outranks it. It fails if that cannot be read.
func (v *vhostRun) policyChange(target topology.Node, current string, changes table) (repair.SetPolicy, bool) {
	present := repair.Named(v.policiesIn[v.vhost], current)
	p := mgmt.Policy{
		Name: "bolthole-" + string(target.Kind) + "-" + target.Name, Vhost: v.vhost,
		Pattern: "^" + regexp.QuoteMeta(target.Name) + "$", ApplyTo: string(target.Kind) + "s", Definition: table{},
	}
	if present.Pattern == p.Pattern && present.ApplyTo != "all" { // It serves nothing else, so it is changed in place.
		p.Name, p.ApplyTo, p.Priority = present.Name, present.ApplyTo, present.Priority
	} else if current != "" {
		p.Priority = present.Priority + 1
	}
	maps.Copy(p.Definition, present.Definition)
	maps.Copy(p.Definition, changes)
	maps.DeleteFunc(p.Definition, func(_ string, value any) bool { return value == nil })
	if len(p.Definition) == 0 {
		// The broker refuses an empty policy. This key matters only when a queue is declared.
		p.Definition[v.locatorKey(target.Name)] = "client-local"
	}
	return repair.SetPolicy{
		Policy: p, Kind: string(target.Kind), Name: target.Name,
		Displaces: present, Replaces: repair.Named(v.policiesIn[v.vhost], p.Name),
	}, present.Name == current
}

// locatorKey is the name under which a queue takes its locator. The broker passes over a policy with a key
// that the queue's type lacks, and from 4.3 it refuses the old name outright.
func (v *vhostRun) locatorKey(name string) string {
	if q, _ := v.Queue(name); q.Type == mgmt.Classic && !v.Version().AtLeast(4, 0) {
		return "queue-master-locator"
	}
	return "queue-leader-locator"
}

func (v *vhostRun) queuePolicy(q *queue, changes table) (repair.SetPolicy, bool) {
	policy, ok := v.policyChange(topology.QueueNode(q.Name), q.Policies.Name, changes)
	return policy, ok && q.PoliciesKnown
}

// declareRoute binds a queue to an exchange, and makes either if it is missing.
func (v *vhostRun) declareRoute(exchange, queue string, keys ...string) repair.Declare {
	return repair.Declare{
		Vhost: v.vhost, Exchange: exchange, Queue: queue, Keys: keys,
		NewExchange: !v.Has(topology.ExchangeNode(exchange)), NewQueue: !v.Has(topology.QueueNode(queue)),
	}
}
