package doctor

import (
	"slices"

	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/human"
)

// nodeDown reports each stopped node, with the queues that suffer from it.
func nodeDown(e *run) {
	running := 0
	for _, n := range e.Nodes.Items {
		if n.Running {
			running++
		}
	}
	for _, n := range e.Nodes.Items {
		if n.Running || e.reportedNodes[n.Name] {
			continue
		}
		e.reportedNodes[n.Name] = true
		unavailable, exposed := e.queuesOn(n.Name)
		d := e.report(Critical, OfNode, n.Name).
			summary("down; %d of %d nodes running", running, len(e.Nodes.Items)).
			evidence("%s, which answered, sees %d of %d nodes running.", e.Overview.Node, running, len(e.Nodes.Items))
		if len(unavailable) > 0 {
			d.evidence("Classic queues that live on it are unavailable: %s.", nameList(unavailable))
		}
		if len(exposed) > 0 {
			d.evidence("%s had a member on it: %s.", human.Plural(len(exposed), "replicated queue"), nameList(exposed)).
				advice("Stop no other node until it is back: those queues could lose their majority.")
		}
		d.advice("If its process has ended, start the service on its host. If it runs, look at the network.").
			fix("starts RabbitMQ in a process that is still there", onNode(n.Name, "start_app"))
	}
}

func (e *run) queuesOn(node string) (classic, replicated []string) {
	for _, t := range e.Topologies {
		for _, q := range t.Queues() {
			if slices.Contains(q.Members, node) {
				replicated = append(replicated, q.Name)
			} else if q.Node == node && q.Type == mgmt.Classic {
				classic = append(classic, q.Name)
			}
		}
	}
	slices.Sort(classic)
	slices.Sort(replicated)
	return classic, replicated
}
