package inspect_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/inspect"
	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/letter"
	bt "github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

// each returns what a pass visited, as "queue:message_id".
func each(
	t *testing.T, c *broker.Client, scope inspect.Scope, req inspect.Request,
) ([]string, *inspect.Snapshot, error) {
	var visited []string
	s, err := inspect.Each(t.Context(), c, scope, req, func(l *letter.Letter) error {
		visited = append(visited, l.Queue+":"+l.Message.MessageId)
		return nil
	})
	return visited, s, err
}

func TestEachReadsEveryDeadLetterQueueAndGoesOnPastARefusal(t *testing.T) {
	t.Parallel()
	v := bt.New(t)
	v.Queue("a.dlq")
	v.Queue("b.dlq", quorum, amqp.Table{"x-delivery-limit": 0})
	v.Queue("c.dlq")
	v.Queue("a.retry", bt.DeadLettersTo("a"), amqp.Table{"x-message-ttl": 3_600_000})
	v.Queue("a", bt.DeadLettersTo("a.dlq"))
	queues := []string{"a", "a.retry", "a.dlq", "b.dlq", "c.dlq"}
	for _, queue := range queues {
		v.Publish("", queue, bt.Numbered(2)...)
	}

	visited, s, err := each(t, v.Client(), inspect.Scope{Dead: true}, inspect.Request{})
	bt.Must(t, err)
	if want := []string{"a.dlq:0", "a.dlq:1", "c.dlq:0", "c.dlq:1"}; !slices.Equal(visited, want) {
		t.Fatalf("it visited %v, want %v", visited, want)
	}
	var covered []string
	for _, q := range s.Queues {
		covered = append(covered, fmt.Sprint(q.Name, " ", q.Vhost == v.Name, q.Scanned, q.Complete, q.Skipped.Known))
	}
	want := []string{"a.dlq true 2 true false", "b.dlq true 0 false true", "c.dlq true 2 true false"}
	if !slices.Equal(covered, want) || !s.Cut || s.Complete || s.Scanned != 4 {
		t.Fatalf("it covered %q, want %q; %+v", covered, want, s.Report)
	}
	warns(t, s, "skipped b.dlq: cannot read b.dlq safely")

	named := inspect.Scope{Queues: []string{"c.dlq", "a.retry", "c.dlq", "a.dlq"}}
	visited, s, err = each(t, v.Client(), named, inspect.Request{Limit: 3})
	bt.Must(t, err)
	if want := []string{"c.dlq:0", "c.dlq:1", "a.retry:0"}; !slices.Equal(visited, want) || s.Cut || s.Complete {
		t.Fatalf("with a limit it visited %v, want %v; %+v", visited, want, s.Report)
	}
	for _, queue := range queues {
		v.Expect(queue, "0", "1")
	}
}

func TestEachReadsNothingUnlessTheWholeScopeIsThere(t *testing.T) {
	t.Parallel()
	v := bt.New(t)
	v.Queue("work")
	v.Publish("", "work", bt.Numbered(1)...)
	noAPI := v.Options()
	noAPI.API = nil
	for _, c := range []*broker.Client{v.Client(), broker.New(noAPI)} {
		_, _, err := each(t, c, inspect.Scope{Queues: []string{"work", "absent"}}, inspect.Request{})
		if !errors.Is(err, broker.ErrNotFound) || !strings.Contains(err.Error(), "absent") {
			t.Fatalf("an unknown queue gives %v", err)
		}
	}
	_, _, err := each(t, v.Client(), inspect.Scope{Dead: true}, inspect.Request{})
	if err == nil || !strings.Contains(err.Error(), "has no dead-letter queue") {
		t.Fatalf("no dead-letter queue gives %v", err)
	}
	if v.Expect("work", "0")[0].Redelivered {
		t.Fatal("the message was read")
	}
}

func TestAVisitorsErrorEndsThePassAndGivesEverythingBack(t *testing.T) {
	t.Parallel()
	v := bt.New(t)
	for _, queue := range []string{"a.dlq", "b.dlq"} {
		v.Queue(queue)
		v.Publish("", queue, bt.Numbered(3)...)
	}
	enough := errors.New("enough")
	s, err := inspect.Each(t.Context(), v.Client(), inspect.Scope{Dead: true}, inspect.Request{},
		func(l *letter.Letter) error {
			if l.Message.MessageId == "2" {
				return enough
			}
			return nil
		})
	if !errors.Is(err, enough) || s.Matched != 2 || !s.Cut || s.AtBound || !s.Queues[1].Skipped.Known {
		t.Fatalf("%v; %+v", err, s)
	}
	v.Expect("a.dlq", "0", "1", "2")
	if v.Expect("b.dlq", "0", "1", "2")[0].Redelivered {
		t.Fatal("the second queue was read")
	}
}

func TestExportStillGivesItsCallerTheLetters(t *testing.T) {
	t.Parallel()
	v := bt.New(t)
	v.Queue("dlq")
	v.Publish("", "dlq", bt.Numbered(3)...)
	var lines strings.Builder
	s, err := inspect.Export(t.Context(), v.Client(), inspect.Request{Queue: "dlq"}, &lines)
	bt.Must(t, err)
	shows(t, s, bt.Count(0, 3))
	if strings.Count(lines.String(), "\n") != 3 || !s.Complete || s.Queue.Name != "dlq" {
		t.Fatalf("%+v\n%s", s, &lines)
	}
}
