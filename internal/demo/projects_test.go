package demo

import (
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/brokertest"
)

func TestProjectsDeadLettersLoseTheirKeyAndReplaysReachTheDashboardTwice(t *testing.T) {
	t.Parallel()
	v := brokertest.New(t)
	r := play(t, v, projects(time.Hour))
	dead := takeOne(t, v, githubAPIDLQ)
	if original := death(dead, githubAPIQueue)["routing-keys"].([]any)[0]; dead.RoutingKey != "sathishprojects.github.api.*" || original != runKey {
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
