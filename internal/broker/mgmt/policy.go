package mgmt

import (
	"cmp"
	"context"
	"maps"
	"regexp"
	"slices"
	"sync"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/message"
)

// Policies are the policy and the operator policy that apply to a queue.
type Policies struct {
	Known              bool // false: one may apply that the broker does not show
	Name, OperatorName string
	Effective          amqp.Table // both definitions, merged
	Own, Operator      amqp.Table // each definition alone; nil when only the merge is known

	// These say what is from the queue's own record, not from the statistics, which lag.
	nameCurrent, allCurrent bool
}

// Policy is a policy or an operator policy.
type Policy struct {
	Name, Vhost string
	Pattern     string
	ApplyTo     string
	Priority    int64
	Definition  amqp.Table

	pattern interface{ MatchString(string) bool } // nil if it needs PCRE, as a lookahead does
}

// Policies lists the policies, highest priority first.
func (api API) Policies(ctx context.Context) ([]Policy, error) { return api.policies(ctx, "policies") }

// OperatorPolicies lists the operator policies, highest priority first.
func (api API) OperatorPolicies(ctx context.Context) ([]Policy, error) {
	return api.policies(ctx, "operator-policies")
}

// policies does without rabbit-hole, which reads a definition's numbers as float64.
// Lifting a limit writes the definition back, and would change an integer above 2^53.
func (api API) policies(ctx context.Context, kind string) ([]Policy, error) {
	list, err := getList(ctx, api, api.scoped(kind), nil, readPolicy)
	sortByPriority(list)
	return list, err
}

func readPolicy(o object) Policy {
	p := Policy{
		Name: o.text("name"), Vhost: o.text("vhost"), Pattern: o.text("pattern"), ApplyTo: o.text("apply-to"),
		Priority: o.count("priority").Value, Definition: o.table("definition"),
	}
	if pattern, err := regexp.Compile(p.Pattern); err == nil {
		p.pattern = pattern
	}
	return p
}

func sortByPriority(list []Policy) {
	slices.SortStableFunc(list, func(a, b Policy) int { return cmp.Compare(b.Priority, a.Priority) })
}

// policyIndex holds the definitions as they are now. Statistics carry them too,
// but late, and not at all for a new queue or with the collector off.
type policyIndex struct {
	readable bool
	byVhost  map[string][]Policy
	operator map[string][]Policy // by vhost
}

// startPolicies fetches the policies in the background. The function that it returns waits for them.
func (api API) startPolicies(ctx context.Context) func() *policyIndex {
	var own, operator []Policy
	var ownErr, operatorErr error
	var fetches sync.WaitGroup
	fetches.Go(func() { own, ownErr = api.Policies(ctx) })
	fetches.Go(func() { operator, operatorErr = api.OperatorPolicies(ctx) })
	return func() *policyIndex {
		fetches.Wait()
		index := newPolicyIndex(own, operator)
		index.readable = ownErr == nil && operatorErr == nil
		return index
	}
}

func newPolicyIndex(own, operator []Policy) *policyIndex {
	index := &policyIndex{readable: true, byVhost: map[string][]Policy{}, operator: map[string][]Policy{}}
	for _, p := range own {
		index.byVhost[p.Vhost] = append(index.byVhost[p.Vhost], p)
	}
	for _, p := range operator {
		index.operator[p.Vhost] = append(index.operator[p.Vhost], p)
	}
	return index
}

func (index *policyIndex) empty() bool { return len(index.byVhost) == 0 && len(index.operator) == 0 }

// resolve replaces what the statistics said of a queue's policies. Where the
// definitions do not settle which policy applies, it changes nothing.
func (index *policyIndex) resolve(q *Queue) {
	if !index.readable {
		return
	}
	reported := q.Policies
	own, sure := named(index.byVhost[q.Vhost], reported.Name)
	if !reported.nameCurrent {
		own, sure = choosePolicy(index.byVhost[q.Vhost], *q, reported.Name)
	}
	operator, operatorSure := named(index.operator[q.Vhost], reported.OperatorName)
	if !reported.allCurrent {
		operator, operatorSure = choosePolicy(index.operator[q.Vhost], *q, reported.OperatorName)
	}
	if !sure || !operatorSure {
		return
	}
	q.Policies = Policies{
		Known: true, Name: own.Name, OperatorName: operator.Name,
		Effective: own.Definition, Own: own.Definition, Operator: operator.Definition,
	}
	if operator.Name == "" {
		return
	}
	merged := amqp.Table{}
	maps.Copy(merged, own.Definition)
	for key, value := range operator.Definition {
		theirs, numeric := message.Int(value)
		if ours, both := message.Int(merged[key]); !numeric || !both || stricter(theirs, ours) {
			merged[key] = value
		}
	}
	q.Policies.Effective = merged
	if own.Name == "" {
		q.Policies.Own = amqp.Table{}
	}
}

