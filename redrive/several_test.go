package redrive_test

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	rabbithole "github.com/michaelklishin/rabbit-hole/v3"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/inspect"
	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/journal"
	"github.com/bolthole-dev/bolthole/internal/letter"
	"github.com/bolthole-dev/bolthole/internal/problem"
	bt "github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
	"github.com/bolthole-dev/bolthole/redrive"
)

// diedIn returns the numbered messages from one up to another, as they are after a rejection in a queue.
func diedIn(origin string, from, to int) []amqp.Publishing {
	messages := bt.Numbered(to)[from:]
	for i := range messages {
		messages[i].Headers = amqp.Table{"x-death": []any{amqp.Table{
			"queue": origin, "reason": "rejected", "count": int64(1), "exchange": "", "routing-keys": []any{origin},
			"time": time.Unix(1_700_000_000, 0).Add(time.Duration(from+i) * time.Hour),
		}}}
	}
	return messages
}

// services gives each name a queue, and a dead-letter queue with so many of its letters.
func services(t *testing.T, count int, names ...string) *bt.Vhost {
	v := bt.New(t)
	for _, name := range names {
		v.Queue(name + ".dlq")
		v.Queue(name, bt.DeadLettersTo(name+".dlq"))
		v.Publish("", name+".dlq", diedIn(name, 0, count)...)
	}
	return v
}

func named(t *testing.T, queues ...string) redrive.Request {
	req := from(t)
	req.Queue, req.Scope.Queues = "", queues
	return req
}

func dead(t *testing.T, filter ...string) redrive.Request {
	req := from(t, filter...)
	req.Queue, req.Scope.Dead = "", true
	return req
}

type runner func(*testing.T, *broker.Client, redrive.Request) ending

// bothWays runs a test as with --yes, and as at a prompt.
func bothWays(t *testing.T, test func(*testing.T, runner)) {
	t.Parallel()
	for name, do := range map[string]runner{
		"unasked": func(t *testing.T, c *broker.Client, req redrive.Request) ending { return run(t, c, req) },
		"confirmed": func(t *testing.T, c *broker.Client, req redrive.Request) ending {
			return confirmed(t, c, req, func() {})
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, do)
		})
	}
}

// serve has a consumer settle all that a queue gets, and returns the message ids as they come.
func serve(t *testing.T, v *bt.Vhost, queue string, settle func(amqp.Delivery) error) <-chan string {
	deliveries, err := v.Channel().Consume(queue, "", false, false, false, false, nil)
	bt.Must(t, err)
	ids := make(chan string, 10_000)
	go func() {
		for d := range deliveries {
			_ = settle(d)
			ids <- d.MessageId
		}
	}()
	return ids
}

func take(t *testing.T, ids <-chan string, count int) (taken []string) {
	t.Helper()
	bt.Eventually(t, fmt.Sprint("the consumer has had ", count), func() bool { return len(ids) >= count })
	for len(ids) > 0 {
		taken = append(taken, <-ids)
	}
	return taken
}

func TestEveryDeadLetterQueueIsOneJobThatLeavesLanesAlone(t *testing.T) {
	bothWays(t, func(t *testing.T, do runner) {
		v := services(t, 6, "a", "b")
		v.Queue("a.retry", bt.DeadLettersTo("a"), amqp.Table{"x-message-ttl": time.Hour.Milliseconds()})
		v.Publish("", "a.retry", diedIn("a", 0, 2)...)
		e := do(t, v.Client(), dead(t, "json.n % 2 == 0")).moved(6).
			says("Redrive 6 of 12 messages from 2 queues", "3 from b.dlq to b", "a.dlq: moved 3",
				"scanned 12, matched 6")
		for _, name := range []string{"a", "b"} {
			v.Expect(name, "0", "2", "4")
			v.Expect(name+".dlq", "1", "3", "5")
		}
		v.Expect("a.retry", "0", "1")
		recorded, err := journal.Read(e.Run)
		bt.Must(t, err)
		want := journal.Share{
			Place: journal.Place{Name: "b.dlq", Vhost: v.Name}, Scanned: 6, Matched: 3, Moved: 3, Complete: true,
		}
		if len(e.Queues) != 2 || e.Queues[1] != want || !slices.Equal(recorded.Queues, e.Queues) ||
			recorded.Moved != 6 {
			t.Errorf("the result has %+v, and the journal %+v", e.Queues, recorded)
		}
	})
}

