//go:build linux

package chaos

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	rabbithole "github.com/michaelklishin/rabbit-hole/v3"
	amqp "github.com/rabbitmq/amqp091-go"
	"pgregory.net/rapid"

	bt "github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

// The twin test: two queues with the same settings get the same traffic, and
// bolthole looks at one. Afterwards nobody may be able to tell which, or else
// it has said what differs.
func TestTwinQueuesCannotBeToldApart(t *testing.T) { tryTwins(t, 1, 24) }

func tryTwins(t *testing.T, seed uint64, count int) {
	t.Parallel()
	for n := range count {
		t.Run(strconv.Itoa(n), func(t *testing.T) {
			t.Parallel()
			story := rapid.Custom(drawTwinStory).Example(int(seed)*100_000 + n)
			t.Logf("%+v", story)
			tw := &twins{twinStory: story, looker: newLooker(t), accepted: map[string][]string{}}
			tw.declare()
			tw.publish(story.Count)
			for _, g := range story.Looks {
				tw.look(g)
			}
			tw.compare()
		})
	}
}

// twinStory is all that happens to a pair of queues.
type twinStory struct {
	Type       string
	Settings   map[string]any // as a policy spells them
	ByPolicy   bool
	DeadLetter bool
	Count      int
	Priorities bool
	Expiries   bool
	Looks      []twinLook
}

type twinLook struct {
	Args    []string
	At      int // the message at which the look is held, if it reads that far
	Publish int // how many are published while it is held
	Kill    bool
	Renewal bool // it is held at the confirm of a renewal, not at a delivery
}

func drawTwinStory(t *rapid.T) twinStory {
	// Rapid favours the ends of a range, which would make most chances even.
	oneIn := func(n uint64) bool { return (rapid.Uint64().Draw(t, "chance")*0x9e3779b97f4a7c15>>32+1)%n == 0 }
	s := twinStory{
		Type: "quorum", Settings: map[string]any{}, ByPolicy: oneIn(2), Count: rapid.IntRange(3, 40).Draw(t, "count"),
	}
	plain := oneIn(2) // only such a queue is renewed
	s.DeadLetter, s.Priorities, s.Expiries = !plain && oneIn(2), !plain && oneIn(3), !plain && oneIn(4)
	if oneIn(6) {
		s.Type = "classic"
	} else if !oneIn(6) {
		s.Settings["delivery-limit"] = rapid.SampledFrom([]int{3, 2, 5, 1, 8, 0, 4}).Draw(t, "limit")
	}
	if !plain && oneIn(4) {
		s.Settings["message-ttl"] = 3_600_000
	}
	room := s.Count + rapid.IntRange(0, 5).Draw(t, "room")
	if !plain && oneIn(2) {
		s.Settings["max-length"] = room
	} else if !plain && oneIn(3) {
		s.Settings["max-length-bytes"] = room * 150
	}
	if oneIn(2) {
		s.Settings["overflow"] = "reject-publish"
	}
	for range rapid.IntRange(2, 7).Draw(t, "looks") {
		look := twinLook{At: rapid.IntRange(0, s.Count-1).Draw(t, "at"), Kill: oneIn(4), Renewal: oneIn(4)}
		look.Args = rapid.SampledFrom([][]string{
			{"peek"}, {"peek", "--limit", "2"}, {"export"}, {"peek", "--filter", "json.n == 9", "--limit", "1"},
			{"peek", "--read-only"}, {"drop", "--dry-run"},
		}).Draw(t, "command")
		if oneIn(3) {
			look.Publish = rapid.IntRange(1, 10).Draw(t, "publish")
		}
		s.Looks = append(s.Looks, look)
	}
	return s
}

const (
	seen   = "seen"
	unseen = "twin" // as long as the other name, since byte limits can count it
)

