package topology_test

import (
	"fmt"
	"reflect"
	"runtime"
	"strings"
	"testing"

	rabbithole "github.com/michaelklishin/rabbit-hole/v3"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/demo"
	"github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
	"github.com/bolthole-dev/bolthole/internal/topology"
	"github.com/bolthole-dev/bolthole/internal/topology/diagram"
)

var aMinute = amqp.Table{"x-message-ttl": int32(60_000)}

func through(exchange string) amqp.Table { return amqp.Table{"x-dead-letter-exchange": exchange} }

func withRole(loaded *topology.Topology, role topology.Role) (names []string) {
	for _, q := range loaded.Queues() {
		if loaded.Role(q.Name) == role {
			names = append(names, q.Name)
		}
	}
	return names
}

func TestRolesFromTheTopologyAlone(t *testing.T) {
	t.Parallel()
	v, to := brokertest.New(t), brokertest.DeadLettersTo

	v.Queue("a1", to("a2"))
	v.Queue("a2")

	v.Queue("b1") // dead-lettering by policy, through a topic exchange
	v.Queue("b2")
	v.Queue("b3") // bound there too, with a key that no dead letter has
	v.Policy("b1", rabbithole.PolicyDefinition{"dead-letter-exchange": "amq.topic"})
	v.Bind("amq.direct", "b.placed", "b1")
	v.Bind("amq.topic", "b.*", "b2")
	v.Bind("amq.topic", "other.*", "b3")

	v.Queue("c1", to("c2")) // rejected messages wait, and come back
	v.Queue("c2", to("c1"), aMinute)

	v.Queue("d1", to("d2"), aMinute) // a work queue with a TTL, whose consumer is away
	v.Queue("d2")

	v.Queue("e1", to("e2"), aMinute) // a delay in front of a work queue
	v.Queue("e2", to("e3"))
	v.Queue("e3", aMinute)

	loaded := load(t, v)
	requireNames(t, "dead-letter queues", withRole(loaded, topology.DeadLetterQueue), "a2", "b2", "d2", "e3")
	requireNames(t, "retry lanes", withRole(loaded, topology.RetryLane), "c2", "e1")
	requireNames(t, "sources of b2", loaded.Sources("b2"), "b1")

	v.Publish("amq.direct", "b.placed", amqp.Publishing{})
	v.Reject("b1", 1)
	v.WaitDepth("b2", 1)
	v.WaitDepth("b3", 0)
}

func TestRolesFromNames(t *testing.T) {
	t.Parallel()
	v := brokertest.New(t)
	dead := []string{"DeadLetters", "billing.dlq", "error", "orders.parking-lot", "orders_error", "retry.dlq"}
	for _, name := range append([]string{"orders", "deadlines", "logs.error", "payment.failed", "retry.requests"},
		dead...) {
		v.Queue(name)
	}
	v.Queue("orders.retry", brokertest.DeadLettersTo("orders")) // each message carries its own TTL
	v.Queue("dlq.retry", brokertest.DeadLettersTo("orders"), aMinute)
	loaded := load(t, v)
	requireNames(t, "dead-letter queues", withRole(loaded, topology.DeadLetterQueue), dead...)
	requireNames(t, "retry lanes", withRole(loaded, topology.RetryLane), "dlq.retry", "orders.retry")
	requireNames(t, "sources of orders_error", loaded.Sources("orders_error"), "orders")
}

func TestRolesAndCyclesOfTheReferenceSystems(t *testing.T) {
	t.Parallel()
	for name, want := range map[string]struct {
		dead, retry []string
		cycles      []topology.Cycle
	}{
		"zoth": {dead: []string{"emitter.access.dlq"}, cycles: []topology.Cycle{
			{
				Queues: []string{"emitter.access", "emitter.access.dlq"}, Exchanges: []string{
					"zoth.access", "zoth.access.dlx",
				},
			},
		}},
		"zoth-hardened": {dead: []string{"emitter.access.dlq"}, retry: []string{"emitter.access.retry"}},
		"projects": {dead: []string{
			"dlq.sathishprojects.events", "dlq.sathishprojects.github.api.events",
			"dlq.sathishprojects.github.ops.events",
		}},
		"payments": {},
		"orders": {
			dead: []string{"orders.dlq"}, retry: []string{"orders.retry.10m", "orders.retry.1m", "orders.retry.5s"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			v := brokertest.New(t)
			running, err := demo.Start(t.Context(), v.Options(), name)
			brokertest.Must(t, err)
			defer running.Stop()
			loaded := load(t, v)
			requireNames(t, "dead-letter queues", withRole(loaded, topology.DeadLetterQueue), want.dead...)
			requireNames(t, "retry lanes", withRole(loaded, topology.RetryLane), want.retry...)
			if got := loaded.Cycles(); !reflect.DeepEqual(got, append([]topology.Cycle{}, want.cycles...)) {
				t.Errorf("cycles: %v", got)
			}
			if name == "zoth" { // the fanout passes on only the emitter's keys
				requireNames(t, "the ring leads to", loaded.DeadLetterRoute("emitter.access.dlq").Queues,
					"emitter.access")
			}
		})
	}
}

