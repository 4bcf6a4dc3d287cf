package doctor

import (
	"slices"
	"strings"

	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/safe"
)

// safeMembers is the fewest members that survive the loss of one.
const safeMembers = 3

// quorumAtRisk reports replicated queues that have lost their majority, or
// would with one more failure. A queue that still works without a node already
// reported as lost is part of that node's finding.
func quorumAtRisk(v *vhostRun) {
	for q := range v.each(func(q *queue) bool { return q.Type == mgmt.Quorum || q.Type == mgmt.Stream }) {
		if q.Members == nil || q.Online == nil {
			v.skip("the broker does not show which members of some queues are online")
			continue
		}
		// The figures of a queue without a leader are as they were when it last had one.
		offline := slices.DeleteFunc(sorted(q.Members), func(node string) bool {
			return slices.Contains(q.Online, node) && !v.isDown(node)
		})
		online, majority := len(q.Members)-len(offline), len(q.Members)/2+1
		unexplained := slices.ContainsFunc(offline, func(node string) bool { return !v.reportedNodes[node] })
		switch {
		case online < majority || online == majority && unexplained:
			v.membersOffline(q, offline, online < majority)
		case len(offline) == 0 && len(q.Members) < safeMembers && len(v.Nodes.Items) >= safeMembers:
			v.tooFewMembers(q)
		}
	}
}

func (e *run) isDown(node string) bool {
	return slices.ContainsFunc(e.Nodes.Items, func(n mgmt.Node) bool { return n.Name == node && !n.Running })
}

func (v *vhostRun) membersOffline(q *queue, offline []string, lost bool) {
	online, state := len(q.Members)-len(offline), "one failure from unavailable"
	if lost {
		state = "unavailable"
		v.backlogExplained[q.Name] = true
	}
	tool, status := "rabbitmq-queues", "quorum_status"
	if q.Type == mgmt.Stream {
		tool, status = "rabbitmq-streams", "stream_status"
	}
	v.aboutQueue(criticalIf(lost), q).causedInCluster(state+strings.Join(offline, " ")).
		summary("%s: %d of %d online", state, online, len(q.Members)).
		evidence("It needs %d of its %d members to work, and has %d. Offline: %s.", len(q.Members)/2+1, len(q.Members),
			online, nameList(offline)).
		advice("Start or restart the nodes of the offline members, and stop no other. Do not delete the queue: its "+
			"messages are still on their disks.").
		fix("only shows the state of each member", safe.Command(tool, status, "--vhost", v.vhost, "--", q.Name))
}

func (v *vhostRun) tooFewMembers(q *queue) {
	tool, add := "rabbitmq-queues", "add_member"
	if q.Type == mgmt.Stream {
		tool, add = "rabbitmq-streams", "add_replica"
	}
	var commands []string
	for _, n := range v.Nodes.Items {
		if n.Running && !n.Draining && !slices.Contains(q.Members, n.Name) &&
			len(q.Members)+len(commands) < safeMembers {
			commands = append(commands, safe.Command(tool, add, "--vhost", v.vhost, "--", q.Name, n.Name))
		}
	}
	d := v.aboutQueue(Warning, q).causedInCluster(strings.Join(sorted(q.Members), " ")).
		summary("only %s in a cluster of %d", human.Plural(len(q.Members), "member"), len(v.Nodes.Items)).
		evidence("It lives on %s, and is unavailable as soon as one of its members is. It takes %d to survive a "+
			"failure.", nameList(sorted(q.Members)), safeMembers).
		advice("A queue gets its members when it is declared, and none from nodes that join later.")
	d.fix("adds members on other nodes, which copies its messages there", commands...)
	if len(commands) == 0 {
		d.Advice = "Add members once the other nodes are back in service."
		v.fixByDescribing(d, q.Name)
	}
}
