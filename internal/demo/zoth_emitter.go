package demo

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

const handlerTimeout = 5 * time.Minute

var emitterActions = map[string]string{
	"access.granted": "grant", "access.revoked": "revoke", "access.expired": "expire",
}

// emitter applies access events to a simulated downstream service.
type emitter struct {
	system    *Running
	retry     func(amqp.Delivery, error) outgoing
	processed map[string]bool // stands for a database table, so it survives a crash
}

func newEmitter(r *Running, retry func(amqp.Delivery, error) outgoing) *emitter {
	return &emitter{system: r, retry: retry, processed: map[string]bool{}}
}

func (e *emitter) handle(ctx context.Context, ch *amqp.Channel, d amqp.Delivery) error {
	return e.settle(ch, d, e.process(ctx, d))
}

func (e *emitter) settle(ch *amqp.Channel, d amqp.Delivery, cause error) error {
	switch {
	case cause == nil:
		return d.Ack(false)
	case retries(d) >= zothRetries:
		e.system.count("emitter gave up")
		return d.Nack(false, false)
	}
	e.system.count("emitter retried")
	return replace(ch, d, e.retry(d, cause))
}

func (e *emitter) process(ctx context.Context, d amqp.Delivery) error {
	ctx, cancel := context.WithTimeout(ctx, handlerTimeout)
	defer cancel()
	action, ok := emitterActions[d.RoutingKey]
	if !ok {
		return fmt.Errorf("no action for routing key %q", d.RoutingKey)
	}
	var event accessEvent
	if err := json.Unmarshal(d.Body, &event); err != nil {
		return fmt.Errorf("decode event: %w", err)
	}
	id := cmp.Or(event.EventID, event.RequestID)
	if e.processed[id] {
		e.system.count("emitter skipped a duplicate")
		return nil
	}
	if err := e.callDownstream(ctx, action, event); err != nil {
		return err
	}
	e.processed[id] = true
	return nil
}

func (e *emitter) callDownstream(ctx context.Context, action string, event accessEvent) error {
	if err := pause(ctx, 2*time.Millisecond); err != nil {
		return err
	}
	if event.TenantID == throttledTenant && e.system.inOutage() {
		return fmt.Errorf("downstream 429: tenant %s is throttled (request %s)", event.TenantID, event.RequestID)
	}
	if strings.HasPrefix(event.ResourceID, deletedPrefix) {
		return fmt.Errorf("downstream 404: resource %s not found", event.ResourceID)
	}
	e.system.count("downstream applied: " + action)
	return nil
}
