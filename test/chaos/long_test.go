//go:build linux

package chaos

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bolthole-dev/bolthole/internal/node"
	"github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

// armAckTimeout gives the channels that open from now on a short ack timeout. A channel looks for overdue
// messages only at its tick, so those are withheld until strike, which also restores the usual settings.
// From RabbitMQ 4.3 a quorum queue keeps the time itself, and a classic queue has no timeout.
func armAckTimeout(t *testing.T, n *node.Node) (strike func()) {
	// The signal is a file, because on a busy machine rabbitmqctl can take longer than a held run's heartbeat.
	signal := filepath.Join(n.Dir, rand.Text())
	ctl(t, n, "eval", fmt.Sprintf(`
		Set = fun(Timeout, Tick) ->
			application:set_env([{rabbit, [{consumer_timeout, Timeout}, {channel_tick_interval, Tick}]}])
		end,
		Set(2000, 3600000),
		spawn(fun Await() ->
			case filelib:is_file(%q) of
				false -> timer:sleep(20), Await();
				true ->
					Set(1800000, 60000),
					[timer:send_interval(100, Channel, tick) || Channel <- rabbit_channel:list_local()]
			end
		end).`, signal))
	strike = func() { brokertest.Must(t, os.WriteFile(signal, nil, 0o600)) }
	t.Cleanup(strike)
	return strike
}

func TestASlowFilteredRunOutlivesTheAckTimeout(t *testing.T) {
	var trials []*trial
	for _, j := range []string{"filtered-redrive,classic", "filtered-redrive,quorum", "renewing-redrive,quorum"} {
		tr := staged(t, "ack-timeout", j, 150, confirm, 10)
		if tr.job.onQuorum() || !tr.v.AtLeast(4, 3) {
			trials = append(trials, tr)
		}
	}
	strike := armAckTimeout(t, ownNode(t))
	for _, tr := range trials {
		tr.start(brokertest.Patience, "--rate", "30") // so that the rest takes several of its shortened rounds
	}
	for _, tr := range trials {
		tr.mustArrive()
	}
	strike()
	for _, tr := range trials {
		// The run still waits for its confirm, so only the timeout can have freed those that it passed over.
		brokertest.Eventually(t, "the broker has taken back all that "+tr.job.String()+" held", func() bool {
			return tr.v.Depth(sourceQueue) >= tr.count-int(tr.wire.published.Load())
		})
		tr.wire.open()
	}
	for _, tr := range trials {
		tr.run.exits(exitDone)
		tr.verify()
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
			second := rival.command(append(tr.job.args, "-o", "json", "--timeout", brokertest.Patience.String())...).
				start()
			brokertest.Eventually(t, "the second run has begun", func() bool {
				return len(rival.stateFiles("runs")) > 0 || second.ended.happened()
			})
			tr.wire.open()

			var one, other report
			for run, into := range map[*process]*report{tr.run: &one, second: &other} {
				if code := run.wait(); code != exitDone &&
					(code != exitPartial || !strings.Contains(run.String(), "overlapped")) {
					t.Fatalf("exit code %d: %s", code, run)
				}
				run.decode(into)
			}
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
