//go:build bench

package bench

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/human"
	bt "github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

// spreadIncident spreads the same orders, which fail in two ways, over so many dead-letter queues in a new vhost.
func spreadIncident(t *testing.T, queues, count int) *bt.Vhost {
	v := bt.New(t)
	each := count / queues
	for q := range queues {
		work := fmt.Sprint("service-", q)
		v.Queue(work + ".dlq")
		v.Queue(work, bt.DeadLettersTo(work+".dlq"))
		v.Publish("", work, amqp.Publishing{DeliveryMode: amqp.Persistent, ContentType: "application/json"})
		v.Reject(work, 1)
		model := v.Drain(work+".dlq", 1)[0]
		orders := make([]amqp.Publishing, each)
		for i := range orders {
			orders[i] = failedOrder(model, q*each+i)
		}
		for batch := range slices.Chunk(orders, 5000) {
			v.Publish("", work+".dlq", batch...)
		}
		v.WaitDepth(work+".dlq", each)
	}
	return v
}

func failedOrder(model amqp.Delivery, n int) amqp.Publishing {
	m := bt.AsPublished(model)
	m.Headers = maps.Clone(m.Headers)
	version, failure := fmt.Sprint("6.", n%7), fmt.Sprintf("ledger answered 503 for order %d", n)
	if n%3 == 0 {
		version, failure = "7.1", fmt.Sprintf("%d,50 is not an amount (request req-%08x)", n%200, n*7919)
	}
	m.MessageId, m.Headers["x-last-error"], m.Headers["traceparent"] = fmt.Sprint(n), failure, fmt.Sprintf("%032x", n)
	m.Body = fmt.Appendf(nil, `{"order":%d,"placed_at":%q,"customer":{"id":"cus-%08x","country":"DE"},`+
		`"client":{"platform":"ios","version":%q},"total":%d.5,"items":[{"sku":"s%d","n":1},{"sku":"s%d","n":2}]}`,
		n, time.Now().Format(time.RFC3339Nano), n*31, version, n%977, n%500, n%41)
	return m
}

// The goal: twelve queues of 10,000 take at most 1.3 times as long as one of 120,000, in 128 MiB.
func TestTriageOfTwelveQueues(t *testing.T) {
	binary, count := buildStatic(t), sized(120_000)
	const turns, slowest, mostMemory = 3, 1.3, 128 << 20
	vhosts := []*bt.Vhost{spreadIncident(t, 1, count), spreadIncident(t, 12, count)}
	var times [2][]time.Duration
	var peak [2]int64
	for range turns {
		for i, v := range vhosts {
			c := command(t, binary, v, "triage") // It fails unless every queue was read in full.
			times[i], peak[i] = append(times[i], c.wall), max(peak[i], c.peak)
		}
	}
	slices.Sort(times[0])
	slices.Sort(times[1])
	one, twelve := times[0][turns/2].Seconds(), times[1][turns/2].Seconds()
	fmt.Printf("FIGURE %s: %s letters: one queue %.2f s in %s; twelve %.2f s in %s, %.2fx the time "+
		"(goals: %.1fx, %s)\n",
		t.Name(), human.Count(count), one, human.Bytes(peak[0]), twelve, human.Bytes(peak[1]), twelve/one,
		slowest, human.Bytes(mostMemory))
	if most := max(peak[0], peak[1]); most > mostMemory {
		t.Errorf("it took %s", human.Bytes(most))
	}
}
