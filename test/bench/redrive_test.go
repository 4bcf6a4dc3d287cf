//go:build bench

package bench

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	toxiproxy "github.com/Shopify/toxiproxy/v2"
	rabbithole "github.com/michaelklishin/rabbit-hole/v3"
	"github.com/rs/zerolog"

	"github.com/bolthole-dev/bolthole/internal/node"
	bt "github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

const kibibyte = 1 << 10

func TestRedriveAgainstShovel(t *testing.T) {
	binary, count := buildStatic(t), sized(50_000)
	n := bt.StartNode(t, node.Options{Plugins: []string{"rabbitmq_shovel"}})
	far := withLatency(t, n.AMQPPort, 20*time.Millisecond)
	for _, kind := range bt.QueueTypes {
		redrive := func(name string, moved int, args ...string) contender {
			return contender{name, func(t *testing.T) time.Duration {
				v := deadLetters(t, bt.On(n), kind, count, kibibyte)
				took := command(t, binary,
					v, append([]string{"redrive", "dlq", "--yes", "--vhost", v.Name}, args...)...).wall
				v.WaitDepth("work", moved)
				v.WaitDepth("dlq", count-moved)
				return took
			}}
		}
		t.Run(kind, func(t *testing.T) {
			race(t, count,
				contender{"shovel", func(t *testing.T) time.Duration {
					return shovel(t, deadLetters(t, bt.On(n), kind, count, kibibyte), count)
				}},
				redrive("redrive", count),
				redrive("JSON filter that half match", count/2, "--filter", `json.tenant == "acme"`),
				redrive("20 ms of latency", count, "--url", "amqp://guest:guest@"+far, "--api", n.API()),
			)
		})
	}
}

// shovel times the broker's own Shovel, from its declaration until the target has every message.
func shovel(t *testing.T, v *bt.Vhost, count int) time.Duration {
	inside := rabbithole.URISet{"amqp:///" + v.Name}
	began := time.Now()
	v.Did(v.Admin.PutRuntimeParameter("shovel", v.Name, "bench", map[string]any{
		"src-uri": inside, "src-queue": "dlq", "dest-uri": inside, "dest-queue": "work", "ack-mode": "on-confirm",
	}))
	for v.Depth("work") < count {
		time.Sleep(25 * time.Millisecond)
		if time.Since(began) > bt.Patience {
			t.Fatal("the shovel did not finish")
		}
	}
	took := time.Since(began)
	t.Log(took)
	v.Did(v.Admin.DeleteRuntimeParameter("shovel", v.Name, "bench"))
	return took
}

func TestRedriveMemory(t *testing.T) {
	binary := buildStatic(t)
	for _, kind := range bt.QueueTypes {
		for _, load := range [][2]int{
			{sized(100_000), kibibyte}, {sized(1_000_000), kibibyte}, {sized(200), 10 << 20},
		} {
			t.Run(fmt.Sprintf("%s/%dx%d", kind, load[0], load[1]), func(t *testing.T) {
				v := deadLetters(t, bt.Shared(t), kind, load[0], load[1])
				c := command(t, binary, v, "redrive", "dlq", "--yes")
				v.WaitDepth("work", load[0])
				v.WaitDepth("dlq", 0)
				fmt.Printf("FIGURE %s: %v, %.0f/s\n", t.Name(), c, float64(load[0])/c.wall.Seconds())
			})
		}
	}
}

// withLatency returns the address of a proxy that adds to each round trip.
func withLatency(t *testing.T, port int, roundTrip time.Duration) string {
	server := toxiproxy.NewServer(toxiproxy.NewMetricsContainer(nil), zerolog.Nop())
	proxy := toxiproxy.NewProxy(server, "far", "127.0.0.1:0", fmt.Sprintf("127.0.0.1:%d", port))
	bt.Must(t, proxy.Start())
	t.Cleanup(proxy.Stop)
	for _, stream := range []string{"upstream", "downstream"} {
		_, err := proxy.Toxics.AddToxicJson(strings.NewReader(
			fmt.Sprintf(`{"type": "latency", "stream": %q, "attributes": {"latency": %d}}`, stream,
				roundTrip.Milliseconds()/2)))
		bt.Must(t, err)
	}
	return proxy.Listen
}

func TestReadingAgainstHTTPGet(t *testing.T) {
	binary, count := buildStatic(t), sized(50_000)
	for _, kind := range bt.QueueTypes {
		t.Run(kind, func(t *testing.T) {
			reader := func(name string, read func(*testing.T, *bt.Vhost) time.Duration) contender {
				return contender{name, func(t *testing.T) time.Duration {
					return read(t, deadLetters(t, bt.Shared(t), kind, count, kibibyte))
				}}
			}
			ours := func(args ...string) contender {
				return reader(args[0], func(t *testing.T, v *bt.Vhost) time.Duration {
					took := command(t, binary, v, args...).wall
					v.WaitDepth("dlq", count)
					return took
				})
			}
			race(t, count,
				// One request for them all takes over a minute, so HTTP get is credited with its rate on a tenth.
				reader("HTTP get", func(t *testing.T, v *bt.Vhost) time.Duration {
					return 10 * httpGet(t, v, count/10)
				}),
				ours("peek", "dlq", "--group-by", "origin"),
				ours("export", "dlq"),
			)
		})
	}
}

func httpGet(t *testing.T, v *bt.Vhost, count int) time.Duration {
	began := time.Now()
	answer := v.Post("queues/"+v.Name+"/dlq/get",
		fmt.Sprintf(`{"count": %d, "ackmode": "ack_requeue_true", "encoding": "auto"}`, count))
	took := time.Since(began)
	var got []struct{}
	bt.Must(t, json.Unmarshal(answer, &got))
	if len(got) != count {
		t.Fatalf("HTTP get returned %d messages", len(got))
	}
	return took
}
