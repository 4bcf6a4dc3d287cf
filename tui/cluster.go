package tui

import (
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/opt"
	"github.com/bolthole-dev/bolthole/internal/view"
)

// describeCluster is always three lines: a heading, the nodes and the traffic.
func (a *shell) describeCluster() []line {
	l := a.live
	o := l.survey.Facts.Overview
	var ready, unacked sum[int64]
	var in, out sum[float64]
	for _, row := range l.queues {
		if row.isQueue() && row.kind != view.Stream {
			ready.add(row.ready)
			unacked.add(row.unacked)
			in.add(row.in)
			out.add(row.out)
		}
	}
	traffic := dotted(several(opt.Some(int64(l.total)), "queue"), ready.draw(figure, " ready"), unacked.draw(figure, " unacked"),
		in.draw(perSecond, "/s in"), out.draw(perSecond, "/s out"))
	if len(l.queues) < l.total {
		traffic = dim.f("Counting %s…", human.Plural(l.total, "queue"))
	} else if l.surveyed() && !o.Statistics {
		traffic = dotted(ready.draw(figure, " ready"), warning.of("no rates or consumers: the broker's statistics are off"))
	}
	return []line{join(gap(2), heading.of("CLUSTER"), dim.of(o.ClusterName)), cat(gap(2), describeNodes(l)), cat(gap(2), traffic)}
}

func describeNodes(l *live) line {
	nodes := l.survey.Facts.Nodes.Items
	if !l.surveyed() {
		return dim.of("…")
	} else if len(nodes) == 0 {
		return dim.of("nodes and alarms unknown: this user lacks the monitoring tag")
	}
	var up int
	var alarms []line
	var memory, disk opt.Opt[int64]
	for _, n := range nodes {
		if n.Running {
			up++
		}
		if n.MemoryAlarm {
			alarms = append(alarms, bad.of("✗ memory alarm on "+n.Name))
		}
		if n.DiskAlarm {
			alarms = append(alarms, bad.of("✗ disk alarm on "+n.Name))
		}
		if n.MemoryUsed.Known && n.MemoryLimit.Value > 0 {
			memory = opt.Some(max(memory.Value, 100*n.MemoryUsed.Value/n.MemoryLimit.Value))
		}
		if n.DiskFree.Known && (!disk.Known || n.DiskFree.Value < disk.Value) {
			disk = n.DiskFree
		}
	}
	state := good.f("✓ %s up", human.Plural(up, "node"))
	if up < len(nodes) {
		state = bad.f("✗ %d of %d nodes up", up, len(nodes))
	}
	if len(alarms) == 0 && !memory.Known {
		return dotted(state, dim.of("alarms unknown"))
	} else if len(alarms) == 0 {
		alarms = []line{good.of("no alarms")}
	}
	return dotted(state, dotted(alarms...), cat(dim.of("memory "), plain.of(memory.Format(human.Count)+"%"), dim.of(" of limit")),
		cat(dim.of("disk "), plain.of(disk.Format(human.Bytes)), dim.of(" free")))
}