func TestTheLimitIsOfTheWholeJob(t *testing.T) {
	bothWays(t, func(t *testing.T, do runner) {
		// Each has more than a plan that is not confirmed reads of it.
		v := services(t, 800, "a", "b", "c")
		req := dead(t, "json.n % 2 == 0")
		req.Limit = 450
		e := do(t, v.Client(), req).moved(450)
		v.WaitDepth("a", 400)
		v.WaitDepth("b", 50)
		v.WaitDepth("c.dlq", 800)
		if last := e.Queues[2]; last.Moved != 0 || !strings.Contains(last.Skipped.Value, "--limit") {
			t.Errorf("of the last queue it says %+v", last)
		}
	})
}

func TestARefusedQueueIsNamedAndTheOthersGoOn(t *testing.T) {
	unsafe := func(v *bt.Vhost) {
		_, err := v.Ch.QueueDelete("b.dlq", false, false, false)
		bt.Must(t, err)
		v.Queue("b.dlq", bt.Type("quorum"), amqp.Table{"x-delivery-limit": 0})
		v.Publish("", "b.dlq", diedIn("b", 0, 3)...)
	}
	check := func(v *bt.Vhost, e ending) {
		e.ended(problem.Partial, 6).
			says("skipped: cannot read b.dlq safely", "1 of 3 queues could not be done", "--force")
		v.Expect("a", "0", "1", "2")
		v.Expect("c", "0", "1", "2")
		v.WaitDepth("b.dlq", 3)
		if b := e.Queues[1]; !b.Skipped.Known || b.Complete || strings.Contains(b.Skipped.Value, "\n") {
			e.t.Errorf("of the refused queue it says %+v", b)
		}
	}
	bothWays(t, func(t *testing.T, do runner) {
		v := services(t, 3, "a", "b", "c")
		unsafe(v)
		check(v, do(t, v.Client(), dead(t)))
	})
	t.Run("since the plan", func(t *testing.T) {
		t.Parallel()
		v := services(t, 3, "a", "b", "c")
		check(v, confirmed(t, v.Client(), dead(t), func() { unsafe(v) }))
	})
}

func TestRoomInASharedTargetIsCountedOnce(t *testing.T) {
	t.Parallel()
	v := services(t, 4, "a", "b")
	v.Queue("small", amqp.Table{"x-max-length": 6})
	req := dead(t)
	req.ToQueue = "small"
	foreseen(t, v.Client(), req).ended(problem.Partial, 6).says("b.dlq: 2 messages cannot be sent: small has no room")
	v.Expect("small", "0", "1", "2", "3", "0", "1")
	v.Expect("b.dlq", "2", "3")
}

func TestASourceThatIsAlsoATargetMovesNothingTwice(t *testing.T) {
	bothWays(t, func(t *testing.T, do runner) {
		v := bt.New(t)
		for _, queue := range []string{"first", "second", "work"} {
			v.Queue(queue)
		}
		v.Publish("", "first", diedIn("second", 0, 5)...)
		v.Publish("", "second", diedIn("work", 5, 705)...)
		do(t, v.Client(), named(t, "first", "second")).moved(705).says("scanned 705")
		v.Expect("second", bt.Count(0, 5)...)
		v.Expect("work", bt.Count(5, 705)...)
	})
}

func TestALateQueueCoversOnlyWhatWasThereWhenTheJobBegan(t *testing.T) {
	t.Parallel()
	v := services(t, 600, "a", "b")
	result, err := redrive.Run(t.Context(), v.Client(), dead(t, "json.n >= 0"), func(*redrive.Plan) {
		v.Publish("", "b.dlq", diedIn("b", 600, 602)...)
	}, nil)
	ending{Result: result, t: t, err: err}.moved(1200)
	v.Expect("b.dlq", "600", "601")
}

func TestAMistakeAmongSeveralQueuesMovesNothing(t *testing.T) {
	t.Parallel()
	v := services(t, 2, "a", "b")
	run(t, v.Client(), named(t, "a.dlq", "nope")).ended(problem.Failed, 0).says("nope")
	req := named(t, "a.dlq", "b.dlq")
	req.ToQueue = "nope"
	run(t, v.Client(), req).ended(problem.Refused, 0).says(`the target queue "nope" does not exist`)
	req.ToQueue = "b.dlq"
	run(t, v.Client(), req).ended(problem.Usage, 0).says("both the source and the target")
	run(t, bt.New(t).Client(), dead(t)).ended(problem.Failed, 0).says("no dead-letter queue")
	v.Expect("a.dlq", "0", "1")
	v.Expect("b.dlq", "0", "1")
}

