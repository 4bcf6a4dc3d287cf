package doctor

import (
	"slices"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/opt"
	"github.com/bolthole-dev/bolthole/internal/topology"
)

func TestCrashLoopTakesRedeliveriesToChannelsThatHaveClosed(t *testing.T) {
	crashing := func(every, since float64) consumerTimeline {
		return consumerTimeline{requeued: steady(1/every, since), gone: true}
	}
	restarted := consumerTimeline{name: "restarted", prefetch: 1, held: burst(1, 0.5), requeued: burst(1, 0.5)}
	survivor := working("survivor", 10, 5, 90)
	tookOver := survivor
	tookOver.requeued = steady(0.4, 60)
	patient := consumerTimeline{name: "patient", prefetch: 1, held: burst(1, 90), requeued: steady(0.1, 90)}
	judge(t, map[string]verdict{
		"between two crashes": {queueOf(burst(8, 60), crashing(2, 60)), "critical crash-loop", "0 consumers"},
		"just after a restart": {
			queueOf(burst(8, 60), crashing(2, 60), restarted),
			"critical crash-loop",
			"1 consumer",
		},
		"restarted once a minute": {queueOf(burst(8, 300), crashing(60, 290)), "critical crash-loop", "0 acks"},
		"beside one that works": {
			queueOf(burst(10, 90).plus(survivor.acked), survivor, crashing(2, 60)), "warning crash-loop", "have closed",
		},
		"a deployment, whose messages others finish": {timeline: queueOf(burst(10, 90).plus(tookOver.acked), tookOver)},
		"a loop that has ended": {
			queueOf(burst(8, 200), consumerTimeline{requeued: steady(1, 200).until(150), gone: true}),
			"critical no-consumers", "has come and gone",
		},
		"two looks": {
			queueOf(burst(8, 90), consumerTimeline{requeued: burst(8, 40).plus(burst(8, 10)), gone: true}),
			"critical no-consumers", "someone has looked",
		},
		"a slow requeue on one channel": {queueOf(burst(8, 90), patient), "critical redelivery-storm", "0 acks"},
	})
}

func TestLaneBlockedTakesArrivalsWithNoDeparture(t *testing.T) {
	lane := func(published, expired counter) timeline {
		l := queueOf(published, consumerTimeline{rejected: expired, gone: true})
		l.name = "work.retry"
		l.arguments = amqp.Table{"x-dead-letter-exchange": "", "x-dead-letter-routing-key": "work.retry.next"}
		l.others = []mgmt.Queue{{
			Name: "work.retry.next", Policies: mgmt.Policies{Known: true}, Ready: opt.Some[int64](0),
			Consumers: opt.Some[int64](0),
		}}
		return l
	}
	judge(t, map[string]verdict{
		"blocked from the start": {lane(steady(10, 60), nil), "warning lane-blocked", "has not fallen"},
		"blocked after it worked": {
			lane(steady(10, 300), steady(10, 298).until(60)), "warning lane-blocked", "work.retry.next",
		},
		"a few that wait":             {lane(burst(3, 60), nil), "info lane-blocked", "it is well"},
		"as many go as come":          {timeline: lane(steady(10, 300), steady(10, 240))},
		"a quiet spell":               {timeline: lane(steady(0.5, 300).until(60), steady(0.5, 200).until(50))},
		"blocked within the patience": {timeline: lane(steady(10, 20), nil)},
	})
}

func quorumQueue(vhost, name string) mgmt.Queue {
	return mgmt.Queue{
		Name: name, Vhost: vhost, Type: mgmt.Quorum, Durable: true, Policies: mgmt.Policies{Known: true},
		Members: []string{"a", "b", "c"}, Online: []string{"a", "b", "c"},
	}
}

func findingsOf(check string, f *Facts) []Finding {
	return slices.DeleteFunc(Diagnose(f).Findings, func(f Finding) bool { return f.Check != check })
}

