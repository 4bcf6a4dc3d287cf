package acceptance

import (
	"bytes"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	bt "github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

// withDumps gives the user the files that rabtap and rabbitmq-dump-queue wrote.
func (u *user) withDumps() *user {
	bt.Must(u.t, os.CopyFS(u.home, os.DirFS("../../internal/message/testdata")))
	return u
}

func TestImportRestoresWhatTheAPIEncodesAndWarnsEverywhere(t *testing.T) {
	headers := amqp.Table{
		"signature": bytes.Repeat([]byte{0xff, 0}, 100), "eta": nil, "tenant": "acme",
		"nested": amqp.Table{"ids": []any{[]byte{0xfe}}},
	}
	u, v := deadLettered(t, amqp.Publishing{MessageId: "0"}, amqp.Publishing{MessageId: "binary", Headers: headers})
	answer := v.Post("queues/"+v.Name+"/dlq/get", `{"count": 2, "ackmode": "ack_requeue_false", "encoding": "auto"}`)
	bt.Must(t, os.WriteFile(filepath.Join(u.home, "get.json"), answer, 0o600))
	const warning = "headers.nested, headers.signature: restored from the management API's base64"
	warns := func(line string) bool {
		return strings.Contains(line, warning) && strings.HasSuffix(line, "(1 message)")
	}

	for _, flag := range []string{"--dry-run", "--yes"} {
		var summary struct{ Plan, Warnings []string }
		u.run(exitDone, "import", "get.json", flag, "-o", "json").decode(&summary)
		if !slices.ContainsFunc(summary.Plan, warns) || !slices.ContainsFunc(summary.Warnings, warns) {
			t.Errorf("%s does not warn in both places: %q", flag, summary)
		}
	}
	got := v.Expect("work", "0", "binary")[1].Headers
	for name, want := range headers {
		if value, ok := got[name]; !ok || !reflect.DeepEqual(value, want) {
			t.Errorf("%s is %#v, want %#v", name, value, want)
		}
	}

	run := u.run(exitDone, "import", "get.json", "--to-queue", "dlq", "--yes")
	if plan, summary := run.stderr, run.stdout; !strings.Contains(plan, warning) ||
		!strings.Contains(summary, warning) {
		t.Errorf("the plan and the summary must both warn:\n%s%s", plan, summary)
	}
	death := v.Expect("dlq", "0", "binary")[0].Headers["x-death"].([]any)[0].(amqp.Table)
	if _, ok := death["time"].(time.Time); !ok {
		t.Errorf("the restored message died at %#v", death["time"])
	}

	plan := u.run(exitDone, "import", "get.json", "--limit", "1", "--dry-run").stdout
	if strings.Contains(plan, "headers.") {
		t.Errorf("it warns of a message that is not selected:\n%s", plan)
	}
}

func TestImportSendsOtherToolsDumpsToTheirOrigin(t *testing.T) {
	t.Parallel()
	v := bt.New(t)
	v.WorkAndDLQ()
	v.Exchange("orders", "topic", nil)
	v.Bind("orders", "order.*", "work")
	u := newUser(t, v).withDumps()
	for _, dump := range []string{"rabtap.json", "rabtap-json", "rabtap-raw", "dump-queue-full"} {
		u.run(exitDone, "import", dump, "--yes").says("3 to work", "headers.bytes: sent as text", "Imported 3 messages")
		got := v.Expect("work", "every", "plain", "empty")
		first, want := bt.AsPublished(got[0]), bt.EveryType()
		first.Headers, want.Headers = nil, nil
		if !reflect.DeepEqual(first, want) || got[0].RoutingKey != "order.paid" || got[1].Headers["tenant"] != "acme" {
			t.Errorf("%s gave %+v", dump, got)
		}
	}

	u.run(exitDone, "import", "rabtap-raw", "--filter", `json.name == "Zoë"`, "--yes")
	v.Expect("work", "plain")

	piped := u.command("import", "-", "--yes")
	text, err := os.ReadFile(filepath.Join(u.home, "rabtap-nopp.json"))
	bt.Must(t, err)
	piped.Stdin = bytes.NewReader(text)
	bt.Must(t, piped.Run())
	v.Expect("work", "every", "plain", "empty")
}

func TestImportChecksAWholeFolderFirstAndSaysWhatItLacks(t *testing.T) {
	t.Parallel()
	v := bt.New(t)
	v.Queue("q")
	u := newUser(t, v).withDumps()
	bt.Must(t, os.Rename(u.home+"/dump-queue-full/msg-0002", u.home+"/dump-queue-bodies/msg-0002.bak"))
	u.run(exitFailed, "import", "dump-queue-full", "--to-queue", "q", "--yes").says("has lost its body, msg-0002")
	u.run(exitRefused, "import", "dump-queue-bodies", "--yes").says("no origin is recorded")
	v.Expect("q")

	u.run(exitDone, "import", "dump-queue-bodies", "--to-queue", "q", "--yes").
		says("only with -full (3 messages)", "passed over", "msg-0002.bak")
	if got := v.Drain("q", 3); !bytes.Equal(got[0].Body, bt.EveryType().Body) || len(got[2].Body) > 0 {
		t.Errorf("imported %+v", got)
	}
}

func TestExportSaysWhenItReplacesAFile(t *testing.T) {
	u, _ := deadLettered(t, bt.Numbered(2)...)
	const said = "was already there, and has been replaced"
	export := func(file string, replaces bool, flags ...string) {
		t.Helper()
		var result struct{ Replaced bool }
		run := u.run(exitDone, append([]string{"export", "dlq", "--file", file, "-o", "json"}, flags...)...)
		run.decode(&result)
		if result.Replaced != replaces || strings.Contains(run.stdout, said) != replaces {
			t.Errorf("%s, which replaces: %v, gave\n%s", file, replaces, run.stdout)
		}
	}
	export("out.jsonl", false)
	export(os.DevNull, false)
	bt.Must(t, os.Symlink("out.jsonl", u.home+"/link"))
	export("link", true, "--filter", "false")
	u.run(exitDone, "export", "dlq", "--file", "out.jsonl").says("out.jsonl " + said)

	failed := u.run(exitFailed, "export", "missing", "--file", "out.jsonl")
	kept, err := os.ReadFile(u.home + "/out.jsonl")
	if err != nil || bytes.Count(kept, []byte("\n")) != 2 || strings.Contains(failed.stderr, said) {
		t.Errorf("a failed export left %q, %v, and said %s", kept, err, failed.stderr)
	}
}
