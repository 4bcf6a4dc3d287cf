package doctor

import (
	"errors"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
)

// requirement is something that a check must be able to see. It records a skip for whatever is missing, and
// reports whether enough is left for the check to run.
type requirement func(*run) bool

func statistics(e *run) bool {
	if !e.Overview.Statistics {
		e.skip("the broker keeps no statistics (management.disable_stats, or the metrics collector is off)")
	}
	return e.Overview.Statistics
}

func counters(e *run) bool {
	if !statistics(e) {
		return false
	}
	if !e.Overview.Rates {
		e.skip("the broker counts no messages (management.rates_mode is none)")
	}
	return e.Overview.Rates
}

func nodeFigures(e *run) bool { return e.skipOnError(e.Nodes.Err) }

func consumers(e *run) bool { return e.skipOnError(e.Consumers.Err) }

func allChannels(e *run) bool { return e.skipIfOthersHidden("consumers", e.Channels.Err) }

func allConnections(e *run) bool { return e.skipIfOthersHidden("connections", e.Connections.Err) }

func (e *run) skipOnError(err error) bool {
	if err != nil {
		e.skip("%v", err)
	}
	return err == nil
}

// seesOnlyOwnClients reports whether the lists of clients are cut short, which the
// broker does without a word. It takes the same tag to see the nodes.
func (e *run) seesOnlyOwnClients() bool { return errors.Is(e.Nodes.Err, broker.ErrForbidden) }

func (e *run) skipIfOthersHidden(clients string, err error) bool {
	if e.skipOnError(err) && e.seesOnlyOwnClients() {
		e.skip("without the monitoring tag, other users' %s are hidden", clients)
	}
	return true
}

// storesMessages is false for a stream, and for the queue of an MQTT QoS 0 subscriber, which has nothing to count.
func storesMessages(q *mgmt.Queue) bool {
	return q.Type != mgmt.Stream && q.Type != "rabbit_mqtt_qos0_queue"
}

func depths(e *run) bool {
	return e.skipQueuesWhere("the broker has no counts for", func(q *mgmt.Queue) bool {
		return storesMessages(q) && !q.Ready.Known
	})
}

func consumerCounts(e *run) bool {
	return statistics(e) && e.skipQueuesWhere("the broker has no counts for", func(q *mgmt.Queue) bool {
		return storesMessages(q) && !q.Consumers.Known
	})
}

func policies(e *run) bool {
	return e.skipQueuesWhere("the broker does not show the policies of",
		func(q *mgmt.Queue) bool { return !q.Policies.Known })
}

func (e *run) skipQueuesWhere(reason string, unknown func(*mgmt.Queue) bool) bool {
	var names []string
	for _, t := range e.Topologies {
		for i := range t.Queues() {
			if q := &t.Queues()[i]; unknown(q) {
				names = append(names, q.Name)
			}
		}
	}
	if len(names) > 0 {
		e.skip("%s %s", reason, nameList(sorted(names)))
	}
	return true
}
