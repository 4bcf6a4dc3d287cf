package doctor

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/human"
)

// memoryUser is something that takes a node's memory, and what to do if it takes the most.
type memoryUser struct {
	name     string
	prefixes []string // of the broker's categories
	advice   string
}

const drainQueues = "Drain the largest queues, and lower the prefetch of consumers that hold many unacked."

// The last entry takes every category that no other does.
var memoryUsers = []memoryUser{
	{"message bodies and other binaries", []string{"binary"}, drainQueues},
	{"classic queues", []string{"queue_", "msg_index"}, drainQueues},
	{"quorum queues", []string{"quorum_"}, drainQueues},
	{"streams", []string{"stream_"}, "Delete the streams that are not needed, or add memory."},
	{
		"connections and channels", []string{"connection_"},
		"Look for a client that opens connections or channels and never closes them.",
	},
	{"statistics", []string{"mgmt_db", "metrics"}, "Raise collect_statistics_interval, or keep fewer samples."},
	{"plugins", []string{"plugins"}, "Look at the plugins' clients, such as MQTT connections and shovels."},
	{"definitions", []string{"mnesia", "metadata_store"}, "Delete the queues and bindings that are not needed."},
	{
		"memory that the runtime keeps in reserve", []string{"allocated_unused", "reserved_unallocated"},
		"No queue holds most of it, so draining will not help: add memory, or run rabbitmqctl force_gc.",
	},
	{
		"the broker's own code and processes", []string{""},
		"No queue holds most of it, so the limit is too low for this node: raise it, or add memory.",
	},
}

// describeMemory adds what takes a node's memory, and the advice that follows from that.
func (e *run) describeMemory(d *draft, n mgmt.Node) {
	const shown = 3
	memory, _ := fetched(e, e.nodeMemory, named{"", n.Name})
	if len(memory.Categories) == 0 {
		d.advice("Drain the longest queues, or add memory.")
		return
	}
	bytes := map[string]int64{}
	for _, category := range memory.Categories {
		at := slices.IndexFunc(memoryUsers, func(u memoryUser) bool {
			return slices.ContainsFunc(u.prefixes, func(p string) bool { return strings.HasPrefix(category.Name, p) })
		})
		bytes[memoryUsers[at].name] += category.Bytes
	}
	largest := slices.Clone(memoryUsers)
	slices.SortStableFunc(largest, func(a, b memoryUser) int { return cmp.Compare(bytes[b.name], bytes[a.name]) })
	var users, queues []string
	for _, u := range largest[:shown] {
		users = append(users, fmt.Sprintf("%s (%s)", u.name, human.Bytes(bytes[u.name])))
	}
	d.evidence("Most goes to %s.", strings.Join(users, "; ")).advice("%s", largest[0].advice)
	for _, q := range memory.Queues[:min(shown, len(memory.Queues))] {
		if 100*q.Bytes >= n.MemoryUsed.Value {
			queues = append(queues, fmt.Sprintf("%s in vhost %s (%s)", q.Name, q.Vhost, human.Bytes(q.Bytes)))
		}
	}
	if len(queues) > 0 {
		d.evidence("Among queues, most goes to %s.", nameList(queues))
	}
}
