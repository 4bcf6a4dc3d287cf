package doctor

import (
	"cmp"
	"slices"

	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/opt"
)

// manyUnacked is the fewest unacked messages that are worth a finding.
const manyUnacked = 100

// prefetchHog reports a consumer that keeps the backlog from idle ones, and
// consumers with nothing to stop them from doing so.
func prefetchHog(v *vhostRun) {
	for q := range v.unexplained() {
		if hog, ok := v.findHog(q); ok {
			v.reportHog(q, hog)
			continue
		}
		if q.temporary() || q.mqttClient() != "" {
			continue
		}
		autoAck := slices.DeleteFunc(q.active(), func(c consumer) bool { return c.AckRequired })
		unlimited := slices.DeleteFunc(q.active(), func(c consumer) bool { return !c.unlimited() })
		switch {
		case len(unlimited) > 0:
			pilesUp := q.Unacked.Value >= manyUnacked && float64(q.Unacked.Value) > q.Ack.Rate.Value
			d := v.aboutQueue(warningIf(pilesUp), q).
				summary("no prefetch limit, %s unacked", human.Count(q.Unacked.Value)).
				evidence("%s of %s, %s, set no prefetch. The broker pushes the backlog into their memory, where a "+
					"new consumer cannot help with it. Unacked now: %s.",
					human.Count(len(unlimited)), human.Plural(len(q.consumers), "consumer"), labels(unlimited),
					human.Count(q.Unacked.Value)).
				advice("%s", terms[unlimited[0].protocol].setPrefetch)
			v.fixByDescribing(d, q.Name)
			if d.Severity == Info {
				d.causedInCluster("unlimited " + string(unlimited[0].protocol))
			}
		case len(autoAck) > 0:
			v.fixByDescribing(v.aboutQueue(Info, q).causedInCluster("auto-ack "+string(autoAck[0].protocol)).
				summary("consumed with auto-ack").
				evidence("%s of %s, %s, use auto-ack: no prefetch applies, and what they have been sent is lost if "+
					"they crash.",
					human.Count(len(autoAck)), human.Plural(len(q.consumers), "consumer"), labels(autoAck)).
				advice("Unless these messages may be lost, %s.", terms[autoAck[0].protocol].useAcks), q.Name)
		}
	}
}

func (c consumer) unlimited() bool {
	return terms[c.protocol].setPrefetch != "" && c.AckRequired && c.Prefetch == opt.Some[int64](0) &&
		c.channel.GlobalPrefetch.Value == 0
}

// findHog finds a consumer that holds more than it can soon finish, while another has nothing to do.
func (v *vhostRun) findHog(q *queue) (hog consumer, ok bool) {
	if q.Unacked.Value < manyUnacked || q.Ready.Value >= manyUnacked || len(q.idle()) == 0 {
		return hog, false
	}
	hog = slices.MaxFunc(q.consumers, func(a, b consumer) int { return cmp.Compare(a.held().Value, b.held().Value) })
	if hog.uncounted() { // Nothing shows its pace.
		return hog, false
	}
	history, _ := fetched(v.run, v.channelHistories, named{"", hog.Channel})
	held := hog.held().Value
	// If all that it holds has only just arrived, it has had no time to show its pace.
	const lately = 2 * mgmt.SampleStep
	fresh := v.Overview.Rates && history.Delivered.Gain(lately) >= held
	return hog, held >= manyUnacked && held > history.Acked.Gain(lately) && !fresh
}

func (q *queue) idle() []consumer {
	return slices.DeleteFunc(q.active(), func(c consumer) bool { return !c.held().Known || c.held().Value > 1 })
}

func (v *vhostRun) reportHog(q *queue, hog consumer) {
	prefetch := "no prefetch limit"
	setting := "prefetch"
	if hog.protocol == mgmt.AMQP10 {
		prefetch = "granted too much link credit"
		setting = "link credit"
	} else if hog.Prefetch.Value > 0 {
		prefetch = "a prefetch of " + human.Count(hog.Prefetch.Value)
	}
	d := v.explain(Warning, q).
		summary("one consumer holds %s, %s idle", human.Count(hog.held().Value), human.Count(len(q.idle()))).
		evidence("%s has %s and holds %s unacked, while %s had next to nothing to do.", hog.label, prefetch,
			messages(hog.held().Value), labels(q.idle()))
	if since := v.unackedFor(v.channelHistories[named{"", hog.Channel}].value); since > 0 {
		d.evidence("It has acked nothing for at least %s.", human.Duration(since))
	}
	v.fixByDisconnecting(d.advice("Lower its %s to what it finishes in a second or so.", setting), q, []consumer{hog})
}
