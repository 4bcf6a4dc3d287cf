package doctor

import (
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/topology"
)

// deadLettersWaiting reports dead-letter queues that hold messages which no application takes.
func deadLettersWaiting(v *vhostRun) {
	for q := range v.unexplained() {
		count := q.Ready.Value + q.Unacked.Value // A peek holds them unacked.
		if q.role != topology.DeadLetterQueue || count == 0 || len(q.consumers) > 0 && q.Ready.Value == 0 {
			continue
		}
		letters, sources := human.Plural(count, "dead letter"), v.Sources(q.Name)
		d := v.aboutQueue(Warning, q).summary("%s", letters).
			advice("Repair what made them fail, then redrive them, or drop those that can never succeed.")
		if peek := v.commandAbout("peek", q.Name, "--group-by", "error"); len(sources) == 0 {
			d.evidence("It holds %s.", letters).fix("only groups them by error", peek)
		} else {
			d.evidence("It holds %s from %s.", letters, nameList(sources)).
				fix("groups them by error and shows the plan of a redrive, without moving any", peek,
					v.commandAbout("redrive", q.Name, "--dry-run"))
		}
		history := v.historyIfAny(q)
		if gain := history.Ready.Gain(recently) + history.Unacked.Gain(recently); gain > 0 {
			d.summary("%s, +%s in a minute", letters, human.Count(gain)).
				evidence("It has grown by %s in the last minute.", human.Count(gain))
		}
	}
}
