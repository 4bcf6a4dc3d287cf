//go:build linux && chaos

package chaos

import (
	"fmt"
	"testing"

	"github.com/bolthole-dev/bolthole/internal/brokertest"
	"github.com/bolthole-dev/bolthole/internal/node"
)

// TestChaosRuns has each job meet each fault that suits it, at several moments.
func TestChaosRuns(t *testing.T) {
	t.Parallel()
	for _, f := range runFaults {
		for _, j := range f.jobs() {
			for round := range f.rounds {
				t.Run(fmt.Sprintf("%s/%s/%d", f.name, j, round), func(t *testing.T) {
					t.Parallel()
					tryFault(t, ownNode(t), j, f)
				})
			}
		}
	}
}

func TestChaosNode(t *testing.T) {
	n := ownNode(t)
	for _, f := range []fault{brokerKilled, leaderFrozen, memoryAlarm, diskAlarm} {
		tryRounds(t, n, []*node.Node{n}, f)
	}
}

func TestChaosCluster(t *testing.T) {
	opts := nodeOptions
	opts.Join = brokertest.StartNode(t, opts)
	leader, other := brokertest.StartNode(t, opts), brokertest.StartNode(t, opts)
	tryRounds(t, leader, []*node.Node{opts.Join, other, leader}, leaderKilled)
}

func tryRounds(t *testing.T, victim *node.Node, doors []*node.Node, f fault) {
	for round := range f.rounds {
		t.Run(fmt.Sprintf("%s/%d", f.name, round), func(t *testing.T) { tryNodeFault(t, victim, doors, f.jobs(), f) })
	}
}
