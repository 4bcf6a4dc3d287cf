//go:build linux

package chaos

import (
	"testing"

	"github.com/bolthole-dev/bolthole/internal/brokertest"
	"github.com/bolthole-dev/bolthole/internal/node"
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
	tryNodeFault(t, n, []*node.Node{n}, []job{findJob("redrive,classic"), findJob("filtered-redrive,quorum"), findJob("drop,classic")}, brokerKilled)
}

func TestAQueueThatDoesNotAnswerIsNotTakenForEmpty(t *testing.T) {
	tr := staged(t, leaderFrozen.name, "peek,quorum", 30, delivery, 0)
	freezeLeaders(t, ownNode(t), []*trial{tr})
	tr.start(brokertest.Patience)
	var seen struct{ Scanned int }
	if tr.run.exits(exitDone).decode(&seen); seen.Scanned != tr.count {
		t.Errorf("it saw %d messages: %s", seen.Scanned, tr)
	}
	tr.verify()
}
