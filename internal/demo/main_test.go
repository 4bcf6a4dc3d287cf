package demo

import (
	"fmt"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/inspect"
	"github.com/bolthole-dev/bolthole/internal/problem"
	"github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
	"github.com/bolthole-dev/bolthole/redrive"
)

func TestMain(m *testing.M) { brokertest.Main(m) }

func play(t *testing.T, v *brokertest.Vhost, s System) *Running {
	t.Helper()
	r, err := s.Start(t.Context(), v.Options())
	brokertest.Must(t, err)
	t.Cleanup(r.Stop)
	return r
}

func waitCount(t *testing.T, r *Running, what string, atLeast int) {
	t.Helper()
	brokertest.Eventually(t, fmt.Sprintf("%q happened %d times", what, atLeast), func() bool {
		return r.Counts()[what] >= atLeast
	})
}

// takeUntil removes messages from a queue until enough says so.
func takeUntil(t *testing.T, v *brokertest.Vhost, queue string, enough func(amqp.Delivery) bool) {
	t.Helper()
	brokertest.Eventually(t, "the expected messages are in "+queue, func() bool {
		for {
			d, ok, err := v.Ch.Get(queue, true)
			brokertest.Must(t, err)
			if !ok || enough(d) {
				return ok
			}
		}
	})
}

func takeOne(t *testing.T, v *brokertest.Vhost, queue string) (one amqp.Delivery) {
	t.Helper()
	takeUntil(t, v, queue, func(d amqp.Delivery) bool { one = d; return true })
	return one
}

// death returns the x-death entry for a queue, or nil.
func death(d amqp.Delivery, queue string) amqp.Table {
	entries, _ := d.Headers["x-death"].([]any)
	for _, entry := range entries {
		if entry := entry.(amqp.Table); entry["queue"] == queue {
			return entry
		}
	}
	return nil
}

// resend publishes a dead letter afresh, as a simple script would.
func resend(v *brokertest.Vhost, exchange, key string, d amqp.Delivery) {
	v.Publish(exchange, key, amqp.Publishing{MessageId: d.MessageId, Body: d.Body})
}

// redriveAll sends a queue's dead letters to their origins, and returns the plan's text.
func redriveAll(t *testing.T, v *brokertest.Vhost, queue string) (plan string, result redrive.Result, err error) {
	result, err = redrive.Run(t.Context(), v.Client(), redrive.Request{Request: inspect.Request{Queue: queue}},
		func(p *redrive.Plan) { plan = strings.Join(p.Lines(), "\n") }, nil)
	return plan, result, err
}

func TestAnExistingVhostIsNeverAdopted(t *testing.T) {
	t.Parallel()
	v := brokertest.New(t)
	v.Queue("theirs")
	if remove, err := CreateVhost(v.Options()); remove != nil || problem.KindOf(err) != problem.Refused {
		t.Fatalf("got %v, want a refusal", err)
	}
	info, err := v.Admin.GetVhost(v.Name)
	brokertest.Must(t, err)
	if info.Description != "" || v.Depth("theirs") != 0 {
		t.Errorf("the vhost changed: %+v", info)
	}
}
