package tui

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/inspect"
	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/letter"
	"github.com/bolthole-dev/bolthole/internal/scan"
	"github.com/bolthole-dev/bolthole/internal/state"
	"github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
	"github.com/bolthole-dev/bolthole/tui/internal/plan"
	"github.com/bolthole-dev/bolthole/tui/internal/shell"
)

// trickle is a read that brings the letters that it is sent, until it is closed.
type trickle chan *letter.Letter

func (letters trickle) each(
	ctx context.Context, _ inspect.Request, visit func(*letter.Letter) error,
) (*inspect.Snapshot, error) {
	snap := &inspect.Snapshot{ReadAt: night}
	snap.Depth = 30
	for {
		select {
		case l, more := <-letters:
			if snap.Complete = !more; snap.Complete {
				return snap, nil
			} else if err := visit(l); err != nil {
				return snap, err
			}
		case <-ctx.Done():
			return snap, ctx.Err()
		}
	}
}

func (letters trickle) send(from, to int) {
	for n := from; n < to; n++ {
		letters <- failedOrder("orders.dlq", n)
	}
}

func (s *scene) trickling() trickle {
	letters, r := make(trickle, 30), s.readDeadLetters().reading()
	r.Each = letters.each
	r.Reread()
	return letters
}

// meanwhile presses a key without waiting for the background, then runs the update loop until the phrases show.
func (s *scene) meanwhile(t *testing.T, key string, phrases ...string) *scene {
	t.Helper()
	if named, ok := namedKeys[key]; ok {
		s.Update(named)
	} else if key != "" {
		s.Update(tea.KeyPressMsg{Code: rune(key[0]), Text: key})
	}
	last, found := "", false
	defer func() {
		if !found {
			t.Logf("it waited for %q on\n%s", phrases, last)
		}
	}()
	for i := 0; i < len(phrases); i++ {
		if last = s.text(); !strings.Contains(strings.Join(strings.Fields(last), " "), phrases[i]) {
			s.Update(brokertest.Receive(t, s.posts))
			i = -1
		}
	}
	found = true
	return s
}

func TestLettersShowWhileTheReadGoesOnButNothingIsPlanned(t *testing.T) {
	t.Parallel()
	s := shop(t, shopClient(t))
	letters := s.trickling()
	letters.send(0, 5)
	s.meanwhile(t, "", "reading… 5", "5 messages payment gateway timed out")
	for _, key := range []string{"r", "d", "e", "enter", "r", "enter", "r", "E", "esc"} {
		if s.meanwhile(t, key); is[*plan.Page](s.Top()) {
			t.Fatalf("%s began a plan", key)
		} else if len(key) == 1 && !strings.Contains(s.text(), "The read is still going on") {
			t.Fatalf("%s gave no reason:\n%s", key, s.text())
		}
	}
	letters.send(5, 30)
	s.meanwhile(t, "", "24 so far", "reading… 30") // in the group, which has followed the read
	close(letters)
	s.meanwhile(t, "", "24 of 30 read").meanwhile(t, "esc", "30 read", "6 ━─────── customer <n> not found")
	if got := len(s.settle().selection().Chosen); got != 24 {
		t.Errorf("the first cause has %d letters", got)
	}
}

func TestAReadThatIsStoppedKeepsWhatItBrought(t *testing.T) {
	t.Parallel()
	s := shop(t, shopClient(t))
	s.trickling().send(0, 5)
	s.meanwhile(t, "", "reading… 5").meanwhile(t, "x", "the first 5 of 30 read", "you stopped the read")
	if text := s.keys("e").text(); !strings.Contains(text, "Export 5 messages") {
		t.Error(text)
	}
}

func TestRegroupingAndFilteringReadNothingAndCanBeCancelled(t *testing.T) {
	t.Parallel()
	s := shop(t, shopClient(t)).readDeadLetters()
	s.reading().Each = func(context.Context, inspect.Request, func(*letter.Letter) error) (*inspect.Snapshot, error) {
		t.Error("the queue was read again")
		return nil, context.Canceled
	}
	s.keys("g json.order").meanwhile(t, "enter", "working… 0%", "esc cancel")
	s.meanwhile(t, "r", "still being worked out").meanwhile(t, "esc", "30 read")
	if text := s.settle().text(); !strings.Contains(text, "ERROR") || strings.Contains(text, "JSON.ORDER") {
		t.Error(text)
	}
	s.keys("/").meanwhile(t, "7.0", "working… 0%").meanwhile(t, "esc", "─ 30 read")
	if got := len(s.keys("g json.order enter /7.0 enter a").selection().Chosen); got != 6 {
		t.Errorf("%d letters were found", got)
	}
}

// floods has the reading on top bring many letters, and returns how many it was asked for.
func (s *scene) floods(count int, body func(n int) []byte) (taken int) {
	r := s.readDeadLetters().reading()
	r.Each = func(ctx context.Context, _ inspect.Request, visit func(*letter.Letter) error) (*inspect.Snapshot, error) {
		var err error
		for ; taken < count && ctx.Err() == nil && err == nil; taken++ {
			l := failedOrder("orders.dlq", taken)
			l.Message.Body = body(taken)
			err = visit(l)
		}
		return &inspect.Snapshot{Report: scan.Report{Depth: count, Complete: taken == count}, ReadAt: night}, ctx.Err()
	}
	r.Reread()
	for r.Busy || strings.Contains(s.text(), "working…") {
		s.Update(<-s.posts)
	}
	return taken
}