// named finds the policy that the broker names, which is none for "".
func named(policies []Policy, name string) (p Policy, found bool) {
	if i := slices.IndexFunc(policies, func(p Policy) bool { return p.Name == name }); i >= 0 {
		return policies[i], true
	}
	return Policy{}, name == ""
}

// stricter compares limits, of which a negative one means no limit.
func stricter(a, b int64) bool { return a >= 0 && (b < 0 || a < b) }

// choosePolicy picks the policy that the broker applies, or none, for when the
// name that it reports is old or missing. Only that name settles a tie of priorities,
// a pattern that needs PCRE, or a key whose effect on the choice is not known.
func choosePolicy(policies []Policy, q Queue, reported string) (chosen Policy, sure bool) {
	sure = true
	for _, p := range policies {
		if chosen.Name != "" && p.Priority < chosen.Priority {
			break
		}
		if !p.mayApplyTo(q.Type) || p.pattern != nil && !p.pattern.MatchString(q.Name) {
			continue
		}
		if p.Name == reported {
			return p, true
		}
		certain := p.pattern != nil && p.allKeysSupported(q.Type)
		if !certain && q.Policies.Known {
			continue // the broker would have named it
		}
		sure = sure && chosen.Name == "" && certain
		chosen = p
	}
	return chosen, sure
}

// The broker passes over a whole policy that has one key which the queue's type
// does not support. These lists hold what all of 3.10 to 4.3 agree on.
var (
	queueKeys = []string{
		"dead-letter-exchange", "dead-letter-routing-key", "max-length", "message-ttl", "expires", "overflow",
	}
	mirrorKeys  = []string{"ha-mode", "ha-params", "ha-sync-mode", "ha-promote-on-shutdown", "ha-promote-on-failure"}
	classicKeys = slices.Concat(mirrorKeys, []string{"queue-mode", "queue-master-locator"})
	quorumKeys  = []string{"delivery-limit", "dead-letter-strategy"}
	memoryKeys  = []string{"max-in-memory-length", "max-in-memory-bytes"}
	streamKeys  = []string{"max-age", "stream-max-segment-size-bytes", "initial-cluster-size"}
	sharedKeys  = []string{
		"alternate-exchange", "max-length-bytes", "consumer-timeout", "queue-version",
		"federation-upstream", "federation-upstream-set", "delayed-retry-type", "delayed-retry-min",
		"delayed-retry-max",
	}

	supportedKeys = map[QueueType][]string{
		Classic: slices.Concat(sharedKeys, queueKeys, classicKeys),
		Quorum: slices.Concat(sharedKeys, queueKeys, quorumKeys, memoryKeys, []string{
			"queue-leader-locator", "target-group-size",
		}),
		Stream: slices.Concat(sharedKeys, streamKeys, []string{"queue-leader-locator"}),
	}
	foreignKeys = map[QueueType][]string{
		Classic: slices.Concat(quorumKeys, streamKeys, []string{"target-group-size"}),
		Quorum:  slices.Concat(classicKeys, streamKeys),
		Stream:  slices.Concat(queueKeys, classicKeys, quorumKeys, memoryKeys, []string{"target-group-size"}),
	}
)

// mayApplyTo reports whether the broker may apply the policy to this type of queue.
func (p Policy) mayApplyTo(kind QueueType) bool {
	applies := slices.Contains([]string{"all", "queues", string(kind) + "_queues", string(kind) + "s"}, p.ApplyTo)
	return applies && !slices.ContainsFunc(foreignKeys[kind], func(key string) bool { return p.Definition[key] != nil })
}

// allKeysSupported reports whether every key of the policy is known to be supported by this type of queue.
func (p Policy) allKeysSupported(kind QueueType) bool {
	for key := range p.Definition {
		if !slices.Contains(supportedKeys[kind], key) {
			return false
		}
	}
	return true
}
