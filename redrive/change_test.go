package redrive_test

import (
	"strings"
	"sync"
	"testing"

	rabbithole "github.com/michaelklishin/rabbit-hole/v3"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/effect"
	"github.com/bolthole-dev/bolthole/internal/problem"
	bt "github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
	"github.com/bolthole-dev/bolthole/redrive"
)

// failedByEvents has 20 letters die in "work", where the direct exchange "events" had sent them.
func failedByEvents(t *testing.T) *bt.Vhost {
	t.Parallel()
	v := bt.New(t)
	v.Queue("dlq")
	v.Queue("work")
	v.Queue("other")
	v.Policy("work", deadLetters(nil))
	v.Exchange("events", "direct", nil)
	v.Bind("events", "paid", "work")
	v.Fail("events", "paid", bt.Numbered(20)...)
	return v
}

func deadLetters(more rabbithole.PolicyDefinition) rabbithole.PolicyDefinition {
	definition := rabbithole.PolicyDefinition{"dead-letter-exchange": "", "dead-letter-routing-key": "dlq"}
	for key, value := range more {
		definition[key] = value
	}
	return definition
}

func TestARunChecksTheBrokerAsItIsNotAsItsPlanFoundIt(t *testing.T) {
	t.Parallel()
	t.Run("a length limit", func(t *testing.T) {
		v := failedByEvents(t)
		confirmed(t, v.Client(), from(t), func() {
			v.Policy("work", deadLetters(rabbithole.PolicyDefinition{"max-length": 5}))
		}).
			ended(problem.Partial, 5).says("Redrive 20 messages", "15 messages cannot be sent", "has no room")
		v.Expect("work", bt.Count(0, 5)...)
		v.Expect("dlq", bt.Count(5, 20)...)
	})
	for name, c := range map[string]struct {
		toExchange string
		change     func(v *bt.Vhost, user string)
		says       string
	}{
		"a second binding": {
			"", func(v *bt.Vhost, _ string) { v.Bind("events", "paid", "other") }, "changed since the plan",
		},
		"a second binding at a named exchange": {"events", func(v *bt.Vhost, _ string) {
			v.Bind("events", "paid", "other")
		},
			"would now go to other and work"},
		"no dead-letter exchange any more": {"", func(v *bt.Vhost, _ string) {
			v.Policy("work", rabbithole.PolicyDefinition{"max-length": 1000})
		}, "changed since the plan (a second failure would be lost"},
		"a TTL": {"", func(v *bt.Vhost, _ string) {
			v.Policy("work", rabbithole.PolicyDefinition{"message-ttl": 1})
		}, "would expire and be lost"},
		"no permission for the exchange": {"", func(v *bt.Vhost, user string) {
			v.Did(v.Admin.UpdatePermissionsIn(v.Name, user, rabbithole.Permissions{
				Configure: ".*", Read: ".*", Write: "amq.default",
			}))
		}, "would now go to work, directly"},
		"no permission at all": {"", func(v *bt.Vhost, user string) {
			v.Did(v.Admin.UpdatePermissionsIn(v.Name, user, rabbithole.Permissions{Configure: ".*", Read: ".*"}))
		}, "not permitted"},
		"a source that is unsafe to read": {"", func(v *bt.Vhost, _ string) {
			letters := v.Drain("dlq", 20)
			_, err := v.Ch.QueueDelete("dlq", false, false, false)
			bt.Must(t, err)
			v.Queue("dlq", bt.Type("quorum"), amqp.Table{"x-delivery-limit": 0})
			for _, d := range letters {
				v.Publish("", "dlq", bt.AsPublished(d))
			}
		}, "cannot read dlq safely"},
	} {
		t.Run(name, func(t *testing.T) {
			v := failedByEvents(t)
			user := v.User(rabbithole.Permissions{Configure: ".*", Read: ".*", Write: ".*"}, "policymaker")
			req := from(t)
			req.ToExchange = c.toExchange
			confirmed(t, broker.New(user), req, func() { c.change(v, user.User) }).ended(problem.Refused, 0).
				says(c.says)
			v.Expect("other")
			v.Expect("work")
			v.Expect("dlq", bt.Count(0, 20)...)
		})
	}
}

// paused runs with --max-depth 5, and calls meanwhile once the run waits with five sent.
func paused(t *testing.T, v *bt.Vhost, meanwhile func()) ending {
	req := from(t)
	req.MaxDepth = 5
	var once sync.Once
	return run(t, v.Client(), req, func(p redrive.Progress) {
		if strings.Contains(p.Waiting, "--max-depth") {
			once.Do(meanwhile)
		}
	})
}

func TestARunFollowsABindingThatIsMadeWhileItWaits(t *testing.T) {
	v := failedByEvents(t)
	paused(t, v, func() { v.Bind("events", "paid", "other") }).ended(problem.Partial, 5).
		says("15 messages cannot be sent", "changed since the plan")
	v.Expect("other")
	v.Expect("work", bt.Count(0, 5)...)
	v.Expect("dlq", bt.Count(5, 20)...)
}

func TestARunSaysWhenItsTargetHasDiscardedMessages(t *testing.T) {
	// A classic queue that gets its limit and its overflow from one policy drops its head, whatever the overflow is.
	for _, overflow := range []string{"drop-head", "reject-publish"} {
		t.Run(overflow, func(t *testing.T) {
			v := failedByEvents(t)
			limit := rabbithole.PolicyDefinition{"max-length": 2, "overflow": overflow}
			e := paused(t, v, func() { v.Policy("work", limit) }).
				ended(problem.Partial, 5).says("work holds 3 messages fewer")
			if found := e.Effects[0]; found.Kind != effect.Deleted || found.Queue != "work" || found.Count != 3 {
				t.Errorf("its effects are %+v", e.Effects)
			}
			v.Expect("work", "3", "4")
			v.Expect("dlq", bt.Count(5, 20)...)
		})
	}
}

func TestAClientThatPollsTheTargetIsNotTakenForALoss(t *testing.T) {
	v := failedByEvents(t)
	v.Policy("work", deadLetters(rabbithole.PolicyDefinition{"max-length": 100}))
	req := from(t)
	req.MaxDepth = 10
	var once sync.Once
	run(t, v.Client(), req, func(p redrive.Progress) {
		if p.Waiting != "" {
			once.Do(func() {
				for range 10 {
					_, _, _ = v.Ch.Get("work", true)
				}
			})
		}
	}).moved(20)
	v.Expect("work", bt.Count(10, 20)...)
}
