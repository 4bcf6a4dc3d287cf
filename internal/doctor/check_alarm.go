package doctor

import (
	"cmp"

	"github.com/bolthole-dev/bolthole/internal/human"
)

// alarm reports memory and disk alarms, with the publishers that they block.
func alarm(e *run) {
	for _, n := range e.Nodes.Items {
		if n.MemoryAlarm {
			used := n.MemoryUsed.Value
			d := e.raiseAlarm(n.Name, "memory").
				evidence("It uses %s of memory, and the limit is %s.", human.Bytes(used),
					human.Bytes(n.MemoryLimit.Value))
			e.describeMemory(d, n)
			d.fix("raises the limit to a quarter above what is in use, until the next restart; check first that "+
				"the host has that much",
				onNode(n.Name, "set_vm_memory_high_watermark", "absolute", toJSON(used+used/4)))
		}
		if n.DiskAlarm {
			free := n.DiskFree.Value
			e.raiseAlarm(n.Name, "disk").
				evidence("Its disk has %s free, and it wants %s.", human.Bytes(free), human.Bytes(n.DiskLimit.Value)).
				advice("Free some space or grow the disk: a node whose disk fills up stops.").
				fix("buys time by letting it use half of what is left, until the next restart",
					onNode(n.Name, "set_disk_free_limit", toJSON(free/2)))
		}
	}
	switch {
	case e.alarmRaised || e.nodesTellAlarms():
	case !e.alarmed.Known:
		e.skip("neither the nodes' figures nor their health check could be read")
	case e.alarmed.Value:
		e.raiseAlarm(cmp.Or(e.Overview.ClusterName, "cluster"), "resource").
			evidence("The cluster's health check fails; which node lacks memory or disk is not shown to this login.").
			fix("names the node and the resource", "rabbitmq-diagnostics alarms")
	}
}

func (e *run) raiseAlarm(node, resource string) *draft {
	e.alarmRaised = true
	d := e.report(Critical, OfNode, node).summary("%s alarm blocks every publisher", resource).
		evidence("An alarm on one node blocks publishing on all of them.")
	if blocked := e.connectionsIn("blocked"); len(blocked) > 0 {
		d.evidence("Blocked so far: %s, from %s.", human.Plural(len(blocked), "connection"), connectionLabels(blocked))
	}
	return d
}
