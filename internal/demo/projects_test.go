package demo

import (
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/message"
	"github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

func TestProjectsDeadLettersLoseTheirKeyAndReplaysReachTheDashboardTwice(t *testing.T) {
	t.Parallel()
	v := brokertest.New(t)
	r := play(t, v, projects(time.Hour))
	dead := takeOne(t, v, githubAPIDLQ)
	if original := death(dead, githubAPIQueue)["routing-keys"].([]any)[0]; dead.RoutingKey !=
		"sathishprojects.github.api.*" || original != runKey {
		t.Fatalf("the dead letter has key %q, and had %q", dead.RoutingKey, original)
	}
	r.EndOutage()

	resend(v, githubExchange, dead.RoutingKey, dead)
	waitCount(t, r, "github-sync rejected an unknown key", 1)

	resend(v, projectsFanout, runKey, dead)
	waitCount(t, r, "dashboard showed an event twice", 1)
	waitCount(t, r, "github-sync recorded a run", 1)
}

func TestProjectsOpsMessagesExpireAgainAfterAReplay(t *testing.T) {
	t.Parallel()
	v := brokertest.New(t)
	play(t, v, projects(300*time.Millisecond))
	dead := takeOne(t, v, githubOpsDLQ)
	resend(v, "", githubOpsQueue, dead)
	takeUntil(t, v, githubOpsDLQ, func(d amqp.Delivery) bool {
		return d.MessageId == dead.MessageId && death(d, githubOpsQueue)["reason"] == "expired"
	})
}

func TestARedriveMeetsProjectsThreeTraps(t *testing.T) {
	t.Parallel()
	v := brokertest.New(t)
	r := play(t, v, projects(2*time.Second))
	waitCount(t, r, "github-sync was rate-limited", 12)
	brokertest.Eventually(t, "both GitHub queues have dead letters", func() bool {
		return v.Depth(githubAPIDLQ) >= 12 && v.Depth(githubOpsDLQ) >= 5
	})
	v.Queue("tap")
	v.Bind(projectsFanout, "", "tap") // it gets what the dashboard gets
	r.EndOutage()

	plan, result, err := redriveAll(t, v, githubAPIDLQ)
	if err != nil || result.Moved < 12 {
		t.Fatalf("moved %d: %v\n%s", result.Moved, err, plan)
	}
	waitCount(t, r, "github-sync recorded a run", result.Moved)
	if wrong := r.Counts()["github-sync rejected an unknown key"]; wrong > 0 {
		t.Errorf("%d arrived with the dead letter's key", wrong)
	}
	v.Publish("", "tap", amqp.Publishing{MessageId: "last"})
	takeUntil(t, v, "tap", func(d amqp.Delivery) bool {
		if d.Headers[message.RunHeader] != nil {
			t.Errorf("the redrive of %s reached the dashboard", d.MessageId)
		}
		return d.MessageId == "last"
	})

	plan, _, _ = redriveAll(t, v, githubOpsDLQ)
	if !strings.Contains(plan, "no consumer") || !strings.Contains(plan, "expire") {
		t.Errorf("the plan does not say that they would expire again:\n%s", plan)
	}
}
