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
	Own                amqp.Table // the policy's definition alone; nil when only the merge is known

	current bool // Name is from the queue's record, not from lagging statistics
}

// Policy is a policy or an operator policy.
type Policy struct {
	Name, Vhost string
	Pattern     string
	ApplyTo     string
	Priority    int64
	Definition  amqp.Table

	pattern *regexp.Regexp // nil if it needs PCRE, as a lookahead does
}

// Policies lists the policies, highest priority first.
func (api API) Policies(ctx context.Context) ([]Policy, error) { return api.policies(ctx, "policies") }

// OperatorPolicies lists the operator policies, highest priority first.
func (api API) OperatorPolicies(ctx context.Context) ([]Policy, error) {
	return api.policies(ctx, "operator-policies")
}

func (api API) policies(ctx context.Context, kind string) ([]Policy, error) {
	list, err := getList(ctx, api, api.scoped(kind), nil, func(o object) Policy {
		pattern, _ := regexp.Compile(o.text("pattern"))
		return Policy{
			Name: o.text("name"), Vhost: o.text("vhost"), Pattern: o.text("pattern"), ApplyTo: o.text("apply-to"),
			Priority: o.count("priority").Value, Definition: o.table("definition"), pattern: pattern,
		}
	})
	slices.SortStableFunc(list, func(a, b Policy) int { return cmp.Compare(b.Priority, a.Priority) })
	return list, err
}

// policyBook holds the definitions as they are now. Statistics carry them too,
// but late, and not at all for a new queue or with the collector off.
type policyBook struct {
	readable bool
	own      map[[2]string]Policy // by vhost and name
	byVhost  map[string][]Policy
	operator map[string][]Policy // by vhost
}

// startPolicies fetches the book in the background; the result waits for it.
func (api API) startPolicies(ctx context.Context) func() *policyBook {
	var own, operator []Policy
	var ownErr, operatorErr error
	var fetches sync.WaitGroup
	fetches.Go(func() { own, ownErr = api.Policies(ctx) })
	fetches.Go(func() { operator, operatorErr = api.OperatorPolicies(ctx) })
	return func() *policyBook {
		fetches.Wait()
		book := newPolicyBook(own, operator)
		book.readable = ownErr == nil && operatorErr == nil
		return book
	}
}

func newPolicyBook(own, operator []Policy) *policyBook {
	b := &policyBook{readable: true, own: map[[2]string]Policy{}, byVhost: map[string][]Policy{}, operator: map[string][]Policy{}}
	for _, p := range own {
		b.own[[2]string{p.Vhost, p.Name}] = p
		b.byVhost[p.Vhost] = append(b.byVhost[p.Vhost], p)
	}
	for _, p := range operator {
		b.operator[p.Vhost] = append(b.operator[p.Vhost], p)
	}
	return b
}

func (b *policyBook) empty() bool { return len(b.own) == 0 && len(b.operator) == 0 }

// resolve replaces what the statistics said of a queue's policies. Where the
// book cannot settle it, their word stands, or the policies stay unknown.
func (b *policyBook) resolve(q *Queue) {
	if !b.readable {
		return
	}
	reported := q.Policies
	own, sure := b.own[[2]string{q.Vhost, reported.Name}]
	if !reported.current {
		own, sure = choosePolicy(b.byVhost[q.Vhost], *q, reported.Name)
	} else if reported.Name == "" {
		sure = true
	}
	operator, operatorSure := choosePolicy(b.operator[q.Vhost], *q, reported.OperatorName)
	if !sure || !operatorSure {
		return
	}
	q.Policies = Policies{Known: true, Name: own.Name, OperatorName: operator.Name, Effective: own.Definition, Own: own.Definition}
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

// stricter compares limits, of which a negative one means no limit.
func stricter(a, b int64) bool { return a >= 0 && (b < 0 || a < b) }

// choosePolicy picks the policy that the broker applies, or none. It is not
// sure when a pattern needs PCRE or priorities tie, unless the broker named one.
func choosePolicy(policies []Policy, q Queue, reported string) (chosen Policy, sure bool) {
	sure = true
	for _, p := range policies {
		if chosen.Name != "" && p.Priority < chosen.Priority {
			break
		}
		if !p.covers(q.Type) || p.pattern != nil && !p.pattern.MatchString(q.Name) {
			continue
		}
		if p.Name == reported {
			return p, true
		}
		if p.pattern == nil && q.Policies.Known {
			continue // the broker would have named it
		}
		sure = sure && chosen.Name == "" && p.pattern != nil
		chosen = p
	}
	return chosen, sure
}

// foreignKeys make the broker pass over a whole policy for a type of queue.
var foreignKeys = map[QueueType][]string{
	Classic: {"delivery-limit", "dead-letter-strategy", "max-age", "stream-max-segment-size-bytes", "initial-cluster-size"},
	Quorum:  {"ha-mode", "ha-params", "ha-sync-mode", "queue-mode", "max-age", "stream-max-segment-size-bytes"},
	Stream: {"ha-mode", "ha-params", "ha-sync-mode", "queue-mode", "dead-letter-exchange", "dead-letter-routing-key",
		"dead-letter-strategy", "max-length", "message-ttl", "expires", "overflow", "delivery-limit", "max-in-memory-length", "max-in-memory-bytes"},
}

func (p Policy) covers(kind QueueType) bool {
	applies := p.ApplyTo == "all" || p.ApplyTo == "queues" || p.ApplyTo == string(kind)+"_queues" || p.ApplyTo == string(kind)+"s"
	return applies && !slices.ContainsFunc(foreignKeys[kind], func(key string) bool { return p.Definition[key] != nil })
}
