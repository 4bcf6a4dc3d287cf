package doctor

import (
	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/topology"
)

// transientMessages reports durable queues that hold messages which a restart
// would lose. It goes by the broker's counts, so an empty queue shows nothing.
func transientMessages(v *vhostRun) {
	for q := range v.each(func(q *queue) bool {
		return mayHoldTransient(*q.Queue) && !q.temporary() && q.mqttClient() == ""
	}) {
		// The two counts are from different moments, so on a queue that moves they differ anyway.
		transient := q.Messages().Value
		if q.Persistent.Value > 0 || q.Bytes.Value == 0 {
			history, _ := v.history(q)
			// Only the count of bytes is exact. It misses empty bodies, so the count of messages is used for
			// those, provided that the queue stands still.
			bodiless := q.Persistent.Value == 0 &&
				min(history.Ready.Still(), history.Unacked.Still()) >= 2*mgmt.SampleStep
			transient = history.Transient
			if history.TransientBytes <= 0 && !bodiless {
				continue
			}
		}
		if transient <= 0 {
			continue
		}
		d := v.aboutQueue(Warning, q).causedBy(v.firstExchange(q)).
			summary("%s would not survive a restart", messages(transient)).
			evidence("The queue is durable, but %s of its %s came as transient.", human.Count(transient),
				messages(transient+q.Persistent.Value)).
			advice("Publish with delivery mode 2, and with confirms.").
			fix("only saves a copy of the messages, for import after a restart", v.exportCommand(q))
		d.size = transient
	}
}

func mayHoldTransient(q mgmt.Queue) bool {
	return q.Type == mgmt.Classic && q.Durable && q.Persistent.Known && q.Persistent.Value < q.Messages().Value
}

// firstExchange names the exchange by which a queue's messages were first published,
// as far as bindings tell. Queues that share it share their publishers.
func (v *vhostRun) firstExchange(q *queue) string {
	name := q.Name
	if sources := v.Sources(name); q.role != topology.Work && len(sources) > 0 {
		name = sources[0]
	}
	if bindings := v.BindingsTo(topology.QueueNode(name)); len(bindings) > 0 {
		return "exchange " + bindings[0].Source
	}
	return "queue " + name
}
