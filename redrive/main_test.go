package redrive_test

import (
	"errors"
	"strings"
	"sync/atomic"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/letter"
	"github.com/bolthole-dev/bolthole/internal/problem"
	bt "github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
	"github.com/bolthole-dev/bolthole/redrive"
)

func TestMain(m *testing.M) { bt.Main(m) }

// from is a request for all of "dlq", or for what a filter selects.
func from(t *testing.T, filter ...string) (req redrive.Request) {
	req.Queue = "dlq"
	for _, source := range filter {
		var err error
		req.Filter, err = letter.NewFilter(source)
		bt.Must(t, err)
	}
	return req
}

// ending is how a run went.
type ending struct {
	redrive.Result
	t    *testing.T
	plan []string
	err  error
}

func run(t *testing.T, c *broker.Client, req redrive.Request, progress ...func(redrive.Progress)) ending {
	e := ending{t: t}
	e.Result, e.err = redrive.Run(t.Context(), c, req, func(p *redrive.Plan) { e.plan = p.Lines() },
		append(progress, nil)[0])
	return e
}

func (e ending) text() string {
	return strings.Join(e.plan, "\n") + "\n" + strings.Join(e.Lines(), "\n") + "\n" + errors.Join(e.err,
		errors.New("")).
		Error()
}

// moved requires a clean run.
func (e ending) moved(count int) ending {
	e.t.Helper()
	if e.err != nil || e.Moved != count || e.InDoubt+e.Stayed > 0 {
		e.t.Fatalf("want a clean run that moves %d:\n%s", count, e.text())
	}
	return e
}

// ended requires a run that stopped short, with nothing in doubt.
func (e ending) ended(kind problem.Kind, moved int) ending {
	e.t.Helper()
	if e.err == nil || problem.KindOf(e.err) != kind || e.Moved != moved || e.InDoubt > 0 {
		e.t.Fatalf("want an error of kind %d after moving %d:\n%s", kind, moved, e.text())
	}
	return e
}

func (e ending) says(phrases ...string) ending {
	e.t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(e.text(), phrase) {
			e.t.Errorf("nothing says %q:\n%s", phrase, e.text())
		}
	}
	return e
}

// consume settles every delivery from "work", and counts them.
func consume(t *testing.T, v *bt.Vhost, settle func(amqp.Delivery) error) *atomic.Int64 {
	ch := v.Channel()
	bt.Must(t, ch.Qos(1, 0, false))
	deliveries, err := ch.Consume("work", "", false, false, false, false, nil)
	bt.Must(t, err)
	var count atomic.Int64
	go func() {
		for d := range deliveries {
			count.Add(1)
			_ = settle(d)
		}
	}()
	return &count
}

func accept(d amqp.Delivery) error { return d.Ack(false) }
func reject(d amqp.Delivery) error { return d.Reject(false) }

// sized is bt.Numbered with bodies of so many bytes.
func sized(count, bytes int) []amqp.Publishing {
	messages := bt.Numbered(count)
	for i := range messages {
		messages[i].Body = make([]byte, bytes)
	}
	return messages
}

// confirmed makes a plan, lets something happen while it waits for its yes, and runs it.
func confirmed(t *testing.T, c *broker.Client, req redrive.Request, meanwhile func()) ending {
	t.Helper()
	plan, err := redrive.Prepare(t.Context(), c, req)
	bt.Must(t, err)
	meanwhile()
	e := ending{t: t, plan: plan.Lines()}
	e.Result, e.err = plan.Run(t.Context(), nil)
	return e
}

// foreseen requires the dry run to end as the run then does.
func foreseen(t *testing.T, c *broker.Client, req redrive.Request) ending {
	t.Helper()
	plan, err := redrive.Prepare(t.Context(), c, req)
	bt.Must(t, err)
	expected, err := plan.Forecast()
	e := run(t, c, req)
	if plan.Count() != e.Moved || expected.Stayed != e.Stayed || (err == nil) != (e.err == nil) {
		t.Errorf("the dry run ended in %v:\n%s\nbut the run:\n%s", err, strings.Join(plan.Lines(), "\n"), e.text())
	}
	return e
}
