//go:build linux

package chaos

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	rabbithole "github.com/michaelklishin/rabbit-hole/v3"
	amqp "github.com/rabbitmq/amqp091-go"

	bt "github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

// untouched requires that nothing was renewed: these ids, in order, none of them a copy.
func (l *looker) untouched(queue string, ids ...string) []amqp.Delivery {
	l.t.Helper()
	got := l.Expect(queue, ids...)
	for _, d := range got {
		if !d.Redelivered {
			l.t.Fatalf("message %s in %s is a copy: %v", d.MessageId, queue, d.Headers)
		}
	}
	return got
}

func TestARetryLaneKeepsItsWayBack(t *testing.T) {
	t.Parallel()
	l := newLooker(t)
	l.Exchange("main", "direct", nil)
	l.Exchange("retry", "fanout", nil)
	l.Queue("work", amqp.Table{"x-dead-letter-exchange": "retry"})
	l.Queue("wait", quorum, limit(5), amqp.Table{"x-dead-letter-exchange": "main", "x-message-ttl": 3_600_000})
	l.Bind("main", "work", "work")
	l.Bind("retry", "", "wait")
	l.Publish("main", "work", bt.Numbered(5)...)
	l.Reject("work", 5)
	l.WaitDepth("wait", 5)
	if l.AtLeast(4, 3) {
		l.run("peek", "wait").exits(exitRefused).says("dead letters from work keep their delivery count")
	} else {
		l.peekUntilRefused("wait", 7, "dead-letter exchange")
	}
	l.Reject("wait", 5)
	l.Expect("work", bt.Count(0, 5)...)
}

func TestALookDoesNotForkTheNextDeath(t *testing.T) {
	t.Parallel()
	l := newLooker(t)
	l.Exchange("dlx", "topic", nil)
	l.Queue("q", quorum, limit(3), amqp.Table{"x-dead-letter-exchange": "dlx"})
	l.Bind("amq.topic", "#", "q")
	for grave, pattern := range map[string]string{"d1": "order.*", "d2": "q"} {
		l.Queue(grave)
		l.Bind("dlx", pattern, grave)
	}
	l.Publish("amq.topic", "order.paid", bt.Numbered(2)...)
	l.peekUntilRefused("q", 5, "dead-letter exchange")
	l.Reject("q", 2)
	l.Expect("d1", "0", "1")
	l.Expect("d2")
}

func TestAMessageWhoseCopyWouldDifferIsNotRenewed(t *testing.T) {
	t.Parallel()
	for cause, change := range map[string]func(*amqp.Publishing){
		"expiry":   func(m *amqp.Publishing) { m.Expiration = "3600000" },
		"user_id":  func(m *amqp.Publishing) { m.UserId = "guest" },
		"AMQP 1.0": func(m *amqp.Publishing) { m.Type = "amqp-1.0" },
	} {
		t.Run(cause, func(t *testing.T) {
			t.Parallel()
			l := newLooker(t)
			l.Queue(sourceQueue, quorum, limit(3))
			m := deadLetters(5)
			change(&m[3])
			l.Publish("", sourceQueue, m...)
			l.peekUntilRefused(sourceQueue, 5, cause)
			l.untouched(sourceQueue, bt.Count(0, 5)...)
		})
	}
}

func TestARedriveThatCannotSendKeepsAnotherUsersID(t *testing.T) {
	t.Parallel()
	l := newLooker(t)
	l.NeedsRenewal()
	l.WorkAndDLQ(quorum, limit(3))
	m := bt.Numbered(3)
	for i := range m {
		m[i].UserId = "guest"
	}
	l.Fail("", targetQueue, m...)
	for range 5 {
		l.run("redrive", sourceQueue, "--yes").exits(exitRefused).says("user_id")
	}
	l.Expect(targetQueue)
	for _, d := range l.untouched(sourceQueue, "0", "1", "2") {
		if d.UserId != "guest" {
			t.Errorf("message %s has the user_id %q", d.MessageId, d.UserId)
		}
	}
}

func TestAMessagePastMaxMessageSizeMakesNoDuplicates(t *testing.T) {
	l := newLooker(t)
	l.Queue(sourceQueue, quorum, limit(3))
	m := deadLetters(26)
	m[5].Body = bytes.Repeat([]byte("x"), 600_000)
	l.Publish("", sourceQueue, m...)
	allow := func(size int) {
		ctl(t, l.node, "eval", fmt.Sprintf(
			"application:set_env(rabbit, max_message_size, %d), persistent_term:put(max_message_size, %[1]d).", size))
	}
	allow(500_000)
	defer allow(16 << 20)
	l.peekUntilRefused(sourceQueue, 5, "max_message_size")
	l.untouched(sourceQueue, bt.Count(0, 26)...)
}

