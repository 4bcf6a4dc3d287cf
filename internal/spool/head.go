package spool

import (
	"encoding/json"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/framework"
	"github.com/bolthole-dev/bolthole/internal/letter"
	"github.com/bolthole-dev/bolthole/internal/message"
	"github.com/bolthole-dev/bolthole/internal/opt"
)

// head is all of a letter that parsing does not give, but its body.
type head struct {
	source              int
	id                  string
	returnsLeft, offset opt.Opt[int64]
	message             message.Message
	parsed              string // a parsed, as JSON, if the body is too large for an outline
}

// parsed is what parsing found out. A framework may keep that anywhere in the body, which an outline cannot wait for.
type parsed struct {
	Origin, Exchange, Key string
	Reason                message.Reason
	DiedAt                time.Time
	Failure               framework.Failure
}

func textsOf(m *message.Message) [11]*string {
	return [...]*string{
		&m.Exchange, &m.Key, &m.ContentType, &m.ContentEncoding, &m.CorrelationId, &m.ReplyTo, &m.Expiration,
		&m.MessageId, &m.Type, &m.UserId, &m.AppId,
	}
}

func appendHead(buf []byte, source int, l *letter.Letter) []byte {
	var doc []byte
	if len(l.Message.Body) > outlineBody {
		// Only a time beyond the year 9999 can fail, and the outline then goes without these.
		doc, _ = json.Marshal(parsed{l.Origin, l.Exchange, l.Key, l.Reason, l.DiedAt, l.Failure})
	}
	buf = appendText(appendText(appendNumber(buf, int64(source)), l.ID), doc)
	for _, n := range [...]opt.Opt[int64]{l.ReturnsLeft, l.Offset} {
		buf = appendNumber(appendFlag(buf, n.Known), n.Value)
	}
	m := &l.Message
	for _, text := range textsOf(m) {
		buf = appendText(buf, *text)
	}
	buf = appendNumber(appendNumber(buf, int64(m.DeliveryMode)), int64(m.Priority))
	buf = appendNumber(appendFlag(buf, !m.Timestamp.IsZero()), m.Timestamp.Unix())
	return appendValue(appendFlag(buf, m.Headers != nil), m.Headers)
}

func decodeHead(data []byte) (h head, err error) {
	d := decoder{rest: data}
	h.source, h.id, h.parsed = int(uint32(d.number())), d.text(), d.text()
	for _, n := range [...]*opt.Opt[int64]{&h.returnsLeft, &h.offset} {
		n.Known, n.Value = d.flag(), d.number()
	}
	m := &h.message
	for _, text := range textsOf(m) {
		*text = d.text()
	}
	m.DeliveryMode, m.Priority = uint8(d.number()), uint8(d.number())
	if stamped, seconds := d.flag(), d.number(); stamped {
		m.Timestamp = time.Unix(seconds, 0)
	}
	if has, headers := d.flag(), d.value(); has {
		m.Headers, _ = headers.(amqp.Table)
	}
	return h, d.err
}

func (h head) withoutParsing() *letter.Letter {
	var p parsed
	_ = json.Unmarshal([]byte(h.parsed), &p) // see appendHead
	return &letter.Letter{
		Message: h.message, Deaths: h.message.Deaths(), Origin: p.Origin, Exchange: p.Exchange, Key: p.Key,
		Reason: p.Reason, DiedAt: p.DiedAt, Failure: p.Failure, Redrives: p.Failure.Redrives,
	}
}
