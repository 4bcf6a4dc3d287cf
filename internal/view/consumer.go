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
func (c Consumer) Unlimited() bool { return c.AutoAck || c.Prefetch == opt.Some[int64](0) }

// PrefetchText is the prefetch that is in effect.
func (c Consumer) PrefetchText() string {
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

// State is active or standby.
func (c Consumer) State() string {
	if c.Active {
		return "active"
	}
	return "standby"
}
