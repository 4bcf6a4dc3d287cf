package planner_test

import (
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/message"
	"github.com/bolthole-dev/bolthole/internal/opt"
	"github.com/bolthole-dev/bolthole/redrive/internal/planner"
)

// fill adds messages of 100 bytes, with 22 of framing and 28 of properties, and returns how many fit.
func fill(r *planner.Room) (count int) {
	m := &message.Message{Publishing: amqp.Publishing{Body: make([]byte, 100), MessageId: string(make([]byte, 27))}}
	for ; r.Takes(m) && count < 1000; count++ {
		r.Add(m)
	}
	return count
}

func ready(count int64) planner.Count { return planner.Count{Ready: opt.Some(count)} }

func TestRoomIsCountedAsTheBrokerDoes(t *testing.T) {
	some := opt.Some[int64]
	length, bytes := amqp.Table{"x-max-length": 10}, amqp.Table{"x-max-length-bytes": 1500}
	delays := amqp.Table{"x-max-length": 10, "x-delayed-retry-type": "all", "x-delayed-retry-min": 1000}
	refuses := amqp.Table{"x-max-length-bytes": 1500, "x-overflow": "reject-publish"}
	for name, c := range map[string]struct {
		version broker.Version
		queue   mgmt.Queue
		count   planner.Count
		want    int
	}{
		"no limit":                  {"4.2.5", mgmt.Queue{Type: mgmt.Quorum}, ready(5), 1000},
		"a stream's retention":      {"4.2.5", mgmt.Queue{Type: mgmt.Stream, Arguments: bytes}, ready(0), 1000},
		"a length":                  {"3.10.8", mgmt.Queue{Type: mgmt.Classic, Arguments: length}, ready(3), 7},
		"a length that is not told": {"4.2.5", mgmt.Queue{Type: mgmt.Classic, Arguments: length}, planner.Count{}, 0},
		"held dead letters": {
			"3.13.7", mgmt.Queue{Type: mgmt.Quorum, Arguments: length, HiddenCount: some(4)}, ready(3), 3,
		},
		"unacked ones do not count": {
			"4.3.5", mgmt.Queue{Type: mgmt.Quorum, Arguments: length, Unacked: some(4)}, ready(0), 10,
		},
		"unless they can be delayed": {
			"4.3.5", mgmt.Queue{Type: mgmt.Quorum, Arguments: delays, HiddenCount: some(5), Unacked: some(4)},
			ready(0), 1,
		},
		"bodies up to 4.2":           {"4.2.5", mgmt.Queue{Type: mgmt.Quorum, Arguments: bytes}, ready(0), 15},
		"headers too on 4.3":         {"4.3.5", mgmt.Queue{Type: mgmt.Quorum, Arguments: bytes}, ready(0), 10},
		"but not in a classic queue": {"4.3.5", mgmt.Queue{Type: mgmt.Classic, Arguments: bytes}, ready(0), 15},
		"statistics that agree": {
			"4.2.5", mgmt.Queue{Arguments: bytes, ReadyBytesCount: some(2), ReadyBytes: some(500)}, ready(2), 10,
		},
		"a margin where they are old": {
			"4.2.5", mgmt.Queue{Arguments: bytes, ReadyBytesCount: some(1), ReadyBytes: some(249)}, ready(2), 5,
		},
		"no room where they are mute": {"4.2.5", mgmt.Queue{Arguments: bytes, ReadyBytesCount: some(0)}, ready(2), 0},
		"unless it only refuses":      {"4.2.5", mgmt.Queue{Arguments: refuses}, ready(2), 15},
	} {
		var room planner.Room
		room.Describe(c.queue, c.version)
		room.Recount(c.count)
		c.count.At = c.count.At.Add(mgmt.QuorumTick)
		room.Recount(c.count)
		if got := fill(&room); got != c.want {
			t.Errorf("%s: room for %d, want %d", name, got, c.want)
		}
	}
}

func TestARecountFreesOnlyWhatIsKnownToHaveLeft(t *testing.T) {
	var room planner.Room
	room.Describe(mgmt.Queue{Type: mgmt.Classic, Arguments: amqp.Table{"x-max-length": 100}}, "4.2.5")
	for i, c := range []struct {
		count planner.Count
		want  int
	}{
		{ready(0), 100},
		{planner.Count{Ready: opt.Some[int64](0), Lags: true}, 0},
		{ready(60), 40},
		{ready(101), 0}, // somebody else publishes, and gets a tenth from now on
		{ready(0), 90},
	} {
		room.Recount(c.count)
		if got := fill(&room); got != c.want {
			t.Errorf("count %d: room for %d, want %d", i, got, c.want)
		}
	}
}

func TestBytesAreBelievedOnlyOnceTheirCountHasStoodForARound(t *testing.T) {
	var room planner.Room
	for _, c := range []struct {
		second, count, bytes int64
		sure                 bool
		want                 int
	}{
		{0, 1, 0, false, 0}, // the count is ahead of the bytes
		{2, 1, 100, false, 12},
		{4, 2, 100, false, 12}, // and again, with a size that could be true
		{8, 2, 1100, false, 0},
		{10, 2, 1100, true, 2}, // a tenth is left to the other publisher
	} {
		room.Describe(mgmt.Queue{
			Arguments: amqp.Table{"x-max-length-bytes": 1500}, Policies: mgmt.Policies{Known: true},
			ReadyBytesCount: opt.Some(c.count), ReadyBytes: opt.Some(c.bytes),
		}, "4.2.5")
		room.Recount(planner.Count{Ready: opt.Some(c.count), At: time.Unix(c.second, 0)})
		trial := room
		if got := fill(&trial); room.NeedsStatistics() == c.sure || got > c.want || c.sure && got != c.want {
			t.Errorf("at %d s: room for %d, and needs statistics: %v", c.second, got, room.NeedsStatistics())
		}
	}
}
