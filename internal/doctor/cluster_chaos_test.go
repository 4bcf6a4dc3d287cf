//go:build chaos

package doctor_test

import (
	"fmt"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/node"
	"github.com/bolthole-dev/bolthole/internal/safe"
	"github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

func startCluster(t *testing.T, advanced string) (*clinic, []*node.Node) {
	nodes := []*node.Node{brokertest.StartNode(t, node.Options{Config: node.FastStats, Advanced: advanced})}
	for range 2 {
		nodes = append(nodes, brokertest.StartNode(t, node.Options{
			Config: node.FastStats, Advanced: advanced, Join: nodes[0],
		}))
	}
	return newClinic(t, brokertest.On(nodes[0])), nodes
}

func (c *clinic) waitForMembers(queue string, online int) {
	c.t.Helper()
	brokertest.Eventually(c.t, fmt.Sprint(queue, " has ", online, " members online"), func() bool {
		q, err := mgmt.Of(c.client).Queue(c.t.Context(), queue)
		return err == nil && len(q.Online) == online
	})
}

func TestChaosClusterLosesMembers(t *testing.T) {
	c, nodes := startCluster(t, "")
	quorum, third := brokertest.Type("quorum"), nodes[2]
	for _, queue := range []string{"a", "b"} {
		c.Queue(queue, quorum)
		c.waitForMembers(queue, 3)
	}
	c.findsNothing()

	t.Log("a queue that was declared with one member")
	c.Queue("small", quorum, amqp.Table{"x-quorum-initial-group-size": 1})
	c.cures(c.finds("warning quorum-at-risk small", saying("only 1 member in a cluster of 3")))
	c.waitForMembers("small", 3)

	t.Log("a member that has stopped on a running node")
	member := fmt.Sprintf(
		`{ok, Q} = rabbit_amqqueue:lookup(rabbit_misc:r(<<"%s">>, queue, <<"a">>)), {Name, _} = amqqueue:get_pid(Q), `,
		c.Name)
	c.ctl(third, "eval", member+"ra:stop_server(quorum_queues, {Name, node()}).")
	c.shows(c.finds("warning quorum-at-risk a", saying("2 of 3 online", "Offline: "+third.Name)), "leader")
	c.ctl(third, "eval", member+"ra:restart_server(quorum_queues, {Name, node()}).")
	c.findsNothing()

	t.Log("a node that is down is one finding, however many queues it leaves exposed")
	c.ctl(third, "stop_app")
	c.cures(c.finds("critical node-down "+third.Name,
		saying("2 of 3 nodes running", "3 replicated queues had a member on it")))
	c.findsNothing()

	t.Log("a queue that loses its majority with the node")
	c.Shell(safe.Command("rabbitmq-queues", "delete_member", "--vhost", c.Name, "small", nodes[1].Name))
	c.waitForMembers("small", 2)
	third.Kill()
	c.finds("critical quorum-at-risk small", saying("unavailable: 1 of 2 online"), "critical node-down "+third.Name)
}

func TestChaosPartition(t *testing.T) {
	// Only Mnesia goes on apart after a split. It is the default store before 4.2.
	mnesia := ""
	if brokertest.New(t).AtLeast(4, 2) {
		mnesia = "[{rabbit, [{forced_feature_flags_on_init, {rel, [], [khepri_db]}}]}]."
	}
	c, nodes := startCluster(t, mnesia)
	// Its name does not begin with "ok.": between the mending and the report of the split, it does lack a member.
	c.Queue("work", brokertest.Type("quorum"))
	c.waitForMembers("work", 3)
	c.findsNothing()

	// With the wrong cookie for its peers the third node cannot reconnect until it is given the right one.
	third, peers := nodes[2], fmt.Sprintf("Peers = ['%s', '%s']", nodes[0].Name, nodes[1].Name)
	c.ctl(third, "eval", fmt.Sprintf(
		`%s, [erlang:set_cookie(P, apart) || P <- Peers], [erlang:disconnect_node(P) || P <- Peers].`, peers))
	c.finds("critical node-down "+third.Name, nil)
	c.ctl(third, "eval", fmt.Sprintf(
		`%s, [erlang:set_cookie(P, erlang:get_cookie()) || P <- Peers], [net_adm:ping(P) || P <- Peers].`, peers))
	c.cures(c.finds("critical partition "+third.Name, saying("1 of 3 nodes split", "is apart from")))
	c.waitForMembers("work", 3) // the node is back before its member of the queue is
	c.findsNothing()
}
