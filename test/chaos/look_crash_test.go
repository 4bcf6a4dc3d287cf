//go:build linux

package chaos

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	rabbithole "github.com/michaelklishin/rabbit-hole/v3"

	"github.com/bolthole-dev/bolthole/internal/state"
	bt "github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

func TestLettersThatDiedOfTheLimitSurviveAKilledRead(t *testing.T) {
	t.Parallel()
	l := newLooker(t)
	l.diedOfTheLimit(200)
	reads := [][]string{{"peek", sourceQueue, "--group-by", "reason"}, {"redrive", sourceQueue, "--yes"}}
	if l.AtLeast(4, 3) { // they have brought their count along
		for _, args := range reads {
			l.run(args...).exits(exitRefused).says("keep their delivery count", "--lift-limit")
		}
		l.run("peek", sourceQueue, "--lift-limit").exits(exitDone).says("first 100 of 200")
	}
	for _, args := range reads {
		l.killAt(delivery, 150, args...).exits(killed)
	}
	l.Expect(sourceQueue, bt.Count(0, 200)...)
}

func TestKilledPeeksAreRefusedLongBeforeTheyDelete(t *testing.T) {
	t.Parallel()
	l := newLooker(t)
	l.Policy(sourceQueue, rabbithole.PolicyDefinition{"delivery-limit": 20})
	l.Queue(sourceQueue, quorum)
	l.Publish("", sourceQueue, deadLetters(200)...)
	refused := 0
	for range 25 {
		if p := l.killAt(delivery, 100, "peek", sourceQueue, "--limit", "200"); p.wait() == exitRefused {
			p.says("15 reads in a row that were cut short", "only 5 returns left", "--lift-limit")
			refused++
		}
	}
	if refused != 10 {
		t.Errorf("%d of 25 were refused, want the last 10", refused)
	}
	l.run("peek", sourceQueue, "--force", "--limit", "200").exits(exitDone).says("a crash or a cut connection can lose")
	l.run("peek", sourceQueue).exits(exitDone)
	l.Expect(sourceQueue, bt.Count(0, 200)...)
}

// Each read begins with one message, whose count shows what earlier reads have done.
func TestKilledPeeksLoseNothingWithoutARecord(t *testing.T) {
	t.Parallel()
	l := newLooker(t)
	l.env = append(l.env, state.Env+"=/dev/null/state")
	l.Queue(sourceQueue, quorum, limit(8))
	l.Publish("", sourceQueue, deadLetters(200)...)
	for range 12 {
		l.killAt(delivery, 100, "peek", sourceQueue, "--limit", "200")
		l.WaitDepth(sourceQueue, 200)
	}
	l.expectAnyOrder(sourceQueue, 200)
}

func TestAForcedReadTakesNoMoreThanItIsAskedFor(t *testing.T) {
	t.Parallel()
	l := newLooker(t)
	if l.AtLeast(4, 3) {
		l.diedOfTheLimit(20)
	} else {
		l.Queue(sourceQueue, quorum, limit(0))
		l.Publish("", sourceQueue, deadLetters(20)...)
	}
	p := l.run("peek", sourceQueue, "--read-only", "--force", "--limit", "5").exits(exitPartial)
	p.says("by force", "took 5 messages past the delivery limit")
	l.Expect(sourceQueue, bt.Count(5, 20)...)
	restore := regexp.MustCompile(`bolthole (import .*)`).FindStringSubmatch(p.stderr.String())[1]
	restore = strings.Replace(restore, "--read-only", "", 1)
	l.run(append(strings.Fields(restore), "--yes")...).exits(exitDone)
	l.Expect(sourceQueue, bt.Count(0, 5)...)
}

