package acceptance

import (
	"strings"
	"testing"

	"github.com/bolthole-dev/bolthole/internal/journal"
	bt "github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

func TestADropOfSeveralQueuesIsOneRunThatHistoryCanRestore(t *testing.T) {
	t.Parallel()
	v := bt.New(t)
	for _, name := range []string{"a", "b"} {
		v.Queue(name + ".dlq")
		v.Queue(name, bt.DeadLettersTo(name+".dlq"))
		v.Publish("", name, bt.Numbered(3)...)
		v.Reject(name, 3)
		v.WaitDepth(name+".dlq", 3)
	}
	u := newUser(t, v)
	u.run(exitUsage, "drop", "--yes").says("--dead")
	u.run(exitUsage, "drop", "--dead", "--since", "teatime", "--yes").says("--since")
	u.run(exitFailed, "drop", "a.dlq", "c.dlq", "--yes").says("c.dlq")
	u.run(exitRefused, "drop", "--dead").says("no terminal")
	u.run(exitRefused, "drop", "--dead", "--rotate", "--yes", "--read-only").says("read-only")
	u.run(exitDone, "drop", "--dead", "--dry-run").says("Drop 6 messages from 2 queues", "nothing was changed")
	u.run(exitDone, "history").says("No runs")

	var got struct {
		summary
		Queues []journal.Share
	}
	u.run(exitDone, "drop", "--dead", "--limit", "5", "--since", "1h", "--yes", "-o", "json").decode(&got)
	if got.Moved != 5 || len(got.Queues) != 2 || got.Queues[1].Moved != 2 || got.Queues[1].Vhost != v.Name {
		t.Fatalf("%+v", got)
	}
	var history struct{ Runs []journal.Run }
	u.run(exitDone, "history", "--since", "1h", "-o", "json").decode(&history)
	if len(history.Runs) != 1 || history.Runs[0].State != journal.Ended {
		t.Fatalf("%+v", history)
	}
	restore := history.Runs[0].Restore.Value
	u.run(exitDone, "history").says(v.Name, "2 queues", "backup", restore)
	u.run(exitDone, "history", got.Run).says("b.dlq: moved 2", restore)
	u.run(exitDone, "history", "--since", "2999-01-01").says("No runs are recorded since")
	u.run(exitUsage, "history", "--since", "teatime")

	u.run(exitDone, append(strings.Fields(restore)[1:], "--yes")...).says("Imported 5 messages")
	v.Expect("a.dlq", "0", "1", "2")
	v.Expect("b.dlq", "2", "0", "1")
}
