package doctor

import (
	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/topology"
)

// nearMaxLength reports queues at or near their length or size limit, with the reason that they filled up.
func nearMaxLength(v *vhostExam) {
	for q := range v.unexplained() {
		if q.MaxBytes.Set() && !q.ReadyBytes.Known {
			v.skip("the broker does not show the size of some queues")
		}
		f := q.fullness()
		if !f.nearlyFull() || f.limit == 1 || v.limitExplained[q.Name] { // a queue of one keeps the latest value
			continue
		}
		v.limitExplained[q.Name] = true
		fate, loses := q.whenFull()
		d := v.aboutQueue(criticalIf(f.share() >= 1 && loses), q).
			summary("%s full: %s of %s", percent(f.used, f.limit), f.write(f.used), f.write(f.limit)).
			evidence("Its %s is %s, from %s, and it holds %s ready. When it is full, %s.", f.key, f.write(f.limit),
				q.setBy(f.source), f.write(f.used), fate)
		if q.role == topology.Work && q.Consumers.Known {
			v.backlogExplained[q.Name] = true
			d.evidence("It has %s.", human.Plural(q.Consumers.Value, "consumer")).advice("Get consumers to drain it.")
		}
		if command, ok := v.queuePolicy(q, table{f.key: 2 * f.limit}); ok && q.yieldsToPolicy(f.key, f.source) {
			d.fix("doubles the limit for this queue", command)
		} else if d.advice("No policy of yours can raise this limit."); !q.lacksDLX() ||
			q.Overflow.Value == mgmt.RejectPublish || !v.park(d, q, ".dlq") {
			v.describe(d, q.Name)
		}
	}
}

func (q *queue) whenFull() (fate string, loses bool) {
	switch dlx := q.DeadLetterExchange.Set(); {
	case q.Overflow.Value == mgmt.DropHead && dlx:
		return "each new message pushes the oldest out to the dead-letter exchange", false
	case q.Overflow.Value == mgmt.DropHead:
		return "each new message deletes the oldest", true
	case q.Overflow.Value == mgmt.RejectPublishDLX && dlx:
		return "new messages are refused and dead-lettered", false
	}
	return "new messages are refused, which only a publisher with confirms learns of", true
}
