package acceptance

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	rabbithole "github.com/michaelklishin/rabbit-hole/v3"
	amqp "github.com/rabbitmq/amqp091-go"

	bt "github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

// readResult is the JSON of peek and find.
type readResult struct {
	Scanned, Matched, Undated int
	Complete                  bool
	Queue, Error              *string
	NotSearched               []string `json:"not_searched"`
	Queues                    []struct {
		Name, Vhost string
		Scanned     int
		Complete    bool
		Skipped     *string
	}
	Groups []struct {
		Value string
		IDs   []string
	}
	Messages []struct {
		ID, Queue, Vhost, Body string
		MessageID              string `json:"message_id"`
		Matches                []struct{ Field, Excerpt string }
	}
}

func (u *user) read(want exitCode, args ...string) (r readResult) {
	u.t.Helper()
	u.run(want, append(args, "-o", "json")...).decode(&r)
	return r
}

// shown lists the messages as "queue:message_id".
func (r readResult) shown() string {
	var all []string
	for _, m := range r.Messages {
		all = append(all, m.Queue+":"+m.MessageID)
	}
	return strings.Join(all, " ")
}

// twoServices has two messages in each of "a.dlq", "b.dlq" and the retry lane "a.retry".
func twoServices(t *testing.T) *bt.Vhost {
	v := bt.New(t)
	v.Queue("a.retry", bt.DeadLettersTo("a"), amqp.Table{"x-message-ttl": 3_600_000})
	v.Publish("", "a.retry", bt.Numbered(2)...)
	for _, service := range []string{"a", "b"} {
		v.Queue(service + ".dlq")
		v.Queue(service, bt.DeadLettersTo(service+".dlq"))
		v.Publish("", service, bt.Numbered(2)...)
		v.Reject(service, 2)
		v.WaitDepth(service+".dlq", 2)
	}
	return v
}

func refusedDLQ(v *bt.Vhost, name string) {
	v.Queue(name, bt.Type("quorum"), amqp.Table{"x-delivery-limit": 0})
	v.Publish("", name, bt.Numbered(1)...)
}

func TestPeekAndExportTakeSeveralQueues(t *testing.T) {
	t.Parallel()
	v := twoServices(t)
	u := newUser(t, v)

	all := u.read(exitDone, "peek", "--dead", "--group-by", "queue")
	if all.shown() != "a.dlq:0 a.dlq:1 b.dlq:0 b.dlq:1" || !all.Complete || all.Queue != nil ||
		all.Messages[0].Vhost != v.Name || len(all.Groups) != 2 ||
		!slices.Equal(all.Groups[1].IDs, []string{all.Messages[2].ID, all.Messages[3].ID}) {
		t.Errorf("%+v", all)
	}
	if one := u.run(exitDone, "peek", "a.dlq"); strings.Contains(one.stdout, "QUEUE") {
		t.Errorf("one queue has a column for its name:\n%s", one.stdout)
	}
	u.run(exitDone, "peek", "b.dlq", "a.retry", "--limit", "3").says("QUEUE", "a.retry", "--limit reads more")
	if byID := u.run(exitDone, "peek", "--dead", "--id", all.Messages[3].ID).says("b.dlq"); strings.Contains(
		byID.stderr, "warning") {
		t.Errorf("an id in the second queue gives %s", byID.stderr)
	}
	u.run(exitFailed, "peek", "a.dlq", "nope").says("not found", "nope")
	u.run(exitUsage, "peek").says("--dead")
	u.run(exitUsage, "export", "--dead", "a.dlq").says("no queue can be named")

	refusedDLQ(v, "aa.dlq")
	exported := u.run(exitPartial, "export", "--dead").
		says("4 messages from 2 of 3 queues", "cannot read aa.dlq safely")
	if got := strings.Count(exported.stdout, `"queue":"b.dlq","exchange"`); got != 2 {
		t.Errorf("the export has %d lines of b.dlq:\n%s", got, exported.stdout)
	}
	if q := u.read(exitPartial, "export", "--dead", "--file", "out.jsonl").Queues; len(q) != 3 || q[0].Skipped != nil ||
		q[1].Skipped == nil || q[1].Complete || q[2].Scanned != 2 || !q[2].Complete {
		t.Errorf("%+v", q)
	}
	v.Expect("a.dlq", "0", "1")
	v.Expect("b.dlq", "0", "1")
	v.Expect("aa.dlq", "0")
}

