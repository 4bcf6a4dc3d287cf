//go:build linux

package chaos

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"syscall"
	"testing"

	rabbithole "github.com/michaelklishin/rabbit-hole/v3"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/journal"
	"github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

// The letters of several queues are numbered through, so that a number tells its queue.
const lettersEach = 400

var severalSources = []string{"a.dlq", "b.dlq", "c.dlq"}

func sourceOf(n int) string { return severalSources[n/lettersEach] }

// killedInTheSecondQueue starts a job on three queues, and kills it at an ack in the second, which never arrives. It
// returns the numbers of the messages that history then has in doubt.
func killedInTheSecondQueue(t *testing.T, action string, passes direction) (*trial, journal.Run, []int) {
	n := ownNode(t)
	tr := &trial{v: brokertest.On(n).NewVhost(t), count: lettersEach * len(severalSources)}
	// A plan that nobody confirms reads only the first third of a thousand from each queue, and so not this one.
	tr.at = moment{step: ack, message: lettersEach + 350, passes: passes}
	login := tr.v.User(rabbithole.Permissions{Configure: ".*", Write: ".*", Read: ".*"}, "policymaker", "monitoring")
	tr.user, tr.wire = login.User, newWire(t, n.AMQPPort, tr.at)
	tr.operator = newOperator(t, "BOLTHOLE_API="+n.API(),
		fmt.Sprintf("BOLTHOLE_URL=amqp://%s:%s@%s/%s", login.User, login.Password, tr.wire.proxy.Listen, tr.v.Name))
	tr.v.Queue(targetQueue)
	tr.v.Exchange(originExchange, "direct", nil)
	tr.v.Bind(originExchange, targetQueue, targetQueue)
	for i, letters := range slices.Collect(slices.Chunk(deadLetters(tr.count), lettersEach)) {
		tr.v.Queue(severalSources[i])
		tr.v.Publish("", severalSources[i], letters...)
	}

	tr.run = tr.command(slices.Concat([]string{action, "--yes", "--timeout", brokertest.Patience.String()},
		severalSources)...).start()
	tr.mustArrive()
	if going := onlyRun(tr); going.State != journal.Running {
		t.Errorf("while it goes, its history says %s", going.State)
	}
	tr.run.signal(syscall.SIGKILL)
	tr.run.exits(killed)
	tr.wire.cut()
	tr.wire.open()
	tr.awaitGoodbye()

	run := onlyRun(tr)
	var doubts []int
	for _, m := range run.InDoubtMessages {
		n, err := strconv.Atoi(m.MessageID)
		if err != nil || m.Queue != sourceOf(n) || m.Vhost != tr.v.Name {
			t.Fatalf("its history names %+v", m)
		}
		doubts = append(doubts, n)
	}
	if run.State != journal.Killed || len(doubts) == 0 || len(doubts) != run.InDoubt || run.Moved < lettersEach {
		t.Fatalf("its history says %s, moved %d, in doubt %d: %s", run.State, run.Moved, run.InDoubt, tr.run)
	}
	tr.v.WaitDepth("b.dlq", 2*lettersEach-run.Moved)
	return tr, run, doubts
}

func onlyRun(tr *trial) journal.Run {
	var list struct{ Runs []journal.Run }
	tr.command("history", "-o", "json").start().exits(exitDone).decode(&list)
	if len(list.Runs) != 1 {
		tr.t.Fatalf("its history has %d runs", len(list.Runs))
	}
	return list.Runs[0]
}

// eachOnceUnlessInDoubt requires every message of a range, and a second copy only of those in doubt.
func eachOnceUnlessInDoubt(t *testing.T, found []amqp.Delivery, from, to int, doubts []int) {
	t.Helper()
	copies := map[string]int{}
	for _, id := range brokertest.MessageIDs(found) {
		copies[id]++
	}
	for n := from; n < to; n++ {
		if got := copies[strconv.Itoa(n)]; got != 1 && (got != 2 || !slices.Contains(doubts, n)) {
			t.Fatalf("there are %d of message %d", got, n)
		}
	}
	if len(copies) != to-from {
		t.Errorf("%d different messages are there, want %d", len(copies), to-from)
	}
}

func TestAKilledRedriveOfSeveralQueuesIsFinishedByASecond(t *testing.T) {
	t.Parallel()
	tr, _, doubts := killedInTheSecondQueue(t, "redrive", toBroker)
	tr.command(append([]string{"redrive", "--yes"}, severalSources...)...).start().exits(exitDone)
	for _, queue := range severalSources {
		tr.v.Expect(queue)
	}
	eachOnceUnlessInDoubt(t, tr.v.Drain(targetQueue, tr.v.Depth(targetQueue)), 0, tr.count, doubts)
}

func TestAKilledDropOfSeveralQueuesIsRestoredToEach(t *testing.T) {
	t.Parallel()
	tr, run, doubts := killedInTheSecondQueue(t, "drop", fromBroker)
	tr.command("history", run.Run).start().exits(exitDone).says("killed", "import "+run.Backup+" --restore")
	backup, err := os.OpenFile(run.Backup, os.O_APPEND|os.O_WRONLY, 0)
	brokertest.Must(t, err)
	_, err = backup.WriteString(`{"version":1,"body":"the kill came in the middle of a li`)
	brokertest.Must(t, errors.Join(err, backup.Close()))
	tr.command("undo", run.Run, "--yes").start().exits(exitDone)
	for i, queue := range severalSources {
		eachOnceUnlessInDoubt(t, tr.v.Drain(queue, tr.v.Depth(queue)), i*lettersEach, (i+1)*lettersEach, doubts)
	}
}