type twins struct {
	twinStory
	*looker
	sent     int
	accepted map[string][]string // the ids that each queue has confirmed

	said             string
	killedLast       bool // no look has been able to say what a killed one did
	killedPublishing bool // a look was killed while a publisher had the room of what it held
	killedAny        bool
	publishedLater   bool // after a look was killed
}

func (tw *twins) declare() {
	for _, queue := range []string{seen, unseen} {
		settings, args := rabbithole.PolicyDefinition{}, bt.Type(tw.Type)
		for key, value := range tw.Settings {
			settings[key] = value
		}
		if tw.DeadLetter {
			// One road is by the message's own key, and one by the key that a copy could pick up.
			settings["dead-letter-exchange"] = queue + ".dlx"
			tw.Exchange(queue+".dlx", "topic", nil)
			for road, pattern := range map[string]string{".by-key": "order.*", ".by-name": queue} {
				tw.Queue(queue + road)
				tw.Bind(queue+".dlx", pattern, queue+road)
			}
		}
		if tw.Priorities && tw.Type == "classic" {
			args["x-max-priority"] = 9
		}
		if tw.ByPolicy && len(settings) > 0 {
			tw.Policy(queue, settings)
			clear(settings)
		}
		for key, value := range settings {
			args["x-"+key] = value
		}
		tw.Queue(queue, args)
		tw.Exchange(queue+".in", "fanout", nil)
		tw.Bind(queue+".in", "", queue)
	}
}

func (tw *twins) publish(count int) {
	for range count {
		m := amqp.Publishing{
			MessageId: strconv.Itoa(tw.sent), DeliveryMode: amqp.Persistent,
			Headers: amqp.Table{"tenant": int16(tw.sent)},
			Body:    fmt.Appendf(marker(tw.sent), `"text":"%030d"}`, 0),
		}
		if tw.Priorities {
			m.Priority = uint8(tw.sent * 7 % 10)
		}
		if tw.Expiries && tw.sent%3 == 2 {
			m.Expiration = "3600000"
		}
		for _, queue := range []string{seen, unseen} {
			confirm, err := tw.Ch.PublishWithDeferredConfirm(queue+".in", "order.paid", false, false, m)
			bt.Must(tw.t, err)
			if confirm.Wait() {
				tw.accepted[queue] = append(tw.accepted[queue], m.MessageId)
			}
		}
		tw.sent++
	}
}

func (tw *twins) look(g twinLook) {
	at := delivery
	if g.Renewal {
		at = confirm
	}
	p, w, held := tw.holdAt(at, g.At, append(slices.Clone(g.Args), seen)...)
	tw.publish(g.Publish)
	tw.publishedLater = tw.publishedLater || tw.killedAny && g.Publish > 0
	if held && g.Kill {
		tw.kill(p, w)
		tw.killedAny = true
		tw.killedPublishing = tw.killedPublishing || g.Publish > 0
	}
	w.open()
	if code := p.wait(); code != exitDone && code != exitRefused && code != killed {
		tw.t.Fatalf("exit code %d: %s", code, p)
	}
	tw.killedLast = p.wait() == killed || tw.killedLast && p.wait() == exitRefused
	tw.said += p.stderr.String() + p.stdout.String()
	tw.t.Logf("exit code %d: bolthole %q\n%s", p.wait(), g.Args, &p.stderr)
	tw.awaitReturns(seen)
}

// awaitReturns waits until a queue counts no consumer. A quorum queue counts one for as long as it holds messages.
func (tw *twins) awaitReturns(queue string) {
	tw.awaitGoodbye()
	bt.Eventually(tw.t, queue+" has its messages back", func() bool {
		q, err := tw.Ch.QueueDeclarePassive(queue, true, false, false, false, nil)
		bt.Must(tw.t, err)
		return q.Consumers == 0 && q.Messages > 0
	})
}