func TestAQueueNearItsByteLimitKeepsItsLetters(t *testing.T) {
	t.Parallel()
	l := newLooker(t)
	l.diedOfTheLimit(100, amqp.Table{"x-max-length-bytes": 40_000})
	p := l.run("peek", sourceQueue)
	if l.AtLeast(4, 3) {
		p.exits(exitRefused).says("--lift-limit")
		p = l.run("peek", sourceQueue, "--lift-limit")
	}
	p.exits(exitDone).says("Read 100 messages")
	l.untouched(sourceQueue, bt.Count(0, 100)...)
}

func TestAFullQueueDropsOnlyWhatItWouldHaveDropped(t *testing.T) {
	t.Parallel()
	const full, more = 2000, 130
	l := newLooker(t)
	l.Queue(sourceQueue, quorum, limit(3), amqp.Table{"x-max-length": full})
	letters := deadLetters(full + more)
	l.Publish("", sourceQueue, letters[:full]...)
	p, w, _ := l.holdAt(delivery, 1900, "peek", sourceQueue, "--limit", "2000")
	l.Publish("", sourceQueue, letters[full:]...)
	w.open()
	p.exits(exitDone)
	l.Expect(sourceQueue, bt.Count(more, full+more)...)
}

func TestAFullQueueThatRefusesIsNeitherRenewedNorRescued(t *testing.T) {
	t.Parallel()
	l := newLooker(t)
	l.Queue(sourceQueue, quorum, limit(2), amqp.Table{"x-max-length": 50, "x-overflow": "reject-publish"})
	l.Publish("", sourceQueue, deadLetters(50)...)
	l.peekUntilRefused(sourceQueue, 10, "length limit")
	if files := l.stateFiles("rescued"); len(files) > 0 {
		t.Errorf("it wrote %v", files)
	}
	l.untouched(sourceQueue, bt.Count(0, 50)...)
}

func TestANegativeLimitByArgumentIsReadAsItsVersionDoes(t *testing.T) {
	t.Parallel()
	l := newLooker(t)
	l.Policy(sourceQueue, rabbithole.PolicyDefinition{"delivery-limit": 20})
	if _, err := l.Channel().QueueDeclare(sourceQueue, true, false, false, false,
		amqp.Table{"x-queue-type": "quorum", "x-delivery-limit": -1}); err != nil {
		t.Skipf("this version refuses that argument: %v", err)
	}
	l.Publish("", sourceQueue, deadLetters(5)...)
	if p := l.run("peek", sourceQueue); l.AtLeast(4, 0) {
		p.exits(exitDone)
	} else {
		p.exits(exitRefused).says("x-delivery-limit (-1)", "declaring the queue anew")
	}
	l.Expect(sourceQueue, bt.Count(0, 5)...)
}

// Another tool has used up the returns, which no record of ours can show.
func TestAMessageOnItsLastReturnIsKeptInItsQueue(t *testing.T) {
	t.Parallel()
	for name, args := range map[string]amqp.Table{"plain": nil, "length limit": {"x-max-length": 100}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := newLooker(t)
			l.Queue(sourceQueue, quorum, limit(3), args)
			l.Publish("", sourceQueue, deadLetters(10)...)
			l.Return(sourceQueue, 10, 3)
			switch p := l.run("peek", sourceQueue); {
			case l.AtLeast(4, 3):
				p.exits(exitRefused).says("no return left")
			case args == nil:
				p.exits(exitDone).says("renewed 10 messages", "Read 10 messages")
			default:
				p.exits(exitRefused).says("no return left", "1 message in dlq had no return left")
			}
			l.expectAnyOrder(sourceQueue, 10)
		})
	}
}

func TestDelayedMessagesAreShownAndNotTakenForGone(t *testing.T) {
	t.Parallel()
	l := newLooker(t)
	l.Needs(4, 3)
	for queue, delay := range map[string]int{"brief": 2000, "long": 3_600_000} {
		l.Queue(queue, quorum, amqp.Table{"x-delayed-retry-type": "all", "x-delayed-retry-min": delay})
		l.Publish("", queue, deadLetters(5)...)
	}
	l.Queue(targetQueue)
	l.run("redrive", "long", "--dry-run").exits(exitDone).says("hides the 5 messages that went back")
	l.run("redrive", "long", "--yes").exits(exitPartial).says("5 messages in long could not be read: they are delayed")
	bt.Eventually(t, "queues shows them", func() bool {
		return strings.Contains(l.run("queues").stdout.String(), "5 delayed")
	})
	l.run("describe", "long", "-o", "json").says(`"delayed": 5`)
	l.elsewhere(t).run("peek", "long").exits(exitPartial).says("delayed")

	l.run("redrive", "brief", "--dry-run").exits(exitDone)
	l.run("redrive", "brief", "--yes").exits(exitDone).says("Moved 5 messages")
	l.Expect(targetQueue, bt.Count(0, 5)...)
}
