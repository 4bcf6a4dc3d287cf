package doctor

import (
	"slices"
	"time"

	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/topology"
)

// A loop takes redeliveries in this many samples, and more where other messages are acked meanwhile.
const (
	leastRounds         = 4
	leastRoundsWithAcks = 6
)

// crashLoop reports consumers that take messages, go away without acking them, and come back for the same ones. It
// goes by the queue's history, since such a consumer is seldom connected at the moment of a look.
func crashLoop(v *vhostRun) {
	for q := range v.unexplained() {
		if q.role != topology.Work || !mayLoop(*q.Queue) {
			continue
		}
		history, ok := v.history(q)
		loop := v.redeliveryLoop(history)
		// The management UI looks with basic.get.
		if !ok || loop.count == 0 || history.Polled.Gain(loop.span) >= loop.count || !v.wentToDeparted(q, loop.count) {
			continue
		}
		d := v.explain(criticalIf(loop.acked == 0), q).summary("its consumer crashes and comes back").
			evidence("In the last %s it redelivered %s times and got %s, and the channels that took those messages "+
				"have closed. It holds %s and has %s at this moment.", human.Duration(loop.span),
				human.Count(loop.count), human.Plural(loop.acked, "ack"), q.holding(),
				human.Plural(len(q.consumers), "consumer")).
			advice("A consumer that dies on one message is given it again when it reconnects: find the crash in its " +
				"log, and have it reject what it cannot handle. Repeated peeks at the queue look the same.")
		if q.DeliveryLimit.Set() {
			d.evidence("Its delivery limit ends this for each message after %s.",
				human.Plural(q.DeliveryLimit.Value, "return"))
		}
		if q.Type == mgmt.Quorum {
			v.boundRedeliveries(d, q)
		} else {
			d.advice("A classic queue has no delivery limit to end this, so move or drop that message.").
				fix("only shows the message at the head", v.commandAbout("peek", q.Name, "--limit", "1"))
		}
	}
}

func mayLoop(q mgmt.Queue) bool {
	return q.Redeliver.Total.Value >= leastRounds && q.Messages().Value > 0
}

// redeliveries are those of a loop that is still going on. They are zero if there is none.
type redeliveries struct {
	count, acked int64
	span         time.Duration
}

// redeliveryLoop looks back to the last ack, however slowly the loop turns, and else at the last few minutes.
func (e *run) redeliveryLoop(history mgmt.History) redeliveries {
	span := repeatsWithin(history.Redelivered, history.Acked.Still(), leastRounds)
	if span == 0 {
		span = repeatsWithin(history.Redelivered, 4*e.patience, leastRoundsWithAcks)
	}
	if span == 0 {
		return redeliveries{}
	}
	return redeliveries{history.Redelivered.Gain(span), history.Acked.Gain(span), span}
}

// repeatsWithin returns for how long a counter has been rising again and again, or 0 if it rose in too few of the
// window's samples or has since paused for much longer than before.
func repeatsWithin(counter mgmt.Series, window time.Duration, least int) time.Duration {
	var rises []time.Duration // each is the age of the sample before a rise
	longestPause, newer := time.Duration(0), counter.Now()
	for age := time.Duration(0); age <= window; age += mgmt.SampleStep {
		if counter.Ago(age) < newer {
			if len(rises) > 0 {
				longestPause = max(longestPause, age-rises[len(rises)-1])
			}
			rises = append(rises, age)
		}
		newer = counter.Ago(age)
	}
	if len(rises) < least || rises[0] > 2*longestPause+mgmt.SampleStep {
		return 0
	}
	return rises[len(rises)-1]
}

// wentToDeparted reports whether most of a queue's redeliveries went to channels that have closed. Those of a
// consumer that requeues, or of one that took over from another, are counted on a channel that is still open.
func (v *vhostRun) wentToDeparted(q *queue, count int64) bool {
	if v.Consumers.Err != nil || v.Channels.Err != nil ||
		slices.ContainsFunc(q.consumers, func(c consumer) bool { return c.hidden }) {
		return false
	}
	var onOpen int64
	for _, c := range q.consumers {
		ch := c.channel
		returned := ch.Deliver.Total.Value - ch.Ack.Total.Value - max(ch.Unacked.Value, c.Prefetch.Value)
		if c.Prefetch.Value > 0 && min(returned, ch.Redeliver.Total.Value) >= leastRounds {
			return false
		}
		onOpen += ch.Redeliver.Total.Value
	}
	return 3*onOpen < count
}
