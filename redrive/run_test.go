package redrive_test

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/inspect"
	"github.com/bolthole-dev/bolthole/internal/problem"
	bt "github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
	"github.com/bolthole-dev/bolthole/redrive"
)

func TestAFilteredRunKeepsTheRestInOrderAndMakesNoDuplicates(t *testing.T) {
	bt.EachType(t, func(t *testing.T, v *bt.Vhost, kind string) {
		const count = 4500
		v.WorkAndDLQ(bt.Type(kind))
		v.Fail("", "work", bt.Numbered(count)...)
		var moved, kept []string
		for n := range count {
			if n%3 == 0 {
				moved = append(moved, strconv.Itoa(n))
			} else {
				kept = append(kept, strconv.Itoa(n))
			}
		}
		if e := run(t, v.Client(), from(t, "json.n % 3 == 0")).moved(len(moved)); e.Scanned != count ||
			e.Kept != len(kept) {
			t.Error(e.text())
		}
		v.Expect("work", moved...)
		run(t, v.Client(), from(t)).moved(len(kept))
		v.Expect("work", kept...)
		v.Expect("dlq")
	})
}

func TestTheMessageShownIsTheOneMoved(t *testing.T) {
	bt.EachType(t, func(t *testing.T, v *bt.Vhost, kind string) {
		v.WorkAndDLQ(bt.Type(kind))
		v.Fail("", "work", bt.Numbered(8)...)
		var shown *inspect.Snapshot
		for _, limit := range []int{5, 8} {
			var err error
			shown, err = inspect.Peek(t.Context(), v.Client(), inspect.Request{Queue: "dlq", Limit: limit})
			bt.Must(t, err)
		}
		req := from(t)
		req.IDs = []string{shown.Letters[2].ID}
		run(t, v.Client(), req).moved(1)
		run(t, v.Client(), req).moved(0).says("not in dlq now")

		plan, err := redrive.PrepareFor(t.Context(), v.Client(), from(t), shown.Letters[4:6])
		bt.Must(t, err)
		if want := "bolthole redrive dlq --id " + shown.Letters[4].ID + "," +
			shown.Letters[5].ID; plan.Command() != want {
			t.Errorf("the command is %s", plan.Command())
		}
		_, err = plan.Run(t.Context(), nil)
		bt.Must(t, err)
		v.Expect("work", "2", "4", "5")
		v.Expect("dlq", "0", "1", "3", "6", "7")
	})
}

func TestTwinsAreNeitherMergedNorMistaken(t *testing.T) {
	t.Parallel()
	v := bt.New(t)
	v.WorkAndDLQ()
	twins := slices.Repeat(bt.Numbered(1), 5)
	v.Publish("", "dlq", twins...)
	shown, err := inspect.Peek(t.Context(), v.Client(), inspect.Request{Queue: "dlq"})
	bt.Must(t, err)
	req := from(t)
	req.ToQueue, req.IDs = "work", []string{shown.Letters[3].ID}
	run(t, v.Client(), req).moved(1)
	req.IDs = nil
	run(t, v.Client(), req).moved(4)
	v.WaitDepth("work", 5)
}

func TestAPlanHoldsNothingAndItsRunLeavesLaterArrivals(t *testing.T) {
	bt.EachType(t, func(t *testing.T, v *bt.Vhost, kind string) {
		v.WorkAndDLQ(bt.Type(kind))
		m := bt.Numbered(6)
		v.Fail("", "work", m[:3]...)
		v.Publish("", "dlq", m[3])
		plan, err := redrive.Prepare(t.Context(), v.Client(), from(t))
		bt.Must(t, err)
		v.WaitDepth("dlq", 4)
		v.Fail("", "work", m[4:]...)
		result, err := plan.Run(t.Context(), nil)
		e := ending{Result: result, t: t, plan: plan.Lines(), err: err}.ended(problem.Partial, 3).
			says("Redrive 3 of 4 messages from dlq")
		if e.Matched != 4 || e.Stayed != 1 || e.Kept != 1 {
			t.Error(e.text())
		}
		v.Expect("work", "0", "1", "2")
		v.Expect("dlq", "3", "4", "5")
	})
}

func TestARunEndsThoughEveryCopyFailsAgain(t *testing.T) {
	bt.EachType(t, func(t *testing.T, v *bt.Vhost, kind string) {
		v.WorkAndDLQ(bt.Type(kind))
		v.Fail("", "work", bt.Numbered(10)...)
		taken := consume(t, v, reject)
		req := from(t)
		req.Rate = 100
		run(t, v.Client(), req).moved(10)
		v.WaitDepth("dlq", 10)
		if taken.Load() != 10 {
			t.Errorf("the consumer was sent %d", taken.Load())
		}
	})
}

