package tui

import (
	"strings"
	"testing"

	rabbithole "github.com/michaelklishin/rabbit-hole/v3"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

// undoLast opens the plan to undo the newest run in a vhost.
func (s *session) undoLast(v *brokertest.Vhost, action string, phrases ...string) *session {
	s.t.Helper()
	return s.press("6", "ACTION").press("/"+v.Name+" "+action+enter, "1 run from").press("u", phrases...)
}

func TestAFindingIsFixedWithOneKeyAndUndoneFromHistory(t *testing.T) {
	t.Parallel()
	v := brokertest.New(t)
	v.WorkAndDLQ()
	v.Policy("dlq", rabbithole.PolicyDefinition{"max-length": 100})
	limited := func() bool {
		p, err := v.Admin.GetPolicy(v.Name, "for-dlq")
		brokertest.Must(t, err)
		return p.Definition["max-length"] != nil
	}
	s := open(t, Options{Client: v.Client()}).sees("can delete dead letters", "F fix")
	s.press("F", "Fix dlq-drops on dlq", `- for-dlq {"max-length":100}`, "may put the old").confirm()
	if s.sees("resolved"); limited() {
		t.Fatal("the limit is still there")
	}
	s.undoLast(v, "fix", "Restore the policy").confirm()
	if s.sees("Restored the policy"); !limited() {
		t.Error("the limit is not back")
	}
}

func TestAMessageIsPublishedAndSeenInATap(t *testing.T) {
	t.Parallel()
	v := brokertest.New(t)
	v.Exchange("orders", "topic", nil)
	v.Queue("work")
	v.Bind("orders", "order.*", "work")
	opts := v.Options()
	opts.Profile.Redact = []string{"json.card"}
	watcher := open(t, Options{Client: broker.New(opts)}).sees("node up").press("4", "▸ orders", "T tap").
		press("T", "tap on orders", "Waiting for messages")

	sender := open(t, Options{Client: v.Client()}).sees("node up").press("4", "▸ orders").
		press("torder.paid"+enter, "Reaches 1 queue").press(`P{"card":"4111222233334444"}`+enter, "Publish 1 message")
	sender.confirm()
	sender.sees("Published 1 message")
	watcher.sees("order.paid", "[redacted]").press(enter, "copy 1", "application/json", "[redacted]")
	if d := v.Drain("work", 1)[0]; !strings.Contains(string(d.Body), "4111") ||
		strings.Contains(watcher.Screen(), "4111") {
		t.Errorf("the queue has %s, and the screen:\n%s", d.Body, watcher.Screen())
	}
	watcher.press(esc, "BODY").press(esc, "T tap")
	brokertest.Eventually(t, "the tap is gone", func() bool {
		bindings, err := v.Admin.ListExchangeBindingsWithSource(v.Name, "orders")
		return err == nil && len(bindings) == 1
	})
}

func TestATransformShowsItsDiffAndIsUndoneFromHistory(t *testing.T) {
	t.Parallel()
	v := deadLetters(t, "classic", 1)
	s := open(t, Options{Client: v.Client()}).goTo("dlq", "timeout").press("r", "Redrive 1").
		press(`J.tenant = "z"`+enter, "1 changed", `+ "tenant": "z"`)
	s.confirm()
	s.sees("Moved 1 message")
	v.WaitDepth("work", 1)
	s.undoLast(v, "redrive", "Take back 1 message").confirm()
	s.sees("Took back 1 message")
	if body := v.Expect("dlq", "0")[0].Body; string(body) != `{"n":0,"tenant":"b"}` {
		t.Errorf("the body came back as %s", body)
	}
}
