//go:build unix

package acceptance

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"os/exec"
	"slices"
	"strings"
	"testing"

	rabbithole "github.com/michaelklishin/rabbit-hole/v3"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/message"
	"github.com/bolthole-dev/bolthole/internal/tap"
	bt "github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

type tapping struct {
	t        *testing.T
	cmd      *exec.Cmd
	out, log *bufio.Reader
}

// startTap returns once the tap is bound.
func (u *user) startTap(args ...string) *tapping {
	u.t.Helper()
	cmd := u.command(append([]string{"tap", "-o", "json"}, args...)...)
	stdout, err1 := cmd.StdoutPipe()
	stderr, err2 := cmd.StderrPipe()
	bt.Must(u.t, errors.Join(err1, err2, cmd.Start()))
	return (&tapping{u.t, cmd, bufio.NewReader(stdout), bufio.NewReader(stderr)}).says("Tapping")
}

func (p *tapping) says(phrase string) *tapping {
	p.t.Helper()
	for text := ""; !strings.Contains(text, phrase); {
		line, err := p.log.ReadString('\n')
		if text += line; err != nil {
			p.t.Fatalf("the tap ended without saying %q:\n%s", phrase, text)
		}
	}
	return p
}

// shows waits for the end, and returns the copies.
func (p *tapping) shows(want exitCode) (copies []message.Message) {
	p.t.Helper()
	lines, _ := io.ReadAll(p.out)
	log, _ := io.ReadAll(p.log)
	if _ = p.cmd.Wait(); p.cmd.ProcessState.ExitCode() != int(want) {
		p.t.Fatalf("exit code %d, want %d: %s", p.cmd.ProcessState.ExitCode(), want, log)
	}
	bt.Must(p.t, message.ReadAll(bytes.NewReader(lines), func(r message.Record) error {
		copies = append(copies, r.Message)
		return nil
	}))
	return copies
}

func awaitNoTap(t *testing.T, v *bt.Vhost) {
	t.Helper()
	bt.Eventually(t, "the tap's queues are gone", func() bool {
		bindings, err := v.Admin.ListBindingsIn(v.Name) // Every queue has one, from the default exchange.
		return err == nil && !slices.ContainsFunc(bindings, func(b rabbithole.BindingInfo) bool {
			return strings.HasPrefix(b.Destination, "bolthole.")
		})
	})
}

// returned reports whether a mandatory message comes back.
func returned(t *testing.T, v *bt.Vhost, exchange, key string) bool {
	ch := v.Channel()
	defer ch.Close()
	returns := ch.NotifyReturn(make(chan amqp.Return, 1))
	bt.Must(t, ch.Confirm(false))
	confirm, err := ch.PublishWithDeferredConfirm(exchange, key, true, false, amqp.Publishing{})
	bt.Must(t, err)
	confirm.Wait()
	return len(returns) > 0
}

