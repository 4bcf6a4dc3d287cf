package framework

import (
	"cmp"
	"slices"
	"strings"
)

// The binder writes Spring AMQP's headers, but parks a message with its queue's
// name as the routing key. That tells consumer groups and partitions apart.
func springCloudStream() *framework {
	binder := springAMQP
	binder.name, binder.marks = "Spring Cloud Stream", nil
	binder.claims = func(p *parked) bool { return p.has("x-original-routingKey") && keyNamesSpringQueue(p) }
	binder.read = func(p *parked, f *Failure) {
		f.publishedTo(springAddress(p))
		f.Origin = cmp.Or(f.Origin, p.Key)
	}
	return &binder
}

// keyNamesSpringQueue wants more than a queue with that name, because Spring
// AMQP's error key is the user's choice and could name any queue.
func keyNamesSpringQueue(p *parked) bool {
	if !p.isOtherQueue(p.Key) {
		return false
	}
	if group := p.withoutSuffix(".dlq"); group != "" && (p.Key == group || strings.HasPrefix(p.Key, group+"-")) {
		return true
	}
	queues, _ := p.reached(springAddress(p))
	return slices.Contains(queues, p.Key)
}