func TestOneCauseInSeveralVhostsIsOneFinding(t *testing.T) {
	f := &Facts{Overview: mgmt.Overview{Version: "4.2.5"}, Topologies: map[string]*topology.Topology{}}
	for _, vhost := range []string{"east", "west"} {
		down, misrouted := quorumQueue(vhost, "down"), quorumQueue(vhost, "misrouted")
		down.Online = []string{"a"}
		misrouted.Arguments = amqp.Table{"x-dead-letter-exchange": "gone"}
		f.Topologies[vhost] = topology.New("4.2.5", []mgmt.Queue{down, misrouted}, nil, nil)
		f.Movers.All = append(f.Movers.All, mgmt.Mover{
			Kind: mgmt.Shovel, Name: "out", Vhost: vhost, State: "terminated", Reason: "refused",
			From: mgmt.Endpoint{Vhost: vhost, Queue: "outbox"}, To: mgmt.Endpoint{Broker: "far:5672", Queue: "in"},
		})
	}
	for check, subject := range map[string]string{
		"quorum-at-risk": "down", "limit-without-dlx": "down", "mover-down": "out",
	} {
		found := findingsOf(check, f)
		if len(found) != 1 || !slices.Equal(found[0].Elsewhere, []Place{{"west", subject}}) {
			t.Errorf("%s: %+v", check, found)
		}
	}
	if found := findingsOf("dlx-missing", f); len(found) != 2 {
		t.Errorf("each vhost lacks an exchange of its own, yet: %+v", found)
	}
}

func TestAMemoryAlarmSaysWhatTakesTheMemory(t *testing.T) {
	const mib = 1 << 20
	for largest, want := range map[string][]string{
		"binary":              {"Most goes to message bodies and other binaries (700 MiB)", "Drain the largest"},
		"connection_channels": {"Most goes to connections and channels (700 MiB)", "never closes them"},
		"a_later_category":    {"Most goes to the broker's own", "the limit is too low"},
	} {
		f := &Facts{}
		f.Nodes.Items = []mgmt.Node{
			{Name: "a", Running: true, MemoryAlarm: true, MemoryUsed: opt.Some[int64](900 * mib)},
		}
		f.nodeMemory = map[named]lookup[mgmt.NodeMemory]{{"", "a"}: {value: mgmt.NodeMemory{
			Categories: []mgmt.MemoryUse{{Name: largest, Bytes: 700 * mib}, {Name: "queue_procs", Bytes: 90 * mib}},
			Queues:     []mgmt.MemoryUse{{Name: "big", Vhost: "shop", Bytes: 80 * mib}, {Name: "small", Bytes: mib}},
		}}}
		found := findingsOf("alarm", f)[0]
		for _, phrase := range append(want, "most goes to big in vhost shop (80 MiB).") {
			if !strings.Contains(found.Evidence+found.Advice, phrase) {
				t.Errorf("no %q in %+v", phrase, found)
			}
		}
	}
}

func TestAConsumerThatAnAlarmBlocksIsThatAlarm(t *testing.T) {
	f := queueOf(burst(8, 45), hung(5, 45)).facts(time.Second)
	f.Nodes.Items = []mgmt.Node{{Name: "a", Running: true, DiskAlarm: true, MemoryUsed: opt.Some[int64](1)}}
	f.Connections.Items = []mgmt.Connection{{Name: "channel-0", State: "blocked"}}
	if found := Diagnose(f).Findings; len(found) != 1 || found[0].Check != "alarm" {
		t.Errorf("found %+v", found)
	}
}

func TestUncountedConsumersAreJudgedByLevels(t *testing.T) {
	amqp10 := func(published counter, consumers ...consumerTimeline) timeline {
		l := queueOf(published, consumers...)
		l.uncounted = true
		return l
	}
	busy := working("1", 5, 5, 300)
	judge(t, map[string]verdict{
		"hung with more waiting": {amqp10(burst(8, 45), hung(5, 45)), "warning stuck-consumer", "settled nothing"},
		"out of credit": {
			amqp10(burst(8, 45), consumerTimeline{name: "1"}),
			"warning stuck-consumer",
			"no link credit",
		},
		"working off a backlog":       {timeline: amqp10(burst(1590, 300), busy)},
		"level with its publisher":    {timeline: amqp10(burst(50, 300).plus(busy.acked), busy)},
		"slow, as it has always been": {timeline: amqp10(burst(50, 280), working("1", 1, 1.0/60, 280))},
		"slower than its publisher": {
			amqp10(burst(5, 300).plus(steady(9, 300)), busy), "warning falling-behind", "too little or nothing",
		},
	})
}
