package tui

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/demo"
	"github.com/bolthole-dev/bolthole/internal/message"
	"github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

func TestFromPageToFixOnZoth(t *testing.T) {
	t.Parallel()
	v := brokertest.New(t)
	zoth, err := demo.Start(t.Context(), v.Options(), "zoth")
	brokertest.Must(t, err)
	t.Cleanup(zoth.Stop)
	brokertest.Eventually(t, "the emitter gives up", func() bool { return v.Depth("emitter.access.dlq") >= 30 })
	s := open(t, Options{Client: v.Client(), Extra: []Action{{"O", "end the outage", func() (string, error) {
		zoth.EndOutage()
		return "It is over.", nil
	}}}})

	s.sees("PROBLEMS", "dead letters", "O end the outage")
	s.press("4", "rejected ╌▶ zoth.access.dlx", "! emitter.access.dlq", "↺ cycle", "● emitter prefetch 10")
	s.press("5", "emitter.access emitter 127.0.0.1 10", "manual active")
	s.press("3", "DEAD-LETTER QUEUE", "emitter.access.dlq")
	s.press(enter, "tenant acme is throttled", "decode event", "FIRST MESSAGE")
	s.press(enter+enter, "published to zoth.access as access.", "rejected in emitter.access", "retries 5")

	s.press("r", "Redrive 1 message").confirm()
	s.sees("Moved 1 message", "arrived since the run began")
	s.press(esc+esc, "FIRST MESSAGE", "r redrive")

	s.press("O", "It is over.").loses("end the outage")
	applied := func() (n int) {
		for what, count := range zoth.Counts() {
			if strings.HasPrefix(what, "downstream applied") {
				n += count
			}
		}
		return n
	}
	before := applied()
	s.press("r", "to emitter.access (1 consumer)", `--filter 'error contains "`)
	moved, _ := strconv.Atoi(s.confirm())
	s.sees("Moved "+strconv.Itoa(moved), "✓ all taken by 1 consumer")
	brokertest.Eventually(t, "the emitter has applied them", func() bool { return applied()-before >= moved })
	s.press(esc, "decode event").loses("throttled")

	s.Type("q")
	brokertest.Must(t, brokertest.Receive(t, s.done))
	s.sees("Moved " + strconv.Itoa(moved) + " messages") // it outlives the screen
}

func TestActionsTakeExactlyTheMessagesShown(t *testing.T) {
	t.Parallel()
	for _, kind := range brokertest.QueueTypes {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			v := deadLetters(t, kind, 9)
			s := open(t, Options{Client: v.Client()}).goTo("dlq", "6 ", "order <n> not found", "timeout")

			v.Publish("", "work", amqp.Publishing{
				MessageId: "late", Body: []byte(`{"tenant":"b"}`), Headers: amqp.Table{"x-last-error": "timeout"},
			})
			v.Reject("work", 1)
			v.WaitDepth("dlq", 10)
			s.press(`/json.tenant == "b"`+enter, "3 of 9", "r redrive d drop").loses("not found")
			s.press("r", "Redrive 3 messages", "3 to work")
			s.press("33"+enter, "Nothing was done")
			if v.Depth("work") != 0 {
				t.Fatal("a wrong number confirmed the plan")
			}
			s.press("yticket 4711 "+v.Name+enter, "reason ticket 4711").confirm()
			s.sees("Moved 3 messages", "nothing is consuming it", "nothing has come back")
			holds(t, v, "work", "0", "3", "6")

			s.press(esc+esc, "order <n> not found")
			s.press(enter, "BODY", `"n":1`).press(" "+down+" ", "2 marked")
			s.press("d", "Drop 2 messages", "--id").confirm()
			s.sees("Dropped 2 messages", "to restore:")
			holds(t, v, "dlq", "2", "5", "7", "8", "late")

			s.press("6/"+v.Name+enter, "redrive dlq", "3 ✓ done").press(down, "ticket 4711")
		})
	}
}

func TestIdenticalTwinsAreRedrivenOneByOne(t *testing.T) {
	t.Parallel()
	v := brokertest.New(t)
	v.Queue("dlq")
	v.Queue("work")
	twin := amqp.Publishing{MessageId: "twin"}
	v.Publish("", "dlq", twin, twin)
	s := open(t, Options{Client: v.Client()}).goTo("dlq", "a redrive needs a target").press(enter, "-2")
	for _, left := range []string{"1 of 1 read ", "has been dealt with"} {
		s.press("r", "OPTIONS").press("twork"+enter, "1 to work").confirm()
		s.sees("Moved 1 message").press(esc, left)
	}
	holds(t, v, "work", "twin", "twin")
}

func TestMessagesThatLeftMeanwhileAreNoSuccess(t *testing.T) {
	t.Parallel()
	v := deadLetters(t, "classic", 1)
	s := open(t, Options{Client: v.Client()}).goTo("dlq", "FIRST MESSAGE").press("r", "1 to work")
	holds(t, v, "dlq", "0")
	s.confirm()
	s.sees("! Moved 0 messages", "not in dlq now").press(esc, "dlq had no ready messages")
}

func TestExportWritesTheSnapshotAndLeavesTheQueue(t *testing.T) {
	t.Parallel()
	v, path := deadLetters(t, "classic", 4), filepath.Join(t.TempDir(), "out.jsonl")
	s := open(t, Options{Client: v.Client()}).goTo("dlq", "timeout").press("a", "2 marked")
	s.press("e", "Export 4 messages", "bolthole export").press("f" + clearLine + path + enter).loses("dlq-2").confirm()
	s.sees("Exported 4 messages").press(esc+"e", "Export 4").press("f"+clearLine+path+enter, "is already there")

	file, err := os.Open(path)
	brokertest.Must(t, err)
	defer file.Close()
	var ids string
	brokertest.Must(t, message.ReadAll(file, func(r message.Record) error { ids += r.MessageId; return nil }))
	if ids != "0123" {
		t.Errorf("the export holds %q", ids)
	}
	holds(t, v, "dlq", "0", "1", "2", "3")
}

