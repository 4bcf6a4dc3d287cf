package view

import (
	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/opt"
)

// Consumer is a subscription of any protocol.
type Consumer struct{ mgmt.Subscriber }

// ConsumersOf is nil where the broker's list is, which means unknown.
func ConsumersOf(subscribers []mgmt.Subscriber) []Consumer {
	if subscribers == nil {
		return nil
	}
	consumers := make([]Consumer, len(subscribers))
	for i, s := range subscribers {
		consumers[i] = Consumer{s}
	}
	return consumers
}

// Unlimited reports whether the broker sends it all that the queue has. A prefetch does not hold under auto-ack.
// Link credit does.
func (c Consumer) Unlimited() bool {
	return !c.ByCredit() && (c.AutoAck || c.Prefetch == opt.Some[int64](0))
}

// ByCredit reports whether it is an AMQP 1.0 receiver, which has link credit in place of a prefetch.
func (c Consumer) ByCredit() bool { return c.Protocol == mgmt.AMQP10 }

// PrefetchText is the prefetch that is in effect.
func (c Consumer) PrefetchText() string {
	if c.ByCredit() {
		return "by credit"
	}
	if c.Unlimited() {
		return "unlimited"
	}
	return c.Prefetch.Format(human.Count)
}

// AckMode is auto or manual.
func (c Consumer) AckMode() string {
	if c.AutoAck {
		return "auto"
	}
	return "manual"
}

// State is stuck, active or standby. Only a consumer of a Diagnosis can be stuck.
func (c Consumer) State() string {
	switch {
	case c.Stuck:
		return "stuck"
	case c.Active:
		return "active"
	}
	return "standby"
}
