//go:build linux && chaos

package chaos

import (
	"fmt"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/node"
	"github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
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
	t.Run("a limit of 1 is refused", func(t *testing.T) {
		tr := midBatch(t, leader, 4)
		tr.v.Queue("frail", brokertest.Type("quorum"), amqp.Table{"x-delivery-limit": 1})
		tr.v.Publish("", "frail", deadLetters(3)...)
		peek := tr.command("peek", "frail")
		peek.start()
		peek.exits(exitRefused).says("delivery limit 1 and several members")
		for _, d := range tr.v.Drain("frail", 3) {
			if d.Redelivered {
				t.Errorf("message %s was read", d.MessageId)
			}
		}
	})
	t.Run("a limit of 5 is refused with one return left", func(t *testing.T) {
		tr := midBatch(t, leader, 4)
		tr.v.Queue("worn", brokertest.Type("quorum"), amqp.Table{"x-delivery-limit": 5, "x-max-length": 100})
		tr.v.Publish("", "worn", deadLetters(3)...)
		tr.v.Return("worn", 3, 4)
		tr.command("peek", "worn").start().exits(exitRefused).says("only 1 return left")
		tr.v.Drain("worn", 3)
	})
	t.Run("a limit of 2 outlasts the node that was delivering", func(t *testing.T) {
		tr := midBatch(t, leader, 400)
		saveQueues(t, leader)
		tr.start(brokertest.Patience / 2)
		tr.mustArrive()
		killNode(t, leader, []*trial{tr})
		tr.verify()
	})
	tryRounds(t, leader, []*node.Node{opts.Join, other, leader}, leaderKilled)
}

// midBatch is a peek through the leader's node, held with most of its messages on their way.
func midBatch(t *testing.T, leader *node.Node, count int) *trial {
	j := findJob("renewing-peek,quorum")
	tr := &trial{job: j, fault: leaderKilled, count: count, at: j.moment(delivery, count/4), replicated: true}
	tr.prepare(t, leader, leader).awaitMembers(leader, 3)
	return tr
}

func tryRounds(t *testing.T, victim *node.Node, doors []*node.Node, f fault) {
	for round := range f.rounds {
		t.Run(fmt.Sprintf("%s/%d", f.name, round), func(t *testing.T) { tryNodeFault(t, victim, doors, f.jobs(), f) })
	}
}
