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

// stall is consumers that hold messages and have stopped acking.
type stall struct {
	consumers []consumer
	held      int64
	since     time.Duration // at least
}

func (s *stall) add(c consumer, held int64, since time.Duration) {
	s.consumers = append(s.consumers, c)
	s.held += held
	s.since = min(cmp.Or(s.since, since), since)
}

// stuckConsumer reports consumers that have stopped acking, and AMQP 1.0 receivers that have stopped asking for more.
func stuckConsumer(v *vhostRun) {
	v.skipOnError(v.receiversErr)
	for q := range v.unexplained() {
		if since := v.outOfCreditFor(q); since > 0 {
			v.reportOutOfCredit(q, since)
			continue
		}
		if _, hogged := v.findHog(q); q.Unacked.Value == 0 || hogged {
			continue
		}
		s := v.findStall(q)
		all := len(s.consumers) == len(q.active())
		// One message that keeps nothing waiting is a long job.
		if len(s.consumers) == 0 || s.held == 0 || s.held == 1 && (q.Ready.Value == 0 || !all) {
			continue
		}
		v.markStuck(s.consumers)
		if v.alarmRaised && !slices.ContainsFunc(s.consumers, func(c consumer) bool { return !c.blocked }) {
			v.backlogExplained[q.Name] = true // The broker reads no ack from a connection that an alarm blocks.
			continue
		}
		d := v.explain(criticalIf(all && q.Ready.Value > 0 && s.since >= longStall*v.patience), q).
			summary("%s held, no ack for %s", messages(s.held), human.Duration(s.since)).
			evidence("%s of %s, %s, %s nothing for at least %s while holding %s. %s more are ready.",
				human.Count(len(s.consumers)), human.Plural(len(q.consumers), "consumer"), labels(s.consumers),
				terms[s.consumers[0].protocol].acked, human.Duration(s.since), messages(s.held),
				human.Count(q.Ready.Value)).
			advice("Find what it waits for, such as a lock or a call without a timeout. If one message can take this " +
				"long, it is only slow.")
		if s.consumers[0].protocol == mgmt.AMQP10 {
			d.advice("A receiver must accept, release or reject every delivery.")
		}
		if all {
			d.causedBy(strings.Join(channelNames(s.consumers), "\n"))
		}
		v.fixByDisconnecting(d, q, s.consumers)
	}
}

func (v *vhostRun) reportOutOfCredit(q *queue, since time.Duration) {
	v.markStuck(q.active())
	d := v.explain(criticalIf(since >= longStall*v.patience), q).
		summary("%s ready, no link credit for %s", human.Count(q.Ready.Value), human.Duration(since)).
		evidence("It has %s ready and none unsettled. For at least %s its count has not fallen, though it is read by "+
			"%s. The broker sends a receiver only as many as it has been granted link credit for.",
			messages(q.Ready.Value), human.Duration(since), labels(q.active())).
		advice("Have the receiver grant credit again as it finishes messages, or use its library's automatic credit.")
	v.fixByDescribing(d, q.Name)
}

func (e *run) markStuck(consumers []consumer) {
	for _, c := range consumers {
		e.stuck[c.ID()] = true
	}
}

// findStall asks the queue's history whether all consumers have stalled, and
// else each channel's. The first needs no monitoring tag, and covers consumers
// that share a channel.
func (v *vhostRun) findStall(q *queue) (s stall) {
	active := q.active()
	if history, ok := v.history(q); ok && len(active) > 0 && history.Unacked.Ago(v.patience) > 0 {
		if q.hasUncounted() || history.Delivered.Now() == 0 {
			s = v.stallByLevels(q, history)
		} else if since := v.unackedFor(history); since > 0 {
			s = stall{holders(active), history.Unacked.Now(), since}
		}
		if len(s.consumers) > 0 {
			return s
		}
	}
	for _, c := range active {
		if history, ok := fetched(v.run, v.channelHistories, named{"", c.Channel}); ok {
			if since := v.unackedFor(history); since > 0 {
				s.add(c, history.Unacked.Now(), since)
			}
		}
	}
	return s
}

// holders leaves out the consumers that are known to hold nothing.
func holders(consumers []consumer) []consumer {
	return slices.DeleteFunc(slices.Clone(consumers), func(c consumer) bool {
		return !c.AckRequired || c.held() == opt.Some[int64](0)
	})
}

// unackedFor is how long messages have been held with no ack at all, or 0 if that
// is within the patience or no longer than these consumers have often taken.
func (e *run) unackedFor(history mgmt.History) time.Duration {
	held := history.Unacked.Now()
	if history.Delivered.Now() < held { // the counters lag
		return 0
	}
	// Rejections are not counted, but each makes room for a delivery. If fewer
	// have been delivered since some time than are held, one is at least that old.
	since := history.Acked.Still()
	for since > 0 && history.Delivered.Gain(since) >= held {
		since -= mgmt.SampleStep
	}
	if since < e.patience || since < 2*longestJob(history) {
		return 0
	}
	return since
}

// longestJob is the longest earlier wait for an ack while a message was held.
func longestJob(history mgmt.History) (longest time.Duration) {
	rejected := history.Delivered.Now() - history.Acked.Now() - history.Unacked.Now()
	var wait time.Duration
	for age := history.Acked.Still() + mgmt.SampleStep; age <= mgmt.HistoryLength; age += mgmt.SampleStep {
		if history.Acked.Ago(age) != history.Acked.Ago(age-mgmt.SampleStep) {
			wait = 0
		}
		if history.Delivered.Ago(age)-history.Acked.Ago(age) > rejected {
			wait += mgmt.SampleStep
		}
		longest = max(longest, wait)
	}
	return longest
}

func channelNames(consumers []consumer) (names []string) {
	for _, c := range consumers {
		names = append(names, cmp.Or(c.Channel, c.Connection))
	}
	return sorted(names)
}
