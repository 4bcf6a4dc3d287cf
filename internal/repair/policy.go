package repair

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strconv"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/journal"
	"github.com/bolthole-dev/bolthole/internal/safe"
)

// SetPolicy gives one queue or exchange other settings.
type SetPolicy struct {
	Policy     mgmt.Policy
	Kind, Name string      // of the queue or the exchange
	Displaces  mgmt.Policy // applies to it now; zero if none does
	Replaces   mgmt.Policy // has the new one's name; zero if none has
}

// Named finds a policy in a list, or returns the zero one.
func Named(policies []mgmt.Policy, name string) mgmt.Policy {
	if at := slices.IndexFunc(policies, func(p mgmt.Policy) bool { return p.Name == name }); at >= 0 {
		return policies[at]
	}
	return mgmt.Policy{}
}

// Command sets the policy.
func (s SetPolicy) Command() string { return PolicyCommand("set_policy", s.Policy) }

// PolicyCommand writes set_policy or set_operator_policy.
func PolicyCommand(verb string, p mgmt.Policy) string {
	return safe.Command("rabbitmqctl", verb, "-p", cmp.Or(p.Vhost, "/"),
		"--priority", strconv.FormatInt(p.Priority, 10), "--apply-to", p.ApplyTo,
		"--", p.Name, p.Pattern, toJSON(p.Definition))
}

// Changes has what undo needs.
func (s SetPolicy) Changes() []journal.Change {
	return []journal.Change{{
		Subject: "the policy of " + s.Kind + " " + s.Name, Before: describe(s.Displaces), After: describe(s.Policy),
		Policy: &journal.PolicyChange{
			Vhost: s.Policy.Vhost, Kind: s.Kind, Name: s.Name,
			Set: recorded(s.Policy), Replaced: recorded(s.Replaces), Displaced: recorded(s.Displaces),
		},
	}}
}

func (s SetPolicy) check(ctx context.Context, c *broker.Client) error { return maySetPolicies(ctx, c) }

func maySetPolicies(ctx context.Context, c *broker.Client) error {
	allowed, err := mgmt.Of(c).MaySetPolicies(ctx)
	if err == nil && !allowed {
		return c.LacksTag("set a policy", "policymaker")
	}
	return err
}

func (s SetPolicy) apply(ctx context.Context, c *broker.Client) error {
	return mgmt.Of(c.InVhost(s.Policy.Vhost)).PutPolicy(ctx, s.Policy)
}

func describe(p mgmt.Policy) string {
	if p.Name == "" {
		return absent
	}
	text := toJSON(p.Definition)
	if slices.Contains(fillers, text) {
		text += " (no effect: a policy cannot be empty)"
	}
	return p.Name + " " + text
}

// fillers are the definitions that stand in for an empty one.
var fillers = []string{
	`{"queue-leader-locator":"client-local"}`, `{"queue-master-locator":"client-local"}`,
	`{"dead-letter-strategy":"at-most-once"}`,
}

const absent = "none"

func recorded(p mgmt.Policy) *journal.Policy {
	if p.Name == "" {
		return nil
	}
	return &journal.Policy{
		Name: p.Name, Pattern: p.Pattern, ApplyTo: p.ApplyTo, Priority: p.Priority,
		Definition: json.RawMessage(toJSON(p.Definition)),
	}
}

func fromRecord(vhost string, r *journal.Policy) (p mgmt.Policy, err error) {
	if r == nil {
		return p, nil
	}
	var definition map[string]any
	dec := json.NewDecoder(bytes.NewReader(r.Definition))
	dec.UseNumber()
	err = dec.Decode(&definition)
	return mgmt.Policy{
		Name: r.Name, Vhost: vhost, Pattern: r.Pattern, ApplyTo: r.ApplyTo, Priority: r.Priority,
		Definition: mgmt.Table(definition),
	}, err
}

func toJSON(value any) string {
	doc, _ := json.Marshal(value) // All of it came from JSON.
	return string(doc)
}
