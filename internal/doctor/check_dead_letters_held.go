package doctor

import (
	"time"

	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/topology"
)

// deadLettersHeld reports quorum queues that hold dead letters which their targets have not taken. Every dead letter
// of an at-least-once queue is held for a moment, so that takes a target that cannot, or a count that stays.
func deadLettersHeld(v *vhostRun) {
	for q := range v.each(func(q *queue) bool { return q.HeldDead.Value > 0 && !v.heldExplained[q.Name] }) {
		target, refuses := v.blockingTarget(q)
		certain := target != nil && (!refuses || v.Fullness(target.Name).Share() >= 1)
		if !certain && !v.heldThroughout(q) {
			continue
		}
		d := v.aboutQueue(Warning, q).summary("%s stuck inside it", human.Plural(q.HeldDead.Value, "dead letter")).
			evidence("With at-least-once dead-lettering it keeps each dead letter until its target confirms it.")
		d.size = q.HeldDead.Value
		v.describeHeld(d, q)
		switch {
		case target == nil:
			d.evidence("No queue that they can go to is full or down now.").
				advice("The broker tries again every 3 min by default. If they stay, their routing keys match no " +
					"binding or lead back to a queue that they expired in, and the broker's log says which.")
			d.fix("only draws where they should go", v.commandAbout("graph", q.Name))
		case refuses:
			v.reportFullTarget(d, target)
		default:
			d.causedBy(target.Name).evidence("Their target, %s, is %s.", target.Name, topology.Trouble(*target.Queue))
			v.fixByDescribing(d.advice("Bring that queue back, and the broker delivers them."), target.Name)
		}
	}
}

// blockingTarget finds a queue that q dead-letters to, and that is down or may be refusing publishes.
func (v *vhostRun) blockingTarget(q *queue) (target *queue, refuses bool) {
	for _, name := range v.DeadLetterRoute(q.Name).Queues {
		target, f := v.queueNamed(name), v.Fullness(name)
		if target.Down() || target.Overflow.Value != mgmt.DropHead && f.Share() >= nearlyFull {
			return target, !target.Down()
		}
	}
	return nil, false
}

// heldThroughout reports whether the count of held dead letters has been above zero, and never fallen, for the
// whole patience.
func (v *vhostRun) heldThroughout(q *queue) bool {
	history, ok := v.history(q)
	held := func(age time.Duration) int64 {
		return history.All.Ago(age) - history.Ready.Ago(age) - history.Unacked.Ago(age)
	}
	for age := mgmt.SampleStep; ok && age <= v.patience; age += mgmt.SampleStep {
		ok = held(age) > 0 && held(age) <= held(age-mgmt.SampleStep)
	}
	return ok
}

// describeHeld adds how many dead letters a queue holds back, and whether they keep new messages out.
func (v *vhostRun) describeHeld(d *draft, q *queue) {
	v.heldExplained[q.Name] = true
	d.evidence("It holds %s, which count as neither ready nor unacked, and which nobody can read.",
		human.Plural(q.HeldDead.Value, "undelivered dead letter"))
	if f := v.Fullness(q.Name); f.Share() >= 1 {
		v.limitExplained[q.Name] = true
		d.Severity = Critical
		d.evidence("They count towards its %s of %s, so it is full and refuses publishes.", f.Key, f.Format(f.Most))
	}
}

func (v *vhostRun) reportFullTarget(d *draft, target *queue) {
	v.limitExplained[target.Name] = true
	f := v.Fullness(target.Name)
	d.causedBy(target.Name).
		evidence("Their target, %s, holds %s with a %s of %s, from %s, and refuses more.", target.Name,
			f.Format(f.Used), f.Key, f.Format(f.Most), target.setBy(f.Source)).
		advice("Make room in %s. The broker tries again every 3 min by default.", target.Name)
	needed := f.Used
	for _, name := range v.DeadLetterSources(target.Name) {
		if source := v.queueNamed(name); f.Key == "max-length" {
			needed += source.HeldDead.Value
		} else {
			needed += source.HeldDeadBytes.Value
		}
	}
	if policy, newLimit, ok := v.raisingPolicy(target, needed); ok {
		d.repair("raises its limit to "+newLimit, policy)
	} else {
		d.advice("No policy of yours can raise its limit, so redrive or drop what it holds.").
			fix("only groups those by error", v.commandAbout("peek", target.Name, "--group-by", "error"))
	}
}
