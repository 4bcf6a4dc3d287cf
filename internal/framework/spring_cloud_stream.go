package framework

import (
	"cmp"
	"slices"
	"strings"
)

// Spring Cloud Stream writes Spring AMQP's headers, but parks a message with its queue's
// name as the routing key. That tells consumer groups and partitions apart.
func springCloudStream() *framework {
	binder := springAMQP
	binder.name, binder.markers = "Spring Cloud Stream", nil
	binder.matches = func(p *parked) bool { return p.has("x-original-routingKey") && keyNamesSpringQueue(p) }
	binder.read = func(p *parked, f *Failure) {
		f.setAddress(springAddress(p))
		f.Origin = cmp.Or(f.Origin, p.Key)
	}
	return &binder
}

// keyNamesSpringQueue reports whether the parked key names a queue that can have received the message. That a queue has
// the name is not enough, because Spring AMQP's error key is the user's choice and could name any queue.
func keyNamesSpringQueue(p *parked) bool {
	if !p.isOtherQueue(p.Key) {
		return false
	}
	if group := p.queueWithoutSuffix(".dlq"); group != "" && (p.Key == group || strings.HasPrefix(p.Key, group+"-")) {
		return true
	}
	exchange, key := springAddress(p)
	queues, _ := p.reached(exchange, key)
	if exchange != "" || len(queues) > 0 {
		return slices.Contains(queues, p.Key)
	}
	// A redrive sent it straight to its queue with its key kept, so the exchange is no longer recorded.
	return slices.ContainsFunc(p.routesOfKey(key), func(r keyRoute) bool { return slices.Contains(r.queues, p.Key) })
}