func TestReadsGoAcrossTheVhostsOfAUser(t *testing.T) {
	t.Parallel()
	first, second := twoServices(t), twoServices(t)
	everything := rabbithole.Permissions{Configure: ".*", Write: ".*", Read: ".*"}
	login := first.User(everything, "management")
	first.Did(first.Admin.UpdatePermissionsIn(second.Name, login.User, everything))
	u := newUser(t, nil)
	u.env = append(u.env, "BOLTHOLE_API="+first.API,
		"BOLTHOLE_URL="+strings.Replace(first.AMQP(), "guest:guest", login.User+":"+login.Password, 1))

	got := u.read(exitDone, "peek", "--dead", "-A", "--filter", fmt.Sprintf("vhost == %q", second.Name))
	if got.Scanned != 8 || got.Matched != 4 || len(got.Queues) != 4 || got.Messages[0].Vhost != second.Name {
		t.Errorf("%+v", got)
	}
	u.run(exitDone, "export", "b.dlq", "-A").says(`"vhost":"`+first.Name, `"vhost":"`+second.Name, "from 2 queues")
	found := u.run(exitDone, "find", `"n":1`, "-A", "--filter", fmt.Sprintf("vhost == %q", second.Name)).says("VHOST")
	_, suggested, _ := strings.Cut(found.stderr, "To see one: bolthole ")
	u.run(exitDone, strings.Fields(suggested)...).says(`"n": 1`)
}

func TestFindShowsWhereATextIsAndWhatItDidNotSearch(t *testing.T) {
	t.Parallel()
	v := twoServices(t)
	u := newUser(t, v)
	v.Publish("", "a.dlq", amqp.Publishing{MessageId: "header", Headers: amqp.Table{"x-order": int64(48013)}})
	v.Publish("", "b.dlq", amqp.Publishing{MessageId: "body", Body: []byte(`{"order":{"ref":"ORD-48013"}}`)})
	v.Publish("", "a.retry", amqp.Publishing{MessageId: "lane", CorrelationId: "48013"})

	got := u.read(exitDone, "find", "48013")
	if got.shown() != "a.dlq:header b.dlq:body" || !got.Complete || len(got.NotSearched) != 0 ||
		fmt.Sprint(got.Messages[1].Matches) != "[{json.order.ref ORD-48013}]" {
		t.Errorf("%+v", got)
	}
	u.run(exitDone, "find", "48013").says(`headers["x-order"]`, "Found in 2 of 6 messages in 2 dead-letter queues")
	u.run(exitDone, "find", "48013", "a.retry", "--full").says("found in    correlation_id: 48013")
	u.run(exitUsage, "peek", "a.dlq", "--filter", "48013").says("bolthole find 48013")
	u.run(exitUsage, "find", " ").says("empty")
	u.run(exitDone, "find", "absent").says("Not found among 6 messages", "retry lanes")

	v.Publish("", "a.dlq", amqp.Publishing{MessageId: "damaged", ContentEncoding: "gzip", Body: []byte("cut")})
	u.run(exitPartial, "find", "absent").says("Not searched:", "the body of 1 message, which could not be decoded")
	refusedDLQ(v, "c.dlq")
	u.run(exitPartial, "find", "absent", "--scan", "2").
		says("a.dlq: all but the first 2 of 4 messages", "c.dlq: cannot read c.dlq safely")
	v.Expect("b.dlq", "0", "1", "body")
}

