package topology

import (
	"slices"

	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
)

// QuorumFeeders names the quorum queues whose dead letters may reach a queue,
// at once or by dying again on the way. A queue whose route cannot be followed,
// or whose policies are unknown, may reach any.
func (t *Topology) QuorumFeeders(queue string) (feeders []string) {
	pending := slices.Clone(t.deadLetters().sources[queue])
	for i, q := range t.queues {
		s := t.settingsAt(i)
		unfollowed := s.DeadLetterExchange.Set() && !t.DeadLetterRoute(q.Name).Complete
		if q.Type != mgmt.Stream && (unfollowed || !s.PoliciesKnown) {
			pending = append(pending, q.Name)
		}
	}
	seen := map[string]bool{}
	for i := 0; i < len(pending); i++ {
		name := pending[i]
		if seen[name] {
			continue
		}
		seen[name] = true
		if q, _ := t.Queue(name); q.Type == mgmt.Quorum {
			feeders = append(feeders, name)
		}
		pending = append(pending, t.deadLetters().sources[name]...)
	}
	return feeders
}
