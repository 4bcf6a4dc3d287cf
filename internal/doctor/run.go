package doctor

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/topology"
)

// run is one pass of all the checks: the facts, and what has been made of them so far.
type run struct {
	*Facts
	connections map[string]mgmt.Connection
	consumersOf map[named][]consumer
	listedFor   map[named]int // how many consumers are listed, bolthole's own included
	readersOf   map[named][]mgmt.StreamConsumer
	vhosts      map[string]*vhostRun

	policiesIn, operatorPoliciesIn map[string][]mgmt.Policy // by vhost

	reportedNodes map[string]bool // reported as down or cut off
	alarmRaised   bool
	stuck         map[mgmt.ConsumerID]bool

	drafts []*draft // of the check that is running
	gaps   []string
}

func newRun(f *Facts) *run {
	vhostOf := func(p mgmt.Policy) string { return p.Vhost }
	e := &run{
		Facts: f, connections: f.connectionsByName(), consumersOf: map[named][]consumer{},
		listedFor: map[named]int{}, reportedNodes: map[string]bool{},
		readersOf:  groupBy(f.Readers.Items, func(r mgmt.StreamConsumer) named { return named{r.Vhost, r.Stream} }),
		policiesIn: groupBy(f.policies.Items, vhostOf), operatorPoliciesIn: groupBy(f.operatorPolicies, vhostOf),
		vhosts: map[string]*vhostRun{}, stuck: map[mgmt.ConsumerID]bool{},
	}
	channels := map[string]mgmt.Channel{}
	for _, ch := range f.Channels.Items {
		channels[ch.Name] = ch
	}
	for _, c := range f.Consumers.Items {
		at := named{c.Vhost, c.Queue}
		e.listedFor[at]++
		// A peek or a redrive holds many messages unacked, by design and not for long.
		if connection := e.connections[c.Connection]; connection.Product != "bolthole" {
			e.consumersOf[at] = append(e.consumersOf[at], e.newConsumer(c, channels[c.Channel]))
		}
	}
	return e
}

func (e *run) report(severity Severity, kind Kind, subject string) *draft {
	d := &draft{
		Finding: Finding{Severity: severity, Kind: kind, Subject: subject, Also: []string{}, Elsewhere: []Place{}},
	}
	e.drafts = append(e.drafts, d)
	return d
}

// skip records something that the running check could not look at.
func (e *run) skip(format string, args ...any) {
	reason, _, _ := strings.Cut(fmt.Sprintf(format, args...), "\n")
	if !slices.Contains(e.gaps, reason) {
		e.gaps = append(e.gaps, reason)
	}
}

// fetched returns what was fetched about a suspect. If that failed, it records a skip.
func fetched[T any](e *run, suspectFacts map[named]lookup[T], at named) (value T, ok bool) {
	c, suspect := suspectFacts[at]
	if c.failed() {
		e.skip("%v", c.err)
	}
	return c.value, suspect && c.err == nil
}

// vhostRun is the part of a run that concerns one vhost.
type vhostRun struct {
	*run
	*topology.Topology
	vhost  string
	queues []queue

	// What earlier findings have explained.
	backlogExplained map[string]bool // why a queue does not drain
	limitExplained   map[string]bool // that a queue's length limit drops messages
	dropsExplained   map[string]bool // why an exchange routes nowhere
	heldExplained    map[string]bool // why a queue holds dead letters back
}

// queue is a queue with all that is known about it.
type queue struct {
	*mgmt.Queue
	mgmt.Settings
	role      topology.Role
	consumers []consumer
}

// temporary reports whether a queue is meant to go with its clients, as a reply queue is.
func (q *queue) temporary() bool {
	return q.Exclusive || q.AutoDelete || strings.HasPrefix(q.Name, "amq.gen-")
}

func (e *run) inVhost(vhost string) *vhostRun {
	t := e.Topologies[vhost]
	v := &vhostRun{
		run: e, Topology: t, vhost: vhost, queues: make([]queue, len(t.Queues())),
		backlogExplained: map[string]bool{}, limitExplained: map[string]bool{}, dropsExplained: map[string]bool{},
		heldExplained: map[string]bool{},
	}
	e.vhosts[vhost] = v
	for i := range t.Queues() {
		q := &t.Queues()[i]
		v.queues[i] = queue{q, t.Settings(q.Name), t.Role(q.Name), e.consumersOf[named{vhost, q.Name}]}
		if e.seesOnlyOwnClients() { // The queue still counts the consumers that are not listed.
			hidden := consumer{
				Consumer: mgmt.Consumer{Active: true, AckRequired: true},
				hidden:   true, connected: mgmt.HistoryLength, label: "another user's",
			}
			missing := int(q.Consumers.Value) - e.listedFor[named{vhost, q.Name}]
			v.queues[i].consumers = append(v.queues[i].consumers, slices.Repeat([]consumer{hidden}, max(missing, 0))...)
		}
	}
	return v
}

// each yields the queues that pass a test, in order of name.
func (v *vhostRun) each(wanted func(*queue) bool) iter.Seq[*queue] {
	return func(yield func(*queue) bool) {
		for i := range v.queues {
			if q := &v.queues[i]; wanted(q) && !yield(q) {
				return
			}
		}
	}
}

// unexplained yields the queues, streams apart, whose backlog no finding has explained yet.
func (v *vhostRun) unexplained() iter.Seq[*queue] {
	return v.each(func(q *queue) bool { return q.Type != mgmt.Stream && !v.backlogExplained[q.Name] })
}

// queueNamed finds a queue that the topology has named.
func (v *vhostRun) queueNamed(name string) *queue {
	i, _ := slices.BinarySearchFunc(v.queues, name, func(q queue, name string) int {
		return strings.Compare(q.Name, name)
	})
	return &v.queues[i]
}

func (v *vhostRun) history(q *queue) (mgmt.History, bool) {
	return fetched(v.run, v.queueHistories, named{v.vhost, q.Name})
}

// historyIfAny is for a check that can judge without the history, and so records no skip.
func (v *vhostRun) historyIfAny(q *queue) mgmt.History {
	return v.queueHistories[named{v.vhost, q.Name}].value
}

func (v *vhostRun) about(severity Severity, kind Kind, subject string) *draft {
	d := v.report(severity, kind, subject)
	d.Vhost = v.vhost
	return d
}

func (v *vhostRun) aboutQueue(severity Severity, q *queue) *draft {
	d := v.about(severity, OfQueue, q.Name)
	d.size, d.counted = q.Messages().Value, q.Messages().Known
	return d
}

// explain reports why a queue does not drain, which keeps later checks from reporting that again.
func (v *vhostRun) explain(severity Severity, q *queue) *draft {
	v.backlogExplained[q.Name] = true
	return v.aboutQueue(severity, q)
}

func criticalIf(dire bool) Severity {
	if dire {
		return Critical
	}
	return Warning
}

func warningIf(harmful bool) Severity {
	if harmful {
		return Warning
	}
	return Info
}
