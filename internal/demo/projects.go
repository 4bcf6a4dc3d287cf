package demo

import (
	"context"
	"math/rand/v2"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

const (
	projectsFanout = "x.sathishprojects.fanout"
	projectsDLX    = "x.sathishprojects.dlx.exchange"
	githubExchange = "x.sathishprojects.github.events.exchange"
	githubDLX      = "x.sathishprojects.github.events.dlx.exchange"

	dashboardQueue = "q.sathishprojects.events"
	githubAPIQueue = "q.sathishprojects.github.api.events"
	githubOpsQueue = "q.sathishprojects.github.ops.events"
	dashboardDLQ   = "dlq.sathishprojects.events"
	githubAPIDLQ   = "dlq.sathishprojects.github.api.events"
	githubOpsDLQ   = "dlq.sathishprojects.github.ops.events"

	githubAPIPattern = "sathishprojects.github.api.*"
	githubOpsPattern = "sathishprojects.github.ops.*"
	runKey           = "sathishprojects.github.api.run"
	cleanupKey       = "sathishprojects.github.ops.cleanup"
)

// projects' messages expire after ttl in any of its work queues.
func projects(ttl time.Duration) System {
	// The dead-letter key is the binding pattern itself, star and all.
	githubArgs := func(pattern string) amqp.Table {
		return amqp.Table{
			"x-message-ttl": ttl.Milliseconds(), "x-dead-letter-exchange": githubDLX,
			"x-dead-letter-routing-key": pattern,
		}
	}
	return System{
		Name:     "projects",
		Summary:  "A fan-out dashboard whose dead letters set three traps for a redrive",
		Look:     []string{"redrive", githubAPIDLQ, "--dry-run"},
		Recovery: "The GitHub API answers again: redrive its dead letters. The ops queue still has no consumer.",
		topology: topology{
			exchanges: []exchange{
				{projectsFanout, "fanout", nil}, {githubExchange, "topic", nil},
				{projectsDLX, "topic", nil}, {githubDLX, "topic", nil},
			},
			queues: []queue{
				{
					dashboardQueue, amqp.Table{
						"x-message-ttl": ttl.Milliseconds(), "x-dead-letter-exchange": projectsDLX,
					},
				},
				{githubAPIQueue, githubArgs(githubAPIPattern)},
				{githubOpsQueue, githubArgs(githubOpsPattern)},
				{dashboardDLQ, nil}, {githubAPIDLQ, nil}, {githubOpsDLQ, nil},
			},
			bindings: []binding{
				{from: projectsFanout, to: dashboardQueue},
				{from: projectsFanout, to: githubExchange, toExchange: true},
				{from: githubExchange, key: githubAPIPattern, to: githubAPIQueue},
				{from: githubExchange, key: githubOpsPattern, to: githubOpsQueue},
				{from: projectsDLX, key: "#", to: dashboardDLQ},
				{from: githubDLX, key: githubAPIPattern, to: githubAPIDLQ},
				{from: githubDLX, key: githubOpsPattern, to: githubOpsDLQ},
			},
		},
		cast: func(r *Running) []application {
			return []application{
				consumer{name: "dashboard", queue: dashboardQueue, handle: dashboard(r)}.application(),
				consumer{name: "github-sync", queue: githubAPIQueue, handle: githubSync(r)}.application(),
				publisher{name: "runs-tracker", burst: 12, every: 3 * time.Second,
					message: func(_ int, dice *rand.Rand) outgoing {
						return jsonMessage(projectsFanout, runKey, randomID(dice, "run"), map[string]any{
							"repository": pick(dice, "dashboard", "tracker", "cleaner"),
							"conclusion": pick(dice, "success", "success", "failure"),
						})
					}}.application(r),
				publisher{name: "github-cleaner", burst: 5, every: 30 * time.Second,
					message: func(_ int, dice *rand.Rand) outgoing {
						return jsonMessage(projectsFanout, cleanupKey, randomID(dice, "cleanup"), map[string]any{
							"repository": pick(dice, "dashboard", "tracker", "cleaner"), "runs_deleted": dice.IntN(40),
						})
					}}.application(r),
			}
		},
	}
}

// dashboard is not idempotent: it shows whatever reaches it.
func dashboard(r *Running) handler {
	shown := map[string]bool{}
	return func(_ context.Context, _ *amqp.Channel, d amqp.Delivery) error {
		if shown[d.MessageId] {
			r.count("dashboard showed an event twice")
		} else {
			r.count("dashboard showed an event")
		}
		shown[d.MessageId] = true
		return d.Ack(false)
	}
}

func githubSync(r *Running) handler {
	return func(_ context.Context, _ *amqp.Channel, d amqp.Delivery) error {
		switch {
		case d.RoutingKey != runKey:
			r.count("github-sync rejected an unknown key")
		case r.inOutage():
			r.count("github-sync was rate-limited")
		default:
			r.count("github-sync recorded a run")
			return d.Ack(false)
		}
		return d.Reject(false)
	}
}
