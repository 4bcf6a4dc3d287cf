package redrive_test

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/inspect"
	"github.com/bolthole-dev/bolthole/internal/letter"
	"github.com/bolthole-dev/bolthole/internal/payload"
	"github.com/bolthole-dev/bolthole/internal/problem"
	bt "github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
	"github.com/bolthole-dev/bolthole/internal/view"
	"github.com/bolthole-dev/bolthole/redrive"
)

func lettersIn(t *testing.T, v *bt.Vhost, queue string) []*letter.Letter {
	t.Helper()
	s, err := inspect.Peek(t.Context(), v.Client(), inspect.Request{Queue: queue})
	bt.Must(t, err)
	return s.Letters
}

func idsOf(letters []*letter.Letter) (ids []string) {
	for _, l := range letters {
		ids = append(ids, l.ID)
	}
	return ids
}

// after is the request that undoes or resumes a run.
func after(e ending, build func(view.Run) (redrive.Request, error)) redrive.Request {
	e.t.Helper()
	recorded, err := inspect.FindRun(e.Run)
	bt.Must(e.t, err)
	req, err := build(recorded)
	bt.Must(e.t, err)
	return req
}

func TestATransformChangesWhatItCanAndLeavesTheRest(t *testing.T) {
	t.Parallel()
	v := bt.New(t)
	v.WorkAndDLQ()
	messages := bt.Numbered(4)
	messages[0].Body = []byte(`{"id": 9007199254740993123, "amount": "12.5"}`)
	messages[1].Body = []byte(`{ "amount": 7.0 }`)
	messages[2].Body = []byte(`{"amount": "many"}`)
	messages[3].Body, messages[3].ContentEncoding = payload.Compress("gzip", []byte(`{"amount":"3"}`)), "gzip"
	v.Fail("", "work", messages...)
	before := lettersIn(t, v, "dlq")

	req := from(t)
	req.Transform = `.amount |= tonumber`
	e := confirmed(t, v.Client(), req, func() {}).ended(problem.Partial, 3).
		says("2 changed, 1 unchanged, 1 failed", `- "amount": "12.5"`, `+ "amount": 12.5`, "the transform fails", "backup")
	if want := (view.Transformed{Changed: 2, Unchanged: 1, Failed: 1}); e.Transformed.Value != want {
		t.Errorf("it counts %+v", e.Transformed)
	}
	var bodies []string
	for _, l := range lettersIn(t, v, "work") {
		body, _ := l.Body()
		bodies = append(bodies, l.Message.ContentEncoding+string(body))
	}
	want := []string{`{"id": 9007199254740993123, "amount": 12.5}`, `{ "amount": 7.0 }`, `gzip{"amount":3}`}
	if saved, _ := os.ReadFile(e.Backup); !slices.Equal(bodies, want) || bytes.Count(saved, []byte("\n")) != 2 {
		t.Errorf("it sent %q, and saved %s", bodies, saved)
	}

	run(t, v.Client(), after(e, redrive.Undo)).moved(3)
	got, original := idsOf(lettersIn(t, v, "dlq")), idsOf(before)
	if !slices.Equal(got, []string{original[2], original[0], original[1], original[3]}) {
		t.Errorf("the undo left %v of %v", got, original)
	}
}

