package topology_test

import (
	"fmt"
	"maps"
	"reflect"
	"runtime"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/opt"
	"github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
	"github.com/bolthole-dev/bolthole/internal/topology"
	"github.com/bolthole-dev/bolthole/internal/topology/diagram"
)

// sketch is a vhost written down without a broker.
type sketch struct {
	queues    []mgmt.Queue
	exchanges []mgmt.Exchange
	bindings  []mgmt.Binding
}

// These stand among a sketched queue's arguments for what the broker's statistics would say.
var (
	consumed = amqp.Table{"consumers": int64(1)}
	acked    = amqp.Table{"acks": int64(9)}
)

func withKey(key string) amqp.Table { return amqp.Table{"x-dead-letter-routing-key": key} }

func (s *sketch) queue(name string, tables ...amqp.Table) {
	all := amqp.Table{}
	for _, table := range tables {
		maps.Copy(all, table)
	}
	consumers, _ := all["consumers"].(int64)
	acks, _ := all["acks"].(int64)
	s.queues = append(s.queues, mgmt.Queue{
		Name: name, Type: mgmt.Classic, Durable: true, Arguments: all, Policies: mgmt.Policies{Known: true},
		Ready: opt.Some[int64](0), Consumers: opt.Some(consumers), Ack: mgmt.Flow{Total: opt.Some(acks)},
	})
}

func (s *sketch) exchange(name, kind string, alternate ...string) {
	e := mgmt.Exchange{Name: name, Type: kind}
	for _, name := range alternate {
		e.Alternate = mgmt.Setting[string]{Value: name, Source: mgmt.FromArgument}
	}
	s.exchanges = append(s.exchanges, e)
}

func (s *sketch) bind(exchange, key, queue string) {
	s.bindings = append(s.bindings, mgmt.Binding{Source: exchange, Key: key, Destination: queue})
}

func (s *sketch) link(from, key, to string) {
	s.bindings = append(s.bindings, mgmt.Binding{Source: from, Key: key, Destination: to, ToExchange: true})
}

func (s *sketch) build() *topology.Topology {
	return topology.New("4.2.5", s.queues, append(s.exchanges, mgmt.Exchange{Type: "direct"}), s.bindings)
}

func drawAll(built *topology.Topology) string {
	var out strings.Builder
	for _, tree := range built.Forest() {
		out.WriteString(diagram.Text{Topology: built, Width: 200, Again: "above"}.Tree(tree))
	}
	return out.String()
}

func TestTheKeyIsCarriedThroughALaneToTheDefaultExchange(t *testing.T) {
	for _, kind := range []string{"fanout", "topic", "headers"} {
		var s sketch
		s.exchange("retry", kind)
		s.queue("work", consumed, through("retry"), withKey("work"))
		s.queue("lane", aMinute, through(""))
		s.queue("bystander", consumed)
		s.bind("retry", "#", "lane")
		built := s.build()
		want := []topology.Cycle{{Queues: []string{"lane", "work"}, Exchanges: []string{"retry"}}}
		if got := built.Cycles(); !reflect.DeepEqual(got, want) {
			t.Errorf("behind a %s exchange the cycles are %v", kind, got)
		}
		requireNames(t, "lanes", withRole(built, topology.RetryLane), "lane")
		if drawn := drawAll(built); !strings.Contains(drawn, "after 1 min ╌▶ work  ↺ cycle") {
			t.Errorf("the ring is not closed:\n%s", drawn)
		}
	}
}

func TestTheKeyIsCarriedThroughSeveralLanesAndAnAlternate(t *testing.T) {
	var s sketch
	s.exchange("in", "direct")
	s.exchange("first", "direct", "rest")
	s.exchange("rest", "fanout")
	s.exchange("second", "topic")
	s.queue("a", consumed, through("first"))
	s.queue("b", consumed)
	s.queue("one", aMinute, through("second"))
	s.queue("two", aMinute, through("in"))
	s.bind("in", "a", "a")
	s.bind("in", "b", "b")
	s.bind("rest", "", "one")
	s.bind("second", "#", "two")
	built := s.build()
	requireNames(t, "the first lane leads to", built.DeadLetterRoute("one").Queues, "two")
	requireNames(t, "the second lane leads to", built.DeadLetterRoute("two").Queues, "a")
	requireNames(t, "lanes", withRole(built, topology.RetryLane), "one", "two")
}

func TestASharedLaneMakesNoCycleOfKeysThatLeave(t *testing.T) {
	var s sketch
	s.exchange("later", "fanout")
	s.queue("first", consumed, through("later"), withKey("second"))
	s.queue("second", consumed, through("later"), withKey("end"))
	s.queue("lane", aMinute, through(""))
	s.queue("end")
	s.bind("later", "", "lane")
	if got := s.build().Cycles(); len(got) > 0 {
		t.Errorf("cycles: %v", got)
	}
}

