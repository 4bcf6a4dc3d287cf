package doctor

import (
	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/topology"
)

// nearMaxLength reports queues at or near their length or size limit, with the reason that they filled up.
func nearMaxLength(v *vhostRun) {
	for q := range v.unexplained() {
		if q.MaxBytes.Set() && !q.ReadyBytes.Known {
			v.skip("the broker does not show the size of some queues")
		}
		f := v.Fullness(q.Name)
		// A queue of one keeps the latest value, and a queue of none passes on only what a consumer can take at once.
		if f.Share() < nearlyFull || f.Most <= 1 || v.limitExplained[q.Name] {
			continue
		}
		v.limitExplained[q.Name] = true
		d := v.aboutQueue(criticalIf(f.Share() >= 1 && f.Outcome != topology.DeadLettered), q).
			summary("%s full: %s of %s", percent(f.Used, f.Most), f.Format(f.Used), f.Format(f.Most)).
			evidence("Its %s is %s, from %s, and %s count towards it. When it is full, %s.", f.Key, f.Format(f.Most),
				q.setBy(f.Source), f.Format(f.Used), v.WhenFull(q.Name))
		if f.Outcome == topology.Refused && q.role == topology.DeadLetterQueue && len(v.DeadLetterSources(q.Name)) > 0 {
			// dlq-drops has found that none of its sources loses what it refuses.
			d.Severity = criticalIf(f.Share() >= 1 && q.Publish.Total.Value > 0)
			d.evidence("That loses no dead letter: a source with at-least-once dead-lettering holds it back.")
			if q.Type == mgmt.Quorum {
				d.evidence("From any other, a quorum queue takes it in spite of the limit.")
			}
			d.advice("Redrive or drop what it holds.")
		}
		if q.role == topology.Work && q.Consumers.Known {
			v.backlogExplained[q.Name] = true
			d.evidence("It has %s.", human.Plural(q.Consumers.Value, "consumer")).advice("Get consumers to drain it.")
		}
		if policy, newLimit, ok := v.raisingPolicy(q, f.Used); ok {
			d.repair("raises the limit for this queue to "+newLimit, policy)
			continue
		}
		d.advice("No policy of yours can raise this limit.")
		if !q.lacksDLX() || q.Overflow.Value == mgmt.RejectPublish || !v.fixByParking(d, q, ".dlq") {
			v.fixByDescribing(d, q.Name)
		}
	}
}
