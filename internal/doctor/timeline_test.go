package doctor

import (
	"cmp"
	"fmt"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/opt"
	"github.com/bolthole-dev/bolthole/internal/topology"
)

// counter gives a running total as it stood some seconds ago. A nil one has never moved.
type counter func(ago float64) int64

func (c counter) at(ago float64) int64 {
	if c == nil {
		return 0
	}
	return c(ago)
}

// burst counts its messages all at once, some seconds ago.
func burst(count int64, when float64) counter {
	return func(ago float64) int64 {
		if ago > when {
			return 0
		}
		return count
	}
}

// steady has counted at one rate a second since some seconds ago.
func steady(rate, since float64) counter {
	return func(ago float64) int64 { return int64(rate * max(since-ago, 0)) }
}

// until stops a counter some seconds ago.
func (c counter) until(end float64) counter {
	return func(ago float64) int64 { return c.at(max(ago, end)) }
}

func (c counter) plus(other counter) counter {
	return func(ago float64) int64 { return c.at(ago) + other.at(ago) }
}

func (c counter) minus(other counter) counter {
	return func(ago float64) int64 { return c.at(ago) - other.at(ago) }
}

// series is the figure now, then its samples, of which the newest has this age.
func (c counter) series(age float64) mgmt.Series {
	series := mgmt.Series{c.at(0)}
	for ago := age; ago <= mgmt.HistoryLength.Seconds(); ago += mgmt.SampleStep.Seconds() {
		series = append(series, c.at(ago))
	}
	return series
}

func (c counter) flow(age float64) mgmt.Flow {
	step := mgmt.SampleStep.Seconds()
	return mgmt.Flow{Total: opt.Some(c.at(0)), Rate: opt.Some(float64(c.at(age)-c.at(age+step)) / step)}
}

// consumerTimeline is what a consumer has done, on a channel of its own.
type consumerTimeline struct {
	name            string
	prefetch        int64
	held            counter
	acked, rejected counter
	requeued        counter // each is redelivered at once
	gone            bool
}

func (t consumerTimeline) delivered() counter {
	return t.held.plus(t.acked).plus(t.rejected).plus(t.requeued)
}

// timeline is what has happened to one queue.
type timeline struct {
	name      string       // work by default
	others    []mgmt.Queue // that are idle
	uncounted bool         // its consumers are AMQP 1.0 receivers, as on RabbitMQ 4
	stream    bool         // its consumers began at the first message
	arguments amqp.Table
	published counter
	consumers []consumerTimeline
}

// facts writes a timeline down as Gather returns one, when the newest sample has this age.
func (l timeline) facts(sampleAge time.Duration) *Facts {
	const vhost = "shop"
	age := sampleAge.Seconds()
	f := &Facts{patience: defaultPatience, Overview: mgmt.Overview{Version: "4.2.5", Statistics: true, Rates: true}}
	var all consumerTimeline
	channelHistories := map[string]mgmt.History{}
	for i, t := range l.consumers {
		all.held = all.held.plus(t.held)
		all.acked = all.acked.plus(t.acked)
		all.rejected = all.rejected.plus(t.rejected)
		all.requeued = all.requeued.plus(t.requeued)
		if t.gone {
			continue
		}
		channel := fmt.Sprint("channel-", i)
		consumer := mgmt.Consumer{
			Queue: "work", Vhost: vhost, Tag: t.name, Host: "app", Channel: channel, Connection: channel,
			Prefetch: opt.Some(t.prefetch), AckRequired: true, Active: true,
		}
		if l.uncounted {
			f.Consumers.Items = append(f.Consumers.Items, mgmt.Consumer{
				Queue:       "work",
				Vhost:       vhost,
				Tag:         fmt.Sprint(i),
				Prefetch:    opt.Some[int64](0),
				AckRequired: true,
				Active:      true,
			})
			continue
		}
		if l.stream {
			consumer.Arguments = amqp.Table{"x-stream-offset": "first"}
		}
		f.Consumers.Items = append(f.Consumers.Items, consumer)
		f.Channels.Items = append(f.Channels.Items, mgmt.Channel{
			Name: channel, Vhost: vhost, Consumers: opt.Some[int64](1), Unacked: opt.Some(t.held.at(0)),
			Deliver: t.delivered().flow(age), Ack: t.acked.flow(age), Redeliver: t.requeued.flow(age),
		})
		channelHistories[channel] = mgmt.History{
			Unacked: mgmt.Series{t.held.at(0)}, Delivered: t.delivered().series(age), Acked: t.acked.series(age),
		}
	}

	kind := mgmt.Classic
	ready := l.published.minus(all.held).minus(all.acked).minus(all.rejected)
	unacked := all.held
	if l.stream {
		kind = mgmt.Stream
		ready = l.published
		unacked = nil
	}
	if l.uncounted {
		all = consumerTimeline{}
	}
	queue := mgmt.Queue{
		Name: cmp.Or(l.name, "work"), Vhost: vhost, Type: kind, Durable: true, Arguments: l.arguments,
		Members: []string{"rabbit@a"}, Online: []string{"rabbit@a"},
		Policies: mgmt.Policies{Known: true}, Consumers: opt.Some(int64(len(f.Consumers.Items))),
		Ready: opt.Some(ready.at(0)), Unacked: opt.Some(unacked.at(0)),
		Publish: l.published.flow(age), Deliver: all.delivered().flow(age),
		Ack: all.acked.flow(age), Redeliver: all.requeued.flow(age),
	}
	history := mgmt.History{
		Ready: ready.series(age), Unacked: unacked.series(age), Published: l.published.series(age),
		Delivered: all.delivered().series(age), Acked: all.acked.series(age), Redelivered: all.requeued.series(age),
	}
	f.Topologies = map[string]*topology.Topology{
		vhost: topology.New(f.Overview.Version, append(l.others, queue), nil, nil),
	}

	// Only suspects get a history, so a fault that Gather would not look into goes unfound here too.
	found := f.findSuspects()
	f.queueHistories = map[named]lookup[mgmt.History]{}
	for _, s := range found.queues {
		f.queueHistories[s.named] = lookup[mgmt.History]{value: history}
	}
	f.channelHistories = map[named]lookup[mgmt.History]{}
	for _, s := range found.channels {
		f.channelHistories[s.named] = lookup[mgmt.History]{value: channelHistories[s.name]}
	}
	return f
}
