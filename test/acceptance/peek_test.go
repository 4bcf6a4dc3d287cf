package acceptance

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	bt "github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

// deadLettered is a user of a vhost whose quorum "dlq" holds these messages from "work".
func deadLettered(t *testing.T, messages ...amqp.Publishing) (*user, *bt.Vhost) {
	t.Parallel()
	v := bt.New(t)
	v.WorkAndDLQ(bt.Type("quorum"))
	v.Fail("", "work", messages...)
	return newUser(t, v), v
}

func TestPeekGivesTheContractsJSON(t *testing.T) {
	var packed bytes.Buffer
	zip := gzip.NewWriter(&packed)
	_, _ = zip.Write([]byte(`{"n":1}`))
	bt.Must(t, zip.Close())
	m := bt.Numbered(3)
	m[0].Headers = amqp.Table{"x-exception-message": "timeout after 30 s", "tenant": int32(7)}
	m[1].ContentEncoding, m[1].Body = "gzip", packed.Bytes()
	m[2].Body = []byte{0xff}
	u, _ := deadLettered(t, m...)

	var got struct {
		Version, Scanned int
		Complete         bool
		Messages         []struct {
			ID, Origin  string
			MessageID   string `json:"message_id"`
			Key         string `json:"routing_key"`
			Body, Error *string
			Base64      []byte `json:"body_base64"`
			Headers     map[string]any
			Deaths      []struct {
				Queue, Reason string
				Count         int
			}
		}
	}
	u.run(exitDone, "peek", "dlq", "-o", "json").decode(&got)
	first := got.Messages[0]
	if got.Version != 1 || got.Scanned != 3 || !got.Complete || first.MessageID != "0" || first.Key != "work" ||
		first.Origin != "work" ||
		*first.Error != "timeout after 30 s" || *first.Body != `{"n":0}` || first.Headers["tenant"] != 7.0 ||
		len(first.Deaths) != 1 || first.Deaths[0].Queue != "work" || first.Deaths[0].Reason != "rejected" ||
		first.Deaths[0].Count != 1 {
		t.Errorf("%+v", got)
	}
	if m := got.Messages; *m[1].Body != `{"n":1}` || m[1].Error != nil || m[2].Body != nil ||
		!bytes.Equal(m[2].Base64, []byte{0xff}) {
		t.Errorf("%+v", m)
	}

	u.run(exitDone, "peek", "dlq", "--id", first.ID).says("rejected x1 in work", "tenant: 7", `"n": 0`)
	u.run(exitDone, "peek", "dlq", "--filter", "json.n == 1").
		says(got.Messages[1].ID, "1 matched", "the filter failed on 1 message")
	u.run(exitDone, "peek", "dlq", "--group-by", "error").says("timeout after <n> s", "(none)")
	u.run(exitDone, "peek", "dlq", "--limit", "1").says("the first 1 of 3")
	u.run(exitPartial, "peek", "dlq", "--scan", "2", "--filter", "size == 0", "-o", "json").
		says(`"complete": false`, "partial scan")
}

func TestBrokerTextCannotDriveTheTerminal(t *testing.T) {
	const hostile = "\x1b]52;c;AA\a\x1b[2J\u009b31m\u202e"
	u, v := deadLettered(t, amqp.Publishing{
		MessageId: hostile, Body: []byte(hostile), Headers: amqp.Table{
			hostile: hostile, "x-exception-message": hostile,
		},
	})
	v.Queue("to" + hostile)
	for _, args := range [][]string{
		{"peek", "dlq"}, {"peek", "dlq", "--full"}, {"peek", "dlq", "--group-by", "body"},
		{"peek", "dlq", "-o", "json"}, {"export", "dlq"},
		{"redrive", "dlq", "--to-queue", "to" + hostile, "--yes", "--reason", hostile},
		{"drop", "to" + hostile, "--yes"}, {"history"},
	} {
		if o := u.run(exitDone, args...); strings.ContainsAny(o.stdout+o.stderr, "\x1b\a\u009b\u202e") ||
			o.stdout == "" {
			t.Errorf("%q printed %q", args, o.stdout+o.stderr)
		}
	}
}

func TestAClosedPipeOrAFullDiskCostsNoMessage(t *testing.T) {
	m := bt.Numbered(300)
	for i := range m {
		m[i].Body = bytes.Repeat([]byte("x"), 2000)
	}
	u, v := deadLettered(t, m...)
	cmd := u.command("peek", "dlq", "--full", "--limit", "300")
	pipe, err := cmd.StdoutPipe()
	bt.Must(t, err)
	bt.Must(t, cmd.Start())
	_, err = bufio.NewReader(pipe).ReadString('\n')
	bt.Must(t, err)
	v.WaitDepth("dlq", 300) // nothing is held while the reader dawdles
	bt.Must(t, pipe.Close())
	_ = cmd.Wait()
	u.run(exitFailed, "export", "dlq", "--file", "/dev/full").says("no space left")
	v.Expect("dlq", bt.Count(0, 300)...)
}

func TestBadInputChangesNothing(t *testing.T) {
	u, v := deadLettered(t, bt.Numbered(2)...)
	for _, c := range []struct {
		code exitCode
		says string
		args []string
	}{
		{exitFailed, `queue "nope" was not found`, []string{"peek", "nope"}},
		{exitFailed, `queue "nope" was not found`, []string{"redrive", "nope"}},
		{exitFailed, `queue "" was not found`, []string{"drop", "", "--yes"}},
		{exitUsage, "bad filter", []string{"redrive", "dlq", "--yes", "--filter", "resaon == 1"}},
		{exitUsage, "the filter is empty", []string{"drop", "dlq", "--yes", "--filter", ""}},
		{exitUsage, "--id is empty", []string{"drop", "dlq", "--yes", "--id", ""}},
		{exitUsage, "is not an id", []string{"drop", "dlq", "--yes", "--id", "order-7"}},
		{exitUsage, "--limit must be 1 or more", []string{"drop", "dlq", "--yes", "--limit", "0"}},
		{exitUsage, "--to-queue is empty", []string{"redrive", "dlq", "--yes", "--to-queue", ""}},
		{exitUsage, "not both", []string{"redrive", "dlq", "--yes", "--to-queue", "a", "--to-exchange", "b"}},
		{exitUsage, "NAME=VALUE", []string{"redrive", "dlq", "--yes", "--set-header", "x"}},
		{exitUsage, "more queues", []string{"redrive", "dlq", "--yes", "--set-header", "CC=audit"}},
		{exitUsage, "cannot be negative", []string{"redrive", "dlq", "--yes", "--rate", "-1"}},
		{exitUsage, "cannot group by", []string{"peek", "dlq", "--group-by", "nope"}},
		{exitUsage, "is for streams", []string{"peek", "dlq", "--from", "last"}},
		{exitRefused, "--yes", []string{"redrive", "dlq"}},
		{exitRefused, "read-only", []string{"drop", "dlq", "--yes", "--read-only"}},
		{exitRefused, "does not exist", []string{"redrive", "dlq", "--yes", "--to-queue", "nope"}},
		{exitFailed, "no such file", []string{"import", "nope.jsonl", "--yes"}},
		{exitFailed, "there is no run", []string{"history", "../nope"}},
	} {
		u.run(c.code, c.args...).says(c.says)
	}
	for _, d := range v.Expect("dlq", "0", "1") {
		if v.WasRead(d) {
			t.Error("a refused command read the queue")
		}
	}
}
