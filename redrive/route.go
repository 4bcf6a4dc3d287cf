package redrive

import (
	"context"
	"fmt"
	"slices"
	"strings"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
)

// cachedRoutes bounds the cache, since routing keys can hold ids.
const cachedRoutes = 4096

// address is what a route depends on.
type address struct {
	exchange, key string // of the original publish, or as requested
	queue         string // the one queue to reach; "" for all that the exchange does
	keyIsQueue    bool   // through the default exchange, the consumer needs its queue's name as key
}

// route is the way to publish to an address, and what is wrong with it.
type route struct {
	exchange, key string
	bcc           bool
	to            []*target

	label    string // where to and how, for the plan
	stay     string // why nothing may be sent
	warnings []string
	// deadEnds are the queues from which a dead letter would reach no other.
	deadEnds []*target
}

func (p *planner) route(ctx context.Context, at address, headers amqp.Table) (*route, error) {
	if r, ok := p.routes[at]; ok {
		return r, nil
	}
	find := p.routeToQueue
	if at.queue == "" {
		find = p.routeToExchange
	}
	r, err := find(ctx, at, headers)
	if err != nil {
		return nil, err
	}
	p.review(r, headers)
	if len(p.routes) < cachedRoutes && !p.routesByHeaders(at.exchange, map[string]bool{}) {
		p.routes[at] = r
	}
	return r, nil
}

// routesByHeaders reports whether two messages with one key could part ways in or after an exchange.
func (p *planner) routesByHeaders(exchange string, seen map[string]bool) bool {
	if p.topology == nil || seen[exchange] {
		return false
	}
	seen[exchange] = true
	e, _ := p.topology.Exchange(exchange)
	return e.Type == "headers" || e.Alternate.Set() && p.routesByHeaders(e.Alternate.Value, seen) ||
		slices.ContainsFunc(p.topology.BindingsFrom(exchange), func(b mgmt.Binding) bool {
			return b.ToExchange && p.routesByHeaders(b.Destination, seen)
		})
}

func (p *planner) routeToQueue(ctx context.Context, at address, headers amqp.Table) (*route, error) {
	t, err := p.target(at.queue)
	if err != nil {
		return nil, err
	} else if t.missing {
		return &route{stay: t.gone()}, nil
	}
	r := &route{exchange: at.exchange, key: at.key, to: []*target{t}}
	if at.exchange != "" && p.topology != nil {
		if way := p.topology.Route(at.exchange, at.key, headers); way.Complete && slices.Equal(way.Queues, []string{at.queue}) {
			r.label = fmt.Sprintf("%s, through %s with routing keys kept; no other queue is reached", t, at.exchange)
			if refusal, err := p.mayPublish(ctx, r); refusal == "" {
				return r, err
			}
		}
	}

	r.exchange, r.label = "", fmt.Sprintf("%s, directly with routing keys kept; no other queue is reached", t)
	if at.key != at.queue {
		taken, err := p.namesQueue(at.key)
		switch {
		case err != nil:
			return nil, err
		case at.keyIsQueue:
			r.key, r.label = at.queue, fmt.Sprintf("%s, directly with its name as routing key, which its consumer expects", t)
		case taken:
			r.key, r.label = at.queue, fmt.Sprintf("%s, directly with its name as routing key, because their own key names another queue", t)
		default:
			r.bcc = true
		}
	}
	r.stay, err = p.mayPublish(ctx, r)
	return r, err
}

// namesQueue reports whether the default exchange would deliver this key somewhere.
func (p *planner) namesQueue(key string) (bool, error) {
	if mgmt.IsReplyAddress(key) {
		return true, nil
	}
	if p.topology != nil {
		_, ok := p.topology.Queue(key)
		return ok, nil
	}
	return p.gauge.Exists(key)
}

func (p *planner) routeToExchange(ctx context.Context, at address, headers amqp.Table) (r *route, err error) {
	r = &route{exchange: at.exchange, key: at.key, label: "exchange " + at.exchange + ", and from there to queues that are unknown"}
	if r.stay, err = p.mayPublish(ctx, r); r.stay != "" || err != nil || p.topology == nil {
		return r, err
	}
	way := p.topology.Route(at.exchange, at.key, headers)
	names := make([]string, len(way.Queues))
	for i, name := range way.Queues {
		t, err := p.target(name)
		if err != nil {
			return nil, err
		}
		r.to, names[i] = append(r.to, t), t.String()
	}
	switch {
	case p.req.File == nil && slices.Contains(way.Queues, p.source.Name):
		r.stay = fmt.Sprintf("exchange %s would route them back to %s", at.exchange, p.source.Name)
	case len(names) > 0:
		r.label = fmt.Sprintf("%s, through %s", strings.Join(names, " and "), at.exchange)
	case way.Complete:
		r.stay = fmt.Sprintf("exchange %s routes them to no queue", at.exchange)
	}
	if !way.Complete {
		r.warnings = append(r.warnings, "other queues may be reached, and their limits are unchecked: "+strings.Join(way.Unknown, "; "))
	}
	return r, nil
}

// mayPublish says why the user cannot publish along r, if they cannot.
func (p *planner) mayPublish(ctx context.Context, r *route) (string, error) {
	var e mgmt.Exchange
	if p.topology != nil {
		e, _ = p.topology.Exchange(r.exchange)
	}
	if e.Internal {
		return fmt.Sprintf("exchange %s is internal, and takes no publishes", r.exchange), nil
	}
	refusal, err := p.probes.mayPublish(ctx, r.exchange, r.key, e.Type == "topic")
	if refusal != nil {
		return refusal.Error(), err
	}
	return "", err
}
