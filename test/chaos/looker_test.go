//go:build linux

package chaos

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"

	rabbithole "github.com/michaelklishin/rabbit-hole/v3"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/node"
	bt "github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

var quorum = bt.Type("quorum")

func limit(n int) amqp.Table { return amqp.Table{"x-delivery-limit": n} }

// looker is an operator who reads the queues of a vhost of their own, again and again.
type looker struct {
	operator
	*bt.Vhost
	node  *node.Node
	login string // user:password
}

func newLooker(t *testing.T) *looker {
	l := &looker{node: ownNode(t)}
	l.Vhost = bt.On(l.node).NewVhost(t)
	user := l.User(rabbithole.Permissions{Configure: ".*", Write: ".*", Read: ".*"}, "policymaker", "monitoring")
	l.login = user.User + ":" + user.Password
	return l.elsewhere(t)
}

// elsewhere is the same person on another machine, which has no record of their reads.
func (l looker) elsewhere(t *testing.T) *looker {
	l.operator = newOperator(t, "BOLTHOLE_API="+l.API, l.via(fmt.Sprint("127.0.0.1:", l.node.AMQPPort)))
	return &l
}

func (l *looker) via(address string) string {
	return fmt.Sprintf("BOLTHOLE_URL=amqp://%s@%s/%s", l.login, address, l.Name)
}

func (l *looker) run(args ...string) *process {
	p := l.command(append(args, "--timeout", bt.Patience.String())...).start()
	p.wait()
	return p
}

// holdAt starts a command, and returns once it is held at a step of a message, or has ended without coming there.
func (l *looker) holdAt(s step, message int, args ...string) (p *process, w *wire, held bool) {
	w = newWire(l.t, l.node.AMQPPort, job{renews: true}.moment(s, message))
	p = l.command(append([]string{"--timeout", bt.Patience.String()}, args...)...)
	p.cmd.Env = append(slices.Clone(p.cmd.Env), l.via(w.proxy.Listen))
	p.start()
	if !awaitEither(w.reached, p.ended) {
		l.t.Fatalf("it neither ends nor comes to %s: %s", w.at, p)
	}
	return p, w, w.reached.happened()
}

// killAt is holdAt, then SIGKILL. It returns once the broker has noticed.
func (l *looker) killAt(s step, message int, args ...string) *process {
	p, w, _ := l.holdAt(s, message, args...)
	l.kill(p, w)
	return p
}

func (l *looker) kill(p *process, w *wire) {
	p.signal(syscall.SIGKILL)
	p.wait()
	w.open()
	w.proxy.Stop()
	l.awaitGoodbye()
}

func (l *looker) awaitGoodbye() {
	user, _, _ := strings.Cut(l.login, ":")
	bt.Eventually(l.t, "the broker has closed its connections", func() bool {
		open, err := l.Admin.ListConnectionsOfUser(user)
		return err == nil && len(open) == 0
	})
}

// peekUntilRefused peeks more often than a limit allows. Where a read costs a
// return, that must end in a refusal which has these phrases. It returns all that was said.
func (l *looker) peekUntilRefused(queue string, times int, phrases ...string) (said string) {
	l.t.Helper()
	var p *process
	for range times {
		p = l.run("peek", queue)
		if p.wait() != exitRefused {
			p.exits(exitDone)
		}
		said += p.stderr.String()
	}
	if !l.AtLeast(4, 3) {
		p.exits(exitRefused).says(append(phrases, "limit")...)
	}
	return said
}

// diedOfTheLimit fills quorum "dlq" with letters that used up the 20 returns of quorum "work".
func (l *looker) diedOfTheLimit(count int, dlq ...amqp.Table) {
	l.Queue(sourceQueue, append(dlq, quorum)...)
	l.Queue(targetQueue, quorum, limit(20), bt.DeadLettersTo(sourceQueue))
	letters := deadLetters(count)
	for i := range letters {
		letters[i].Headers = nil
	}
	l.Publish("", targetQueue, letters...)
	l.Return(targetQueue, count, 21)
	l.WaitDepth(sourceQueue, count)
}

// expectAnyOrder drains a queue, and requires each of the first count ids once.
func (l *looker) expectAnyOrder(queue string, count int) {
	l.t.Helper()
	got, want := bt.MessageIDs(l.Drain(queue, count)), bt.Count(0, count)
	slices.Sort(got)
	slices.Sort(want)
	if !slices.Equal(got, want) {
		l.t.Errorf("%s holds %v", queue, got)
	}
}
