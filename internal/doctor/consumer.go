package doctor

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/opt"
)

// consumer is a subscription, with as much of its channel, link and connection as the user may see.
type consumer struct {
	mgmt.Consumer
	channel   mgmt.Channel
	receiver  mgmt.Receiver
	protocol  mgmt.Protocol
	connected time.Duration // for how long; the length of the history if that is unknown
	blocked   bool          // by a resource alarm, so that its acks are not read
	hidden    bool          // it is another user's, and only the queue's count shows it
	label     string
}

func (e *run) newConsumer(c mgmt.Consumer, channel mgmt.Channel) consumer {
	connection := e.connections[c.Connection]
	found := consumer{
		Consumer: c, channel: channel, receiver: e.receivers[c.ID()], protocol: c.Speaks(connection),
		connected: mgmt.HistoryLength, blocked: connection.State == "blocked",
		label: describeClient(connection.ClientName, c.Tag, c.Host),
	}
	if !connection.Since.IsZero() {
		found.connected = e.now.Sub(connection.Since)
	}
	if noun := terms[found.protocol].consumer; noun != "" {
		// Such a consumer's tag is the broker's invention, and means nothing to its owner.
		found.label = noun + " " + describeClient(connection.ClientName, "without a name", c.Host)
	}
	return found
}

// held is how many messages the consumer has not acked. The broker counts by channel, or by session.
func (c consumer) held() opt.Opt[int64] {
	if c.channel.Consumers.Value == 1 || c.channel.Unacked.Value == 0 {
		return c.channel.Unacked.Or(c.receiver.Unsettled)
	}
	return opt.Opt[int64]{}
}

// uncounted reports whether the consumer's deliveries and acks are missing from its queue's counters, as they are
// for AMQP 1.0 from RabbitMQ 4.0, and for MQTT on 3.13.
func (c consumer) uncounted() bool {
	return c.Channel == "" && (c.protocol == mgmt.AMQP10 || c.protocol == mgmt.MQTT)
}

// throughPlugin reports whether a plugin consumes on the client's behalf, over a connection inside the broker.
func (c consumer) throughPlugin() bool {
	return c.protocol == mgmt.STOMP || c.protocol == mgmt.AMQP10 && !c.uncounted() ||
		strings.HasPrefix(c.Connection, "<")
}

func (q *queue) hasUncounted() bool { return slices.ContainsFunc(q.consumers, consumer.uncounted) }

// active leaves out the consumers that stand by.
func (q *queue) active() []consumer {
	return slices.DeleteFunc(slices.Clone(q.consumers), func(c consumer) bool { return !c.Active })
}

// protocolTerms are a protocol's own words for what AMQP 0-9-1 calls a consumer, an ack and a prefetch.
type protocolTerms struct {
	consumer    string
	acked       string
	setPrefetch string // "" where the client has no say in it, or cannot leave it out
	useAcks     string
}

var amqp091Terms = protocolTerms{
	acked:       "acked",
	setPrefetch: "Call basic.qos before consuming; 10 to 100 suits most work.",
	useAcks:     "ack each after its work and set a prefetch",
}

var terms = map[mgmt.Protocol]protocolTerms{
	"": amqp091Terms, mgmt.AMQP091: amqp091Terms,
	mgmt.AMQP10: {
		consumer: "AMQP 1.0 receiver", acked: "settled",
		useAcks: "attach with the sender settle mode unsettled, and accept each after its work",
	},
	mgmt.MQTT: {consumer: "MQTT client", acked: "sent a PUBACK for", useAcks: "subscribe with QoS 1"},
	mgmt.STOMP: {
		consumer: "STOMP subscriber", acked: "sent an ACK for",
		setPrefetch: "Give SUBSCRIBE a prefetch-count header; 10 to 100 suits most work.",
		useAcks:     "subscribe with ack:client-individual and a prefetch-count",
	},
	mgmt.StreamProtocol: {acked: "acked"},
}

var mqttQueueName = regexp.MustCompile(`(?s)^mqtt-subscription-(.*)qos[01]$`)

// mqttClient returns the client ID of the MQTT session that a queue belongs to, or "".
func (q *queue) mqttClient() string {
	if m := mqttQueueName.FindStringSubmatch(q.Name); m != nil {
		return m[1]
	}
	return ""
}
