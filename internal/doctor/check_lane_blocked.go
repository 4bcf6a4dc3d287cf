package doctor

import (
	"time"

	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/topology"
)

// manyBehind is how many messages must come with none going to be more than chance. A lane that works passes on
// about one for each that it takes.
const manyBehind = 20

// laneBlocked reports retry lanes from which nothing expires. Only the message at a queue's head can expire, so where
// each has a TTL of its own, a long one holds up all that are behind it. A TTL on the queue bounds that wait.
func laneBlocked(v *vhostRun) {
	for q := range v.unexplained() {
		if !expiresByMessage(q.role, q.Settings) || len(q.consumers) > 0 || q.Ready.Value == 0 {
			continue
		}
		history, ok := v.history(q)
		since := notDrainedFor(history)
		if !ok || since < v.patience {
			continue
		}
		// Messages that arrived together with the first are behind it too, and their publishes are counted late.
		before := since + 3*mgmt.SampleStep
		arrived := history.Ready.Gain(before)
		neverLeft := history.Ready.Ago(before) == 0 || since >= mgmt.HistoryLength
		sources := v.DeadLetterSources(q.Name)
		onlyDeadLetters := len(sources) > 0 && q.Publish.Total.Value == 0
		many := arrived >= manyBehind || neverLeft && q.Ready.Value >= manyBehind
		if !many && !neverLeft {
			continue
		}
		d := v.explain(warningIf(many || onlyDeadLetters), q).
			summary("%s waiting, no drop in %s", human.Count(q.Ready.Value), human.Duration(since)).
			evidence("It has no consumer and no TTL, so a message leaves for %s only when it is at the head and "+
				"its own expiry has passed. For %s its count has not fallen, and is now %s.",
				v.deadLetterTargets(q), human.Duration(since), human.Count(q.Ready.Value))
		if onlyDeadLetters {
			d.evidence("No publish to it is counted, and dead letters from %s have lost any expiry that they had.",
				nameList(sources))
		}
		d.advice("A message with a long expiry, or none, blocks all that are behind it: use one lane for each delay, " +
			"with a message-ttl. If all are meant to wait this long, it is well. If it is a work queue, it lacks a " +
			"consumer.")
		d.fix("shows the message at the head, with its expiration. While it is held, those right behind it whose "+
			"time has passed can go on, and peek then calls its read incomplete",
			v.commandAbout("peek", q.Name, "--limit", "1", "--output", "json"))
	}
}

func expiresByMessage(role topology.Role, s mgmt.Settings) bool {
	return role == topology.RetryLane && s.PoliciesKnown && !s.MessageTTL.Set()
}

// notDrainedFor is how long a queue has held ready messages without their count falling. A count that is level
// because as many go as come does not pass, though the two figures may be some seconds apart.
func notDrainedFor(history mgmt.History) (longest time.Duration) {
	newer := history.Ready.Now()
	for age := time.Duration(0); age <= mgmt.HistoryLength; age += mgmt.SampleStep {
		older := history.Ready.Ago(age)
		if older == 0 || older > newer {
			break
		}
		if 4*history.Ready.Gain(age) >= 3*history.Published.Gain(age) {
			longest = age
		}
		newer = older
	}
	return longest
}

func (v *vhostRun) deadLetterTargets(q *queue) string {
	if targets := v.DeadLetterRoute(q.Name).Queues; len(targets) > 0 {
		return nameList(targets)
	}
	return exchangeLabel(q.DeadLetterExchange.Value)
}