func TestTheScanBoundMakesARunPartial(t *testing.T) {
	t.Parallel()
	v := bt.New(t)
	v.WorkAndDLQ()
	v.Fail("", "work", bt.Numbered(30)...)
	req := from(t, "json.n % 2 == 0")
	req.Scan = 10
	run(t, v.Client(), req).ended(problem.Partial, 5).says("partial scan")
	// What moves makes room, so an unfiltered run passes any bound on bytes.
	req = from(t)
	req.ScanBytes = 1000
	run(t, v.Client(), req).moved(25)
}

func TestMaxDepthPausesAndAnInterruptSettles(t *testing.T) {
	bt.EachType(t, func(t *testing.T, v *bt.Vhost, kind string) {
		v.WorkAndDLQ(bt.Type(kind))
		v.Fail("", "work", bt.Numbered(30)...)
		req := from(t)
		req.MaxDepth = 10
		ctx, interrupt := context.WithCancel(t.Context())
		defer interrupt()
		var result redrive.Result
		var err error
		var running sync.WaitGroup
		paused := make(chan int, 1000)
		running.Go(func() {
			result, err = redrive.Run(ctx, v.Client(), req, func(*redrive.Plan) {}, func(p redrive.Progress) {
				if strings.Contains(p.Waiting, "--max-depth") {
					paused <- p.Done
				}
			})
		})
		for bt.Receive(t, paused) != 10 {
		}
		v.Expect("work", bt.Count(0, 10)...)
		for bt.Receive(t, paused) != 20 {
		}
		interrupt()
		running.Wait()
		if !errors.Is(err, context.Canceled) || result.Moved != 20 || result.InDoubt != 0 {
			t.Fatalf("%v after %+v", err, result)
		}
		v.Expect("work", bt.Count(10, 20)...)
		v.Expect("dlq", bt.Count(20, 30)...)
	})
}

func TestTheCanary(t *testing.T) {
	t.Parallel()
	canary := func(t *testing.T, wait time.Duration, settle func(amqp.Delivery) error) (*bt.Vhost, ending) {
		t.Parallel()
		v := bt.New(t)
		v.WorkAndDLQ(bt.Type("quorum"))
		v.Fail("", "work", bt.Numbered(20)...)
		if settle != nil {
			consume(t, v, settle)
		}
		req := from(t)
		req.Canary, req.CanaryWait = 3, wait
		return v, run(t, v.Client(), req)
	}
	t.Run("fails again", func(t *testing.T) {
		v, e := canary(t, bt.Patience, reject)
		e.ended(problem.Partial, 3).says("the canary failed again")
		v.WaitDepth("dlq", 20)
	})
	t.Run("is not consumed", func(t *testing.T) {
		v, e := canary(t, time.Millisecond, nil)
		e.ended(problem.Partial, 3).says("was not consumed")
		v.Expect("dlq", bt.Count(3, 20)...)
	})
	t.Run("passes", func(t *testing.T) {
		v, e := canary(t, 3*time.Second, accept)
		e.moved(20)
		v.Expect("dlq")
	})
}

func TestRetryCountersAndSetHeaders(t *testing.T) {
	t.Parallel()
	v := bt.New(t)
	v.WorkAndDLQ()
	m := bt.Numbered(2)
	for i := range m {
		m[i].Headers = amqp.Table{"x-retry-count": int32(5)}
	}
	v.Fail("", "work", m...)
	req := from(t)
	req.Limit, req.SetHeaders = 1, map[string]string{"ticket": "42"}
	run(t, v.Client(), req).moved(1).says("resets x-retry-count", "sets ticket")
	req.KeepRetries = true
	run(t, v.Client(), req).moved(1)
	got := v.Expect("work", "0", "1")
	if got[0].Headers["x-retry-count"] != nil || got[0].Headers["ticket"] != "42" ||
		got[1].Headers["x-retry-count"] != int32(5) {
		t.Errorf("the headers are %v and %v", got[0].Headers, got[1].Headers)
	}
}

func TestAnEditedBodyIsSentAndTheOriginalSaved(t *testing.T) {
	t.Parallel()
	v := bt.New(t)
	v.WorkAndDLQ()
	v.Fail("", "work", bt.Numbered(2)...)
	shown, err := inspect.Peek(t.Context(), v.Client(), inspect.Request{Queue: "dlq"})
	bt.Must(t, err)
	req := from(t)
	req.Body = []byte("fixed")
	plan, err := redrive.PrepareFor(t.Context(), v.Client(), req, shown.Letters[1:])
	bt.Must(t, err)
	result, err := plan.Run(t.Context(), nil)
	bt.Must(t, err)
	if got := v.Expect("work", "1")[0]; string(got.Body) != "fixed" ||
		!strings.Contains(result.Restore, result.Backup) || result.Backup == "" {
		t.Errorf("sent %q after %+v", got.Body, result)
	}
}
