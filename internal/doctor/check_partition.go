package doctor

import (
	"slices"
	"strings"

	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
)

// partition reports nodes that ran apart and have not been reunited. Only the
// Mnesia metadata store records this; under Khepri a node that is cut off looks down.
func partition(e *run) {
	var worst mgmt.Node // The node that has lost the most peers is in the minority.
	var views []string
	for _, n := range e.Nodes.Items {
		if len(n.Partitions) > 0 {
			views = append(views, n.Name+" is apart from "+nameList(n.Partitions))
		}
		for _, peer := range n.Partitions {
			e.reportedNodes[peer] = true
		}
		if len(n.Partitions) > len(worst.Partitions) {
			worst = n
		}
	}
	if len(views) == 0 {
		return
	}
	minority := worst.Partitions
	if 2*len(minority) > len(e.Nodes.Items) {
		minority = nil
		for _, n := range e.Nodes.Items {
			if !slices.Contains(worst.Partitions, n.Name) {
				minority = append(minority, n.Name)
			}
		}
	}
	var restart []string
	for _, step := range []string{"stop_app", "start_app"} {
		for _, node := range minority {
			restart = append(restart, onNode(node, step))
			e.reportedNodes[node] = true
		}
	}
	d := e.report(Critical, OfNode, minority[0]).
		summary("%d of %d nodes split from the cluster", len(minority), len(e.Nodes.Items)).
		evidence("%s. Each side goes on alone, with its own queues and bindings.", strings.Join(views, "; ")).
		advice("Repair the network, then restart the side that you trust less.").
		fix("restarts the smaller side, which loses what changed there since the split", restart...)
	d.Also = append(d.Also, minority[1:]...)
}
