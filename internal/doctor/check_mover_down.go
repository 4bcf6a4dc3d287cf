package doctor

import (
	"cmp"
	"slices"

	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/repair"
	"github.com/bolthole-dev/bolthole/internal/topology"
)

// moverDown reports the shovels and federation links that do not run. It covers all vhosts at once, since one
// can be defined in one vhost and have its ends in two others.
func moverDown(e *run) {
	for _, reason := range e.Movers.Unknown {
		e.skip("%s", reason)
	}
	for _, m := range e.Movers.All {
		if !m.Halted() {
			continue
		}
		v, source := e.queueAt(m.From)
		if source != nil && (source.Ready.Value == 0 || len(source.consumers) > 0 && m.State != "blocked") {
			source = nil // Nothing waits for this mover.
		}
		if source != nil {
			v.backlogExplained[source.Name] = true
		}
		if m.State == "blocked" && e.alarmRaised && m.To.Broker == "" {
			continue
		}
		if m.Kind == mgmt.Shovel {
			e.reportShovel(m, source)
		} else {
			e.reportLink(m, source)
		}
	}
}

// queueAt returns the queue that a mover's end is, if it is among those examined.
func (e *run) queueAt(end mgmt.Endpoint) (*vhostRun, *queue) {
	if v := e.vhosts[end.Vhost]; v != nil && end.In(v.vhost) {
		if _, found := v.Queue(end.Queue); found {
			return v, v.queueNamed(end.Queue)
		}
	}
	return nil, nil
}

func (e *run) reportShovel(m mgmt.Mover, waiting *queue) {
	d := e.report(criticalIf(waiting != nil), OfShovel, m.Name).summary("the shovel is %s", m.State).
		evidence("Shovel %s is %s.", m.Name, m.State)
	d.Vhost = m.Vhost
	if waiting != nil {
		d.Kind = OfQueue
		d.Subject = waiting.Name
		d.Vhost = waiting.Vhost
		d.summary("%s ready; its shovel is %s", human.Count(waiting.Ready.Value), m.State)
	}
	describeMover(d, m, waiting)
	switch m.State {
	case "blocked":
		d.advice("The broker at its destination has a resource alarm, and takes no publishes until that ends.")
	case "starting", mgmt.NotStarted:
		d.advice("If it stays so, it cannot connect or declare its queues, and the node's log says why. Check the " +
			"host, login and vhost in both URIs.")
	default:
		d.advice("Check the host, login and vhost in its URIs; the node's log has the whole error. It starts again " +
			"by itself unless its reconnect-delay is 0.")
	}
	if m.State == "terminated" && m.Vhost != "" {
		d.repair("restarts it, which helps once the cause is gone",
			repair.RestartShovel{Vhost: m.Vhost, Name: m.Name, State: m.State})
		return
	}
	// rabbitmqctl 3.10 has no shovel_status where only the management plugin has enabled the shovel plugin.
	d.fix("only shows the shovels that the node reports",
		onNode(cmp.Or(m.Node, e.Overview.Node), "eval", "rabbit_shovel_status:status()."))
}

func (e *run) reportLink(m mgmt.Mover, waiting *queue) {
	d := e.report(criticalIf(waiting != nil), OfQueue, m.To.Queue).
		summary("its federation link is not running").
		evidence("Its federation link to upstream %s is in the state %s.", m.Name, m.State)
	d.Vhost = m.Vhost
	if m.To.Exchange.Known {
		d.Kind = OfExchange
		d.Subject = m.To.Exchange.Value
	}
	describeMover(d, m, waiting)
	d.advice("Check the host, login and vhost in the upstream's URI. The link starts again by itself.").
		fix("only shows the state of each link", onNode(m.Node, "eval", "rabbit_federation_status:status()."))
}

// describeMover adds a mover's reason and ends, and the cause that it shares with others that fail alike.
func describeMover(d *draft, m mgmt.Mover, waiting *queue) {
	if m.Reason != "" {
		d.evidence("The broker's reason: %s.", m.Reason)
	}
	if m.From != (mgmt.Endpoint{}) {
		d.evidence("It should move messages from %s to %s.", m.From, m.To)
	}
	if waiting != nil {
		d.size = waiting.Ready.Value
		d.evidence("The source has %s ready.", messages(waiting.Ready.Value))
	}
	if m.From.Broker+m.To.Broker != "" {
		d.causedInCluster(toJSON([]string{string(m.Kind), m.From.Broker, m.To.Broker, m.State, m.Reason}))
	} else if m.Kind == mgmt.Federation {
		d.causedBy(m.Name)
	} else if m.Vhost == "" { // Every node runs its own copy of a static shovel.
		d.causedInCluster(m.Name)
	}
}

// possibleShovels names the shovels that may be meant to read a queue, though that cannot be proved: their source is
// not shown, or has its name at an address that may be this broker's.
func (v *vhostRun) possibleShovels(q *queue) (names []string) {
	for _, m := range v.run.Movers.All {
		hidden := m.From == mgmt.Endpoint{}
		fillsIt := m.To.In(v.vhost) && m.To.Queue == q.Name
		namesake := m.From.Queue == q.Name && m.From.Vhost == v.vhost && !fillsIt
		if m.Kind == mgmt.Shovel && (m.Halted() || m.State == "") && (hidden || namesake) {
			names = append(names, m.Name)
		}
	}
	return sorted(names)
}

// fedByMover reports whether a shovel or a federation link delivers to a queue.
func (v *vhostRun) fedByMover(q *queue) bool {
	return slices.ContainsFunc(v.In(topology.QueueNode(q.Name)), isMover)
}

func isMover(e topology.Edge) bool { return e.Kind == topology.Shovel || isFederation(e) }

func isFederation(e topology.Edge) bool { return e.Kind == topology.Federation }

// feedsMover reports whether a shovel or a federation link reads an exchange. It binds to it only while it runs.
func (v *vhostRun) feedsMover(exchange string) bool {
	return slices.ContainsFunc(v.Out(topology.ExchangeNode(exchange)), isMover)
}
