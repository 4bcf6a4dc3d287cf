package acceptance

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	rabbithole "github.com/michaelklishin/rabbit-hole/v3"

	"github.com/bolthole-dev/bolthole/internal/journal"
	bt "github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

// withVersion1 gives the user the files in testdata/version1, which the first release wrote. They must never change.
func (u *user) withVersion1() *user {
	bt.Must(u.t, os.CopyFS(u.home, os.DirFS("testdata/version1")))
	return u
}

func TestAVersion1ConfigOpensWhole(t *testing.T) {
	t.Parallel()
	u := newUser(t, nil).withVersion1()
	u.env = append(u.env, "BOLTHOLE_CONFIG="+u.home+"/config.yaml", "MQ_PASSWORD=secret")
	u.run(exitDone, "context", "show").
		says("prod", "mq1.example.com", "mq2.example.com", "https://mq.example.com:443/rmq", "oncall", "orders",
			"30s", "red")
	u.run(exitRefused, "drop", "dlq", "--yes").says("read-only")
}

func TestVersion1JournalsOpenWhole(t *testing.T) {
	t.Parallel()
	var history struct{ Runs []journal.Run }
	newUser(t, nil).withVersion1().run(exitDone, "history", "-o", "json").decode(&history)
	var got [][]any
	for _, r := range history.Runs {
		got = append(got, []any{
			r.Action, r.Outcome, r.Moved, r.InDoubtIDs, r.Reason, r.Selection, filepath.Base(r.Backup),
		})
	}
	want := [][]any{
		{"redrive", journal.Unfinished, 4, []string{"7d96400693bf"}, "", "", "."},
		{"redrive", journal.Done, 3, []string{}, "INC-12", "--limit 3", "."},
		{"drop", journal.Done, 2, []string{}, "test data", "--limit 2", "20261226-213844-3p3mm.jsonl"},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("the history is\n%v\nwant\n%v", got, want)
	}
}

func TestVersion1ExportsBackupsAndRescueFilesImportWhole(t *testing.T) {
	t.Parallel()
	v := bt.New(t)
	v.Queue("restored")
	u := newUser(t, v).withVersion1()
	for file, ids := range map[string][]string{
		"export.jsonl": {"every", "0", "1"},
		"state/backups/20261226-213844-3p3mm.jsonl": {"every", "0"},
		"state/rescued/20261226-213844-azej2.jsonl": {"0", "1"},
	} {
		u.run(exitDone, "import", file, "--to-queue", "restored", "--yes")
		first, want := bt.AsPublished(v.Expect("restored", ids...)[0]), bt.EveryType()
		for name := range first.Headers {
			if _, ours := want.Headers[name]; !ours { // the broker's record of its death
				delete(first.Headers, name)
			}
		}
		if ids[0] == "every" && !reflect.DeepEqual(first, want) {
			t.Errorf("%s gave\n%#v\nwant\n%#v", file, first, want)
		}
	}
}

func TestVersion1RunsAreUndoneOrSayWhatTheyLack(t *testing.T) {
	t.Parallel()
	v := bt.New(t)
	u := newUser(t, v).withVersion1()
	var history struct{ Runs []journal.Run }
	u.run(exitDone, "history", "-o", "json").decode(&history)
	killed, redriven, dropped := history.Runs[0], history.Runs[1], history.Runs[2]
	v.Did(v.Admin.PutVhost(dropped.Vhost, rabbithole.VhostSettings{}))
	t.Cleanup(func() { v.Did(v.Admin.DeleteVhost(dropped.Vhost)) })
	v.Did(v.Admin.DeclareQueue(dropped.Vhost, dropped.Source, rabbithole.QueueSettings{Durable: true}))
	here := []string{"--url", v.AMQP(), "--api", v.API, "--yes"}

	u.run(exitRefused, append([]string{"resume", killed.Run}, here...)...).says("did not record a run's options")
	u.run(exitRefused, append([]string{"undo", redriven.Run}, here...)...).says("recorded neither", "--to-queue")
	u.run(exitDone, append([]string{"undo", dropped.Run}, here...)...).says("Restored 2 messages")
	if got := v.Post("queues/"+dropped.Vhost+"/"+dropped.Source+"/get",
		`{"count":9,"ackmode":"ack_requeue_false","encoding":"auto"}`); strings.Count(string(got), `"payload":`) != 2 {
		t.Errorf("the queue has %s", got)
	}
}
