package framework_test

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/framework"
	"github.com/bolthole-dev/bolthole/internal/letter"
	"github.com/bolthole-dev/bolthole/internal/message"
	"github.com/bolthole-dev/bolthole/internal/testkit/frameworktest"
)

// vhost maps each queue to the "exchange key" pairs that reach it, where the key * stands for any. An entry
// "-> exchange key" is the queue's dead-letter address, and "parks" marks a queue that is no work queue.
type vhost map[string][]string

func (v vhost) HasQueue(name string) bool {
	_, ok := v[name]
	return ok
}

func (v vhost) IsWorkQueue(name string) bool {
	return v.HasQueue(name) && !slices.Contains(v[name], "parks")
}

func (v vhost) DeadLetterAddress(queue string) (exchange, key string, known bool) {
	for _, entry := range v[queue] {
		if address, ok := strings.CutPrefix(entry, "-> "); ok {
			return strings.Cut(address, " ")
		}
	}
	return "", "", false
}

func (v vhost) Exchanges() (names []string) {
	for _, entries := range v {
		for _, entry := range entries {
			exchange, _, _ := strings.Cut(entry, " ")
			names = append(names, exchange)
		}
	}
	return slices.Compact(sorted(names))
}

func (v vhost) Reach(exchange, key string, _ amqp.Table) (queues []string, complete bool) {
	for queue, bindings := range v {
		if slices.Contains(bindings, exchange+" "+key) || slices.Contains(bindings, exchange+" *") ||
			exchange == "" && key == queue {
			queues = append(queues, queue)
		}
	}
	return queues, exchange != "x-plugin"
}

func vhostOfCases() vhost {
	v := vhost{}
	for _, c := range frameworktest.Cases() {
		v[c.Queue], v[c.Origin] = nil, nil
		if c.Exchange != "" {
			v[c.Origin] = []string{c.Exchange + " " + c.Key}
		}
	}
	return v
}

func parked(c frameworktest.Case) message.Message {
	return message.Message{Publishing: c.Parked, Exchange: "parking", Key: c.ParkedKey}
}

func named(t *testing.T, name string) frameworktest.Case {
	t.Helper()
	for _, c := range frameworktest.Cases() {
		if c.Name == name {
			return c
		}
	}
	t.Fatalf("no case %q", name)
	return frameworktest.Case{}
}

func with(headers amqp.Table, body string) message.Message {
	return message.Message{Publishing: amqp.Publishing{Headers: headers, Body: []byte(body)}}
}

func parse(r *framework.Reader, queue string, m message.Message) *letter.Letter {
	return letter.Parser{Frameworks: r}.Parse(queue, m)
}

// restore returns the copy that a redrive would publish, and all that its plan would warn of.
func restore(
	r *framework.Reader, queue string, m message.Message, keepRetries bool,
) (message.Message, framework.Restored) {
	out := m.WithoutHistory()
	l := parse(r, queue, m)
	restored := r.Restore(queue, &out, l.Failure, keepRetries)
	outlook := l.Failure.Outlook(out, l.DiedAt)
	restored.Warnings = slices.Concat(restored.Warnings, outlook.Warnings, outlook.Risks)
	return out, restored
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %#v\nwant %#v", what, got, want)
	}
}

func sorted(s []string) []string { return slices.Sorted(slices.Values(s)) }

func TestEveryFrameworkHasACase(t *testing.T) {
	var covered []string
	for _, c := range frameworktest.Cases() {
		covered = append(covered, c.Framework)
	}
	equal(t, "frameworks", slices.Compact(sorted(covered)), sorted(framework.Names()))
}

func TestParkedMessagesAreRead(t *testing.T) {
	r := framework.NewReader(vhostOfCases())
	for _, c := range frameworktest.Cases() {
		t.Run(c.Name, func(t *testing.T) {
			queues := []string{c.Queue, "shared"}
			if c.NeedsQueueName {
				queues = queues[:1]
			}
			for _, queue := range queues {
				l := parse(r, queue, parked(c))
				equal(t, "in "+queue, []string{
					l.Failure.Framework, l.Origin, l.Exchange, l.Key, l.ErrorText(), l.Failure.Ambiguous,
				},
					[]string{c.Framework, c.Origin, c.Exchange, c.Key, c.Error, ""})
				equal(t, "has a retry count", l.Failure.HasRetries, c.Retries != frameworktest.Unknown)
				equal(t, "retries", l.Failure.Retries, max(c.Retries, 0))
				equal(t, "parked at", l.Failure.At.UTC(), c.At)
			}
		})
	}
}

