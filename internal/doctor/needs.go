package doctor

import (
	"errors"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
)

// need records a skip for what a check cannot see, and reports whether enough is left for it to run.
type need func(*exam) bool

func statistics(e *exam) bool {
	if !e.Overview.Statistics {
		e.skip("the broker keeps no statistics (management.disable_stats, or the metrics collector is off)")
	}
	return e.Overview.Statistics
}

func counters(e *exam) bool {
	if !statistics(e) {
		return false
	}
	if !e.Overview.Rates {
		e.skip("the broker counts no messages (management.rates_mode is none)")
	}
	return e.Overview.Rates
}

func nodeFigures(e *exam) bool { return e.listed(e.Nodes.Err) }

func consumers(e *exam) bool { return e.listed(e.Consumers.Err) }

func everyChannel(e *exam) bool { return e.othersToo("consumers", e.Channels.Err) }

func everyConnection(e *exam) bool { return e.othersToo("connections", e.Connections.Err) }

func (e *exam) listed(err error) bool {
	if err != nil {
		e.skip("%v", err)
	}
	return err == nil
}

// seesOnlyItsOwn reports whether the lists of clients are cut short, which the
// broker does without a word. It takes the same tag to see the nodes.
func (e *exam) seesOnlyItsOwn() bool { return errors.Is(e.Nodes.Err, broker.ErrForbidden) }

func (e *exam) othersToo(clients string, err error) bool {
	if e.listed(err) && e.seesOnlyItsOwn() {
		e.skip("without the monitoring tag, other users' %s are hidden", clients)
	}
	return true
}

// storesMessages is false for a stream, and for the queue of an MQTT QoS 0 subscriber, which has nothing to count.
func storesMessages(q *mgmt.Queue) bool {
	return q.Type != mgmt.Stream && q.Type != "rabbit_mqtt_qos0_queue"
}

func depths(e *exam) bool {
	return e.unknownFor("the broker has no counts for", func(q *mgmt.Queue) bool {
		return storesMessages(q) && !q.Ready.Known
	})
}

func consumerCounts(e *exam) bool {
	return statistics(e) && e.unknownFor("the broker has no counts for", func(q *mgmt.Queue) bool {
		return storesMessages(q) && !q.Consumers.Known
	})
}

func policies(e *exam) bool {
	return e.unknownFor("the broker does not show the policies of",
		func(q *mgmt.Queue) bool { return !q.Policies.Known })
}

func (e *exam) unknownFor(reason string, unknown func(*mgmt.Queue) bool) bool {
	var names []string
	for _, t := range e.Topologies {
		for i := range t.Queues() {
			if q := &t.Queues()[i]; unknown(q) {
				names = append(names, q.Name)
			}
		}
	}
	if len(names) > 0 {
		e.skip("%s %s", reason, some(sorted(names)))
	}
	return true
}
