package acceptance

import (
	"bytes"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	rabbithole "github.com/michaelklishin/rabbit-hole/v3"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

// streamOf is a vhost whose stream "s" holds messages numbered by their offsets, and an empty queue "q".
func streamOf(t *testing.T, count int) (*brokertest.Vhost, *user) {
	v := brokertest.New(t)
	v.Queue("s", brokertest.Type("stream"))
	v.Queue("q")
	v.Publish("", "s", brokertest.Numbered(count)...)
	return v, newUser(t, v)
}

// peekStream returns one field of each message in "s".
func (u *user) peekStream(field, flags string) (values []string) {
	u.t.Helper()
	var got struct{ Messages []listedQueue }
	u.run(exitDone, append([]string{"peek", "s", "-o", "json"}, strings.Fields(flags)...)...).decode(&got)
	for _, m := range got.Messages {
		values = append(values, m.pick(field))
	}
	return values
}

// copyStream redrives from "s", and returns what it moved and the offset that it reached.
func (u *user) copyStream(want exitCode, flags string) string {
	u.t.Helper()
	var got listedQueue
	u.run(want, append([]string{"redrive", "s", "--yes", "-o", "json"}, strings.Fields(flags)...)...).decode(&got)
	return got.pick("moved", "offset")
}

func TestStreamPeekFromEachKindOfStart(t *testing.T) {
	t.Parallel()
	_, u := streamOf(t, 300)
	for flags, want := range map[string]string{
		"--limit 2": "0 1", "--from first --limit 2": "0 1", "--from last": "299", "--from 298": "298 299",
		"--from 300":          "",
		"--from 1h --limit 1": "0", "--from 2001-01-01T00:00:00Z --limit 1": "0", "--from 2200-01-01": "",
		"--from 100 --filter json.n%100==50": "150 250", "--read-only --from 7 --limit 1": "7",
	} {
		requireLines(t, u.peekStream("offset", flags), strings.Fields(want)...)
	}
	id := u.peekStream("id", "--from 200 --limit 1")[0]
	requireLines(t, u.peekStream("offset", "--id "+id), "200")
	u.run(exitPartial, "peek", "s", "--scan", "10", "--filter", "json.n == 299").says("partial scan")
}

func TestStreamCommandsSayWhyNot(t *testing.T) {
	t.Parallel()
	v, u := streamOf(t, 3)
	v.Exchange("super", "direct", amqp.Table{"x-super-stream": true})
	v.Bind("super", "0", "s")
	u.run(exitUsage, "peek", "s", "--from", "yesterday").says("not a place in a stream")
	u.run(exitUsage, "peek", "q", "--from", "first").says("--from is for streams")
	u.run(exitFailed, "peek", "super").says("super stream", "bolthole describe super")
	u.run(exitRefused, "drop", "s", "--yes").says("retention")
	u.run(exitRefused, "redrive", "s", "--yes").says("--to-queue")
	u.run(exitRefused, "redrive", "s", "--yes", "--to-exchange", "super", "--key", "0").says("back to s")
	u.run(exitRefused, "redrive", "s", "--yes", "--to-queue", "q", "--read-only").says("read-only")
	v.WaitDepth("q", 0)
	requireLines(t, u.peekStream("offset", ""), "0", "1", "2")
}

func TestStreamThatIsEmptyOrCutByRetention(t *testing.T) {
	t.Parallel()
	v := brokertest.New(t)
	v.Queue("s", brokertest.Type("stream"), amqp.Table{
		"x-max-length-bytes": 4000, "x-stream-max-segment-size-bytes": 1000,
	})
	u := newUser(t, v)
	u.run(exitDone, "peek", "s").says("no messages")

	for _, m := range brokertest.Numbered(100) {
		v.Publish("", "s", m)
	}
	var ids []string // each new segment begins with an entry that takes an offset and is no message
	brokertest.Eventually(t, "retention has removed the start", func() bool {
		ids = u.peekStream("message_id", "--from 0")
		return ids[0] != "0"
	})
	if first, _ := strconv.Atoi(ids[0]); first+len(ids) != 100 {
		t.Errorf("got %v", ids)
	}
}

func TestStreamExportCanBeImported(t *testing.T) {
	t.Parallel()
	v, u := streamOf(t, 5)
	binary := amqp.Publishing{
		MessageId: "binary", Body: []byte{0, 0xff, '\n'}, Headers: amqp.Table{"n": int64(1) << 60, "on": true},
	}
	v.Publish("", "s", binary)
	exported := u.run(exitDone, "export", "s", "--from", "3").says("s keeps them").stdout
	file := filepath.Join(u.home, "s.jsonl")
	brokertest.Must(t, os.WriteFile(file, []byte(exported), 0o600))
	u.run(exitDone, "import", file, "--to-queue", "q", "--yes")

	got := v.Drain("q", 3)
	requireLines(t, brokertest.MessageIDs(got), "3", "4", "binary")
	if d := got[2]; !bytes.Equal(d.Body, binary.Body) || d.Headers["n"] != binary.Headers["n"] ||
		d.Headers["on"] != true || d.Headers["x-stream-offset"] != nil {
		t.Errorf("got %+v", d)
	}
}

func TestStreamRedriveCopiesAndCanGoOnFromItsOffset(t *testing.T) {
	t.Parallel()
	const count = 3000 // more than a window
	v, u := streamOf(t, count)
	u.run(exitDone, "redrive", "s", "--to-queue", "q", "--dry-run").says("copied")
	v.WaitDepth("q", 0)

	u.run(exitDone, "redrive", "s", "--to-queue", "q", "--yes", "--limit", "10").
		says("Copied 10", "reached offset 9", "--from 10")
	requireLines(t, []string{u.copyStream(exitDone, "--to-queue q --from 10")}, "2990 2999")
	for i, d := range v.Drain("q", count) {
		if d.MessageId != strconv.Itoa(i) {
			t.Fatalf("message %s is at %d", d.MessageId, i)
		}
	}

	requireLines(t, []string{u.copyStream(exitDone, "--to-queue q --filter json.n%1000==1 --limit 2")}, "2 1001")
	requireLines(t, []string{u.copyStream(exitDone, "--to-queue q --from last")}, "1 2999")
	requireLines(t, brokertest.MessageIDs(v.Drain("q", 3)), "1", "1001", "2999")
	requireLines(t, u.peekStream("offset", "--limit 1"), "0")
}

// Going on from the offset after it must not skip a message that was refused.
func TestStreamRedriveReportsNoOffsetPastWhatItCopied(t *testing.T) {
	t.Parallel()
	v, u := streamOf(t, 50)
	v.Queue("small", amqp.Table{"x-max-length": 5, "x-overflow": "reject-publish"})
	got := u.copyStream(exitPartial, "--to-queue small")
	requireLines(t, brokertest.MessageIDs(v.Drain("small", 5)), "0", "1", "2", "3", "4")
	requireLines(t, []string{got}, "5 4")
}

func TestStreamOfDeadLettersIsRedrivenToTheOrigin(t *testing.T) {
	t.Parallel()
	v, u := streamOf(t, 0)
	v.Queue("work", brokertest.DeadLettersTo("s"))
	v.Bind("amq.topic", "order.*", "work")
	v.Bind("amq.topic", "#", "q")
	v.Publish("amq.topic", "order.placed", brokertest.Numbered(3)...)
	v.Reject("work", 3)
	if !v.AtLeast(3, 13) { // 3.10 loses what it dead-letters to a stream
		u.run(exitDone, "peek", "s").says("no messages")
		return
	}
	brokertest.Eventually(t, "the stream has the dead letters", func() bool { return len(u.peekStream("id", "")) == 3 })
	requireLines(t, u.listQueues("name", "--dead"), "s")

	requireLines(t, u.peekStream("origin", "--limit 1"), "work")
	requireLines(t, []string{u.copyStream(exitDone, "")}, "3 2")
	for _, d := range v.Drain("work", 3) {
		if d.RoutingKey != "order.placed" {
			t.Errorf("the key is %q", d.RoutingKey)
		}
	}
	v.WaitDepth("q", 3)
}

func TestStreamIsReadWithoutTheAPIAndWithOnlyReadPermission(t *testing.T) {
	t.Parallel()
	v, u := streamOf(t, 3)
	reader := v.User(rabbithole.Permissions{Read: "^s$"})
	u.logInAs(v, reader)
	requireLines(t, u.peekStream("offset", "--from first"), "0", "1", "2")
}