func TestATapChangesTheWayOfNoMessage(t *testing.T) {
	t.Parallel()
	v := bt.New(t)
	v.Exchange("spare", "direct", nil)
	v.Exchange("orders", "topic", amqp.Table{"alternate-exchange": "spare"})
	v.Exchange("onward", "topic", nil)
	bt.Must(t, v.Ch.ExchangeBind("onward", "audit.#", "orders", false, nil))
	for queue, from := range map[string][2]string{
		"paid": {"orders", "order.*"}, "caught": {"spare", "stray"}, "audit": {"onward", "audit.yes"},
	} {
		v.Queue(queue)
		v.Bind(from[0], from[1], queue)
	}
	u := newUser(t, v)
	u.run(exitRefused, "tap", "orders", "--read-only").says("read-only")
	u.run(exitRefused, "tap", "orders", "--unrouted").says("alternate exchange")
	u.run(exitRefused, "tap", "").says("nothing can be bound")
	u.run(exitRefused, "tap", "amq.topic").says("--unrouted")
	u.run(exitFailed, "tap", "ordrs").says("Similar names")
	newUser(t, v).loggingIn(v.User(rabbithole.Permissions{Read: ".*"}, "management")).
		run(exitRefused, "tap", "orders").says("A tap needs")

	all := u.startTap("orders", "--limit", "4")
	some := u.startTap("orders", "order.paid", "--limit", "1", "--filter", "json.n == 1", "--redact", "json.n")
	u.run(exitDone, "doctor", "--fail-on", "warning")
	for _, key := range []string{"nowhere", "audit.no"} {
		if !returned(t, v, "orders", key) {
			t.Errorf("a mandatory message with key %s did not come back", key)
		}
	}
	m := bt.Numbered(5)
	v.Publish("onward", "audit.yes", m[4])
	v.Publish("orders", "stray", m[2])
	v.Publish("orders", "audit.yes", m[3])
	v.Publish("orders", "order.paid", m[0], m[1])
	var ids []string
	for _, c := range all.shows(exitDone) {
		ids = append(ids, c.MessageId)
	}
	if !slices.Equal(ids, []string{"2", "3", "0", "1"}) {
		t.Errorf("the tap showed %q", ids)
	}
	if c := some.shows(exitDone)[0]; c.MessageId != "1" || string(c.Body) != `{"n":"[redacted]"}` {
		t.Errorf("the narrow tap showed %+v", c)
	}
	v.Expect("paid", "0", "1")
	v.Expect("caught", "2")
	v.Expect("audit", "4", "3")
	awaitNoTap(t, v)
}

func TestAStalledTapDropsOnlyItsOwnCopiesAndGoesWhenKilled(t *testing.T) {
	t.Parallel()
	v := bt.New(t)
	v.Queue("work")
	v.Queue("witness")
	v.Bind("amq.fanout", "", "witness")
	v.Bind("amq.direct", "k", "work")
	v.Did(v.Admin.PutPolicy(v.Name, "hostile", rabbithole.Policy{
		Pattern: "^bolthole", ApplyTo: "queues", Definition: rabbithole.PolicyDefinition{
			"overflow": "reject-publish", "max-length-bytes": tap.MostBytes / 16, "dead-letter-exchange": "amq.fanout",
		},
	}))
	stalled := newUser(t, v).startTap("amq.direct")
	messages := bt.Numbered(400)
	for i := range messages {
		messages[i].Body = make([]byte, 16<<10)
		messages[i].Headers = amqp.Table{"CC": []any{"witness"}, "BCC": []any{"witness"}}
	}
	v.Publish("amq.direct", "k", messages...) // It requires every confirm.
	stalled.says("copies were dropped")
	bt.Must(t, stalled.cmd.Process.Kill())
	_ = stalled.cmd.Wait()
	awaitNoTap(t, v)
	v.Expect("work", bt.Count(0, len(messages))...)
	v.Expect("witness")
}

func TestATapLetsGoOfABindingThatIsRemoved(t *testing.T) {
	t.Parallel()
	v := bt.New(t)
	v.Queue("work")
	v.Bind("amq.direct", "a", "work")
	v.Bind("amq.direct", "b", "work")
	u := newUser(t, v)
	following := u.startTap("amq.direct", "--limit", "1")
	bt.Must(t, v.Ch.QueueUnbind("work", "a", "amq.direct", nil))
	following.says("has gone")
	if !returned(t, v, "amq.direct", "a") {
		t.Error("the tap still takes key a")
	}
	unrouted := u.startTap("amq.topic", "--unrouted", "--limit", "1").says("no return")
	v.Publish("amq.direct", "b", bt.Numbered(1)...)
	v.Publish("amq.topic", "any.key", bt.Numbered(1)...)
	if len(following.shows(exitDone)) != 1 || len(unrouted.shows(exitDone)) != 1 {
		t.Error("a copy is missing")
	}
}
