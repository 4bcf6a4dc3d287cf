package packed

import (
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/message"
)

func textsOf(m *message.Message) [11]*string {
	return [...]*string{
		&m.Exchange, &m.Key, &m.ContentType, &m.ContentEncoding, &m.CorrelationId, &m.ReplyTo, &m.Expiration,
		&m.MessageId, &m.Type, &m.UserId, &m.AppId,
	}
}

// AppendEnvelope writes all of a message but its body.
func AppendEnvelope(buf []byte, m *message.Message) []byte {
	for _, text := range textsOf(m) {
		buf = AppendText(buf, *text)
	}
	buf = AppendNumber(AppendNumber(buf, int64(m.DeliveryMode)), int64(m.Priority))
	buf = AppendNumber(AppendFlag(buf, !m.Timestamp.IsZero()), m.Timestamp.Unix())
	return appendValue(AppendFlag(buf, m.Headers != nil), m.Headers)
}

// Envelope reads what AppendEnvelope wrote.
func (d *Decoder) Envelope() (m message.Message) {
	for _, text := range textsOf(&m) {
		*text = d.Text()
	}
	m.DeliveryMode, m.Priority = uint8(d.Number()), uint8(d.Number())
	if stamped, seconds := d.Flag(), d.Number(); stamped {
		m.Timestamp = time.Unix(seconds, 0)
	}
	if has, headers := d.Flag(), d.value(); has {
		m.Headers, _ = headers.(amqp.Table)
	}
	return m
}