func TestTimesSelectInThePlanAndTheRun(t *testing.T) {
	bothWays(t, func(t *testing.T, do runner) {
		v := services(t, 5, "a", "b")
		v.Publish("", "b.dlq", amqp.Publishing{MessageId: "undated"})
		req := dead(t)
		req.Since = time.Unix(1_700_000_000, 0).Add(time.Hour)
		req.Until = req.Since.Add(2 * time.Hour)
		do(t, v.Client(), req).moved(4).says("1 message in b.dlq left out")
		v.Expect("a", "1", "2")
		v.Expect("b.dlq", "0", "3", "4", "undated")
	})
}

func TestTheCanaryCoversEachOriginBeforeAnyBulk(t *testing.T) {
	// "c" dead-letters to the queue of "b", and its letters are behind all of those.
	stage := func(t *testing.T, last func(amqp.Delivery) error) (*bt.Vhost, [3]<-chan string) {
		v := services(t, 20, "a", "b")
		v.Queue("c", bt.DeadLettersTo("b.dlq"))
		v.Publish("", "b.dlq", diedIn("c", 20, 40)...)
		return v, [3]<-chan string{serve(t, v, "a", accept), serve(t, v, "b", accept), serve(t, v, "c", last)}
	}
	t.Run("one fails", func(t *testing.T) {
		bothWays(t, func(t *testing.T, do runner) {
			v, got := stage(t, reject)
			req := dead(t)
			req.Canary, req.CanaryWait = 2, bt.Patience
			do(t, v.Client(), req).ended(problem.Partial, 3).
				says("sends 3 first, some to each of 3 targets", "came back to b.dlq")
			first := slices.Concat(take(t, got[0], 1), take(t, got[1], 1), take(t, got[2], 1))
			if !slices.Equal(first, []string{"0", "0", "20"}) {
				t.Errorf("the consumers got %v", first)
			}
			v.Expect("a.dlq", bt.Count(1, 20)...)
		})
	})
	t.Run("in one queue", func(t *testing.T) {
		bothWays(t, func(t *testing.T, do runner) {
			v, _ := stage(t, reject)
			req := named(t, "b.dlq")
			req.Canary, req.CanaryWait = 4, bt.Patience
			do(t, v.Client(), req).ended(problem.Partial, 4).says("the canary failed again")
			v.WaitDepth("b.dlq", 38)
		})
	})
	t.Run("all pass", func(t *testing.T) {
		bothWays(t, func(t *testing.T, do runner) {
			v, got := stage(t, accept)
			req := dead(t)
			req.Canary, req.CanaryWait = 7, 2*time.Second
			do(t, v.Client(), req).moved(60).says("scanned 60, matched 60")
			if !slices.Equal(take(t, got[1], 20), bt.Count(0, 20)) ||
				!slices.Equal(take(t, got[2], 20), bt.Count(20, 40)) {
				t.Error("an origin did not get its messages once and in order")
			}
		})
	})
	t.Run("among twins", func(t *testing.T) {
		t.Parallel()
		v := services(t, 0, "a", "b")
		for _, name := range []string{"a", "b"} {
			v.Publish("", name+".dlq", slices.Repeat(diedIn(name, 0, 1), 5)...)
			serve(t, v, name, accept)
		}
		req := dead(t)
		req.Limit, req.Canary, req.CanaryWait = 8, 4, 2*time.Second
		e := confirmed(t, v.Client(), req, func() {}).moved(8)
		v.Expect("b.dlq", "0", "0")
		if len(e.Warnings) > 0 {
			t.Error(e.text())
		}
	})
	t.Run("an origin that the plan did not see", func(t *testing.T) {
		t.Parallel()
		v := services(t, 1100, "a")
		v.Queue("c", bt.DeadLettersTo("a.dlq"))
		v.Publish("", "a.dlq", diedIn("c", 0, 20)...)
		serve(t, v, "a", accept)
		req := named(t, "a.dlq")
		req.Canary, req.CanaryWait = 2, 2*time.Second
		run(t, v.Client(), req).ended(problem.Partial, 1102).says("was not consumed from c")
		v.Expect("a.dlq", bt.Count(2, 20)...)
	})
}

// acrossVhosts returns two vhosts with queues of the same names, and a client for a user who sees only those.
func acrossVhosts(t *testing.T) (vhosts []*bt.Vhost, c *broker.Client) {
	vhosts = []*bt.Vhost{services(t, 2, "a", "b"), services(t, 3, "a", "b")}
	all := rabbithole.Permissions{Configure: ".*", Read: ".*", Write: ".*"}
	user := vhosts[0].User(all, "policymaker")
	vhosts[1].Did(vhosts[1].Admin.UpdatePermissionsIn(vhosts[1].Name, user.User, all))
	return vhosts, broker.New(user)
}

