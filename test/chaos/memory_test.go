//go:build linux

package chaos

import (
	"fmt"
	"strings"
	"testing"

	rabbithole "github.com/michaelklishin/rabbit-hole/v3"

	bt "github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

// leaveSpare lowers the watermark to so much above what the node uses, until the test ends.
func (l *looker) leaveSpare(bytes int) {
	reported := func() rabbithole.NodeInfo {
		nodes, err := l.Admin.ListNodes()
		bt.Must(l.t, err)
		return nodes[0]
	}
	before := reported()
	l.t.Cleanup(func() {
		ctl(l.t, l.node, memory.command, memory.cleared)
		bt.Eventually(l.t, "the watermark is back", func() bool { return reported().MemLimit >= before.MemLimit/2 })
	})
	// The node's own figure is current, and the API's is not.
	limit, err := l.node.Ctl(l.t.Context(), "eval", fmt.Sprintf("Limit = vm_memory_monitor:get_process_memory() + %d, "+
		"vm_memory_monitor:set_vm_memory_high_watermark({absolute, Limit}), Limit.", bytes))
	bt.Must(l.t, err)
	bt.Eventually(l.t, "the watermark is reported", func() bool {
		return fmt.Sprint(reported().MemLimit) == strings.TrimSpace(limit)
	})
}

func TestADeepReadStopsShortOfTheWatermark(t *testing.T) {
	const count = 30_000 // holding them all would take over 200 MiB
	l := newLooker(t)
	l.Queue(sourceQueue)
	l.Publish("", sourceQueue, deadLetters(count)...)
	l.leaveSpare(150 << 20)
	p := l.run("peek", sourceQueue, "--group-by", "origin", "--scan", fmt.Sprint(count))
	p.exits(exitPartial).says("partial scan", "to spare", "--rotate")
	if alarms, err := l.Admin.HealthCheckAlarms(); err != nil || !alarms.Ok() {
		t.Errorf("afterwards the broker has %+v, %v", alarms, err)
	}
	l.WaitDepth(sourceQueue, count)
}

func TestUnderAnAlarmAReadHoldsLittleAndADropStillWorks(t *testing.T) {
	const count = 3000
	l := newLooker(t)
	l.Queue(sourceQueue)
	l.Publish("", sourceQueue, deadLetters(count)...)
	defer memory.raise(t, l.node)()
	bt.Eventually(t, "the alarm is raised", func() bool {
		alarms, _ := l.Admin.HealthCheckAlarms()
		return len(alarms.Alarms) > 0
	})
	l.run("peek", sourceQueue).exits(exitDone)
	l.run("peek", sourceQueue, "--group-by", "origin").exits(exitPartial).says("partial scan", "memory alarm")
	l.run("drop", sourceQueue, "--yes").exits(exitDone)
	l.WaitDepth(sourceQueue, 0)
}
