package mgmt

import (
	"cmp"
	"context"
	"slices"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/opt"
)

// Consumer is a subscription to a queue. With statistics off the broker lists none.
type Consumer struct {
	Queue, Vhost string
	Tag          string
	Prefetch     opt.Opt[int64] // 0 is unlimited
	AckRequired  bool
	Exclusive    bool
	Active       bool   // false for a standby
	Activity     string // up, single_active, waiting, suspected_down
	Arguments    amqp.Table

	Channel    string // a Channel's Name; "" for a moment after subscribing
	Connection string // a Connection's Name
	User, Host string
	Port       opt.Opt[int64]
}

// ConsumerID tells a consumer from every other.
type ConsumerID struct{ vhost, queue, connection, channel, tag string }

// ID returns what tells the consumer from every other.
func (c Consumer) ID() ConsumerID {
	return ConsumerID{c.Vhost, c.Queue, c.Connection, c.Channel, c.Tag}
}

// Consumers lists the consumers.
func (api API) Consumers(ctx context.Context) ([]Consumer, error) {
	return getList(ctx, api, api.scoped("consumers"), nil, func(o object) Consumer {
		channel, activity := o.child("channel_details"), o.text("activity_status")
		return Consumer{
			Queue: o.child("queue").text("name"), Vhost: o.child("queue").text("vhost"), Tag: o.text("consumer_tag"),
			Prefetch: o.count("prefetch_count"), AckRequired: o.flag("ack_required"), Exclusive: o.flag("exclusive"),
			// 3.10 calls every consumer of a stream inactive, yet up.
			Active: o.flag("active") || activity == "up", Activity: activity, Arguments: o.table("arguments"),
			Channel: channel.text("name"), Connection: channel.text("connection_name"),
			User: channel.text("user"), Host: channel.text("peer_host"), Port: channel.count("peer_port"),
		}
	})
}

// Channel is an AMQP channel.
type Channel struct {
	Name, Vhost string
	Connection  string // a Connection's Name
	User, Host  string
	State       string
	Confirm     bool

	Consumers, Unacked, Unconfirmed opt.Opt[int64]
	Prefetch, GlobalPrefetch        opt.Opt[int64]

	Publish, Deliver, Ack, Redeliver Flow // unknown until the channel has had traffic
	Dropped, Returned                Flow // unroutable publishes, without and with mandatory
}

// Channels lists the channels. Without the monitoring tag a user sees only its own.
func (api API) Channels(ctx context.Context) ([]Channel, error) {
	return getList(ctx, api, api.underVhost("channels"), nil, func(o object) Channel {
		connection := o.child("connection_details")
		return Channel{
			Name: o.text("name"), Vhost: o.text("vhost"), Connection: connection.text("name"),
			User: o.text("user"), Host: connection.text("peer_host"), State: o.text("state"),
			Confirm:   o.flag("confirm"),
			Consumers: o.count("consumer_count"), Unacked: o.count("messages_unacknowledged"),
			Unconfirmed: o.count("messages_unconfirmed"),
			Prefetch:    o.count("prefetch_count"), GlobalPrefetch: o.count("global_prefetch_count"),
			Publish: o.flow("publish"), Deliver: o.flow("deliver_get"), Ack: o.flow("ack"),
			Redeliver: o.flow("redeliver"),
			Dropped:   o.flow("drop_unroutable"), Returned: o.flow("return_unroutable"),
		}
	})
}

// Connection is a client's connection.
type Connection struct {
	Name, Vhost string // the broker's name for it: "host:port -> host:port"
	ClientName  string // its own name for it, its MQTT client ID or its AMQP 1.0 container ID, or ""
	Product     string
	User, Host  string
	Port        opt.Opt[int64]
	Node        string
	Protocol    string
	State       string // running, flow, blocking (would block if it published), blocked; "" is unknown
	Channels    opt.Opt[int64]
	Since       time.Time // by the broker's clock; zero is unknown
}

// Label is the name that a person would know the connection by.
func (c Connection) Label() string { return cmp.Or(c.ClientName, c.Name) }

// Connections lists the connections. Without the monitoring tag a user sees only its own.
func (api API) Connections(ctx context.Context) ([]Connection, error) {
	query := columns("name,vhost,user_provided_name,client_properties.connection_name,client_properties.product",
		"user,peer_host,peer_port,node,protocol,state,channels,connected_at,container_id,client_properties.client_id")
	return getList(ctx, api, api.underVhost("connections"), query, func(o object) Connection {
		client := o.child("client_properties")
		var since time.Time
		if at := o.count("connected_at"); at.Known {
			since = time.UnixMilli(at.Value)
		}
		return Connection{
			Since: since,
			Name:  o.text("name"), Vhost: o.text("vhost"),
			ClientName: cmp.Or(o.text("user_provided_name"), client.text("connection_name"), client.text("client_id"),
				o.text("container_id")),
			Product: client.text("product"),
			User:    o.text("user"), Host: o.text("peer_host"), Port: o.count("peer_port"),
			Node: o.text("node"), Protocol: o.text("protocol"), State: o.text("state"), Channels: o.count("channels"),
		}
	})
}

// StreamConsumer is a subscription over the stream protocol. The broker keeps
// no offset for one that reads a stream over AMQP.
type StreamConsumer struct {
	Stream, Vhost          string
	Name                   string // under which it stores its offset, or ""
	Connection, User, Host string
	Active                 bool
	Offset, Lag, Consumed  opt.Opt[int64]
}

// StreamConsumers lists them. Without the rabbitmq_stream_management plugin
// the error wraps ErrNotFound.
func (api API) StreamConsumers(ctx context.Context) ([]StreamConsumer, error) {
	return getList(ctx, api, api.scoped("stream/consumers"), nil, func(o object) StreamConsumer {
		connection := o.child("connection_details")
		return StreamConsumer{
			Stream: o.child("queue").text("name"), Vhost: o.child("queue").text("vhost"),
			Name:       o.child("properties").text("name"),
			Connection: connection.text("name"), User: connection.text("user"), Host: connection.text("peer_host"),
			Active: o["active"] != false, Offset: o.count("offset"), Lag: o.count("offset_lag"),
			Consumed: o.count("consumed"),
		}
	})
}

// AMQP10Connected reports whether a client that this user may see is connected to the vhost with AMQP 1.0.
func (api API) AMQP10Connected(ctx context.Context) (bool, error) {
	protocols, err := getList(ctx, api, api.underVhost("connections"), columns("protocol"), func(o object) Protocol {
		return Connection{Protocol: o.text("protocol")}.Speaks()
	})
	return slices.Contains(protocols, AMQP10), err
}