func TestALetterThatWasMovedAsideStillFindsItsWayHome(t *testing.T) {
	t.Parallel()
	v := bt.New(t)
	v.WorkAndDLQ()
	v.Queue("aside")
	v.Queue("other", bt.DeadLettersTo("dlq"))
	v.Exchange("events", "topic", nil)
	v.Bind("events", "order.#", "work")
	v.Fail("events", "order.paid", amqp.Publishing{MessageId: "rejected", Headers: amqp.Table{"tenant": "acme"}})
	v.Publish("", "dlq", amqp.Publishing{MessageId: "parked", Headers: amqp.Table{
		"NServiceBus.FailedQ": "work", "NServiceBus.ExceptionInfo.Message": "no stock for 17",
		"NServiceBus.ExceptionInfo.ExceptionType": "StockException",
		"NServiceBus.TimeOfFailure":               "2026-03-01 04:00:00:000000 Z",
	}})
	failures := func(queue string) (all [][]any) {
		for _, l := range lettersIn(t, v, queue) {
			all = append(all, []any{l.Origin, l.Exchange, l.Key, l.Reason, l.ErrorText(), l.DiedAt.Unix()})
		}
		return all
	}
	want := failures("dlq")
	for _, hop := range [][2]string{{"dlq", "aside"}, {"aside", "other"}} {
		req := redrive.Request{ToQueue: hop[1]}
		req.Queue = hop[0]
		run(t, v.Client(), req).moved(2).says("records where they failed")
		if got := failures(hop[1]); !reflect.DeepEqual(got, want) {
			t.Fatalf("in %s they say %v, want %v", hop[1], got, want)
		}
	}

	v.Reject("other", 1) // A newer failure is the one that counts.
	v.WaitDepth("dlq", 1)
	if origin := lettersIn(t, v, "dlq")[0].Origin; origin != "other" {
		t.Errorf("after a second failure the origin is %s", origin)
	}
	home := redrive.Request{}
	home.Queue = "other"
	run(t, v.Client(), home).moved(1)
	if got := v.Expect("work", "parked")[0]; len(got.Headers) != 2 {
		t.Errorf("it came home with %v", got.Headers)
	}
}

func TestUndoTakesBackOnlyTheCopiesThatStillWait(t *testing.T) {
	bt.EachType(t, func(t *testing.T, v *bt.Vhost, kind string) {
		v.WorkAndDLQ(bt.Type(kind))
		v.Queue("wrong", bt.Type(kind))
		twin := amqp.Publishing{MessageId: "twin"}
		v.Fail("", "work", append(bt.Numbered(3), bt.EveryType(), twin, twin)...)
		before := idsOf(lettersIn(t, v, "dlq"))
		req := from(t)
		req.ToQueue = "wrong"
		e := run(t, v.Client(), req).moved(6)

		taken := v.Reject("wrong", 2)
		// A consumer passes the headers on to a message of its own.
		v.Publish("", "wrong", amqp.Publishing{MessageId: "child", Headers: taken[0].Headers}, twin)
		undone := foreseen(t, v.Client(), after(e, redrive.Undo)).moved(4).
			says("Take back 4 of 6", "6 copies", "4 are still waiting; 2 already consumed")
		if got := idsOf(lettersIn(t, v, "dlq")); !slices.Equal(got, before[2:]) || undone.Consumed.Value != 2 {
			t.Errorf("the source has %v of %v, and %v were consumed", got, before, undone.Consumed)
		}
		run(t, v.Client(), after(e, redrive.Undo)).moved(0).says("2 already consumed", "4 taken back before")
		v.Expect("wrong", "child", "twin")
	})
}

func TestUndoReturnsEachMessageOnceAndToItsOwnSource(t *testing.T) {
	t.Parallel()
	v := bt.New(t)
	v.Exchange("all", "fanout", nil)
	for _, name := range []string{"a", "b"} {
		v.Queue(name + ".dlq")
		v.Queue(name, bt.DeadLettersTo(name+".dlq"))
		v.Bind("all", "", name)
	}
	v.Publish("all", "", bt.Numbered(2)...)
	for _, name := range []string{"a", "b"} {
		v.Reject(name, 2)
		v.WaitDepth(name+".dlq", 2)
	}
	before := [][]string{idsOf(lettersIn(t, v, "a.dlq")), idsOf(lettersIn(t, v, "b.dlq"))}
	for exchange, copies := range map[string]int{"": 4, "all": 8} {
		e := run(t, v.Client(), redrive.Request{Scope: inspect.Scope{Dead: true}, ToExchange: exchange}).moved(4)
		run(t, v.Client(), after(e, redrive.Undo)).moved(copies)
		got := [][]string{idsOf(lettersIn(t, v, "a.dlq")), idsOf(lettersIn(t, v, "b.dlq"))}
		if !reflect.DeepEqual(got, before) || v.Depth("a")+v.Depth("b") > 0 {
			t.Fatalf("through %q the sources have %v, want %v", exchange, got, before)
		}
	}
}

