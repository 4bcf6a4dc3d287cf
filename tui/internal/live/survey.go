package live

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/bolthole-dev/bolthole/internal/doctor"
	"github.com/bolthole-dev/bolthole/internal/topology"
	"github.com/bolthole-dev/bolthole/internal/view"
)

// Survey is everything that changes slowly: topology, consumers and findings.
// It is indexed outside the update loop, and never changes afterwards.
type Survey struct {
	*view.Diagnosis
	Facts doctor.Facts // empty until the first survey is in
	At    time.Time

	Tally        map[doctor.Severity]int
	about        map[Place]*About // read through Knows
	SuperStreams map[Place]topology.SuperStream
	Forests      map[string][]*topology.Branch
}

// About is what a survey knows of one queue or exchange.
type About struct {
	Type        view.QueueType
	Role        topology.Role
	Sources     []string // the queues whose failures come here
	Partition   bool     // of a super stream
	Findings    []*doctor.Finding
	Subscribers []*view.Consumer
}

// NewSurvey indexes a diagnosis by the queues and exchanges that it is about.
func NewSurvey(d *view.Diagnosis, at time.Time) *Survey {
	s := &Survey{
		Diagnosis: d, Facts: *d.Facts, At: at, Tally: d.Tally(),
		about: map[Place]*About{}, SuperStreams: map[Place]topology.SuperStream{},
		Forests: map[string][]*topology.Branch{},
	}
	for vhost, t := range s.Facts.Topologies {
		s.index(vhost, t)
	}
	for i := range d.Findings {
		f := &d.Findings[i]
		if p, ok := PlaceOf(f); ok {
			for _, p.Name = range append([]string{f.Subject}, f.Also...) {
				s.note(p, func(ab *About) { ab.Findings = append(ab.Findings, f) })
			}
		}
	}
	for i := range d.Consumers {
		sub := &d.Consumers[i]
		s.note(QueueAt(sub.Vhost, sub.Queue), func(ab *About) { ab.Subscribers = append(ab.Subscribers, sub) })
	}
	return s
}

func (s *Survey) index(vhost string, t *topology.Topology) {
	s.Forests[vhost] = t.Forest()
	ordinary := map[view.QueueType]*About{} // shared, since there may be tens of thousands
	for _, q := range t.Queues() {
		ab := &About{Type: q.Type, Role: t.Role(q.Name)}
		if ab.Role == topology.Work {
			ab = cmp.Or(ordinary[q.Type], ab)
			ordinary[q.Type] = ab
		} else {
			ab.Sources = t.Sources(q.Name)
		}
		s.about[QueueAt(vhost, q.Name)] = ab
	}
	for _, super := range t.SuperStreams() {
		p := ExchangeAt(vhost, super.Name)
		s.SuperStreams[p], s.about[p] = super, &About{Type: view.Stream}
		for _, partition := range super.Partitions {
			s.note(QueueAt(vhost, partition.Stream), func(ab *About) { ab.Partition = true })
		}
	}
}

func (s *Survey) note(p Place, change func(*About)) {
	ab := *s.Knows(p)
	change(&ab)
	s.about[p] = &ab
}

// NothingKnown stands in for a name that no survey has met. It must not be changed.
var NothingKnown About

// Knows returns what the survey found out about a queue or an exchange. It is never nil.
func (s *Survey) Knows(p Place) *About { return cmp.Or(s.about[p], &NothingKnown) }

func (s *Survey) Vhosts() []string { return slices.Sorted(maps.Keys(s.Facts.Topologies)) }

var noTopologyYet = topology.New("", nil, nil, nil)

// Topology is empty for a vhost that has not been surveyed.
func (s *Survey) Topology(vhost string) *topology.Topology {
	if t := s.Facts.Topologies[vhost]; t != nil {
		return t
	}
	return noTopologyYet
}