func TestRolesFollowTheFateBeforeTheName(t *testing.T) {
	to := brokertest.DeadLettersTo
	const work, dlq, lane, catchAll = topology.Work, topology.DeadLetterQueue, topology.RetryLane, topology.CatchAll
	type queue struct {
		name   string
		tables []amqp.Table
		want   topology.Role
	}
	q := func(name string, want topology.Role, tables ...amqp.Table) queue { return queue{name, tables, want} }
	for name, queues := range map[string][]queue{
		"a lane with a TTL on each message": {q("a", lane, to("b")), q("b", work, consumed)},
		"the same, with a misleading name":  {q("orderDlxQueue", lane, to("b")), q("b", work, consumed)},
		"the same, with the consumer away":  {q("orderDlxQueue", lane, to("b")), q("b", work)},
		"a delay whose worker has a misleading name": {
			q("a", lane, to("order.dlx"), aMinute), q("order.dlx", work, consumed, acked),
		},
		"a work queue whose consumer has left": {q("a", work, to("b"), acked, aMinute), q("b", dlq, consumed)},
		"one whose consumer has never come": {
			q("a", work, to("c")), q("b", work, to("c"), consumed), q("c", dlq, consumed, acked),
		},
		"one whose named dead-letter queue is being read": {
			q("a", work, to("a.dlq")), q("a.dlq", dlq, consumed, acked),
		},
		"a lane behind a work queue": {q("a", work, to("b"), consumed), q("b", lane, to("a"))},
		"a dead-letter queue that sends back": {
			q("a", work, to("dead"), consumed), q("dead", dlq, to("a"), aMinute),
		},
		"a parking lot under a policy for all": {
			q("a", work, to("c"), consumed), q("parked", dlq, to("c")), q("c", dlq),
		},
		"a catch-all with a misleading name": {q("catch_all.dead", catchAll)},
		"a catch-all that takes dead letters too": {
			q("a", work, through("rest"), consumed), q("catch_all.dead", dlq),
		},
		"a lane that may miss does not make a catch-all a DLQ": {
			q("a.retry", lane, through("events"), aMinute), q("catch_all.dead", catchAll),
		},
	} {
		var s sketch
		s.exchange("events", "direct", "rest")
		s.exchange("rest", "fanout")
		for _, q := range queues {
			s.queue(q.name, q.tables...)
			if strings.HasPrefix(q.name, "catch_all") {
				s.bind("rest", "", q.name)
			}
		}
		built := s.build()
		for _, q := range queues {
			if got := built.Role(q.name); got != q.want {
				t.Errorf("%s: %s is a %s, not a %s", name, q.name, got, q.want)
			}
		}
	}
}

func TestANameAloneGivesADeadLetterQueueNoSource(t *testing.T) {
	var s sketch
	s.exchange("dlx", "direct")
	s.exchange("parking", "direct")
	for _, name := range []string{"unbound", "miskeyed", "parked"} {
		s.queue(name, through("dlx"))
		s.queue(name + ".dlq")
	}
	s.bind("dlx", "typo", "miskeyed.dlq")
	s.bind("parking", "parked", "parked.dlq")
	built := s.build()
	requireNames(t, "unbound", built.Sources("unbound.dlq"))
	requireNames(t, "bound with the wrong key", built.Sources("miskeyed.dlq"))
	requireNames(t, "bound for the consumer to publish to", built.Sources("parked.dlq"), "parked")
}

func TestRouteSaysWhatBecomesOfTheMessage(t *testing.T) {
	to := brokertest.DeadLettersTo
	var s sketch
	s.queue("work", consumed, aMinute)
	s.queue("lane", aMinute, to("work"))
	s.queue("leaky", aMinute, to("gone"))
	s.queue("ring", aMinute, through(""))
	s.queue("closed", amqp.Table{"x-max-length": int64(0), "x-overflow": "reject-publish"})
	s.queue("holding", aMinute, to("gone"),
		amqp.Table{"x-overflow": "reject-publish", "x-dead-letter-strategy": "at-least-once"})
	s.queues[len(s.queues)-1].Type = mgmt.Quorum
	built := s.build()
	for queue, want := range map[string]string{
		"work": "", "lane": "after 1 min it leaves lane, and ends in work", "leaky": "routes these to no queue",
		"ring": "drops such a cycle", "closed": "closed is full: new messages are refused",
		"holding": "stranded inside",
	} {
		if got := strings.Join(built.Explain("", queue, nil).Notes, "\n"); !strings.Contains(got, want) ||
			want == "" && got != "" {
			t.Errorf("for %s the notes are %q, want %q", queue, got, want)
		}
	}
}

