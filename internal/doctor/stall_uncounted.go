package doctor

import (
	"slices"
	"time"

	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/opt"
)

// stallByLevels judges consumers whose acks the broker does not count. What is left to go by is how many messages
// the queue has had ready and unacked, and what an AMQP 1.0 link has been sent and has not settled.
func (v *vhostRun) stallByLevels(q *queue, history mgmt.History) (s stall) {
	since := min(history.Ready.Still(), history.Unacked.Still(), history.Published.Still())
	least := v.patience
	if q.Ready.Value == 0 { // Steady work can keep the same number in flight for a while.
		least *= 4
	}
	for _, c := range q.active() {
		since = min(since, c.connected)
	}
	if since >= least && since >= 2*longestLevel(history, since) && history.Acked.Gain(since) == 0 {
		return stall{holders(q.active()), history.Unacked.Now(), since}
	}
	for _, c := range q.active() {
		held := c.receiver.Delivered.Value
		if held == 0 || c.receiver.Unsettled.Value < held {
			continue
		}
		// It has never settled anything, so it has held these for as long as the queue has had so many unacked.
		since := min(c.connected, lasted(func(age time.Duration) bool { return history.Unacked.Ago(age) >= held }))
		if since >= v.patience {
			s.add(c, held, since)
		}
	}
	return s
}

// longestLevel is the longest time, before the present one, for which a queue held unacked messages and stood still.
func longestLevel(history mgmt.History, present time.Duration) (longest time.Duration) {
	var level time.Duration
	for age := present + 2*mgmt.SampleStep; age <= mgmt.HistoryLength; age += mgmt.SampleStep {
		newer := age - mgmt.SampleStep
		level += mgmt.SampleStep
		if history.Unacked.Ago(age) == 0 || history.Ready.Ago(age) != history.Ready.Ago(newer) {
			level = 0
		}
		longest = max(longest, level)
	}
	return longest
}

// outOfCreditFor is how long a queue's AMQP 1.0 receivers have all taken nothing and held nothing while messages
// waited, or 0 if that is within the patience.
func (v *vhostRun) outOfCreditFor(q *queue) time.Duration {
	active := q.active()
	if q.Ready.Value == 0 || q.Unacked.Value > 0 || len(active) == 0 ||
		slices.ContainsFunc(active, func(c consumer) bool { return c.protocol != mgmt.AMQP10 }) {
		return 0
	}
	history, _ := v.history(q)
	since := min(notDrainedFor(history), history.Unacked.Still(), history.Delivered.Still(), history.AutoAcked.Still())
	for _, c := range active {
		since = min(since, c.connected)
		// A count that rises says nothing of what left, unless the link shows that nothing can leave unseen.
		seen := c.receiver.Credit == opt.Some[int64](0) && (!c.receiver.Settled || c.receiver.Delivered.Value == 0)
		if c.uncounted() && !seen {
			since = min(since, history.Ready.Still())
		}
		if c.receiver.Credit.Value > 0 {
			return 0
		}
	}
	if since < v.patience {
		return 0
	}
	return since
}

// lasted is how far back every sample passes a test.
func lasted(passes func(age time.Duration) bool) (d time.Duration) {
	for passes(0) && d < mgmt.HistoryLength && passes(d+mgmt.SampleStep) {
		d += mgmt.SampleStep
	}
	return d
}
