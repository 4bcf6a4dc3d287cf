package redrive

import (
	"context"
	"errors"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/broker/publish"
	"github.com/bolthole-dev/bolthole/internal/message"
)

const (
	// probedKeys is how many keys of a topic exchange must pass before the
	// user is taken to have no topic permissions there. Each costs round trips.
	probedKeys = 32
)

// probes ask the broker, without delivering anything, what it would refuse: a
// refusal in mid-run closes the channel, and leaves the whole window in doubt.
// The zero value has no publisher, and expects no refusal.
type probes struct {
	publisher *publish.Publisher
	refusals  map[address]error // nil for what passed
	passed    map[string]int    // keys by exchange; negative once one was refused
}

func newProbes(publisher *publish.Publisher) probes {
	return probes{publisher: publisher, refusals: map[address]error{}, passed: map[string]int{}}
}

// mayPublish returns why the broker would refuse this address, if it would.
func (p *probes) mayPublish(ctx context.Context, exchange, key string, topic bool) (refusal, err error) {
	at := address{exchange: exchange}
	if topic {
		at.key = key
	}
	refusal, known := p.refusals[at]
	if known || p.publisher == nil || p.passed[exchange] >= probedKeys {
		return refusal, nil
	}
	switch err := p.publisher.Try(ctx, message.Message{Exchange: exchange, Key: key}); {
	case errors.Is(err, broker.ErrForbidden), errors.Is(err, broker.ErrNotFound):
		refusal, p.passed[exchange] = err, -1
	case err != nil:
		return nil, err
	case p.passed[exchange] >= 0:
		p.passed[exchange]++
	}
	if len(p.refusals) < cachedRoutes {
		p.refusals[at] = refusal
	}
	return refusal, nil
}

// mayActAs reports whether m can be published with its user_id.
func (p *probes) mayActAs(ctx context.Context, m *message.Message, ours string) (bool, error) {
	if p.publisher == nil {
		return m.UserId == "" || m.UserId == ours, nil
	}
	return p.publisher.MayActAs(ctx, m.Exchange, m.Key, m.UserId)
}

// fits returns publish.ErrTooLarge for a message that the broker would not take.
func (p *probes) fits(ctx context.Context, m *message.Message) error {
	if p.publisher == nil {
		return nil
	}
	return p.publisher.Takes(ctx, *m)
}
