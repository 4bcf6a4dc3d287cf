package screen

import (
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/opt"
	"github.com/bolthole-dev/bolthole/internal/view"
	"github.com/bolthole-dev/bolthole/tui/internal/draw"
	"github.com/bolthole-dev/bolthole/tui/internal/live"
	"github.com/bolthole-dev/bolthole/tui/internal/shell"
)

// describeCluster is always three lines: a heading, the nodes and the traffic.
func describeCluster(ui *shell.Shell) []draw.Line {
	l := ui.Live
	o := l.Survey.Facts.Overview
	var ready, unacked draw.Sum[int64]
	var in, out draw.Sum[float64]
	for _, row := range l.Queues {
		if row.IsQueue() && row.Type != view.Stream {
			ready.Add(row.Ready)
			unacked.Add(row.Unacked)
			in.Add(row.In)
			out.Add(row.Out)
		}
	}
	traffic := draw.Dotted(draw.Several(opt.Some(int64(l.Total)), "queue"), ready.Draw(draw.Figure, " ready"),
		unacked.Draw(draw.Figure, " unacked"),
		in.Draw(draw.PerSecond, "/s in"), out.Draw(draw.PerSecond, "/s out"))
	if len(l.Queues) < l.Total {
		traffic = draw.Dim.Sprintf("Counting %s…", human.Plural(l.Total, "queue"))
	} else if l.Surveyed() && !o.Statistics {
		traffic = draw.Dotted(ready.Draw(draw.Figure, " ready"),
			draw.Warning.Of("no rates or consumers: the broker's statistics are off"))
	}
	return []draw.Line{
		draw.Join(draw.Gap(2), draw.Heading.Of("CLUSTER"), draw.Dim.Of(o.ClusterName)),
		draw.Cat(draw.Gap(2), describeNodes(l)), draw.Cat(draw.Gap(2), traffic),
	}
}

func describeNodes(l *live.Data) draw.Line {
	nodes := l.Survey.Facts.Nodes.Items
	if !l.Surveyed() {
		return draw.Dim.Of("…")
	} else if len(nodes) == 0 {
		return draw.Dim.Of("nodes and alarms unknown: this user lacks the monitoring tag")
	}
	var up int
	var alarms []draw.Line
	var memory, disk opt.Opt[int64]
	for _, n := range nodes {
		if n.Running {
			up++
		}
		if n.MemoryAlarm {
			alarms = append(alarms, draw.Bad.Of("✗ memory alarm on "+n.Name))
		}
		if n.DiskAlarm {
			alarms = append(alarms, draw.Bad.Of("✗ disk alarm on "+n.Name))
		}
		if n.MemoryUsed.Known && n.MemoryLimit.Value > 0 {
			memory = opt.Some(max(memory.Value, 100*n.MemoryUsed.Value/n.MemoryLimit.Value))
		}
		if n.DiskFree.Known && (!disk.Known || n.DiskFree.Value < disk.Value) {
			disk = n.DiskFree
		}
	}
	state := draw.Good.Sprintf("✓ %s up", human.Plural(up, "node"))
	if up < len(nodes) {
		state = draw.Bad.Sprintf("✗ %d of %d nodes up", up, len(nodes))
	}
	if len(alarms) == 0 && !memory.Known {
		return draw.Dotted(state, draw.Dim.Of("alarms unknown"))
	} else if len(alarms) == 0 {
		alarms = []draw.Line{draw.Good.Of("no alarms")}
	}
	return draw.Dotted(state, draw.Dotted(alarms...),
		draw.Cat(draw.Dim.Of("memory "), draw.Plain.Of(memory.Format(human.Count)+"%"), draw.Dim.Of(" of limit")),
		draw.Cat(draw.Dim.Of("disk "), draw.Plain.Of(disk.Format(human.Bytes)), draw.Dim.Of(" free")))
}