func TestReadsSelectByTheTimeOfDeath(t *testing.T) {
	t.Parallel()
	v := bt.New(t)
	v.Queue("dlq")
	diedAt := func(id string, at time.Time) amqp.Publishing {
		return amqp.Publishing{MessageId: id, Headers: amqp.Table{"MT-Fault-Timestamp": at.Format(time.RFC3339),
			"MT-Fault-Message": "timeout", "MT-Reason": "fault", "MT-Fault-InputAddress": "rabbitmq://localhost/work"}}
	}
	v.Publish("", "dlq", diedAt("old", time.Date(2020, 3, 1, 4, 0, 0, 0, time.UTC)),
		diedAt("new", time.Now().Add(-time.Hour)), amqp.Publishing{MessageId: "undated"})
	u := newUser(t, v)
	u.env = append(u.env, "TZ=Asia/Kolkata")

	if got := u.read(exitDone, "peek", "dlq", "--since", "2h"); got.shown() != "dlq:new" || got.Undated != 1 {
		t.Errorf("%+v", got)
	}
	u.run(exitDone, "export", "dlq", "--until", "2020-03-01 04:00:01 UTC").
		says("Exported 1 message", `"message_id":"old"`, "no known time of death")
	shown := u.read(exitDone, "peek", "dlq", "--group-by", "died").Groups[0].Value
	u.env = append(u.env, "TZ=America/New_York")
	u.run(exitDone, "peek", "dlq", "--filter", fmt.Sprintf("died == %q", shown), "--full").
		says("message_id: old", "1 matched", "no known time of death")
	u.run(exitUsage, "peek", "dlq", "--since", "lunchtime").says("--since", "is not a time")
	u.run(exitUsage, "peek", "dlq", "--since", "").says("is not a time")
	u.run(exitUsage, "peek", "dlq", "--since", "1h", "--until", "2h").says("earlier than")
}

func TestLongOutputWaitsForItsReaderWithNothingHeld(t *testing.T) {
	m := bt.Numbered(40)
	for i := range m {
		m[i].Body = bytes.Repeat([]byte{'a' + byte(i%26)}, 100_000)
	}
	u, v := deadLettered(t, m...)
	if last := u.read(exitDone, "peek", "dlq").Messages[39]; last.Body != string(m[39].Body) {
		t.Errorf("the last body has %d bytes", len(last.Body))
	}

	cmd := u.command("export", "dlq")
	pipe, err := cmd.StdoutPipe()
	bt.Must(t, err)
	bt.Must(t, cmd.Start())
	out := bufio.NewReader(pipe)
	_, err = out.Peek(1)
	bt.Must(t, err)
	v.Expect("dlq", bt.Count(0, 40)...)
	if left, _ := os.ReadDir(u.home + "/state/spool"); len(left) > 0 {
		t.Errorf("a kill would leave %v", left)
	}
	lines := json.NewDecoder(out)
	for i := range m {
		var line struct{ Body string }
		if err := lines.Decode(&line); err != nil || line.Body != string(m[i].Body) {
			t.Fatalf("line %d has %d bytes: %v", i, len(line.Body), err)
		}
	}
	_, _ = io.Copy(io.Discard, out)
	bt.Must(t, cmd.Wait())
}

func TestPeekGivesJSONWhenItsConnectionIsLost(t *testing.T) {
	t.Parallel()
	v := bt.New(t)
	v.Queue("dlq")
	m := bt.Numbered(60)
	for i := range m {
		m[i].Body = bytes.Repeat([]byte("x"), 10_000)
	}
	v.Publish("", "dlq", m...)
	cutting := serveTCP(t, loopbackListener(t), func(client net.Conn) {
		defer client.Close()
		broker, err := net.Dial("tcp", parsedURL(t, v.URL).Host)
		if err != nil {
			return
		}
		defer broker.Close()
		go func() { _, _ = io.Copy(broker, client) }()
		_, _ = io.CopyN(client, broker, 300_000)
	})

	url := strings.Replace(v.AMQP(), parsedURL(t, v.URL).Host, cutting, 1)
	got := newUser(t, v).read(exitFailed, "peek", "dlq", "--url", url, "--api", v.API)
	if got.Error == nil || got.Complete || got.Scanned >= 60 || len(got.Messages) != got.Scanned ||
		got.Queues[0].Skipped == nil {
		t.Errorf("it scanned %d and shows %d; %v, %+v", got.Scanned, len(got.Messages), got.Error, got.Queues)
	}
	v.Expect("dlq", bt.Count(0, 60)...)
}
