package inspect_test

import (
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	rabbithole "github.com/michaelklishin/rabbit-hole/v3"

	"github.com/bolthole-dev/bolthole/inspect"
	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/fix"
	"github.com/bolthole-dev/bolthole/internal/journal"
	"github.com/bolthole-dev/bolthole/internal/problem"
	bt "github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

var everything = rabbithole.Permissions{Configure: ".*", Write: ".*", Read: ".*"}

// limitedByPolicy has two messages in a "dlq" that no read is safe on, by a policy that "other" shares.
func limitedByPolicy(t *testing.T) *bt.Vhost {
	t.Parallel()
	v := bt.New(t)
	v.Did(v.Admin.PutPolicy(v.Name, "shared", rabbithole.Policy{
		Pattern: ".*", ApplyTo: "queues", Priority: 5000,
		Definition: rabbithole.PolicyDefinition{"delivery-limit": 0, "max-length": 77},
	}))
	v.Queue("dlq", quorum)
	v.Queue("other", quorum)
	v.Publish("", "dlq", bt.Numbered(2)...)
	return v
}

// unlimited requires that ordinary reads, more than any default allows, delete nothing.
func unlimited(v *bt.Vhost) {
	v.Return("dlq", 2, 23)
	v.Expect("dlq", "0", "1")
}

func cannotLift(t *testing.T, c *broker.Client, phrase string) string {
	t.Helper()
	_, err := inspect.Peek(t.Context(), c, inspect.Request{Queue: "dlq", LiftLimit: true})
	if problem.KindOf(err) != problem.Refused || !strings.Contains(err.Error(), phrase) {
		t.Fatalf("got %v, want a refusal that says %q", err, phrase)
	}
	return err.Error()
}

var rabbitmqctl = regexp.MustCompile(`rabbitmqctl .*`)

func TestLiftingTheLimitKeepsTheRestOfThePolicyAndIsRecorded(t *testing.T) {
	v := limitedByPolicy(t)
	fails(t, v.Client(), problem.Refused, "add --lift-limit")
	s := peek(t, broker.New(v.User(everything, "policymaker")), inspect.Request{LiftLimit: true})
	shows(t, s, bt.Count(0, 2))
	warns(t, s, "lifted the delivery limit of dlq")
	if again := peek(t, v.Client(), inspect.Request{LiftLimit: true}); len(again.Warnings) > 0 {
		t.Errorf("with no limit left to lift: %q", again.Warnings)
	}

	policy, err := v.Admin.GetPolicy(v.Name, "unlimited-dlq")
	bt.Must(t, err)
	want := rabbithole.PolicyDefinition{"max-length": 77.0}
	if v.AtLeast(4, 0) {
		want["delivery-limit"] = -1.0
	}
	if !reflect.DeepEqual(policy.Definition, want) || policy.Pattern != "^dlq$" {
		t.Errorf("it set %+v", policy)
	}
	runs, err := journal.List()
	bt.Must(t, err)
	at := slices.IndexFunc(runs, func(r journal.Run) bool {
		return r.Vhost == v.Name && r.Action == "lift-limit" && r.Outcome == journal.Done &&
			r.Changes[0].Policy.Displaced.Name == "shared"
	})
	if at < 0 || !strings.Contains(strings.Join(s.Warnings, "\n"), "bolthole undo "+runs[at].Run) {
		t.Fatalf("no lift is among %+v", runs)
	}
	unlimited(v)

	undo, err := fix.PrepareUndo(t.Context(), v.Client(), runs[at])
	bt.Must(t, err)
	_, err = undo.Run(t.Context(), "", nil)
	bt.Must(t, err)
	v.Publish("", "dlq", bt.Numbered(1)...)
	fails(t, v.Client(), problem.Refused, "delivery limit 0")
}

func TestWhoeverMayNotLiftTheLimitGetsTheLineThatDoes(t *testing.T) {
	v := limitedByPolicy(t)
	cannotLift(t, readOnly(v), "read-only")
	if refusal := fails(t, readOnly(v), problem.Refused, "rabbitmqctl"); strings.Contains(refusal, "add --lift-limit") {
		t.Errorf("it offers what read-only mode forbids: %s", refusal)
	}
	refusal := cannotLift(t, broker.New(v.User(everything, "management")), "policymaker")
	if policies, err := v.Admin.ListPoliciesIn(v.Name); err != nil || len(policies) != 1 {
		t.Fatalf("a refused lift left %+v (%v)", policies, err)
	}
	v.Shell(rabbitmqctl.FindString(refusal))
	shows(t, peek(t, readOnly(v), inspect.Request{}), bt.Count(0, 2))
	unlimited(v)
}

func TestALimitByOperatorPolicyNamesWhatLiftsIt(t *testing.T) {
	t.Parallel()
	v := bt.New(t)
	v.Did(v.Admin.PutOperatorPolicy(v.Name, "house-rules", rabbithole.OperatorPolicy{
		Pattern: ".*", ApplyTo: "queues", Definition: rabbithole.PolicyDefinition{"delivery-limit": 0},
	}))
	v.Queue("dlq", quorum)
	v.Publish("", "dlq", bt.Numbered(2)...)
	v.Shell(rabbitmqctl.FindString(cannotLift(t, v.Client(), "operator policy house-rules")))
	shows(t, peek(t, v.Client(), inspect.Request{LiftLimit: true}), bt.Count(0, 2))
	unlimited(v)
}

func TestALimitByArgumentIsNotLiftedInVain(t *testing.T) {
	t.Parallel()
	v := bt.New(t)
	v.Queue("dlq", quorum, limit(5))
	cannotLift(t, v.Client(), "argument x-delivery-limit")
	if policies, err := v.Admin.ListPoliciesIn(v.Name); err != nil || len(policies) > 0 {
		t.Errorf("it set %+v (%v)", policies, err)
	}
}
