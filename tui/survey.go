package tui

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/bolthole-dev/bolthole/internal/doctor"
	"github.com/bolthole-dev/bolthole/internal/topology"
	"github.com/bolthole-dev/bolthole/internal/view"
)

// survey is everything that changes slowly: topology, consumers and findings.
// It is indexed outside the update loop, and never changes afterwards.
type survey struct {
	*view.Diagnosis
	Facts doctor.Facts // empty until the first survey is in
	at    time.Time

	tally        map[doctor.Severity]int
	about        map[place]*about // read through knows
	superStreams map[place]topology.SuperStream
	forests      map[string][]*topology.Branch
}

// about is what a survey knows of one queue or exchange.
type about struct {
	kind        view.QueueType
	role        topology.Role
	sources     []string // the queues whose failures come here
	partition   bool     // of a super stream
	findings    []*doctor.Finding
	subscribers []*view.Consumer
}

// newSurvey indexes a diagnosis by the queues and exchanges that it is about.
func newSurvey(d *view.Diagnosis, at time.Time) *survey {
	s := &survey{
		Diagnosis: d, Facts: *d.Facts, at: at, tally: d.Tally(),
		about: map[place]*about{}, superStreams: map[place]topology.SuperStream{}, forests: map[string][]*topology.Branch{},
	}
	for vhost, t := range s.Facts.Topologies {
		s.index(vhost, t)
	}
	for i := range d.Findings {
		f := &d.Findings[i]
		if p, ok := placeOf(f); ok {
			for _, p.Name = range append([]string{f.Subject}, f.Also...) {
				s.note(p, func(ab *about) { ab.findings = append(ab.findings, f) })
			}
		}
	}
	for i := range d.Consumers {
		sub := &d.Consumers[i]
		s.note(queueAt(sub.Vhost, sub.Queue), func(ab *about) { ab.subscribers = append(ab.subscribers, sub) })
	}
	return s
}

func (s *survey) index(vhost string, t *topology.Topology) {
	s.forests[vhost] = t.Forest()
	ordinary := map[view.QueueType]*about{} // shared, since there may be tens of thousands
	for _, q := range t.Queues() {
		ab := &about{kind: q.Type, role: t.Role(q.Name)}
		if ab.role == topology.Work {
			ab = cmp.Or(ordinary[q.Type], ab)
			ordinary[q.Type] = ab
		} else {
			ab.sources = t.Sources(q.Name)
		}
		s.about[queueAt(vhost, q.Name)] = ab
	}
	for _, super := range t.SuperStreams() {
		p := exchangeAt(vhost, super.Name)
		s.superStreams[p], s.about[p] = super, &about{kind: view.Stream}
		for _, partition := range super.Partitions {
			s.note(queueAt(vhost, partition.Stream), func(ab *about) { ab.partition = true })
		}
	}
}

func (s *survey) note(p place, change func(*about)) {
	ab := *s.knows(p)
	change(&ab)
	s.about[p] = &ab
}

var nothingKnown about

// knows returns what the survey found out about a queue or an exchange. It is never nil.
func (s *survey) knows(p place) *about { return cmp.Or(s.about[p], &nothingKnown) }

func (s *survey) vhosts() []string { return slices.Sorted(maps.Keys(s.Facts.Topologies)) }

var noTopologyYet = topology.New("", nil, nil, nil)

// topology is empty for a vhost that has not been surveyed.
func (s *survey) topology(vhost string) *topology.Topology {
	if t := s.Facts.Topologies[vhost]; t != nil {
		return t
	}
	return noTopologyYet
}
