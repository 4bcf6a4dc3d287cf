package topology_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	rabbithole "github.com/michaelklishin/rabbit-hole/v3"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/problem"
	"github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
	"github.com/bolthole-dev/bolthole/internal/topology"
)

func TestRouteFollowsAnAlternateSetByPolicy(t *testing.T) {
	t.Parallel()
	v := brokertest.New(t)
	v.Exchange("by-policy", "direct", nil)
	v.Exchange("by-both", "direct", amqp.Table{"alternate-exchange": "argument"})
	queues := []string{"policy", "argument"}
	for _, name := range queues {
		v.Exchange(name, "fanout", nil)
		v.Queue(name)
		v.Bind(name, "", name)
	}
	v.Did(v.Admin.PutPolicy(v.Name, "ae", rabbithole.Policy{
		Pattern: "^by-", ApplyTo: "exchanges", Definition: rabbithole.PolicyDefinition{"alternate-exchange": "policy"},
	}))
	loaded := load(t, v)
	reached := arrivals(t, v, queues, []publish{{exchange: "by-policy"}, {exchange: "by-both"}})
	for i, exchange := range []string{"by-policy", "by-both"} {
		requireNames(t, "the broker, from "+exchange, reached[i], queues[i])
		requireNames(t, "the router, from "+exchange, loaded.Route(exchange, "", nil).Queues, queues[i])
	}
}

func TestRouteNeverGuesses(t *testing.T) {
	t.Parallel()
	v := brokertest.New(t)
	v.Exchange("in", "fanout", nil)
	v.Exchange("hash", "x-consistent-hash", amqp.Table{"alternate-exchange": "amq.fanout"})
	v.Exchange("void", "headers", nil)
	for queue, exchange := range map[string]string{"sure": "in", "perhaps": "hash", "fallback": "amq.fanout"} {
		v.Queue(queue)
		v.Bind(exchange, "1", queue)
	}
	brokertest.Must(t, v.Ch.ExchangeBind("hash", "", "in", false, nil))
	brokertest.Must(t, v.Ch.QueueBind("perhaps", "", "void", false, amqp.Table{"h": nil}))
	loaded := load(t, v)

	route := loaded.Route("in", "k", nil)
	requireNames(t, "past a plugin's exchange", route.Queues, "sure")
	if route.Complete || !strings.Contains(route.Unknown[0], "cannot be simulated") {
		t.Errorf("past a plugin's exchange: %+v", route)
	}

	// A void value matches any header of that name, and the API shows it as a string.
	headers := amqp.Table{"h": "anything"}
	requireNames(t, "the broker", arrivals(t, v, []string{"perhaps"}, []publish{{"void", "", headers}})[0], "perhaps")
	route = loaded.Route("void", "", headers)
	if route.Complete && len(route.Queues) == 0 {
		t.Errorf("a void binding is said to match nothing: %+v", route)
	}
}

// bound is an exchange "x" with a queue for each key, named after it. Some of
// these keys would stall a real broker.
func bound(kind string, keys ...string) *topology.Topology {
	var queues []mgmt.Queue
	var bindings []mgmt.Binding
	for _, key := range keys {
		queues = append(queues, mgmt.Queue{Name: key})
		bindings = append(bindings, mgmt.Binding{Source: "x", Destination: key, Key: key})
	}
	return topology.New("4.2.5", queues, []mgmt.Exchange{{Name: "x", Type: kind}}, bindings)
}

// A matcher that backtracks needs more than 10^37 steps for these, so it never ends.
func TestRouteEndsOnTheLongestPatterns(t *testing.T) {
	t.Parallel()
	hashes, mixed, stars := strings.Repeat("#.", 127)+"z", strings.Repeat("#.a.", 63)+"z",
		strings.Repeat("#.*.", 63)+"z"
	loaded := bound("topic", hashes, mixed, stars)
	key := strings.Repeat("a.", 127)
	if x := loaded.Explain("x", key+"b", nil); len(x.Queues) > 0 || len(x.Nearest) != 3 {
		t.Errorf("a key that misses by its last word: %+v", x)
	}
	requireNames(t, "a key that matches", loaded.Route("x", key+"z", nil).Queues, hashes, stars, mixed)
}

func TestRouteEndsInADenseMeshOfExchanges(t *testing.T) {
	t.Parallel()
	const size = 60
	var exchanges []mgmt.Exchange
	bindings := []mgmt.Binding{{Source: fmt.Sprint(size - 1), Destination: "q"}}
	for from := range size {
		exchanges = append(exchanges, mgmt.Exchange{Name: fmt.Sprint(from), Type: "fanout"})
		for to := range size {
			bindings = append(bindings, mgmt.Binding{
				Source: fmt.Sprint(from), Destination: fmt.Sprint(to), ToExchange: true,
			})
		}
	}
	mesh := topology.New("4.2.5", []mgmt.Queue{{Name: "q"}}, exchanges, bindings)
	requireNames(t, "queues", mesh.Route("0", "", nil).Queues, "q")
	for name, tree := range map[string]*topology.Branch{
		"route": mesh.Explain("0", "", nil).Tree, "forest": mesh.Forest()[0],
		"upstream": mesh.Upstream(topology.QueueNode("q")),
	} {
		branches := 0
		tree.Walk(func(*topology.Branch) { branches++ })
		if branches != len(bindings)+1 {
			t.Errorf("the %s has %d branches for %d bindings", name, branches, len(bindings))
		}
	}
}

func TestNearestPutsTheLikelyMistakeFirst(t *testing.T) {
	t.Parallel()
	keys := []string{"order.*", "payment.#.eu", "refund.issued", "Invoice.Sent"}
	for _, c := range []struct{ kind, key, binding, why string }{
		{"topic", "order.placed.eu", "order.*", "it takes keys of 2 words, not 3"},
		{"topic", "paymnet.card.visa.eu", "payment.#.eu", ""},
		{"topic", "invoice.sent", "Invoice.Sent", "the case differs"},
		{"direct", "refund.isued", "refund.issued", ""},
		{"direct", "order.placed", "order.*", "wildcards mean nothing to a direct exchange"},
	} {
		if got := bound(c.kind, keys...).Explain("x", c.key, nil).Nearest[0]; got.Binding != c.binding ||
			got.Why != c.why {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
}

func TestParseHeaders(t *testing.T) {
	t.Parallel()
	got, err := topology.ParseHeaders([]string{
		"text=3", "sum=a=b,c", "empty=", "n:=9007199254740993", "on:=true", "CC=a, b", `CC:=["c,d"]`,
	})
	brokertest.Must(t, err)
	want := amqp.Table{
		"text": "3", "sum": "a=b,c", "empty": "", "n": int64(9007199254740993), "on": true,
		"CC": []any{"a", "b", "c,d"},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %#v", got)
	}
	for _, bad := range []string{
		"region", "=eu", "n:=three", "n:=", "a=1 a=2", "BCC:=1", "CC=" + strings.Repeat("k", 256),
	} {
		if _, err := topology.ParseHeaders(strings.Fields(bad)); problem.KindOf(err) != problem.Usage {
			t.Errorf("%.20q: %v", bad, err)
		}
	}
}
