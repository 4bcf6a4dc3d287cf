package doctor

import (
	"cmp"
	"slices"
	"strings"

	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/topology"
)

// deadLetterCycle reports queues whose dead letters come back to them, with no place to come to rest.
func deadLetterCycle(v *vhostRun) {
	var parkingLots []string // dead-letter queues that only applications publish to
	for q := range v.each(func(q *queue) bool {
		return q.role == topology.DeadLetterQueue && !q.DeadLetterExchange.Set()
	}) {
		// One that is named after a queue, and yet has no source, is fed by nothing at all.
		_, hasOwner := v.NamedAfter(q.Name)
		if len(v.DeadLetterSources(q.Name)) == 0 && (!hasOwner || len(v.Sources(q.Name)) > 0) {
			parkingLots = append(parkingLots, q.Name)
		}
	}
	for _, cycle := range v.Cycles() {
		if len(cycle.Queues) == 0 {
			continue
		}
		subject, held := v.queueNamed(cycle.Queues[0]), int64(0)
		for _, name := range cycle.Queues {
			q := v.queueNamed(name)
			held += q.Messages().Value
			if q.role == topology.DeadLetterQueue {
				subject = q
			}
		}
		parks := subject.role == topology.DeadLetterQueue
		if v.hasWayOut(cycle, parkingLots, parks) {
			continue
		}
		d := v.aboutQueue(Warning, subject).summary("its dead letters go round in a ring").
			evidence("Dead letters circle through %s, by way of %s, and none leaves for a queue that keeps it.",
				nameList(cycle.Queues), cmp.Or(nameList(cycle.Exchanges), "the default exchange"))
		if !v.fromFile {
			d.evidence("The ring holds %s.", messages(held))
		}
		if subject.MessageTTL.Set() {
			d.evidence("Each goes round again after %s.", human.Duration(subject.MessageTTL.Value))
		}
		d.evidence("A message that always fails never stops; one that only expires is dropped on its second lap.")
		if parks || len(cycle.Queues) == 1 {
			if v.fixByParking(d.advice("Let dead letters rest until someone redrives them."), subject, ".parked") {
				continue
			}
			d.advice("Its arguments close the ring, so declare it again without them.")
		} else {
			d.advice("Have the consumer count the laps in x-death, and publish to a parking queue after the last.")
		}
		d.fix("only draws the ring", v.commandAbout("graph", subject.Name))
	}
}

// hasWayOut reports whether a failing message can leave a cycle. A consumer
// that counts laps publishes to a parking lot, which no binding shows. That is
// taken on trust for a retry lane; a ring through a dead-letter queue needs a
// parking lot named after one of its queues.
func (v *vhostRun) hasWayOut(cycle topology.Cycle, parkingLots []string, throughDLQ bool) bool {
	for _, name := range cycle.Queues {
		for _, target := range v.DeadLetterRoute(name).Queues {
			if _, inside := slices.BinarySearch(cycle.Queues, target); !inside &&
				v.Role(target) == topology.DeadLetterQueue {
				return true
			}
		}
		if at, _ := slices.BinarySearch(parkingLots, name); at < len(parkingLots) &&
			strings.HasPrefix(parkingLots[at], name) {
			return true
		}
	}
	return !throughDLQ && len(cycle.Queues) > 1 && len(parkingLots) > 0
}

func exchangeLabels(names []string) []string {
	all := make([]string, len(names))
	for i, name := range names {
		all[i] = exchangeLabel(name)
	}
	return all
}