func TestADropAcrossVhostsIsRestoredQueueByQueue(t *testing.T) {
	t.Parallel()
	vhosts, c := acrossVhosts(t)
	req := dead(t)
	req.Drop, req.Scope.AllVhosts = true, true
	e := run(t, c, req).moved(10).says("--restore", fmt.Sprintf("b.dlq in vhost %q: moved 3", vhosts[1].Name))
	vhosts[1].Expect("a.dlq")

	backup, err := os.Open(e.Backup)
	bt.Must(t, err)
	defer backup.Close()
	req = redrive.Request{File: backup}
	req.Queue = e.Backup
	plan, err := redrive.Prepare(t.Context(), c, req)
	bt.Must(t, err)
	ending{t: t, plan: plan.Lines()}.says(fmt.Sprintf("vhost %q: they were read there", vhosts[1].Name))

	req.Restore = true
	if e := run(t, c, req).moved(10); strings.Contains(e.text(), "they were read there") {
		t.Error(e.text())
	}
	for i, v := range vhosts {
		for _, name := range []string{"a", "b"} {
			first := v.Expect(name+".dlq", bt.Count(0, 2+i)...)[0]
			if death := first.Headers["x-death"].([]any)[0].(amqp.Table); death["queue"] != name {
				t.Errorf("%s.dlq got a letter of %s", name, death["queue"])
			}
		}
	}
}

func TestLettersOfManyQueuesArePlannedInAnyOrder(t *testing.T) {
	t.Parallel()
	vhosts, c := acrossVhosts(t)
	var letters []*letter.Letter
	_, err := inspect.Each(t.Context(), c, inspect.Scope{Dead: true, AllVhosts: true}, from(t, "json.n != 1").Request,
		func(l *letter.Letter) error {
			letters = append(letters, l)
			return nil
		})
	bt.Must(t, err)
	slices.SortStableFunc(letters, func(a, b *letter.Letter) int { return a.DiedAt.Compare(b.DiedAt) })
	plan, err := redrive.PrepareFor(t.Context(), c, redrive.Request{}, letters)
	bt.Must(t, err)
	if command := plan.Command(); !strings.HasPrefix(command, "bolthole redrive a.dlq b.dlq --all-vhosts --id ") {
		t.Errorf("its command is %s", command)
	}
	e := ending{t: t, plan: plan.Lines()}
	e.Result, e.err = plan.Run(t.Context(), nil)
	e.moved(6).says("from 4 queues")
	vhosts[0].Expect("b", "0")
	vhosts[1].Expect("b", "0", "2")
	vhosts[1].Expect("a.dlq", "1")

	torn := errors.New("the spool is torn")
	_, err = redrive.PrepareFrom(t.Context(), c, redrive.Request{}, func(yield func(*letter.Letter, error) bool) {
		_ = yield(letters[0], nil) && yield(nil, torn)
	})
	if !errors.Is(err, torn) {
		t.Errorf("a failure of the letters gave %v", err)
	}
}

func TestALaneIsReleasedToWhereItLeads(t *testing.T) {
	bothWays(t, func(t *testing.T, do runner) {
		v := services(t, 0, "a", "b")
		v.Exchange("jobs", "direct", nil)
		v.Bind("jobs", "for-a", "a")
		v.Bind("jobs", "for-b", "b")
		v.Exchange("later", "fanout", nil)
		v.Queue("jobs.retry", amqp.Table{"x-dead-letter-exchange": "jobs", "x-message-ttl": time.Hour.Milliseconds()})
		v.Bind("later", "", "jobs.retry")
		waiting := bt.Numbered(3)
		waiting[0].Expiration = "3000000"
		v.Publish("later", "for-a", waiting[0])
		v.Publish("later", "for-b", waiting[1])
		v.Publish("later", "for-nobody", waiting[2])
		do(t, v.Client(), named(t, "jobs.retry")).ended(problem.Partial, 2).
			says("exchange jobs routes them to no queue")
		if d := v.Expect("a", "0")[0]; d.Exchange != "jobs" || d.RoutingKey != "for-a" || d.Expiration != "" {
			t.Errorf("it came through %q with key %q and expiration %q", d.Exchange, d.RoutingKey, d.Expiration)
		}
		v.Expect("b", "1")
		v.Expect("jobs.retry", "2")
	})
}
