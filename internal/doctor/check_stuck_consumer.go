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
func stuckConsumer(v *vhostExam) {
	v.listed(v.receiversErr)
	for q := range v.unexplained() {
		if since := v.outOfCreditFor(q); since > 0 {
			v.reportOutOfCredit(q, since)
			continue
		}
		if _, hoarded := v.hoarder(q); q.Unacked.Value == 0 || hoarded {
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
		v.disconnect(d, q, s.consumers)
	}
}

func (v *vhostExam) reportOutOfCredit(q *queue, since time.Duration) {
	v.markStuck(q.active())
	d := v.explain(criticalIf(since >= longStall*v.patience), q).
		summary("%s ready, no link credit for %s", human.Count(q.Ready.Value), human.Duration(since)).
		evidence("It has %s ready and none unsettled. For at least %s its count has not fallen, though it is read by "+
			"%s. The broker sends a receiver only as many as it has been granted link credit for.",
			messages(q.Ready.Value), human.Duration(since), labels(q.active())).
		advice("Have the receiver grant credit again as it finishes messages, or use its library's automatic credit.")
	v.describe(d, q.Name)
}

func (e *exam) markStuck(consumers []consumer) {
	for _, c := range consumers {
		e.stuck[c.ID()] = true
	}
}

// findStall asks the queue's history whether all consumers have stalled, and
// else each channel's. The first needs no monitoring tag, and covers consumers
// that share a channel.
func (v *vhostExam) findStall(q *queue) (s stall) {
	active := q.active()
	if past, ok := v.past(q); ok && len(active) > 0 && past.Unacked.Ago(v.patience) > 0 {
		if q.hasUncounted() || past.Delivered.Now() == 0 {
			s = v.stallByLevels(q, past)
		} else if since := v.unackedFor(past); since > 0 {
			s = stall{holders(active), past.Unacked.Now(), since}
		}
		if len(s.consumers) > 0 {
			return s
		}
	}
	for _, c := range active {
		if past, ok := look(v.exam, v.channelPasts, named{"", c.Channel}); ok {
			if since := v.unackedFor(past); since > 0 {
				s.add(c, past.Unacked.Now(), since)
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
func (e *exam) unackedFor(past mgmt.History) time.Duration {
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

func channelNames(consumers []consumer) (names []string) {
	for _, c := range consumers {
		names = append(names, cmp.Or(c.Channel, c.Connection))
	}
	return sorted(names)
}
