package doctor

import (
	"math"

	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/human"
)

// manyReady is the fewest waiting messages worth a word.
const manyReady = 100

// fallingBehind reports queues that keep growing although they are consumed.
// A burst that is being worked off does not grow.
func fallingBehind(v *vhostRun) {
	for q := range v.unexplained() {
		if len(q.consumers) == 0 || q.Ready.Value < manyReady {
			continue
		}
		history, ok := v.history(q)
		before, midway, now := history.Ready.Ago(v.patience), history.Ready.Ago(v.patience/2), history.Ready.Now()
		grew := float64(now-before) / (v.patience + mgmt.SampleStep/2).Seconds()
		out := history.Delivered.Rate(v.patience) + history.AutoAcked.Rate(v.patience)
		// A backlog that the consumers could clear in a few seconds is normal for a busy queue.
		if !ok || before == 0 || before >= midway || midway >= now || float64(now) < out*mgmt.SampleStep.Seconds() ||
			grew < out/20 {
			continue
		}
		d := v.explain(Warning, q).summary("%s ready, growing by %s", human.Count(now), perSecond(grew))
		if q.hasUncounted() {
			d.evidence("In the last %s it grew from %s to %s ready, with %s unacked. The broker does not count what "+
				"%s takes, so that may be too little or nothing.", human.Duration(v.patience), human.Count(before),
				human.Count(now), human.Count(q.Unacked.Value), labels(q.consumers))
			v.fixByDescribing(d.advice("See whether it still works. If so, add consumers or make them faster."), q.Name)
			continue
		}
		d.evidence("In the last %s it grew from %s to %s ready: %s came in and %s went out to %s.",
			human.Duration(v.patience), human.Count(before), human.Count(now), perSecond(out+grew), perSecond(out),
			human.Plural(len(q.consumers), "consumer"))
		switch {
		case q.SingleActiveConsumer.Value:
			d.advice("Only one consumer is active at a time, so make it faster or split the queue.")
		case out > 0:
			d.advice("At this pace it takes %s to keep up.",
				human.Plural(int64(math.Ceil(float64(len(q.consumers))*(out+grew)/out)), "consumer"))
		default:
			d.advice("Add consumers, or make them faster.")
		}
		v.fixByDescribing(d, q.Name)
	}
}
