package doctor

import (
	"fmt"
	"time"

	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/topology"
)

// manyRedeliveries is the fewest redeliveries without an ack, within the patience, that count as a storm.
const manyRedeliveries = 20

// redeliveryStorm reports queues whose messages are requeued over and over.
// After a consumer's crash they are redelivered too, but once, and then acked.
func redeliveryStorm(v *vhostRun) {
	for q := range v.unexplained() {
		if q.Redeliver.Total.Value < leastRounds || q.role == topology.DeadLetterQueue && len(q.consumers) == 0 {
			continue // What reads a dead-letter queue and puts everything back is a peek.
		}
		history, ok := v.history(q)
		loop := redeliveries{history.Redelivered.Gain(v.patience), history.Acked.Gain(v.patience), v.patience}
		fruitless := min(loop.count, history.Delivered.Gain(v.patience)-loop.acked-history.Unacked.Now())
		rate := perSecond(history.Redelivered.Rate(2 * mgmt.SampleStep))
		if fruitless < manyRedeliveries || !keepsRising(history.Redelivered) {
			// A consumer that waits before each requeue makes few redeliveries, and gets just as little done.
			loop = v.redeliveryLoop(history)
			if !ok || loop.count == 0 || loop.acked > 0 || len(q.consumers) == 0 || q.role != topology.Work {
				continue
			}
			rate = perSecond(history.Redelivered.Rate(loop.span))
		}
		d := v.explain(criticalIf(loop.acked == 0 && q.Ready.Value > 0), q).
			summary("%s redelivered, over and over", rate).
			evidence("In the last %s it redelivered %s times and got %s, with %s ready. A consumer requeues what it "+
				"cannot handle, or dies on it.",
				human.Duration(loop.span), human.Count(loop.count), human.Plural(loop.acked, "ack"),
				human.Count(q.Ready.Value)).
			advice("Have the consumer reject such a message without requeue.")
		v.boundRedeliveries(d, q)
	}
}

// keepsRising tells a steady climb from one step, though the broker's figures can skip a sample.
func keepsRising(counter mgmt.Series) bool {
	rises, newer := 0, counter.Now()
	for age := time.Duration(0); age < 4*mgmt.SampleStep; age += mgmt.SampleStep {
		if older := counter.Ago(age); older < newer {
			rises++
			newer = older
		}
	}
	return rises >= 3
}

func (v *vhostRun) boundRedeliveries(d *draft, q *queue) {
	const attempts = 20
	if q.Type != mgmt.Quorum {
		d.advice("A classic queue has no delivery limit to end this; a quorum queue has.")
	}
	unbounded := q.Type == mgmt.Quorum && !q.DeliveryLimit.Set() && q.Arguments["x-delivery-limit"] == nil
	also := table{}
	if unbounded {
		also["delivery-limit"] = attempts
	}
	if q.lacksDLX() && v.fixByParkingWith(d.advice("Without a dead-letter exchange a rejected message is lost."),
		q, ".dlq", also) {
		if d.Eases = !unbounded; unbounded {
			d.advice("A message goes there after %d returns.", attempts)
		}
	} else if policy, ok := v.queuePolicy(q, also); ok && unbounded && len(v.DeadLetterRoute(q.Name).Queues) > 0 {
		d.repair(fmt.Sprintf("dead-letters a message after %d returns", attempts), policy)
	} else {
		v.fixByDescribing(d, q.Name)
	}
}
