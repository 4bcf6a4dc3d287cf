package message

import (
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// Reason is why the broker dead-lettered a message.
type Reason string

// The broker's reasons.
const (
	Rejected      Reason = "rejected"
	Expired       Reason = "expired"
	MaxLen        Reason = "maxlen"
	DeliveryLimit Reason = "delivery_limit"
)

// Death is one x-death entry. The broker keeps one for each queue and reason;
// its time, exchange and keys are those of the first such death.
type Death struct {
	Queue    string    `json:"queue"`
	Reason   Reason    `json:"reason"`
	Count    int64     `json:"count"`
	Time     time.Time `json:"time,omitzero"`
	Exchange string    `json:"exchange"`
	Keys     []string  `json:"routing_keys"` // the routing key, then any CC keys
}

// Deaths returns the x-death history, newest first. Clients can write that
// header too, so entries of another shape are passed over.
func (m Message) Deaths() []Death {
	entries, _ := m.Headers["x-death"].([]any)
	deaths := make([]Death, 0, len(entries))
	for _, entry := range entries {
		table, _ := entry.(amqp.Table)
		d := Death{
			Queue:    Text(table["queue"]),
			Reason:   Reason(Text(table["reason"])),
			Exchange: Text(table["exchange"]),
			Count:    1,
			Keys:     []string{},
		}
		if d.Queue == "" {
			continue
		}
		if n, ok := Int(table["count"]); ok && n > 0 {
			d.Count = n
		}
		if at, ok := table["time"].(time.Time); ok {
			d.Time = at
		} else if seconds, ok := Int(table["time"]); ok {
			d.Time = time.Unix(seconds, 0)
		}
		if year := d.Time.Year(); year < 1970 || year > 9998 {
			d.Time = time.Time{}
		}
		keys, _ := table["routing-keys"].([]any)
		for _, key := range keys {
			d.Keys = append(d.Keys, Text(key))
		}
		deaths = append(deaths, d)
	}
	return deaths
}
