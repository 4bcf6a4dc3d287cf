package doctor

import (
	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/opt"
	"github.com/bolthole-dev/bolthole/internal/topology"
)

// noConsumers reports work queues whose messages nobody takes.
func noConsumers(v *vhostExam) {
	for q := range v.unexplained() {
		// The count of consumers can trail the count of messages. Whoever holds one unacked is there.
		if q.role != topology.Work || q.Consumers != opt.Some[int64](0) || len(q.consumers) > 0 || q.Unacked.Value > 0 {
			continue
		}
		past := v.pastIfAny(q)
		arrived := past.Published.Gain(mgmt.HistoryLength)
		expiring := q.MessageTTL.Set() &&
			past.Published.Gain(recently) > past.Delivered.Gain(recently)+past.AutoAcked.Gain(recently)
		// An application may take its messages with basic.get. A peek does too, but acks none.
		polled := past.Polled.Gain(recently) > 0 && past.Acked.Gain(recently)+past.AutoAcked.Gain(recently) > 0
		if q.Ready.Value == 0 && !expiring || polled {
			continue
		}
		d := v.explain(criticalIf(arrived > 0 || q.Publish.Rate.Value > 0), q).
			summary("%s ready and no consumer", human.Count(q.Ready.Value)).
			evidence("It has %s ready and 0 consumers.", messages(q.Ready.Value))
		if q.Ready.Value == 0 {
			d.summary("no consumer, so its messages expire")
		}
		if arrived > 0 {
			d.evidence("In the last %s, %s arrived.", human.Duration(mgmt.HistoryLength), messages(arrived))
		}
		if left := min(past.Acked.Still(), past.AutoAcked.Still()); left < mgmt.HistoryLength {
			d.evidence("A message was last taken about %s ago.", human.Duration(left+mgmt.SampleStep))
		}
		if q.MessageTTL.Set() {
			d.evidence("Each expires after %s.", human.Duration(q.MessageTTL.Value))
		}
		v.describe(d.advice("Start its consumer. If nothing should read it any more, unbind it."), q.Name)
	}
}
