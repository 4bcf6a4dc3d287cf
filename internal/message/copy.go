package message

import (
	"slices"
	"strings"

	amqp "github.com/rabbitmq/amqp091-go"
)

// The headers that bolthole writes. Counts and names are strings, because
// some consumers fail on any other header type.
const (
	RedrivesHeader = "x-bolthole-redrives"
	RunHeader      = "x-bolthole-run"
	UserHeader     = "x-bolthole-user-id" // a user_id that we may not publish with

	// These keep the exchange, routing key and CC of the original, where a copy must be published without them.
	exchangeHeader = "x-bolthole-exchange"
	keyHeader      = "x-bolthole-key"
	ccHeader       = "x-bolthole-cc"
)

// DeliveryHeaders are written by a queue at each delivery, and are not part of the message.
var DeliveryHeaders = []string{"x-delivery-count", "x-acquired-count", "x-stream-offset"}

// FromDelivery returns the message in a delivery. A copy made by CopyFor gets back the exchange and routing key of its
// original.
func FromDelivery(d *amqp.Delivery) Message {
	m := Message{Exchange: d.Exchange, Key: d.RoutingKey, Publishing: amqp.Publishing{
		Headers: d.Headers, ContentType: d.ContentType, ContentEncoding: d.ContentEncoding,
		DeliveryMode: d.DeliveryMode, Priority: d.Priority, CorrelationId: d.CorrelationId,
		ReplyTo: d.ReplyTo, Expiration: d.Expiration, MessageId: d.MessageId, Timestamp: d.Timestamp,
		Type: d.Type, UserId: d.UserId, AppId: d.AppId, Body: d.Body,
	}}
	m.restoreAddress()
	return m
}

// restoreAddress undoes what CopyFor did to the exchange and the routing key, if m is such a copy.
func (m *Message) restoreAddress() {
	direct := m.Exchange == ""
	if exchange, ok := m.Headers[exchangeHeader].(string); ok && direct {
		m.Exchange = exchange
	}
	if key, ok := m.Headers[keyHeader].(string); ok && direct {
		m.Key = key
	}
	delete(m.Headers, exchangeHeader)
	delete(m.Headers, keyHeader)
}

// AddressTo addresses m, which must be a Clone, to one queue through the default exchange. A BCC header names the
// queue, so that the routing key can stay. keyTaken says that another queue has the key as its name and would get the
// message too; the key is then replaced.
func (m *Message) AddressTo(queue string, keyTaken bool) {
	m.Exchange = ""
	if keyTaken {
		m.Key = queue
	}
	if m.Key != queue {
		m.Headers["BCC"] = []any{queue}
	}
}

// CopyFor returns a copy that reaches one queue alone and reads back from it
// with the same fingerprint. keyTaken is as for AddressTo.
func (m Message) CopyFor(queue string, keyTaken bool) Message {
	c := m.Clone()
	for _, name := range DeliveryHeaders {
		delete(c.Headers, name)
	}
	delete(c.Headers, "BCC")
	if cc, ok := c.Headers["CC"]; ok { // A CC header would deliver the copy to those queues again.
		c.Headers[ccHeader] = cc
		delete(c.Headers, "CC")
	}
	c.AddressTo(queue, keyTaken)
	if m.Exchange != "" {
		c.Headers[exchangeHeader] = m.Exchange
	}
	if c.Key != m.Key {
		c.Headers[keyHeader] = m.Key
	}
	return c
}

// MoveUserToHeader carries the user_id of m, which must be a Clone, in a header instead.
func (m *Message) MoveUserToHeader() {
	m.Headers[UserHeader], m.UserId = m.UserId, ""
}

// WithoutHistory is Clone, less what the broker wrote about the message's
// deaths and deliveries, and the extra queues that it was once sent to.
func (m Message) WithoutHistory() Message {
	headers := amqp.Table{}
	for name, value := range m.Headers {
		if !isHistory(name) {
			headers[name] = cloneValue(value)
		}
	}
	m.Headers = headers
	return m
}

func isHistory(header string) bool {
	switch header {
	case "x-death", "x-first-death-exchange", "x-first-death-queue", "x-first-death-reason",
		"x-last-death-exchange", "x-last-death-queue", "x-last-death-reason", "CC", "BCC", ccHeader:
		return true
	}
	return slices.Contains(DeliveryHeaders, header)
}

// FromAMQP10 reports whether the broker left a mark on converting m from AMQP 1.0. Most such messages have none.
func (m Message) FromAMQP10() bool {
	for name := range m.Headers {
		if strings.HasPrefix(name, "x-amqp-1.0-") || strings.HasPrefix(name, "x-opt-") {
			return true
		}
	}
	return m.Type == "amqp-1.0"
}
