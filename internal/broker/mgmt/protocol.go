package mgmt

import (
	"context"
	"net/url"
	"strconv"
	"strings"

	"github.com/bolthole-dev/bolthole/internal/opt"
)

// Protocol is what a client speaks, without its version or its transport. "" is unknown.
type Protocol string

// The protocols.
const (
	AMQP091        Protocol = "AMQP 0-9-1"
	AMQP10         Protocol = "AMQP 1.0"
	MQTT           Protocol = "MQTT"
	STOMP          Protocol = "STOMP"
	StreamProtocol Protocol = "stream"
)

// Speaks is the connection's protocol, which the broker spells in many ways: "Web MQTT 3-1-1", "Direct 0-9-1".
func (c Connection) Speaks() Protocol {
	name := strings.ReplaceAll(c.Protocol, "-", ".")
	for _, p := range []Protocol{AMQP10, MQTT, STOMP, StreamProtocol} {
		if strings.Contains(name, string(p)) {
			return p
		}
	}
	if strings.Contains(name, " 0.") {
		return AMQP091
	}
	return ""
}

// Speaks is the consumer's protocol, given its connection or, if the user may not see that, the zero one.
func (c Consumer) Speaks(connection Connection) Protocol {
	_, notNumber := strconv.ParseUint(c.Tag, 10, 32)
	switch {
	case strings.HasPrefix(c.Tag, "stream.subid-"):
		return StreamProtocol
	case connection.Speaks() != "":
		return connection.Speaks()
	case c.Channel == "" && notNumber == nil: // From RabbitMQ 4.0 a receiver's tag is its link's handle.
		return AMQP10
	case c.Channel == "" && c.Tag == "mqtt":
		return MQTT
	}
	return ""
}

// Receiver is an AMQP 1.0 link on which the broker sends a queue's messages. From RabbitMQ 4.0 it has no channel,
// and nothing that it does shows in the queue's counters.
type Receiver struct {
	Queue     string
	Tag       string // as in Consumer
	Name      string
	Settled   bool // messages count as done when they are sent
	Credit    opt.Opt[int64]
	Delivered opt.Opt[int64]
	Unsettled opt.Opt[int64] // unknown where links share a session: the broker counts by session
}

// Receivers lists those of one AMQP 1.0 connection.
// Where the broker has no such list, the error wraps ErrNotFound.
// rabbit-hole has no such call.
func (api API) Receivers(ctx context.Context, connection string) (receivers []Receiver, err error) {
	sessions, err := getList(ctx, api, "connections/"+url.PathEscape(connection)+"/sessions", nil,
		func(o object) object { return o })
	for _, session := range sessions {
		links := readEach(session["outgoing_links"], func(o object) Receiver {
			return Receiver{
				Queue: o.text("queue_name"), Tag: o.digits("handle"), Name: o.text("link_name"),
				Settled: o.flag("send_settled"), Credit: o.count("credit"), Delivered: o.count("delivery_count"),
			}
		})
		for _, link := range links {
			if unsettled := session.count("outgoing_unsettled_deliveries"); len(links) == 1 || unsettled.Value == 0 {
				link.Unsettled = unsettled
			}
			receivers = append(receivers, link)
		}
	}
	return receivers, err
}
