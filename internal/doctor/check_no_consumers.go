package doctor

import (
	"slices"
	"time"

	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/opt"
	"github.com/bolthole-dev/bolthole/internal/topology"
)

// noConsumers reports work queues whose messages nobody takes.
func noConsumers(v *vhostRun) {
	for q := range v.unexplained() {
		// The count of consumers can trail the count of messages. An unacked message proves that there is one.
		if q.role != topology.Work || q.Consumers != opt.Some[int64](0) || len(q.consumers) > 0 || q.Unacked.Value > 0 {
			continue
		}
		history := v.historyIfAny(q)
		// Dead letters, and publishes over AMQP 1.0 or MQTT, arrive uncounted.
		// A rise from zero is left out, since a restart of the broker looks the same.
		nonEmpty := lasted(func(age time.Duration) bool { return history.Ready.Ago(age) > 0 })
		arrived := max(history.Published.Gain(mgmt.HistoryLength), history.Ready.Gain(nonEmpty))
		expiring := q.MessageTTL.Set() &&
			history.Published.Gain(recently) > history.Delivered.Gain(recently)+history.AutoAcked.Gain(recently)
		// An application may take its messages with basic.get. A peek does too, but acks none.
		polled := history.Polled.Gain(recently) > 0 && history.Acked.Gain(recently)+history.AutoAcked.Gain(recently) > 0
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
		if left := min(history.Acked.Still(), history.AutoAcked.Still()); left < mgmt.HistoryLength {
			d.evidence("A message was last taken about %s ago.", human.Duration(left+mgmt.SampleStep))
		}
		if q.MessageTTL.Set() {
			d.evidence("Each expires after %s.", human.Duration(q.MessageTTL.Value))
		}
		if again := history.Redelivered.Gain(history.Acked.Still()); again > 0 {
			d.evidence("Since the last ack it has redelivered %s times: a consumer has come and gone, or someone has "+
				"looked.", human.Count(again))
		}
		v.adviseOnAbsence(d, q)
		v.fixByDescribing(d, q.Name)
	}
}

// adviseOnAbsence says who should be reading a queue, which is not always an application's consumer.
func (v *vhostRun) adviseOnAbsence(d *draft, q *queue) {
	shovels := v.possibleShovels(q)
	switch client := q.mqttClient(); {
	case client != "":
		d.Severity = warningIf(q.Ready.Value >= manyReady)
		d.causedInCluster("mqtt").summary("%s kept for an offline MQTT client", human.Count(q.Ready.Value)).
			evidence("It is the persistent session of MQTT client %s, which is not connected.", client).
			advice("The client gets them when it reconnects. If it has gone for good, connect once with its ID and " +
				"a clean session, or let sessions expire.")
	case q.Arguments["x-internal-purpose"] == "federation":
		d.summary("%s kept for a federation link", human.Count(q.Ready.Value)).
			advice("A downstream broker's federation link should read it: run doctor there. If that broker has gone " +
				"for good, delete this queue, and give upstreams an expires.")
	case len(shovels) > 0:
		d.advice("Shovel %s may be meant to read it, and is not known to run: look there first.", nameList(shovels))
	case slices.ContainsFunc(v.Out(topology.QueueNode(q.Name)), isFederation):
		d.advice("A federation link takes from it only while the downstream queue has idle consumers. Start a " +
			"consumer there or here.")
	default:
		d.advice("Start its consumer. If nothing should read it any more, unbind it.")
		if len(v.run.Movers.Unknown) > 0 {
			d.advice("If a shovel or a federation link should read it, ask for its state, which is not shown here.")
		}
	}
}