func TestACycleNeedsKeysThatLeadBack(t *testing.T) {
	t.Parallel()
	v := brokertest.New(t)
	v.Exchange("x", "topic", nil)
	v.Queue("leaves", through("x"), amqp.Table{"x-dead-letter-routing-key": "failed"})
	v.Queue("returns", through("x"))
	v.Queue("end")
	for queue, key := range map[string]string{"leaves": "a.*", "returns": "b.*", "end": "failed"} {
		v.Bind("x", key, queue)
	}
	v.Exchange("y", "fanout", nil)
	v.Exchange("z", "direct", amqp.Table{"alternate-exchange": "y"})
	brokertest.Must(t, v.Ch.ExchangeBind("z", "", "y", false, nil))

	loaded := load(t, v)
	want := []topology.Cycle{
		{Queues: []string{"returns"}, Exchanges: []string{"x"}}, {Queues: []string{}, Exchanges: []string{"y", "z"}},
	}
	if got := loaded.Cycles(); !reflect.DeepEqual(got, want) {
		t.Errorf("cycles: %v", got)
	}
	var marked []string
	for _, e := range loaded.Edges() {
		if e.Cycle {
			marked = append(marked, e.From.Name+">"+e.To.Name)
		}
	}
	requireNames(t, "marked edges", marked, "x>returns", "y>z", "z>y", "returns>x")

	for queue, key := range map[string]string{"leaves": "a.1", "returns": "b.1"} {
		v.Publish("x", key, amqp.Publishing{})
		v.Reject(queue, 1)
	}
	v.WaitDepth("end", 1)
	v.WaitDepth("returns", 1)
	v.WaitDepth("leaves", 0)
}

func TestUpstreamDrawsOnlyTheQueuesWhoseDeadLettersArrive(t *testing.T) {
	t.Parallel()
	v := brokertest.New(t)
	v.Exchange("dlx", "direct", amqp.Table{"alternate-exchange": "amq.fanout"})
	v.Queue("bound", through("dlx"))
	v.Queue("stray", through("dlx"))
	v.Queue("dlq")
	v.Bind("dlx", "bound", "dlq")
	loaded := load(t, v)
	for node, want := range map[topology.Node][]string{
		topology.QueueNode("dlq"):           {"dlq", "dlx", "bound"},
		topology.ExchangeNode("amq.fanout"): {"amq.fanout", "dlx", "stray"},
		topology.ExchangeNode("dlx"):        {"dlx", "bound", "stray"},
	} {
		var got []string
		loaded.Upstream(node).Walk(func(b *topology.Branch) { got = append(got, b.Node.Name) })
		requireNames(t, "upstream of "+node.Name, got, want...)
	}
}

func TestDrawingGrowsWithTheTopology(t *testing.T) {
	allocated := func(pairs int) uint64 {
		var queues []mgmt.Queue
		var bindings []mgmt.Binding
		for i := range pairs {
			name := fmt.Sprint("q", i)
			queues = append(queues, mgmt.Queue{Name: name, Arguments: through("dlx")}, mgmt.Queue{Name: name + ".held"})
			bindings = append(bindings, mgmt.Binding{Source: "in", Destination: name, Key: name},
				mgmt.Binding{Source: "dlx", Destination: name + ".held", Key: name})
		}
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		built := topology.New("4.2.5", queues, []mgmt.Exchange{
			{Name: "in", Type: "topic"}, {Name: "dlx", Type: "direct"},
		}, bindings)
		drawn := diagram.Text{Topology: built, Width: 80}.Tree(built.Forest()[0])
		runtime.ReadMemStats(&after)
		if lines := strings.Count(drawn, "\n"); lines != 3*pairs+1 {
			t.Errorf("%d pairs of queues take %d lines", pairs, lines)
		}
		return after.TotalAlloc - before.TotalAlloc
	}
	if small, large := allocated(250), allocated(2500); large > 20*small {
		t.Errorf("ten times the queues take %d times the memory", large/small)
	}
}
