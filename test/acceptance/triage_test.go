//go:build unix

package acceptance

import (
	"fmt"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	bt "github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

// triaged has the fields that docs/runbook.md promises.
type triaged struct {
	Version int
	Queues  []struct {
		Name, Vhost string
		Scanned     int
		Complete    bool
		Skipped     *string
	}
	Causes []struct {
		Error, Reason   *string
		Count           int
		First, Last     time.Time
		Stopped         *bool
		Queues          []struct{ Name string }
		Filter, Command string
		Origins         []struct {
			Name      string
			Consumers *int
			Missing   bool
		}
		Common []struct {
			Field string
			Value any
			Share float64
		}
	}
}

// awkwardError is one that a shell, a filter or a terminal could take for more than text.
const awkwardError = "can't parse \"$(touch pwned)\" `id` \\ \x1b[2J in order %d"

// failEverywhere has each service reject nine orders into its own dead-letter queue: 0 to 4 with awkwardError, 5 to 7
// with an error that begins in the same way, and 8 with none.
func failEverywhere(v *bt.Vhost, services ...string) {
	for _, service := range services {
		v.Queue(service + ".dlq")
		v.Queue(service, bt.DeadLettersTo(service+".dlq"))
		orders := bt.Numbered(9)
		for n := range orders {
			version := "7.1"
			switch {
			case n < 5:
				orders[n].Headers = amqp.Table{"x-last-error": fmt.Sprintf(awkwardError, 48000+n)}
			case n < 8:
				orders[n].Headers = amqp.Table{"x-last-error": fmt.Sprintf(awkwardError+" again", 48000+n)}
				fallthrough
			default:
				version = fmt.Sprint("6.", n)
			}
			orders[n].Body = fmt.Appendf(nil, `{"order":%d,"currency":"EUR","client":{"version":%q}}`, n, version)
		}
		v.Publish("", service, orders...)
		v.Reject(service, 9)
		v.WaitDepth(service+".dlq", 9)
	}
}

func TestTriageDescribesAnIncidentAndChangesNothing(t *testing.T) {
	t.Parallel()
	v := bt.New(t)
	failEverywhere(v, "a", "b", "c")
	_, err := v.Channel().Consume("a", "", false, false, false, false, nil)
	bt.Must(t, err)
	_, err = v.Ch.QueueDelete("c", false, false, false)
	bt.Must(t, err)
	u := newUser(t, v)

	var got triaged
	u.run(exitDone, "triage", "--read-only", "-o", "json").decode(&got)
	if got.Version != 1 || len(got.Queues) != 3 || len(got.Causes) != 3 {
		t.Fatalf("got %+v", got)
	}
	first, last := got.Causes[0], got.Causes[2]
	if first.Count != 15 || *first.Reason != "rejected" || len(first.Queues) != 3 || first.First.IsZero() ||
		fmt.Sprint(first.Common) != "[{json.client.version 7.1 1}]" || last.Count != 3 || last.Error != nil {
		t.Errorf("got %+v", got.Causes)
	}
	if o := first.Origins; *o[0].Consumers != 1 || *o[1].Consumers != 0 || o[2].Consumers != nil || !o[2].Missing {
		t.Errorf("origins: %+v", o)
	}
	text := u.run(exitDone, "triage").says("27 dead letters in 3 queues, with 3 causes",
		"c (not found); b (no consumers)",
		"100% have json.client.version = 7.1; 0% of the rest do", "rejected, with no error recorded")
	if strings.Contains(text.stdout, "\x1b") {
		t.Errorf("an escape got through: %q", text.stdout)
	}
	u.run(exitDone, "triage", "--until", "2d").says("None of 27 dead letters in 3 queues is selected")
	u.run(exitUsage, "triage", "--since", "teatime").says("--since", "not a time")
	u.run(exitFailed, "triage", "a.dlq", "d.dlq").says("d.dlq", "not found")
	for _, queue := range []string{"a.dlq", "b.dlq", "c.dlq"} {
		v.Expect(queue, bt.Count(0, 9)...)
	}
}

func TestTriageNamesWhatItDidNotRead(t *testing.T) {
	t.Parallel()
	v := bt.New(t)
	u := newUser(t, v)
	u.run(exitFailed, "triage").says("has no dead-letter queue")

	failEverywhere(v, "a")
	v.Queue("frail.dlq", bt.Type("quorum"), amqp.Table{"x-delivery-limit": 0})
	v.Publish("", "frail.dlq", bt.Numbered(1)...)
	u.run(exitPartial, "triage", "--scan", "4").says("4 dead letters", "Not read: frail.dlq.", "Read in part: a.dlq.")
	u.run(exitPartial, "triage", "-o", "markdown").says("- **Not read:** `frail.dlq`: `cannot read frail.dlq safely")
	var got triaged
	u.run(exitPartial, "triage", "-o", "json").decode(&got)
	if q := got.Queues; !q[0].Complete || q[0].Skipped != nil || q[1].Complete || q[1].Skipped == nil {
		t.Errorf("got %+v", q)
	}
	v.Expect("frail.dlq", "0")
}
