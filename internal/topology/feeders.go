package topology

import (
	"slices"

	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
)

// Feeders names the queues whose dead letters may reach a queue. One whose
// route cannot be followed, or whose policies are unknown, may reach any.
func (t *Topology) Feeders(queue string) []string {
	feeders := slices.Clone(t.deadLetters().sources[queue])
	for i, q := range t.queues {
		s := t.settingsAt(i)
		unfollowed := s.DeadLetterExchange.Set() && !t.DeadLetterRoute(q.Name).Complete
		if q.Type != mgmt.Stream && (unfollowed || !s.PoliciesKnown) && !slices.Contains(feeders, q.Name) {
			feeders = append(feeders, q.Name)
		}
	}
	return feeders
}
