package tui

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/doctor"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/topology"
)

// survey is everything that changes slowly: topology, consumers and findings.
// It is indexed outside the update loop, and never changes afterwards.
type survey struct {
	doctor.Facts
	at          time.Time
	report      doctor.Report
	subscribers []mgmt.Subscriber

	tally        map[doctor.Severity]int
	about        map[place]*about // read through knows
	superStreams map[place]topology.SuperStream
	forests      map[string][]*topology.Branch
}

// about is what a survey knows of one queue or exchange.
type about struct {
	kind        mgmt.QueueType
	role        topology.Role
	sources     []string // of a dead-letter queue
	partition   bool     // of a super stream
	findings    []*doctor.Finding
	subscribers []*mgmt.Subscriber
}

func (ab *about) mark() line {
	if len(ab.findings) == 0 {
		return nil
	}
	return severityMark(ab.findings[0].Severity)
}

func takeSurvey(ctx context.Context, client *broker.Client) (*survey, error) {
	facts, err := doctor.Gather(ctx, client)
	if err != nil {
		return nil, err
	}
	subscribers, _ := facts.Subscribers() // the Consumers tab shows the error
	return newSurvey(facts, doctor.Diagnose(facts), subscribers, time.Now()), nil
}

func newSurvey(facts *doctor.Facts, report doctor.Report, subscribers []mgmt.Subscriber, at time.Time) *survey {
	s := &survey{
		Facts: *facts, at: at, report: report, subscribers: subscribers, tally: map[doctor.Severity]int{},
		about: map[place]*about{}, superStreams: map[place]topology.SuperStream{}, forests: map[string][]*topology.Branch{},
	}
	for vhost, t := range s.Topologies {
		s.index(vhost, t)
	}
	for i := range report.Findings {
		f := &report.Findings[i]
		s.tally[f.Severity]++
		if p, ok := placeOf(f); ok {
			for _, p.Name = range append([]string{f.Subject}, f.Also...) {
				s.note(p, func(ab *about) { ab.findings = append(ab.findings, f) })
			}
		}
	}
	for i := range subscribers {
		sub := &subscribers[i]
		s.note(queueAt(sub.Vhost, sub.Queue), func(ab *about) { ab.subscribers = append(ab.subscribers, sub) })
	}
	return s
}

func (s *survey) index(vhost string, t *topology.Topology) {
	s.forests[vhost] = t.Forest()
	ordinary := map[mgmt.QueueType]*about{} // shared, since there may be tens of thousands
	for _, q := range t.Queues() {
		ab := &about{kind: q.Type, role: t.Role(q.Name)}
		switch ab.role {
		case topology.Work:
			ab = cmp.Or(ordinary[q.Type], ab)
			ordinary[q.Type] = ab
		case topology.DeadLetterQueue:
			ab.sources = t.Sources(q.Name)
		}
		s.about[queueAt(vhost, q.Name)] = ab
	}
	for _, super := range t.SuperStreams() {
		p := exchangeAt(vhost, super.Name)
		s.superStreams[p], s.about[p] = super, &about{kind: mgmt.Stream}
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

// knows is never nil.
func (s *survey) knows(p place) *about { return cmp.Or(s.about[p], &nothingKnown) }

func (s *survey) vhosts() []string { return slices.Sorted(maps.Keys(s.Topologies)) }

var noTopologyYet = topology.New("", nil, nil, nil)

// topology is never nil.
func (s *survey) topology(vhost string) *topology.Topology {
	if t := s.Topologies[vhost]; t != nil {
		return t
	}
	return noTopologyYet
}

// surveyAge speaks only once the age matters: a large broker is surveyed seldom.
func (a *app) surveyAge() line {
	switch age := a.now().Sub(a.live.survey.at); {
	case !a.live.surveyed() || age < 15*time.Second:
		return nil
	case a.live.surveyErr != nil:
		return warning.f("stuck at %s ago", human.Duration(age))
	default:
		return dim.f("as of %s ago", human.Duration(age))
	}
}
