package topology_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed of the random topologies")
	seeds     = flag.Uint64("seeds", 12, "how many random topologies to try")
)

// dice draws from few names, so that keys and bindings often meet.
type dice struct {
	*rand.Rand
	exchanges, queues []string
}

func pick[T any](d dice, from ...T) T { return from[d.IntN(len(from))] }

func (d dice) key(words ...string) string {
	parts := make([]string, d.IntN(5))
	for i := range parts {
		parts[i] = pick(d, words...)
	}
	return strings.Join(parts, ".")
}

func (d dice) routingKey() string {
	if d.IntN(8) == 0 {
		return pick(d, d.queues...)
	}
	return d.key("a", "a", "a", "b", "b", "", "*", "#")
}

func (d dice) headers() amqp.Table {
	table := amqp.Table{}
	for range d.IntN(4) {
		table[pick(d, "h", "k", "x-h")] = pick[any](d, "1", "1", "", int32(1), int64(1), int16(2), 1.0, 1.5,
			true, false)
	}
	return table
}

func (d dice) declare(t *testing.T, v *brokertest.Vhost) {
	for _, queue := range d.queues {
		v.Queue(queue)
	}
	kinds := map[string]string{}
	for _, exchange := range d.exchanges {
		args := amqp.Table{}
		if d.IntN(3) == 0 {
			args["alternate-exchange"] = pick(d, append([]string{"missing"}, d.exchanges...)...)
		}
		kinds[exchange] = pick(d, "topic", "topic", "topic", "headers", "headers", "direct", "fanout")
		v.Exchange(exchange, kinds[exchange], args)
	}
	for range 3 * len(d.exchanges) {
		source, key, args := pick(d, d.exchanges...), d.key("a", "a", "b", "", "*", "#", "#"), amqp.Table{}
		for v.AtLeast(4, 3) && strings.Count(key, "#") > 2 { // it refuses a topic binding with more
			key = strings.Replace(key, "#", "*", 1)
		}
		if kinds[source] == "headers" {
			args = d.headers()
			if mode := pick(d, "", "all", "any", "all-with-x", "any-with-x"); mode != "" {
				args["x-match"] = mode
			}
		}
		if d.IntN(3) == 0 {
			brokertest.Must(t, v.Ch.ExchangeBind(pick(d, d.exchanges...), key, source, false, args))
		} else {
			brokertest.Must(t, v.Ch.QueueBind(pick(d, d.queues...), key, source, false, args))
		}
	}
}

type publish struct {
	exchange, key string
	headers       amqp.Table
}

func (d dice) publish() publish {
	p := publish{pick(d, append([]string{""}, d.exchanges...)...), d.routingKey(), d.headers()}
	for _, name := range []string{"CC", "BCC"} {
		if d.IntN(6) == 0 {
			p.headers[name] = []any{d.routingKey(), d.routingKey()}
		}
	}
	return p
}

// arrivals publishes, and returns the queues that each message reached.
func arrivals(t *testing.T, v *brokertest.Vhost, queues []string, publishes []publish) [][]string {
	t.Helper()
	for i, p := range publishes {
		brokertest.Must(t, v.Ch.Publish(p.exchange, p.key, false, false, amqp.Publishing{
			MessageId: strconv.Itoa(i), Headers: p.headers,
		}))
	}
	reached := make([][]string, len(publishes))
	for _, queue := range slices.Sorted(slices.Values(queues)) {
		v.Publish("", queue, amqp.Publishing{MessageId: "end"}) // a channel's messages keep their order
		deliveries, err := v.Ch.Consume(queue, queue, true, false, false, false, nil)
		brokertest.Must(t, err)
		for d := brokertest.Receive(t, deliveries); d.MessageId != "end"; d = brokertest.Receive(t, deliveries) {
			i, err := strconv.Atoi(d.MessageId)
			brokertest.Must(t, err)
			reached[i] = append(reached[i], queue)
		}
	}
	return reached
}

func TestRouteAgreesWithTheBrokerOnRandomTopologies(t *testing.T) {
	t.Parallel()
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			v := brokertest.New(t)
			d := dice{
				rand.New(rand.NewPCG(seed, 0)), strings.Fields("x0 x1 x2 x3 x4 x5 x6 x7"),
				strings.Fields("a b a.b q3 q4 q5 q6 q7"),
			}
			d.declare(t, v)
			publishes := make([]publish, 400)
			for i := range publishes {
				publishes[i] = d.publish()
			}
			loaded, routed := load(t, v), 0
			for i, want := range arrivals(t, v, d.queues, publishes) {
				p := publishes[i]
				if got := loaded.Route(p.exchange, p.key, p.headers); !got.Complete || !slices.Equal(got.Queues, want) {
					t.Fatalf("%#v reached %q, not %q %q\n%+v\n%+v", p, want, got.Queues, got.Unknown, got.Hops,
						loaded.Bindings())
				}
				routed += min(len(want), 1)
			}
			if routed == 0 || routed == len(publishes) {
				t.Errorf("%d of %d were routed, so this seed proves little", routed, len(publishes))
			}
		})
	}
}