func TestParkedMessagesAreRestored(t *testing.T) {
	r := framework.NewReader(vhostOfCases())
	for _, c := range frameworktest.Cases() {
		t.Run(c.Name, func(t *testing.T) {
			got, restored := restore(r, c.Queue, parked(c), false)
			equal(t, "refusal", restored.Refusal, "")
			equal(t, "message", got.Publishing, c.Restored)
			equal(t, "changes", sorted(restored.Changes), sorted(c.Changes))
			equal(t, "warnings", sorted(restored.Warnings), sorted(c.Warnings))
			equal(t, "unwrapped", restored.Unwrapped, !slices.Equal(c.Parked.Body, c.Restored.Body))
			equal(t, "the original", c.Parked, named(t, c.Name).Parked)
		})
	}
}

func TestKeepRetriesKeepsTheCount(t *testing.T) {
	r := framework.NewReader(vhostOfCases())
	for name, header := range map[string]string{
		"Spring Cloud Stream partition": "retry-count", "MassTransit fault": "MT-Redelivery-Count",
		"Rebus":       "rbs2-delivery-count",
		"NServiceBus": "NServiceBus.Retries.Timestamp", "Wolverine enhanced": "attempts", "Celery": "retries",
		"Laravel":           "laravel",
		"Symfony with JSON": `X-Message-Stamp-Symfony\Component\Messenger\Stamp\RedeliveryStamp`,
	} {
		c := named(t, name)
		got, _ := restore(r, c.Queue, parked(c), true)
		equal(t, name, got.Headers[header], c.Parked.Headers[header])
	}

	recovery := func(name, queue string) any {
		got, _ := restore(r, "dead", parked(named(t, name)), true)
		return got.Headers["rascal"].(amqp.Table)["recovery"].(amqp.Table)[queue]
	}
	equal[any](t, "Rascal's counts", recovery("Rascal forward", "vouchers"), amqp.Table{
		"republished": int8(2), "forwarded": int8(1),
	})
	equal[any](t, "Rascal's order to reject", recovery("Rascal immediateNack", "cards"), amqp.Table{})
}

func TestCountersOfAnyTypeAreReadAndKeepTheirType(t *testing.T) {
	r := framework.NewReader(nil)
	for _, pair := range [][2]any{
		{int8(3), int8(0)}, {uint8(3), uint8(0)}, {int16(3), int16(0)}, {uint32(3), uint32(0)}, {int64(3), int64(0)},
		{3.0, 0.0}, {"3", "0"},
	} {
		m := with(amqp.Table{"task": "t", "id": "1", "retries": pair[0]}, "")
		equal(t, "retries", r.Read("dead", m).Retries, 3)
		got, _ := restore(r, "dead", m, false)
		equal(t, "the counter", got.Headers["retries"], pair[1])
	}
}

func TestHandWrittenRetryLoopLosesOnlyItsCounter(t *testing.T) {
	r := framework.NewReader(nil)
	m := with(amqp.Table{"x-retry-count": int32(5), "x-last-error": "timeout", "attempts": "2", "task": "ours"}, "")
	equal(t, "failure", r.Read("dead", m), framework.Failure{Error: "timeout", Retries: 5, HasRetries: true})
	got, restored := restore(r, "dead", m, false)
	equal(t, "headers", got.Headers, amqp.Table{"x-last-error": "timeout", "attempts": "2", "task": "ours"})
	equal(t, "changes", restored.Changes, []string{"resets x-retry-count"})
}

func TestDeadlineInTheFutureIsNoWarning(t *testing.T) {
	r := framework.NewReader(nil)
	for queue, m := range map[string]message.Message{
		"celery.dead": with(amqp.Table{"task": "t", "id": "1", "expires": "2999-01-01T00:00:00+00:00"}, ""),
		"jobs.failed": with(amqp.Table{"laravel": amqp.Table{"attempts": 0}}, `{"retryUntil":32472144000}`),
		"jobs.XQ":     with(nil, `{"actor_name":"a","message_timestamp":32472144000000,"options":{"max_age":1000}}`),
	} {
		_, restored := restore(r, queue, m, false)
		equal(t, queue, restored, framework.Restored{})
	}
}
