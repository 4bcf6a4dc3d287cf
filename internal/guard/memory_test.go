package guard

import (
	"math"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/opt"
)

func spare(mebibytes int64) Memory { return Memory{Node: "a", Spare: opt.Some(mebibytes << 20)} }

func TestWhatAReadMayTakeOfTheBrokersMemory(t *testing.T) {
	const all, least = math.MaxInt64, leastAllowance
	for name, c := range map[string]struct {
		atStart, now    Memory
		bounded         bool
		classic, quorum int64
	}{
		"room to spare":                 {spare(300), spare(300), false, 150 << 20, all},
		"its own use does not count":    {spare(300), spare(150), false, 150 << 20, all},
		"a flag does not raise it":      {spare(300), spare(300), true, 150 << 20, all},
		"others have taken the rest":    {spare(300), spare(70), false, least, least},
		"nearly none from the start":    {spare(10), spare(10), false, least, least},
		"a look that failed":            {spare(300), Memory{}, false, 150 << 20, all},
		"unseen":                        {Memory{}, Memory{}, false, 64 << 20, all},
		"unseen, and the user has said": {Memory{}, Memory{}, true, all, all},
		"an alarm, whatever was said":   {Memory{}, Memory{Alarm: true}, true, least, least},
	} {
		for kind, want := range map[mgmt.QueueType]int64{mgmt.Classic: c.classic, "": c.classic,
			mgmt.Quorum: c.quorum} {
			if got := Allow(kind, c.atStart, c.now, c.bounded); got.Bytes != want || (got.Why == "") != (want == all) {
				t.Errorf("%s, %q: %+v, want %d", name, kind, got, want)
			}
		}
	}
}

func TestTheNodeThatHoldsAQueueDecides(t *testing.T) {
	node := func(name string, used int64) mgmt.Node {
		return mgmt.Node{Name: name, MemoryUsed: opt.Some(used), MemoryLimit: opt.Some[int64](100)}
	}
	nodes := []mgmt.Node{node("a", 10), node("b", 50), node("c", 120), {Name: "down"}}
	for _, c := range []struct {
		queue mgmt.Queue
		want  Memory
	}{
		{mgmt.Queue{Node: "a"}, Memory{Node: "a", Spare: opt.Some[int64](90)}},
		{mgmt.Queue{Node: "a", Members: []string{"a", "b", "down"}}, Memory{Node: "b", Spare: opt.Some[int64](50)}},
		{mgmt.Queue{}, Memory{Node: "c", Spare: opt.Some[int64](0)}},
		{mgmt.Queue{Node: "down"}, Memory{}},
	} {
		if got := MemoryFor(c.queue, nodes); got != c.want {
			t.Errorf("on %q and %v: %+v, want %+v", c.queue.Node, c.queue.Members, got, c.want)
		}
	}
}

func TestARotationNeedsTheProofOfARenewal(t *testing.T) {
	with := func(arguments amqp.Table) Facts {
		return Facts{Version: "4.2.5", Queue: mgmt.Queue{
			Type: mgmt.Classic, Arguments: arguments, Policies: mgmt.Policies{Known: true},
		}}
	}
	changed := func(change func(*Facts)) Facts {
		f := with(nil)
		change(&f)
		return f
	}
	for _, f := range []Facts{with(amqp.Table{"x-queue-mode": "lazy"}),
		changed(func(f *Facts) { f.Version = "4.3.5" })} {
		if why := RotationObstacle(f); why != "" {
			t.Errorf("%+v is refused: %s", f, why)
		}
	}
	for want, f := range map[string]Facts{
		"dead-letter exchange": with(amqp.Table{"x-dead-letter-exchange": ""}),
		"TTL":                  with(amqp.Table{"x-message-ttl": int64(1000)}),
		"length limit":         with(amqp.Table{"x-max-length": int64(5)}),
		"x-max-priority":       with(amqp.Table{"x-max-priority": int64(5)}),
		"AMQP 1.0":             changed(func(f *Facts) { f.Past.AMQP10 = true }),
		"5.0.0":                changed(func(f *Facts) { f.Version = "5.0.0" }),
		"policies":             changed(func(f *Facts) { f.Queue.Policies.Known = false }),
		"no permission":        changed(func(f *Facts) { f.CannotPublish = "no permission" }),
	} {
		if why := RotationObstacle(f); !strings.Contains(why, want) {
			t.Errorf("it says %q, and nothing of %q", why, want)
		}
	}
}
