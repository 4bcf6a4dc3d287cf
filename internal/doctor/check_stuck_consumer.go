package doctor

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/opt"
)

// A stall that has lasted this many times the patience, with work waiting, is critical.
const longStall = 10

// stuckConsumer reports consumers that hold messages and have stopped acking.
func stuckConsumer(v *vhostExam) {
	for q := range v.unexplained() {
		if _, hoarded := v.hoarder(q); q.Unacked.Value == 0 || hoarded {
			continue
		}
		stuck, held, since := v.stalledConsumers(q)
		all := len(stuck) == len(q.active())
		if held == 0 || held == 1 && (q.Ready.Value == 0 || !all) { // one long job that keeps nothing waiting
			continue
		}
		d := v.explain(criticalIf(all && q.Ready.Value > 0 && since >= longStall*v.patience), q).
			summary("%s held, no ack for %s", messages(held), human.Duration(since)).
			evidence("%s of %s, %s, acked nothing for at least %s while holding %s. %s more are ready.",
				human.Count(len(stuck)), human.Plural(len(q.consumers), "consumer"), labels(stuck),
				human.Duration(since), messages(held), human.Count(q.Ready.Value)).
			advice("Find what it waits for, such as a lock or a call without a timeout. If one message can take this " +
				"long, it is only slow.")
		if all {
			d.causedBy(strings.Join(channelNames(stuck), "\n"))
		}
		v.disconnect(d, q, stuck)
	}
}

// stalledConsumers asks the queue's history whether all have stalled, and
// else each channel's. The first needs no monitoring tag, and covers consumers
// that share a channel.
func (v *vhostExam) stalledConsumers(q *queue) (stuck []consumer, held int64, since time.Duration) {
	active := q.active()
	if past, ok := v.past(q); ok && len(active) > 0 && past.Unacked.Ago(v.patience) > 0 {
		since = v.stall(past)
		if since > 0 {
			return slices.DeleteFunc(active, func(c consumer) bool {
				return !c.AckRequired || c.held() == opt.Some[int64](0)
			}), past.Unacked.Now(), since
		}
	}
	for _, c := range active {
		if past, ok := look(v.exam, v.channelPasts, named{"", c.Channel}); ok {
			if stall := v.stall(past); stall > 0 {
				stuck, held, since = append(stuck, c), held+past.Unacked.Now(), min(cmp.Or(since, stall), stall)
			}
		}
	}
	return stuck, held, since
}

// stall is how long messages have been held with no ack at all, or 0 if that
// is within the patience or no longer than these consumers have often taken.
func (e *exam) stall(past mgmt.History) time.Duration {
	held := past.Unacked.Now()
	if past.Delivered.Now() < held { // the counters lag
		return 0
	}
	// Rejections are not counted, but each makes room for a delivery. If fewer
	// have been delivered since some time than are held, one is at least that old.
	since := past.Acked.Still()
	for since > 0 && past.Delivered.Gain(since) >= held {
		since -= mgmt.SampleStep
	}
	if since < e.patience || since < 2*longestJob(past) {
		return 0
	}
	return since
}

// longestJob is the longest earlier wait for an ack while a message was held.
func longestJob(past mgmt.History) (longest time.Duration) {
	rejected := past.Delivered.Now() - past.Acked.Now() - past.Unacked.Now()
	var wait time.Duration
	for age := past.Acked.Still() + mgmt.SampleStep; age <= mgmt.HistoryLength; age += mgmt.SampleStep {
		if past.Acked.Ago(age) != past.Acked.Ago(age-mgmt.SampleStep) {
			wait = 0
		}
		if past.Delivered.Ago(age)-past.Acked.Ago(age) > rejected {
			wait += mgmt.SampleStep
		}
		longest = max(longest, wait)
	}
	return longest
}

// active leaves out the consumers that stand by.
func (q *queue) active() []consumer {
	return slices.DeleteFunc(slices.Clone(q.consumers), func(c consumer) bool { return !c.Active })
}

func channelNames(consumers []consumer) (names []string) {
	for _, c := range consumers {
		names = append(names, c.Channel)
	}
	return sorted(names)
}