func TestMoversAreEdgesInEveryFormat(t *testing.T) {
	var s sketch
	s.queue("outbox")
	s.exchange("events", "topic")
	here := func(e mgmt.Endpoint) mgmt.Endpoint { e.Vhost = "shop"; return e }
	built := s.build().WithMovers("shop", mgmt.Movers{
		All: []mgmt.Mover{
			{
				Kind:   mgmt.Shovel,
				Name:   "out",
				State:  "terminated",
				Reason: "refused",
				From:   here(mgmt.Endpoint{Queue: "outbox"}),
				To:     mgmt.Endpoint{Broker: "b:5672", Vhost: "shop", Queue: "outbox"},
			},
			{
				Kind: mgmt.Federation, Name: "east", State: "running",
				From: mgmt.Endpoint{Vhost: "east", Exchange: opt.Some("events")},
				To:   here(mgmt.Endpoint{Exchange: opt.Some("events")}),
			},
			{Kind: mgmt.Shovel, Name: "unrelated", From: mgmt.Endpoint{Vhost: "other", Queue: "outbox"}},
		},
	})
	d := diagram.New(built, built.Forest())
	if len(d.Edges) != 2 || d.Edges[0].State != "terminated" || d.Edges[0].To.Kind != topology.RemoteKind {
		t.Errorf("edges: %+v", d.Edges)
	}
	for text, phrases := range map[string][]string{
		drawAll(built): {
			"═ shovel out ✗ terminated: refused ═▶ queue outbox in vhost shop at b:5672",
			"exchange events in vhost east  not shown here\n└═ federation east ═▶ events",
		},
		d.DOT():     {`[label="federation east", style=bold]`},
		d.Mermaid(): {`==>|"federation east"|`},
	} {
		for _, phrase := range phrases {
			if !strings.Contains(text, phrase) {
				t.Errorf("no %q in\n%s", phrase, text)
			}
		}
	}
}

// shapes each add the i-th part of a topology that would be quadratic if queues were followed one by one.
var shapes = map[string]func(s *sketch, i int, own, next string){
	"a fanout from many queues to many": func(s *sketch, _ int, own, _ string) {
		s.queue(own, through("fanout"))
		s.queue(own+".held", through("in"))
		s.bind("fanout", "", own+".held")
	},
	"any key into a binding for each queue": func(s *sketch, _ int, own, _ string) {
		s.queue(own, through("direct"))
		s.queue(own + ".held")
		s.bind("fanout", "", own)
		s.bind("direct", own, own+".held")
	},
	"one dead-letter queue with a key for each queue": func(s *sketch, _ int, own, _ string) {
		s.queue(own, through("direct"))
		s.bind("direct", own, "end")
	},
	"own keys beside many that take all": func(s *sketch, _ int, own, _ string) {
		s.queue(own, through("in"))
		s.queue(own + ".held")
		s.queue(own + ".audit")
		s.bind("in", own, own+".held")
		s.bind("in", "#", own+".audit")
	},
	"one ring through a shared lane": func(s *sketch, i int, own, _ string) {
		if i == 0 {
			s.queue("lane", aMinute, through("in"))
			s.bind("fanout", "", "lane")
		}
		s.queue(own, consumed, through("fanout"))
		s.bind("in", own+".#", own)
	},
	"every queue back to every queue": func(s *sketch, _ int, own, _ string) {
		s.queue(own, through("in"))
		s.bind("in", "#", own)
	},
	"patterns that all cross": func(s *sketch, _ int, own, _ string) {
		s.queue(own, through("in"))
		s.queue(own + ".held")
		s.exchange(own, "topic")
		s.bind(own, "*."+own, own)
		s.bind("in", own+".*", own+".held")
	},
	"a chain of lanes that each add a key": func(s *sketch, _ int, own, next string) {
		s.exchange(own, "fanout")
		s.queue(own, aMinute, through(next))
		s.bind(own, "", own)
		s.bind("direct", own, own)
	},
	"many queues into a chain of exchanges": func(s *sketch, _ int, own, next string) {
		s.exchange(own, "fanout")
		s.link(own, "", next)
		s.queue(own, through("q0"))
	},
	"many queues into a chain of alternates": func(s *sketch, _ int, own, next string) {
		s.exchange(own, "direct", next)
		s.queue(own, through("q0"))
	},
}

// Memory stands in for time, which a test cannot measure: every step of the work allocates.
func TestGraphIsLinearOnEveryShape(t *testing.T) {
	const small, factor = 200, 4
	for name, add := range shapes {
		cost := func(size int) (allocated uint64, written int) {
			var s sketch
			s.queue("end")
			s.exchange("in", "topic")
			s.exchange("direct", "direct")
			s.exchange("fanout", "fanout")
			for i := range size {
				add(&s, i, fmt.Sprint("q", i), fmt.Sprint("q", i+1))
			}
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			built := s.build()
			written = len(drawAll(built)) + len(diagram.New(built, built.Forest()).DOT())
			for _, q := range []string{"end", "q0", fmt.Sprint("q", size-1)} {
				text := diagram.Text{Topology: built, Width: 80}
				written += len(text.Tree(built.Upstream(topology.QueueNode(q))))
				written += len(text.Tree(built.Downstream(topology.QueueNode(q))))
			}
			runtime.ReadMemStats(&after)
			return after.TotalAlloc - before.TotalAlloc, written
		}
		smallMemory, smallText := cost(small)
		largeMemory, largeText := cost(small * factor)
		if largeMemory > 3*factor/2*smallMemory || largeText > 3*factor/2*smallText {
			t.Errorf("%s: %d times the queues take %d times the memory and %d times the text", name, factor,
				largeMemory/smallMemory, largeText/smallText)
		}
	}
}
