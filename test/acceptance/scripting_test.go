package acceptance

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

func TestTheDocumentedCronScriptWorks(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("../../docs/scripting.md")
	brokertest.Must(t, err)
	script := regexp.MustCompile("(?s)#!/bin/sh\n[^`]*").Find(page)

	v := brokertest.New(t)
	v.Queue("orders.dlq")
	v.Queue("orders", brokertest.DeadLettersTo("orders.dlq"))
	v.Publish("", "orders", amqp.Publishing{MessageId: "late", Expiration: "0"}, amqp.Publishing{MessageId: "bad"})
	v.Reject("orders", 1)
	v.WaitDepth("orders.dlq", 2)

	u := newUser(t, nil)
	u.run(exitDone, "context", "add", "prod", "--url", v.AMQP(), "--api", v.API)
	brokertest.Must(t, os.Symlink(u.command().Path, u.home+"/bolthole"))
	cron := func() (string, error) {
		cmd := exec.CommandContext(t.Context(), "sh", "-c", string(script))
		cmd.Env = u.exporting("PATH=" + u.home).env
		out, err := cmd.CombinedOutput()
		return string(out), err
	}
	if out, err := cron(); err != nil || out != "" {
		t.Fatalf("a good run must be silent: %v\n%s", err, out)
	}
	if back, left := v.Drain("orders", 1)[0].MessageId, v.Drain("orders.dlq", 1)[0].MessageId; back != "late" ||
		left != "bad" {
		t.Errorf("%q went back and %q stayed", back, left)
	}
	v.Did(v.Admin.DeleteQueue(v.Name, "orders.dlq"))
	if out, err := cron(); err == nil || !strings.Contains(out, "not found") {
		t.Errorf("a failed run must say why: %v\n%s", err, out)
	}
}
