//go:build linux

package chaos

import (
	"fmt"

	"github.com/bolthole-dev/bolthole/internal/node"
	"github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

func (tr *trial) awaitMembers(leader *node.Node, members int) {
	for _, queue := range []string{sourceQueue, targetQueue} {
		brokertest.Eventually(tr.t, queue+" is on every node, and led by the victim", func() bool {
			q, err := tr.v.Admin.GetQueue(tr.v.Name, queue)
			return err == nil && q.Leader == leader.Name && len(q.Online) == members
		})
	}
}

// freeStranded reports whether the source still counts a consumer of the node
// that died, and if so makes it elect a leader. Until then RabbitMQ keeps what
// a cancelled consumer held unacked, even when the node is back.
func (tr *trial) freeStranded() bool {
	tr.v.Reconnect()
	counts, err := tr.v.Ch.QueueDeclarePassive(sourceQueue, true, false, false, false, nil)
	brokertest.Must(tr.t, err)
	if counts.Consumers == 0 {
		return false
	}
	tr.run.says("rabbitmq-queues delete_member")
	q, err := tr.v.Admin.GetQueue(tr.v.Name, sourceQueue)
	brokertest.Must(tr.t, err)
	tr.v.Shell(fmt.Sprintf(
		"rabbitmq-queues delete_member -p %[1]s %[2]s %[3]s && rabbitmq-queues add_member -p %[1]s %[2]s %[3]s",
		tr.v.Name, sourceQueue, q.Leader))
	return true
}
