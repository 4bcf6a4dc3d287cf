package acceptance

import (
	"strings"
	"testing"

	rabbithole "github.com/michaelklishin/rabbit-hole/v3"

	"github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

// listedCounts is what `queues -o json` says of one queue.
type listedCounts struct {
	Name                      string
	Ready, Unacked, Consumers *int
}

func (u *user) countsOf(queue string) (listedCounts, outcome) {
	u.t.Helper()
	var list struct{ Queues []listedCounts }
	out := u.run(exitDone, "queues", queue, "-o", "json")
	out.decode(&list)
	if len(list.Queues) != 1 {
		u.t.Fatalf("want one queue in:\n%s", out.stdout)
	}
	return list.Queues[0], out
}

func (l *lockedNode) noPlugin(t *testing.T) {
	v := oneDeadLetter(l.NewVhost(t))
	v.Shell("rabbitmq-plugins disable rabbitmq_management")
	u := newUser(t, v)
	enable := u.run(exitFailed, "queues").says("no management API", "name a queue still work").
		rabbitCommand("rabbitmq-plugins enable")
	u.worksOverAMQPAlone(v, "rabbitmq-plugins enable")
	v.Shell(enable)
	u.run(exitDone, "queues").says("dlq", "work")
}

func TestAUserWithoutTagsWorksOverAMQPAlone(t *testing.T) {
	t.Parallel()
	v := oneDeadLetter(brokertest.New(t))
	newUser(t, v).loggingIn(v.User(everyPermission)).worksOverAMQPAlone(v, "set_user_tags")
}

// worksOverAMQPAlone requires counts, and reads under the rule for an unknown delivery limit.
func (u *user) worksOverAMQPAlone(v *brokertest.Vhost, remedy string) {
	u.t.Helper()
	counts, out := u.countsOf("dlq")
	out.says(remedy)
	if counts.Ready == nil || *counts.Ready != 1 || counts.Unacked != nil {
		u.t.Errorf("want 1 ready and unacked unknown:\n%s", out.stdout)
	}
	u.run(exitRefused, "peek", "dlq").says("delivery limit are unknown", "--force", remedy)
	u.run(exitRefused, "redrive", "dlq", "--yes").says("--force")
	u.run(exitDone, "peek", "dlq", "--force").says("work")
	v.WaitDepth("dlq", 1)
	u.run(exitDone, "redrive", "dlq", "--yes", "--force")
	v.Drain("work", 1)
	v.WaitDepth("dlq", 0)
}

func (l *lockedNode) noCollector(t *testing.T, v *brokertest.Vhost) {
	u := newUser(t, v)
	counts, out := u.countsOf("dlq")
	if counts.Ready == nil || *counts.Ready != 1 {
		t.Errorf("want 1 ready:\n%s", out.stdout)
	}
	u.run(exitDone, "queues").says("disable_metrics_collector")
	u.run(exitDone, "doctor").says("skipped")
	u.sendsItHome(v)
}

// readsNoMessages runs every command that needs only the management API.
func (u *user) readsNoMessages() {
	u.t.Helper()
	u.run(exitDone, "queues").says("dlq", "work")
	u.run(exitDone, "describe", "work").says("dlq")
	u.run(exitDone, "graph").says("dlq")
	u.run(exitDone, "route", "", "work").says("work")
}

func TestWithoutAMQPEverythingThatReadsNoMessagesWorks(t *testing.T) {
	t.Parallel()
	v := oneDeadLetter(brokertest.New(t))
	u := newUser(t, v).exporting("BOLTHOLE_URL=amqp://" + refusingPort(t) + "/" + v.Name)
	u.readsNoMessages()
	brokertest.Eventually(t, "the statistics show doctor the dead letter", func() bool {
		return strings.Contains(u.run(exitDone, "doctor").stdout, "dlq")
	})
	u.run(exitFailed, "peek", "dlq").says("cannot reach AMQP", "still work")
}

// These are the rows of "Least permissions" in docs/connecting.md.
func TestLeastPermissionsForEachAction(t *testing.T) {
	t.Parallel()
	v := oneDeadLetter(brokertest.New(t))
	allowed := func(read, write string) *user {
		return newUser(t, v).loggingIn(v.User(rabbithole.Permissions{Configure: "^$", Read: read, Write: write},
			"management"))
	}
	looker, reader, mover := allowed("^$", "^$"), allowed("^dlq$", "^$"), allowed("^(dlq|quorum)$", `^amq\.default$`)

	looker.readsNoMessages()
	looker.run(exitDone, "doctor").says("skipped", "monitoring")
	looker.run(exitFailed, "peek", "dlq").says("not permitted", "list_user_permissions")

	reader.run(exitDone, "peek", "dlq").says("work")
	reader.run(exitDone, "export", "dlq", "--file", "export.jsonl")
	reader.run(exitRefused, "redrive", "dlq", "--yes").says("publish")
	v.WaitDepth("dlq", 1)
	mover.sendsItHome(v)

	// A message that came through an exchange closed to this user still gets home.
	v.Bind("amq.direct", "order", "work")
	v.Publish("amq.direct", "order", brokertest.Numbered(1)...)
	v.Reject("work", 1)
	v.WaitDepth("dlq", 1)
	mover.sendsItHome(v)

	allowed("^$", `^amq\.default$`).run(exitDone, "import", reader.home+"/export.jsonl", "--to-queue", "dlq", "--yes")
	v.WaitDepth("dlq", 1)
	reader.run(exitDone, "drop", "dlq", "--yes")
	v.WaitDepth("dlq", 0)

	v.Queue("quorum", brokertest.Type("quorum"), map[string]any{"x-delivery-limit": 2})
	v.Publish("", "quorum", brokertest.Numbered(1)...)
	if reader := allowed("^quorum$", "^$"); v.AtLeast(4, 3) {
		reader.run(exitDone, "peek", "quorum")
	} else {
		reader.run(exitRefused, "peek", "quorum").says("may not publish")
	}
	mover.run(exitDone, "peek", "quorum")
	v.WaitDepth("quorum", 1)
}

func TestWithNoHomeAndNothingWritable(t *testing.T) {
	t.Parallel()
	v := oneDeadLetter(brokertest.New(t))
	u := newUser(t, v)
	// Not even root can make a folder inside a file.
	blocked := u.saves("file", "") + "/folder"
	u = u.exporting("HOME=", "PATH=", "TMPDIR="+blocked, "BOLTHOLE_STATE_DIR="+blocked)
	u.readsNoMessages()
	u.run(exitDone, "peek", "dlq").says("work")
	u.run(exitDone, "export", "dlq").says("work")
	u.run(exitDone, "context", "show").says(v.Name)
	u.run(exitUsage, "context", "add", "here", "--api", v.API).says("BOLTHOLE_CONFIG")
	u.run(exitRefused, "drop", "dlq", "--yes").says("BOLTHOLE_STATE_DIR")
	u.run(exitRefused, "peek", "dlq", "--force", "--api", "http://"+refusingPort(t)).
		says("rescue file", "BOLTHOLE_STATE_DIR")
	u.run(exitDone, "redrive", "dlq", "--yes").says("journal", "BOLTHOLE_STATE_DIR")
	v.Drain("work", 1)
}
