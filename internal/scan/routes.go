package scan

import (
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/topology"
)

// routes answers a framework's questions about routing. It loads the topology at the first one, since most scans ask
// none. If that fails, nothing exists and no route is complete.
type routes struct{ source *Source }

func (r routes) HasQueue(name string) bool {
	t, err := r.source.Topology()
	return err == nil && t.Has(topology.QueueNode(name))
}

func (r routes) IsWorkQueue(name string) bool {
	t, err := r.source.Topology()
	return err == nil && t.Has(topology.QueueNode(name)) && t.Role(name) == topology.Work
}

func (r routes) DeadLetterAddress(queue string) (exchange, key string, known bool) {
	t, err := r.source.Topology()
	if err != nil {
		return "", "", false
	}
	s := t.Settings(queue)
	return s.DeadLetterExchange.Value, s.DeadLetterKey.Value, s.DeadLetterExchange.Set()
}

func (r routes) Exchanges() (names []string) {
	t, err := r.source.Topology()
	if err != nil {
		return nil
	}
	for _, e := range t.Exchanges() {
		names = append(names, e.Name)
	}
	return names
}

func (r routes) Reach(exchange, key string, headers amqp.Table) (queues []string, complete bool) {
	t, err := r.source.Topology()
	if err != nil {
		return nil, false
	}
	route := t.Route(exchange, key, headers)
	return route.Queues, route.Complete
}
