//go:build linux

package chaos

import (
	"testing"

	"github.com/bolthole-dev/bolthole/internal/node"
	"github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

func TestEachFaultOnce(t *testing.T) {
	t.Parallel()
	for _, f := range runFaults {
		j := pick(diceFor(f.name), f.jobs()...)
		t.Run(f.name+","+j.String(), func(t *testing.T) {
			t.Parallel()
			tryFault(t, ownNode(t), j, f)
		})
	}
}

func TestABrokerCrashLosesNothing(t *testing.T) {
	n := ownNode(t)
	tryNodeFault(t, n, []*node.Node{n}, []job{
		findJob("redrive,classic"), findJob("filtered-redrive,quorum"), findJob("confirmed-drop,classic"),
	}, brokerKilled)
}

// Waking the queue takes a message from it, and the count races with its return. So several runs try.
func TestAQueueThatDoesNotAnswerIsNotTakenForEmpty(t *testing.T) {
	var trials []*trial
	for _, count := range []int{1, 1, 2, 2, 30, 30} {
		trials = append(trials, staged(t, leaderFrozen.name, "peek,quorum", count, delivery, 0))
	}
	freezeLeaders(t, ownNode(t), trials)
	for _, tr := range trials {
		tr.start(brokertest.Patience)
	}
	for _, tr := range trials {
		var seen struct {
			Scanned  int
			Warnings []string
		}
		tr.run.exits(exitDone).decode(&seen)
		if seen.Scanned != tr.count || len(seen.Warnings) > 0 {
			t.Errorf("it saw %d messages: %s", seen.Scanned, tr)
		}
		tr.verify()
	}
}
