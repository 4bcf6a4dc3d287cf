package mgmt

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"sync"

	"github.com/bolthole-dev/bolthole/internal/opt"
)

// Subscriber is a consumer of any protocol, with what its channel and its
// connection tell about it.
type Subscriber struct {
	Queue      string   `json:"queue"`
	Vhost      string   `json:"vhost"`
	Tag        string   `json:"tag"`        // for a stream reader, the name under which it stores its offset
	Connection string   `json:"connection"` // the client's own name for it, if the user may see that
	User       string   `json:"user"`
	Host       string   `json:"host"`
	Active     bool     `json:"active"` // false for a standby
	AutoAck    bool     `json:"auto_ack"`
	Protocol   Protocol `json:"protocol"`

	ID    ConsumerID `json:"-"`
	Stuck bool       `json:"-"` // only the doctor can tell

	Prefetch opt.Opt[int64] `json:"prefetch"` // 0 is unlimited
	// Unacked is unknown where several consumers share a channel: the broker counts by channel.
	Unacked opt.Opt[int64] `json:"unacked"`

	// Only a reader that uses the stream protocol has these.
	Offset opt.Opt[int64] `json:"offset"`
	Lag    opt.Opt[int64] `json:"lag"`
}

// Subscribers lists the consumers in order of vhost, queue and connection.
// What the user may not see of channels and connections stays unknown.
func (api API) Subscribers(ctx context.Context) ([]Subscriber, error) {
	var (
		channels    []Channel
		connections []Connection
		readers     []StreamConsumer
		details     sync.WaitGroup
	)
	details.Go(func() { channels, _ = api.Channels(ctx) })
	details.Go(func() { connections, _ = api.Connections(ctx) })
	details.Go(func() { readers, _ = api.StreamConsumers(ctx) })
	consumers, err := api.Consumers(ctx)
	details.Wait()
	return JoinSubscribers(consumers, channels, connections, readers), err
}

// JoinSubscribers is Subscribers for lists that are already at hand.
func JoinSubscribers(
	consumers []Consumer, channels []Channel, connections []Connection, readers []StreamConsumer,
) []Subscriber {
	channelNamed, labels := map[string]Channel{}, map[string]string{}
	connectionNamed := map[string]Connection{}
	for _, ch := range channels {
		channelNamed[ch.Name] = ch
	}
	for _, conn := range connections {
		labels[conn.Name] = conn.Label()
		connectionNamed[conn.Name] = conn
	}
	all, listed := []Subscriber{}, map[[2]string]bool{}
	for _, r := range readers {
		listed[[2]string{r.Connection, r.Stream}] = true
		all = append(all, Subscriber{
			Queue: r.Stream, Vhost: r.Vhost, Tag: r.Name, Connection: cmp.Or(labels[r.Connection], r.Connection),
			User: r.User, Host: r.Host, Active: r.Active, AutoAck: true, Offset: r.Offset, Lag: r.Lag,
			Protocol: StreamProtocol,
		})
	}
	for _, con := range consumers {
		// Newer brokers list a stream reader among the consumers too.
		protocol := con.Speaks(connectionNamed[con.Connection])
		if protocol == StreamProtocol && len(readers) > 0 &&
			(con.Connection == "" || listed[[2]string{con.Connection, con.Queue}]) {
			continue
		}
		s := Subscriber{
			Queue: con.Queue, Vhost: con.Vhost, Tag: con.Tag,
			Connection: cmp.Or(labels[con.Connection], con.Connection),
			User:       con.User, Host: con.Host, Active: con.Active, AutoAck: !con.AckRequired, Prefetch: con.Prefetch,
			Protocol: protocol, ID: con.ID(),
		}
		if protocol == AMQP10 { // It has link credit instead, and the prefetch that the broker lists means nothing.
			s.Prefetch = opt.Opt[int64]{}
		}
		if ch := channelNamed[con.Channel]; ch.Consumers.Value == 1 || ch.Unacked == opt.Some[int64](0) {
			s.Unacked = ch.Unacked
		}
		all = append(all, s)
	}
	slices.SortStableFunc(all, func(a, b Subscriber) int {
		return cmp.Or(cmp.Compare(a.Vhost, b.Vhost), cmp.Compare(a.Queue, b.Queue),
			cmp.Compare(a.Connection, b.Connection), cmp.Compare(a.Tag, b.Tag))
	})
	return all
}

// StoredOffsets returns where a stream's readers would resume, by their names,
// whether or not they are connected. Without the rabbitmq_stream_management
// plugin, and on RabbitMQ 3.10, the error wraps ErrNotFound.
func (api API) StoredOffsets(ctx context.Context, stream string) (map[string]int64, error) {
	o, err := api.getObject(ctx, api.scoped("stream")+"/"+url.PathEscape(stream)+"/tracking",
		url.Values{"type": {"offset"}})
	if err != nil {
		return nil, err
	}
	stored, offsets := o.child("offsets"), map[string]int64{}
	for name := range stored {
		if offset := stored.count(name); offset.Known {
			offsets[name] = offset.Value
		}
	}
	return offsets, nil
}
