package acceptance

import (
	"os"
	"path/filepath"
	"testing"

	bt "github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

func (u *user) runID(args ...string) string {
	u.t.Helper()
	var summary struct{ Run string }
	u.run(exitDone, append(args, "--yes", "-o", "json")...).decode(&summary)
	return summary.Run
}

func TestUndoFindsItsRunsBrokerAndNoOther(t *testing.T) {
	t.Parallel()
	v := bt.New(t)
	v.WorkAndDLQ()
	v.Fail("", "work", bt.Numbered(3)...)
	u := newUser(t, v)
	run := u.runID("redrive", "dlq")
	for _, command := range []string{"undo", "resume"} {
		u.run(exitUsage, command, "nonesuch", "--yes").says("there is no run")
	}
	u.run(exitUsage, "redrive", "dlq", "--transform", ".a |", "--yes").says("bad transform")
	u.run(exitRefused, "undo", run).says("no terminal")
	u.run(exitRefused, "undo", run, "--yes", "--read-only").says("read-only")
	u.run(exitDone, "undo", run, "--dry-run").says("Take back 3 messages from work", "3 to dlq")

	here := u.env
	u.env = append(u.env, "BOLTHOLE_URL=amqp://127.0.0.1:1/")
	u.run(exitRefused, "undo", run, "--yes").says("was made on", "--context or --url")
	u.env = append(here, "BOLTHOLE_VHOST=/")
	u.run(exitDone, "history", u.runID("undo", run[len(run)-5:])).says("undoes     " + run)
	v.Expect("dlq", "0", "1", "2")
}

func TestPruneRemovesOldRunsAndKeepsTheUnfinished(t *testing.T) {
	t.Parallel()
	v := bt.New(t)
	v.WorkAndDLQ()
	v.Fail("", "work", bt.Numbered(3)...)
	u := newUser(t, v)
	dropped := u.runID("drop", "dlq", "--limit", "1")
	u.runID("redrive", "dlq")
	const killed = "20200101-000000-aaaaa"
	files := map[string]string{
		"runs":    `{"version":1,"start":{"run":"` + killed + `","action":"drop","started":"2020-01-01T00:00:00Z"}}`,
		"backups": "{}",
	}
	for folder, text := range files {
		bt.Must(t, os.WriteFile(filepath.Join(u.home, "state", folder, killed+".jsonl"), []byte(text+"\n"), 0o600))
	}
	left := func(want int) {
		t.Helper()
		if found, _ := filepath.Glob(filepath.Join(u.home, "state", "[bo]*", "*")); len(found) != want {
			t.Errorf("there are %q", found)
		}
	}
	u.run(exitUsage, "history", "prune")
	u.run(exitUsage, "history", "prune", "--older-than", "soon")
	u.run(exitDone, "history", "prune", "--older-than", "1d", "--yes").says("Removed 0 runs")
	u.run(exitDone, "history", "prune", "--older-than", "0s", "--dry-run").says("Remove 2 runs",
		dropped+" goes the backup")
	u.run(exitRefused, "history", "prune", "--older-than", "0s")
	left(3)
	u.run(exitDone, "history", "prune", "--older-than", "0s", "--yes").says("Removed 2 runs", "unfinished: "+killed)
	left(1)
	u.run(exitDone, "history", killed)
	u.run(exitFailed, "history", dropped)
}
