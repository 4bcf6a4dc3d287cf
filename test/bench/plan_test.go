//go:build bench

package bench

import (
	"fmt"
	"testing"

	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/node"
	bt "github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

// With --dead and --canary, a run is planned from every selected message and pinned to them, as at a prompt.
func TestAPlanOfAMillionLetters(t *testing.T) {
	const mostMemory = 128 << 20
	binary, count := buildStatic(t), sized(1_000_000)
	v := deadLetters(t, bt.On(bt.StartNode(t, node.Options{})), "quorum", count, kibibyte)
	half := []string{"redrive", "--dead", "--filter", `json.tenant == "acme"`}
	planned := command(t, binary, v, append(half, "--dry-run")...)
	consumer := v.Channel() // It takes the canary, and no more.
	bt.Must(t, consumer.Qos(1, 0, false))
	_, err := consumer.Consume("work", "", false, false, false, false, nil)
	bt.Must(t, err)
	run := command(t, binary, v, append(half, "--yes", "--canary", "1", "--canary-wait", "1s")...)
	v.WaitDepth("work", count/2-1)
	v.WaitDepth("dlq", count/2)
	fmt.Printf("FIGURE %s: %s letters, half selected: plan %s; plan and run %s (goal: %s)\n",
		t.Name(), human.Count(count), planned, run, human.Bytes(mostMemory))
	if peak := max(planned.peak, run.peak); peak > mostMemory {
		t.Errorf("it took %s, want at most %s", human.Bytes(peak), human.Bytes(mostMemory))
	}
}