// fate rejects all that a queue holds. It returns those messages, and what then lies on each dead-letter road.
func (tw *twins) fate(queue string) (held []amqp.Delivery, roads map[string][]amqp.Delivery) {
	tw.awaitReturns(queue)
	held, roads = tw.Reject(queue, tw.Depth(queue)), map[string][]amqp.Delivery{}
	if tw.DeadLetter {
		roads["by-key"] = tw.Drain(queue+".by-key", len(tw.accepted[queue]))
		roads["by-name"] = tw.Drain(queue+".by-name", 0)
	}
	return held, roads
}

func (tw *twins) compare() {
	// A look that is killed can say nothing, but its journal does.
	inDoubt, renewed, interrupted := 0, strings.Contains(tw.said, "renewed"), false
	for _, run := range tw.history() {
		inDoubt, renewed, interrupted = inDoubt+run.InDoubt, true, interrupted || run.Outcome == "unfinished"
	}
	got, gotRoads := tw.fate(seen)
	want, wantRoads := tw.fate(unseen)
	gotIDs, wantIDs := bt.MessageIDs(got), bt.MessageIDs(want)
	unique := slices.Compact(slices.Sorted(slices.Values(gotIDs)))
	fail := func(what string) { tw.t.Errorf("%s:\n looked at: %v\n twin:      %v", what, gotIDs, wantIDs) }
	if len(gotIDs)-len(unique) > inDoubt {
		fail(fmt.Sprintf("there are more duplicates than the %d in doubt", inDoubt))
	}

	// Which message a full priority queue drops, and where a later one goes, depends on what is held at that moment.
	// docs/safety.md says so.
	outranked := tw.Priorities && tw.sent > tw.Count
	// After a kill the broker takes messages back in an order of its own, and a full queue drops the first of them.
	droppedLater := tw.publishedLater && tw.Settings["overflow"] == nil && len(wantIDs) < tw.sent
	shuffled := tw.Type == "quorum" && (tw.killedPublishing || droppedLater)
	overfilled := tw.Settings["overflow"] != nil &&
		(strings.Contains(tw.said, "over that limit") || tw.killedPublishing)
	switch {
	case overfilled:
		if !slices.Equal(unique, slices.Sorted(slices.Values(tw.accepted[seen]))) {
			fail("it does not hold what it has confirmed")
		}
	case (outranked || shuffled) && len(unique) == len(wantIDs) && len(wantIDs) < tw.sent:
	case !slices.Equal(unique, slices.Sorted(slices.Values(wantIDs))):
		fail("they hold different messages")
	case !slices.Equal(gotIDs, wantIDs) && !strings.Contains(tw.said, "the order of") && !interrupted && !outranked &&
		(!tw.killedLast || tw.Type == "classic"):
		fail("the order differs, and nothing says so")
	}
	tw.compareEach(got, want, renewed)
	for road := range wantRoads {
		if !overfilled && !outranked && !shuffled {
			tw.compareEach(gotRoads[road], wantRoads[road], false)
		}
	}
}

// compareEach compares the messages that both have.
func (tw *twins) compareEach(got, want []amqp.Delivery, renewed bool) {
	twinOf := map[string]amqp.Delivery{}
	for _, d := range want {
		twinOf[d.MessageId] = d
	}
	for _, d := range got {
		twin, both := twinOf[d.MessageId]
		if exchange, ok := d.Headers["x-bolthole-exchange"].(string); ok && renewed {
			d.Exchange = exchange
			delete(d.Headers, "x-bolthole-exchange")
		}
		if a, b := described(d, seen), described(twin, unseen); both && a != b {
			tw.t.Errorf("message %s differs:\n looked at: %s\n twin:      %s", d.MessageId, a, b)
		}
	}
}

// described writes a delivery without its counts of deliveries, the times of its deaths and its queue's name.
func described(d amqp.Delivery, queue string) string {
	deaths, _ := d.Headers["x-death"].([]any)
	for _, death := range deaths {
		delete(death.(amqp.Table), "time")
	}
	return strings.ReplaceAll(fmt.Sprintf("%s %s %#v", d.Exchange, d.RoutingKey, bt.AsPublished(d)), queue, "Q")
}