func TestAFieldWithTooManyValuesEndsInOneRowThatOpens(t *testing.T) {
	t.Parallel()
	s := shop(t, shopClient(t))
	s.floods(1100, func(n int) []byte { return fmt.Appendf(nil, "%09000d", n) }) // They differ only at the end.
	if text := s.keys("g body enter G").text(); !strings.Contains(text, "(other values)") ||
		!strings.Contains(text, "only the first 1,017 values") {
		t.Fatal(text)
	}
	if got := len(s.keys("enter g body enter a").selection().Chosen); got != 1100-1017 {
		t.Errorf("the last row has %d letters", got)
	}
}

func TestALargeBodyIsOpenedWholeFromTheSpool(t *testing.T) {
	t.Parallel()
	s, body := shop(t, shopClient(t)), `{"pad":"`+strings.Repeat("x", 100<<10)+`","last":"the end"}`
	s.floods(2, func(int) []byte { return []byte(body) })
	if text := s.keys("enter").text(); !strings.Contains(text, "100 KiB") {
		t.Error(text)
	}
	if text := s.keys("enter G").text(); !strings.Contains(text, `"last": "the end"`) {
		t.Error(text)
	}
}

func TestWithNoWritableFolderAReadKeepsToABoundAndSaysSo(t *testing.T) {
	blocked, body := filepath.Join(t.TempDir(), "a-file"), make([]byte, 8<<20)
	brokertest.Must(t, os.WriteFile(blocked, nil, 0o600))
	for _, name := range []string{state.Env, "TMPDIR", "TMP"} {
		t.Setenv(name, blocked)
	}
	s := shop(t, shopClient(t))
	if taken := s.floods(100, func(int) []byte { return body }); taken != 8 {
		t.Errorf("the read took %d letters", taken)
	}
	s.meanwhile(t, "", "the first 7 of 100 read", "only 64 MiB of messages is kept", state.Env)
}

func TestRotationIsAskedForEachTimeAndNeverWhenReadOnly(t *testing.T) {
	t.Parallel()
	s := shop(t, shopClient(t)).readAPart()
	r, each, rotations := s.reading(), s.reading().Each, 0
	r.Each = func(
		ctx context.Context, req inspect.Request, visit func(*letter.Letter) error,
	) (*inspect.Snapshot, error) {
		if req.Rotate {
			rotations++
		}
		return each(ctx, req, visit)
	}
	if s.keys("R enter y enter esc"); rotations != 0 || strings.Contains(flagsFor(t, s.selection()), "--rotate") {
		t.Error("it rotated without the word")
	}
	if s.keys("R rotate enter"); rotations != 1 || !strings.Contains(flagsFor(t, s.selection()), "--rotate") {
		t.Errorf("%d rotations, and then a plan with %s", rotations, flagsFor(t, s.selection()))
	}
	if r.Reread(); strings.Contains(flagsFor(t, s.settle().selection()), "--rotate") || rotations != 1 {
		t.Error("reading again rotated again")
	}

	opts := (&brokertest.Vhost{Broker: brokertest.Absent(t), Name: "shop"}).Options()
	opts.ReadOnly = true
	if s = shop(t, broker.New(opts)).readAPart().keys("R"); s.Prompt != nil || strings.Contains(s.text(), "rotat") {
		t.Error(s.text())
	}
}

func TestASearchLooksWhereFindDoes(t *testing.T) {
	t.Parallel()
	v := brokertest.New(t)
	v.Queue("dlq")
	v.Publish("", "dlq", amqp.Publishing{MessageId: "other"}, amqp.Publishing{CorrelationId: "Order-48013"},
		amqp.Publishing{Headers: amqp.Table{"trace": amqp.Table{"order": int64(48013)}}},
		amqp.Publishing{Body: []byte(`{"order":48013}`)})
	open(t, Options{Client: v.Client()}).goTo("dlq", "4 read").press("/48013"+enter, "3 of 4 read")
}

func TestATimeFromTheScreenMeansTheSameInAFilter(t *testing.T) {
	t.Parallel()
	s := shop(t, shopClient(t)).readDeadLetters()
	s.Now = time.Now // A filter reads a time of day by the real clock, so the date must be on the screen.
	shown := regexp.MustCompile(`(\d[-\d :]+ UTC) +rejected`).FindStringSubmatch(s.keys("enter j j enter").text())
	if shown == nil {
		t.Fatal(s.text())
	}
	brokertest.Must(t, s.keys("esc").Top().(shell.Filterable).SetFilter(`died == "`+shown[1]+`"`))
	if text := s.settle().text(); !strings.Contains(text, "▸ 9f3c2a1b0002") || !strings.Contains(text, " 1 of 30") {
		t.Error(text)
	}
}
