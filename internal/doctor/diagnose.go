package doctor

import (
	"maps"
	"slices"

	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/topology"
)

// Diagnose runs every check.
func Diagnose(f *Facts) Report {
	r := Report{Findings: []Finding{}, Skipped: []Skip{}}
	for _, vhost := range slices.Sorted(maps.Keys(f.Topologies)) {
		t := f.Topologies[vhost]
		for _, q := range t.Queues() {
			if t.Role(q.Name) == topology.DeadLetterQueue && q.Ready.Value > 0 {
				r.Findings = append(r.Findings, Finding{
					Check: "dead-letters-waiting", Severity: Warning, Kind: OfQueue, Subject: q.Name, Vhost: vhost,
					Summary: human.Plural(q.Ready.Value, "dead letter"), Evidence: human.Plural(q.Ready.Value, "message") + " wait here.",
				})
			}
		}
	}
	return r
}