func TestARunCanBeStopped(t *testing.T) {
	t.Parallel()
	for name, stop := range map[string]func(*session){
		"by esc": func(s *session) { s.press("C", "A run is under way").press(esc, "You stopped the run") },
		"by a dropped connection": func(s *session) {
			s.end()
			if !errors.Is(brokertest.Receive(s.t, s.done), context.Canceled) {
				s.t.Error("Run did not report the interruption")
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const total = 600
			v := deadLetters(t, "classic", total)
			s := open(t, Options{Client: v.Client()}).goTo("dlq", "timeout").press("a", "2 marked")
			s.press("r", "Redrive 600").press("l5"+enter, "at most 5 a second").confirm()
			brokertest.Eventually(t, "some have moved", func() bool { return v.Depth("work") > 1 })
			stop(s.sees("of 600", "left"))
			moved := v.Depth("work")
			s.sees("Moved " + strconv.Itoa(moved) + " messages")
			v.WaitDepth("dlq", total-moved)
		})
	}
}

func TestEditAndResend(t *testing.T) {
	t.Parallel()
	v := brokertest.New(t)
	v.Queue("dlq")
	v.Queue("work", brokertest.DeadLettersTo("dlq"))
	var packed bytes.Buffer
	zip := gzip.NewWriter(&packed)
	_, _ = zip.Write([]byte(`{"amount":"ten"}`))
	brokertest.Must(t, zip.Close())
	v.Publish("", "work", amqp.Publishing{MessageId: "m", ContentEncoding: "gzip", Body: packed.Bytes()})
	v.Reject("work", 1)
	v.WaitDepth("dlq", 1)

	// This editor breaks the JSON, then mends its own draft and saves it as Windows would.
	editor := filepath.Join(t.TempDir(), "editor")
	brokertest.Must(t, os.WriteFile(editor,
		[]byte(`if grep -q ten "$1"; then printf '{"amount":10' >"$1"; else printf '}\r\n' >>"$1"; fi`), 0o600))
	s := open(t, Options{Client: v.Client(), Env: []string{"EDITOR=sh " + editor, "PATH=" + os.Getenv("PATH")}}).
		goTo("dlq", "rejected")
	s.press(enter+enter, "JSON · 16 B · gzip", `"amount": "ten"`)
	s.press("E", "line 1 is no longer JSON")
	s.press("E", "replaces the body").confirm()
	s.sees("Moved 1 message", "backup:")
	if got := holds(t, v, "work", "m")[0]; string(got.Body) != `{"amount":10}` || got.ContentEncoding != "" {
		t.Errorf("work got %q, encoded as %q", got.Body, got.ContentEncoding)
	}
}

func TestAFrameworksFailureShowsItsRootCauseFirst(t *testing.T) {
	t.Parallel()
	v := brokertest.New(t)
	v.Queue("orders")
	v.Queue("orders.error")
	stack := "org.example.ListenerFailed: listener threw\n\tat a.B.c(B.java:1)\nCaused by: " +
		"java.net.ConnectException: refused\n" +
		strings.Repeat("\tat d.E.f(E.java:2)\n", 4) + "\tat deepest.Frame(F.java:3)\n"
	v.Publish("", "orders.error", amqp.Publishing{MessageId: "m", Headers: amqp.Table{
		"x-original-exchange": "", "x-original-routingKey": "orders", "x-exception-message": "listener threw",
		"x-exception-stacktrace": stack,
	}})
	s := openSized(t, 100, 40, Options{Client: v.Client()}).goTo("orders.error",
		"root cause java.net.ConnectException: refused")
	s.press(enter+enter, "failed in orders, and parked by Spring AMQP",
		"2 more; s shows all Which led to: org.example.ListenerFailed")
	s.press("s", "deepest.Frame")
	s.press("r", "1 to orders").confirm()
	s.sees("Moved 1 message")
	holds(t, v, "orders", "m")
}

func TestAStreamIsReadFromAnOffsetAndOnlyCopied(t *testing.T) {
	t.Parallel()
	v := brokertest.New(t)
	v.Queue("events", brokertest.Type("stream"), amqp.Table{"x-max-age": "1h"})
	v.Queue("work")
	v.Publish("", "events", brokertest.Numbered(5)...)
	s := open(t, Options{Client: v.Client()}).goTo("events", "max-age 1 h argument", "leader")
	s.press(enter, "OFFSET", "5 read ").press("o3"+enter, "2 read ", "at offset 3")
	s.press("d", "Only its retention removes")
	s.press("r", "OPTIONS").press("twork"+enter, "1 to work").confirm()
	s.sees("Copied 1 message").press(esc, "2 read ")
	holds(t, v, "work", "3")
}

func TestTracingARoutePublishesNothing(t *testing.T) {
	t.Parallel()
	v := brokertest.New(t)
	v.Exchange("shop", "topic", nil)
	v.Queue("paid")
	v.Bind("shop", "order.*.paid", "paid")
	s := open(t, Options{Client: v.Client()}).sees("node up")
	s.press("t"+enter+"order.paid", "Reaches no queue", "NEAREST BINDINGS order.*.paid ─▶ paid")
	s.press(clearLine+"order.eu.paid"+enter, "Reaches 1 queue: paid")
	s.press("Hnonsense"+enter, "it needs a name")
	if v.Depth("paid") != 0 {
		t.Error("the trace published a message")
	}
}