func TestAKilledForcedReadLosesNoMoreThanItSaid(t *testing.T) {
	t.Parallel()
	const count, mayLose = 1000, 100
	l := newLooker(t)
	l.Queue(sourceQueue, quorum, limit(0))
	l.Publish("", sourceQueue, deadLetters(count)...)
	p := l.killAt(delivery, 600, "peek", sourceQueue, "--read-only", "--force", "--limit", "1000")
	p.exits(killed).says(fmt.Sprint("can lose up to ", mayLose))
	saved, err := os.ReadFile(l.stateFiles("rescued")[0])
	bt.Must(t, err)
	var left int
	bt.Eventually(t, "the queue answers", func() bool { left = l.Depth(sourceQueue); return left > 0 })
	if lost := count - left - strings.Count(string(saved), "\n"); lost < 0 || lost > mayLose {
		t.Errorf("%d are in neither the queue nor the rescue file", lost)
	}
}

func TestARenewalStopsWhenItsReadConnectionDies(t *testing.T) {
	t.Parallel()
	// A slow first round trip widens the publisher's window to 4,000. Confirmed copies may be waiting for acks too.
	const count, window = 6000, 5000
	l := newLooker(t)
	l.NeedsRenewal()
	l.Queue(sourceQueue, quorum, limit(1))
	l.Publish("", sourceQueue, deadLetters(count)...)
	p, w, held := l.holdAt(confirm, 10, "peek", sourceQueue, "--limit", "6000")
	if !held {
		t.Fatalf("it renewed nothing: %s", p)
	}
	user, _, _ := strings.Cut(l.login, ":")
	open, err := l.Admin.ListConnectionsOfUser(user)
	bt.Must(t, err)
	for _, c := range open {
		bt.Eventually(t, "the connection is listed", func() bool {
			info, err := l.Admin.GetConnection(c.Name)
			if err == nil && info.ClientProperties["connection_name"] == "bolthole read" {
				l.Did(l.Admin.CloseConnection(c.Name))
			}
			return err == nil && info.ClientProperties != nil
		})
	}
	bt.Eventually(t, "the originals are back", func() bool { return l.Depth(sourceQueue) >= count })
	w.open()
	p.exits(exitPartial).says("lost the connection", "twice")
	if strings.Contains(p.stderr.String(), "removed the original") {
		t.Errorf("no original was removed: %s", p)
	}
	l.awaitGoodbye()
	inDoubt, depth := l.history()[0].InDoubt, l.Depth(sourceQueue)
	ids := slices.Compact(slices.Sorted(slices.Values(bt.MessageIDs(l.Drain(sourceQueue, depth)))))
	if len(ids) != count || depth-count > inDoubt || inDoubt > window {
		t.Errorf("%d ids in %d messages, with %d in doubt: %s", len(ids), depth, inDoubt, p)
	}
}

func TestTwoPeeksTakeTurnsOrSayThatTheyOverlapped(t *testing.T) {
	t.Parallel()
	const count = 4000
	all := []string{"peek", sourceQueue, "--group-by", "reason", "-o", "json"}
	for _, kind := range bt.QueueTypes {
		begin := func(t *testing.T) (*looker, *process, *wire) {
			t.Parallel()
			l := newLooker(t)
			l.Queue(sourceQueue, bt.Type(kind))
			l.Publish("", sourceQueue, deadLetters(count)...)
			first, w, _ := l.holdAt(delivery, 2000, all...)
			return l, first, w
		}
		t.Run("one machine,"+kind, func(t *testing.T) {
			l, first, w := begin(t)
			second := l.command(append(all, "--timeout", bt.Patience.String())...).start()
			bt.Eventually(t, "the second waits", func() bool {
				return strings.Contains(second.stderr.String(), "waiting for another")
			})
			w.open()
			for _, p := range []*process{first, second} {
				p.exits(exitDone).says(`"complete": true`, fmt.Sprintf(`"scanned": %d`, count), `"warnings": []`)
			}
			l.Expect(sourceQueue, bt.Count(0, count)...)
		})
		t.Run("two machines,"+kind, func(t *testing.T) {
			l, first, w := begin(t)
			bt.Eventually(t, "the statistics show what the first holds", func() bool {
				q, err := l.Admin.GetQueue(l.Name, sourceQueue)
				return err == nil && q.MessagesUnacknowledged > 0
			})
			second := l.elsewhere(t).run(all...)
			w.open()
			first.wait()
			second.says("another reader", "order")
			l.expectAnyOrder(sourceQueue, count)
		})
	}
}
