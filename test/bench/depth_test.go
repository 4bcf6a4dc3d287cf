//go:build bench

package bench

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/node"
	bt "github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

// leaveSpare sets a node's watermark so far above what it uses, and waits until the API reports that.
func leaveSpare(t *testing.T, n *node.Node, v *bt.Vhost, bytes int) {
	out, err := n.Ctl(t.Context(), "eval", fmt.Sprintf("Limit = vm_memory_monitor:get_process_memory() + %d, "+
		"vm_memory_monitor:set_vm_memory_high_watermark({absolute, Limit}), Limit.", bytes))
	bt.Must(t, err)
	bt.Eventually(t, "the watermark is reported", func() bool {
		nodes, err := v.Admin.ListNodes()
		bt.Must(t, err)
		return fmt.Sprint(nodes[0].MemLimit) == strings.TrimSpace(out)
	})
}

// The goal: a million letters take at most 128 MiB, and 12 times as long as 100,000. A quorum queue is held, and a
// classic one is rotated on a broker with 300 MiB to spare.
func TestTenTimesTheDepth(t *testing.T) {
	binary := buildStatic(t)
	lines := []string{"peek dlq --group-by origin", "export dlq", `redrive dlq --yes --filter json.tenant=="acme"`}
	for _, kind := range bt.QueueTypes {
		t.Run(kind, func(t *testing.T) {
			n, costs := bt.StartNode(t, node.Options{Config: node.FastStats}), map[string][]cost{}
			for _, count := range []int{sized(100_000), sized(1_000_000)} {
				t.Run(fmt.Sprint(count), func(t *testing.T) {
					v := deadLetters(t, bt.On(n), kind, count, kibibyte)
					var flags []string
					if kind == "classic" {
						flags = []string{"--rotate"}
						leaveSpare(t, n, v, 300<<20)
					}
					for _, line := range lines {
						v.WaitDepth("dlq", count)
						costs[line] = append(costs[line],
							command(t, binary, v, append(strings.Fields(line), flags...)...))
					}
					v.WaitDepth("work", count/2)
					v.WaitDepth("dlq", count/2)
				})
			}
			for _, line := range lines {
				if c := costs[line]; len(c) == 2 {
					fmt.Printf("FIGURE %s: %s: %v; ten times as many: %v; %.1fx\n", t.Name(), line, c[0], c[1],
						c[1].wall.Seconds()/c[0].wall.Seconds())
				}
			}
		})
	}
}

// The goal: a default read of a deep classic queue raises no alarm, and never blocks a publisher.
func TestADeepReadBesideAPublisher(t *testing.T) {
	binary, n := buildStatic(t), bt.StartNode(t, node.Options{Config: node.FastStats})
	v := deadLetters(t, bt.On(n), "classic", sized(200_000), kibibyte)
	leaveSpare(t, n, v, 300<<20)
	blocked := v.Conn.NotifyBlocked(make(chan amqp.Blocking, 100))
	read := process(t, binary, v, "peek", "dlq", "--group-by", "origin")
	var out strings.Builder
	read.Stderr = &out
	bt.Must(t, read.Start())
	ended := make(chan error, 1)
	go func() { ended <- read.Wait() }()
	var waits []time.Duration
	for len(ended) == 0 {
		began := time.Now()
		v.Publish("", "work", amqp.Publishing{})
		waits = append(waits, time.Since(began))
		time.Sleep(10 * time.Millisecond)
	}
	if len(blocked) > 0 {
		t.Error("the publisher was blocked")
	}
	fmt.Printf("FIGURE %s: %s publishes, the slowest confirmed in %v; the read said:\n%s", t.Name(),
		human.Count(len(waits)), slices.Max(waits), &out)
}
