package mgmt

import (
	"context"
	"errors"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/bolthole-dev/bolthole/internal/broker"
)

// By default the broker keeps a sample of each figure every SampleStep, for HistoryLength.
const (
	SampleStep    = 5 * time.Second
	HistoryLength = 10 * time.Minute
)

// Series is a figure now, then its samples, newest first. It is 0 before its
// object existed, and nil for a counter that has never moved. The figure itself
// is up to a step old, so over one SampleStep it can seem still while it moves.
type Series []int64

// Now is the figure's current value.
func (s Series) Now() int64 { return s.at(0) }

// Ago is its value in the newest sample that is at least d old.
func (s Series) Ago(d time.Duration) int64 { return s.at(1 + int(d/SampleStep)) }

// Gain is how much it has risen since then.
func (s Series) Gain(d time.Duration) int64 { return s.Now() - s.Ago(d) }

// Rate is Gain, a second. The newest sample is on average half a step old.
func (s Series) Rate(d time.Duration) float64 {
	return float64(s.Gain(d)) / (d + SampleStep/2).Seconds()
}

// Still is how long it has been as it is now, at least.
func (s Series) Still() (d time.Duration) {
	for s.Gain(0) == 0 && d < HistoryLength && s.Gain(d+SampleStep) == 0 {
		d += SampleStep
	}
	return d
}

func (s Series) at(i int) int64 {
	if len(s) == 0 {
		return 0
	}
	return s[min(i, len(s)-1)]
}

// History is the recent past of a queue, exchange, channel or vhost. The rates
// in the lists cover one sample, and read 0 between the messages of a trickle.
type History struct {
	Ready, Unacked Series // of a channel, only the current Unacked

	// What a restart would lose from a queue now. The count is the difference of
	// two figures taken moments apart; the bytes are exact.
	Transient, TransientBytes int64

	Published        Series // to a queue, or by a channel
	Delivered        Series // to be acked
	AutoAcked, Acked Series // nothing counts rejections
	Redelivered      Series
	Polled           Series // calls of basic.get

	In, Out           Series // of an exchange; Out counts a message once for each queue that it reached
	Dropped, Returned Series // unroutable publishes, without and with mandatory
}

// QueueHistory returns the history of a queue in the client's vhost.
func (api API) QueueHistory(ctx context.Context, name string) (History, error) {
	return api.history(ctx, api.scoped("queues")+"/"+url.PathEscape(name))
}

// ExchangeHistory returns the history of an exchange in the client's vhost.
func (api API) ExchangeHistory(ctx context.Context, name string) (History, error) {
	if name == "" {
		name = "amq.default"
	}
	return api.history(ctx, api.scoped("exchanges")+"/"+url.PathEscape(name))
}

// ChannelHistory returns the history of a channel.
func (api API) ChannelHistory(ctx context.Context, name string) (History, error) {
	return api.history(ctx, "channels/"+url.PathEscape(name))
}

// UnroutableHistories returns Dropped and Returned by vhost, for the client's
// at least if it has any. Unlike a channel's, these counters outlive the publisher.
func (api API) UnroutableHistories(ctx context.Context) (map[string]History, error) {
	query := columns("name", counterColumns("drop_unroutable", "return_unroutable"))
	list := func() (map[string]History, error) {
		histories := map[string]History{}
		vhosts, err := getList(ctx, api, "vhosts", query, func(o object) object { return o })
		for _, o := range vhosts {
			histories[o.text("name")] = readHistory(o)
		}
		return histories, err
	}
	// The samples of every vhost are large, so one vhost does without them if it can.
	// Only an administrator may ask for one, and RabbitMQ 4.2 cannot filter the list.
	if vhost := api.client.Vhost(); vhost != broker.AllVhosts {
		if totals, err := list(); err != nil || totals[vhost].Dropped.Now()+totals[vhost].Returned.Now() == 0 {
			return nil, err
		}
		if h, err := api.history(ctx, api.scoped("vhosts")); !errors.Is(err, broker.ErrForbidden) {
			return map[string]History{vhost: h}, err
		}
	}
	query = sampled(query, "msg_rates")
	return list()
}

// history does without rabbit-hole, which can ask for samples only of a queue,
// and misspells the counter deliver_no_ack.
func (api API) history(ctx context.Context, path string) (History, error) {
	query := columns("messages,messages_persistent,message_bytes,message_bytes_persistent",
		"messages_ready,messages_ready_details,messages_unacknowledged,messages_unacknowledged_details",
		counterColumns("publish", "deliver", "deliver_no_ack", "get", "get_no_ack", "get_empty", "ack", "redeliver",
			"publish_in", "publish_out", "drop_unroutable", "return_unroutable"))
	o, err := api.getObject(ctx, path, sampled(query, "msg_rates", "lengths"))
	return readHistory(o), err
}

func counterColumns(names ...string) string {
	var wanted []string
	for _, name := range names {
		wanted = append(wanted, "message_stats."+name, "message_stats."+name+"_details")
	}
	return strings.Join(wanted, ",")
}

func sampled(query url.Values, kinds ...string) url.Values {
	for _, kind := range kinds {
		query.Set(kind+"_age", strconv.Itoa(int(HistoryLength.Seconds())))
		query.Set(kind+"_incr", strconv.Itoa(int(SampleStep.Seconds())))
	}
	return query
}

func readHistory(o object) History {
	stats := o.child("message_stats")
	h := History{
		Ready: o.series("messages_ready"), Unacked: o.series("messages_unacknowledged"),
		Published: stats.series("publish"), Delivered: stats.series("deliver", "get"),
		AutoAcked: stats.series("deliver_no_ack", "get_no_ack"), Acked: stats.series("ack"),
		Redelivered: stats.series("redeliver"), Polled: stats.series("get", "get_no_ack", "get_empty"),
		In: stats.series("publish_in"), Out: stats.series("publish_out"),
		Dropped: stats.series("drop_unroutable"), Returned: stats.series("return_unroutable"),
	}
	if all, persistent := o.count("messages"), o.count("messages_persistent"); all.Known && persistent.Known {
		h.Transient = all.Value - persistent.Value
	}
	if all, persistent := o.count("message_bytes"), o.count("message_bytes_persistent"); persistent.Known {
		h.TransientBytes = all.Value - persistent.Value
	}
	return h
}

// series adds up the figures with these names.
func (o object) series(names ...string) (sum Series) {
	for _, name := range names {
		if !o.count(name).Known {
			continue
		}
		samples := readEach(o.child(name + "_details")["samples"], func(s object) int64 {
			return s.count("sample").Value
		})
		for i, value := range append(Series{o.count(name).Value}, samples...) {
			if i == len(sum) {
				sum = append(sum, 0)
			}
			sum[i] += value
		}
	}
	return sum
}
