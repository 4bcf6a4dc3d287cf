//go:build linux

package chaos

import (
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/brokertest"
)

func TestASlowFilteredRunOutlivesTheAckTimeout(t *testing.T) {
	set := func(timeout, tick string) {
		ctl(t, ownNode(t), "eval", "application:set_env([{rabbit, [{consumer_timeout, "+timeout+"}, {channel_tick_interval, "+tick+"}]}]).")
	}
	var trials []*trial
	for _, j := range []string{"filtered-redrive,classic", "filtered-redrive,quorum", "renewing-redrive,quorum"} {
		trials = append(trials, staged(t, "ack-timeout", j, 150, delivery, 0))
	}
	func() {
		set("3000", "100")
		defer set("1800000", "60000")
		for _, tr := range trials {
			tr.wire.open()
			tr.start(brokertest.Patience, "--rate", "12") // eight seconds for the hundred that match
		}
		requireAckTimeout(t, brokertest.On(ownNode(t)).NewVhost(t))
		for _, tr := range trials {
			tr.run.wait()
		}
	}()
	for _, tr := range trials {
		tr.run.exits(exitDone)
		tr.verify()
	}
}

// requireAckTimeout shows that the broker does end a consumer that holds a message.
func requireAckTimeout(t *testing.T, v *brokertest.Vhost) {
	v.Queue(sourceQueue)
	v.Publish("", sourceQueue, deadLetter(0))
	closed := v.Ch.NotifyClose(make(chan *amqp.Error, 1))
	_, err := v.Ch.Consume(sourceQueue, "", false, false, false, false, nil)
	brokertest.Must(t, err)
	if reason := brokertest.Receive(t, closed); reason.Code != amqp.PreconditionFailed {
		t.Errorf("the channel closed with %v", reason)
	}
}

func TestTwoRunsAtOnceMoveEachMessageOnce(t *testing.T) {
	t.Parallel()
	for _, j := range []string{"redrive,classic", "filtered-redrive,quorum", "renewing-redrive,quorum"} {
		t.Run(j, func(t *testing.T) {
			t.Parallel()
			tr := staged(t, "two-runs", j, 2500, delivery, 1)
			tr.start(brokertest.Patience)
			tr.mustArrive()
			// The first holds its messages until the second has some, then both go on.
			rival := newOperator(t, "BOLTHOLE_URL="+tr.v.AMQP(), "BOLTHOLE_API="+tr.v.API)
			second := rival.command(append(tr.job.args, "-o", "json")...).start()
			brokertest.Eventually(t, "the second run has begun", func() bool { return len(rival.stateFiles("runs")) > 0 || second.ended.happened() })
			tr.wire.open()

			var one, other report
			tr.run.exits(exitDone).decode(&one)
			second.exits(exitDone).decode(&other)
			tr.takeCensus()
			for n := range tr.count {
				want := source
				if tr.job.selects(n) {
					want = target
				}
				if places := tr.census[n]; len(places) != 1 || places[0] != want {
					t.Fatalf("message %d is in %v, want once in the %s\n%s\n%s", n, places, want, tr.run, second)
				}
			}
			if arrived := tr.census.in(target); one.Moved+other.Moved != arrived || one.Moved == 0 || other.Moved == 0 {
				t.Errorf("%d arrived; they moved %d and %d", arrived, one.Moved, other.Moved)
			}
		})
	}
}