func TestUndoRestoresADropOnce(t *testing.T) {
	t.Parallel()
	v := bt.New(t)
	v.WorkAndDLQ()
	v.Fail("", "work", bt.Numbered(3)...)
	before, drop := idsOf(lettersIn(t, v, "dlq")), from(t)
	drop.Drop = true
	for range 2 { // The second drop is of the same ids.
		e := run(t, v.Client(), drop).moved(3)
		run(t, v.Client(), after(e, redrive.Undo)).moved(3).says("Restored 3 messages")
		run(t, v.Client(), after(e, redrive.Undo)).moved(0)
		if got := idsOf(lettersIn(t, v, "dlq")); !slices.Equal(got, before) {
			t.Fatalf("the source has %v, want %v", got, before)
		}
	}
}

// interrupted runs a request slowly, and stops it once some messages have moved.
func interrupted(t *testing.T, v *bt.Vhost, req redrive.Request) ending {
	t.Helper()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	e := ending{t: t}
	req.Rate = 5
	e.Result, e.err = redrive.Run(ctx, v.Client(), req, nil, func(p redrive.Progress) {
		if p.Done > 1 {
			stop()
		}
	})
	return e.says("to finish:  bolthole resume " + e.Run)
}

func resumed(t *testing.T, v *bt.Vhost, e ending) ending {
	t.Helper()
	req := after(e, redrive.Resume)
	req.Rate = 0
	return run(t, v.Client(), req)
}

func TestResumeFinishesWithTheSameSelectionAndNoLaterArrival(t *testing.T) {
	bt.EachType(t, func(t *testing.T, v *bt.Vhost, kind string) {
		v.WorkAndDLQ(bt.Type(kind))
		v.Fail("", "work", bt.Numbered(2400)...)
		req := from(t, "json.n % 2 == 0")
		req.SetHeaders = map[string]string{"ticket": "7"}
		first := interrupted(t, v, req)
		again := v.Reject("work", first.Moved) // Its copies fail again, and are not its to send.
		v.WaitDepth("dlq", 2400)
		second := interrupted(t, v, after(first, redrive.Resume))
		resumed(t, v, first).moved(1200 - first.Moved - second.Moved).says("this finishes run " + second.Run)
		resumed(t, v, first).moved(0).says("nothing is left")

		for i, d := range append(again, v.Drain("work", 1200-first.Moved)...) {
			if d.MessageId != bt.Count(2*i, 2*i+1)[0] || d.Headers["ticket"] != "7" {
				t.Fatalf("message %d is %s, with %v", i, d.MessageId, d.Headers)
			}
		}
		v.WaitDepth("dlq", 1200+first.Moved)
	})
}

func TestAnImportIsNotRepeatedInSilence(t *testing.T) {
	t.Parallel()
	v := bt.New(t)
	v.WorkAndDLQ()
	v.Fail("", "work", slices.Repeat(bt.Numbered(2), 300)...) // twins, which only their number tells apart
	var export bytes.Buffer
	bt.Must(t, inspect.WriteLetters(&export, lettersIn(t, v, "dlq")))
	path := filepath.Join(t.TempDir(), "letters.jsonl")
	bt.Must(t, os.WriteFile(path, export.Bytes(), 0o600))
	file, err := os.Open(path)
	bt.Must(t, err)
	defer file.Close()
	req := redrive.Request{File: file, Request: inspect.Request{Queue: path, Limit: 500}}

	first := interrupted(t, v, req)
	resumed(t, v, first).moved(500 - first.Moved)
	v.WaitDepth("work", 500)
	req.Limit = 0
	plan, err := redrive.Prepare(t.Context(), v.Client(), req)
	bt.Must(t, err)
	ending{t: t, plan: plan.Lines()}.says("run "+first.Run+" has imported them already", "--skip-sent")
	req.SkipSent = true
	rest := confirmed(t, v.Client(), req, func() {}).moved(100)
	v.WaitDepth("work", 600)
	run(t, v.Client(), after(rest, redrive.Undo)).moved(100).says("backup")
	v.WaitDepth("work", 500)
}

func TestResumeGoesOnInAStream(t *testing.T) {
	t.Parallel()
	v := bt.New(t)
	v.Queue("dlq", bt.Type("stream"))
	v.Queue("work")
	v.Publish("", "dlq", bt.Numbered(600)...)
	req := from(t)
	req.ToQueue, req.From = "work", "100"
	first := interrupted(t, v, req)
	resumed(t, v, first).moved(500 - first.Moved)
	v.Expect("work", bt.Count(100, 600)...)
}
