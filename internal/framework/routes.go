package framework

import (
	"slices"
	"sync"

	amqp "github.com/rabbitmq/amqp091-go"
)

// Routes is what a Reader asks of a vhost's topology.
type Routes interface {
	HasQueue(name string) bool
	// IsWorkQueue is false for a dead-letter queue, a retry lane and a queue that does not exist.
	IsWorkQueue(name string) bool
	// DeadLetterAddress is where a queue sends its dead letters. An empty key keeps the message's own.
	DeadLetterAddress(queue string) (exchange, key string, known bool)
	Exchanges() []string
	Reach(exchange, key string, headers amqp.Table) (queues []string, complete bool)
}

// isOtherQueue reports whether name is a queue, and not the one being read. Without routes any name may be a queue.
// That is safe, because the broker returns a copy that is sent to a missing one.
func (p *parked) isOtherQueue(name string) bool {
	return name != "" && name != p.queue && (p.routes == nil || p.routes.HasQueue(name))
}

// reached lists the other queues that a publish reaches today, and says whether that is certain.
func (p *parked) reached(exchange, key string) (queues []string, certain bool) {
	if p.routes == nil {
		if exchange == "" && p.isOtherQueue(key) {
			return []string{key}, true
		}
		return nil, false
	}
	queues, certain = p.routes.Reach(exchange, key, p.Headers)
	return p.otherQueues(queues), certain
}

func (p *parked) otherQueues(queues []string) []string {
	return slices.DeleteFunc(slices.Clone(queues), func(q string) bool { return q == p.queue })
}

// keyRoute is where one exchange sends a routing key.
type keyRoute struct {
	exchange string
	queues   []string
	anyKey   bool // the exchange sends any key to these queues, as a fanout does
}

const (
	// cachedKeys bounds the cache, since routing keys can hold ids.
	cachedKeys = 4096
	// unboundKey stands for a key that no binding names.
	unboundKey = "\x00"
)

// keyRoutes finds where a routing key goes when its exchange is not recorded. That takes a look at every exchange, so
// the answers are kept.
type keyRoutes struct {
	mu    sync.Mutex
	known map[string][]keyRoute
}

// routesOfKey lists the named exchanges that route a key to some queue.
func (p *parked) routesOfKey(key string) (all []keyRoute) {
	if p.routes == nil {
		return nil
	}
	p.keys.mu.Lock()
	defer p.keys.mu.Unlock()
	if all, ok := p.keys.known[key]; ok {
		return all
	}
	for _, exchange := range p.routes.Exchanges() {
		queues, _ := p.routes.Reach(exchange, key, nil)
		if exchange != "" && len(queues) > 0 {
			ofAnyKey, _ := p.routes.Reach(exchange, unboundKey, nil)
			anyKey := !slices.ContainsFunc(queues, func(q string) bool { return !slices.Contains(ofAnyKey, q) })
			all = append(all, keyRoute{exchange: exchange, queues: queues, anyKey: anyKey})
		}
	}
	if len(p.keys.known) < cachedKeys {
		p.keys.known[key] = all
	}
	return all
}
