package doctor

import (
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/topology"
)

// deadLettersWaiting reports dead-letter queues that hold messages which no application takes.
func deadLettersWaiting(v *vhostExam) {
	for q := range v.unexplained() {
		count := q.Ready.Value + q.Unacked.Value // a peek holds them unacked
		if q.role != topology.DeadLetterQueue || count == 0 || len(q.consumers) > 0 && q.Ready.Value == 0 {
			continue
		}
		d := v.aboutQueue(Warning, q).summary("%s", human.Plural(count, "dead letter")).evidence("It holds %s", human.Plural(count, "dead letter"))
		if sources := v.Sources(q.Name); len(sources) > 0 {
			d.evidence("from %s", some(sources))
		}
		d.Evidence += "."
		if past := v.pastIfAny(q); len(past.Ready) > 1 && past.Ready.Gain(recently)+past.Unacked.Gain(recently) > 0 {
			gain := past.Ready.Gain(recently) + past.Unacked.Gain(recently)
			d.summary("%s, +%s in a minute", human.Plural(count, "dead letter"), human.Count(gain)).evidence("%s of them came in the last minute.", human.Count(gain))
		}
		d.advice("Repair what made them fail, then redrive them, or drop those that can never succeed.").
			fix("groups them by error and shows the plan of a redrive, without moving any",
				v.bolthole("peek", q.Name, "--group-by", "error"), v.bolthole("redrive", q.Name, "--dry-run"))
	}
}
