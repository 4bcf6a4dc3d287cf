package spool

import (
	"encoding/json"
	"time"

	"github.com/bolthole-dev/bolthole/internal/framework"
	"github.com/bolthole-dev/bolthole/internal/letter"
	"github.com/bolthole-dev/bolthole/internal/message"
	"github.com/bolthole-dev/bolthole/internal/opt"
	"github.com/bolthole-dev/bolthole/internal/packed"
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

func appendHead(buf []byte, source int, l *letter.Letter) []byte {
	var doc []byte
	if len(l.Message.Body) > outlineBody {
		// Only a time beyond the year 9999 can fail, and the outline then goes without these.
		doc, _ = json.Marshal(parsed{l.Origin, l.Exchange, l.Key, l.Reason, l.DiedAt, l.Failure})
	}
	buf = packed.AppendText(packed.AppendText(packed.AppendNumber(buf, int64(source)), l.ID), doc)
	for _, n := range [...]opt.Opt[int64]{l.ReturnsLeft, l.Offset} {
		buf = packed.AppendNumber(packed.AppendFlag(buf, n.Known), n.Value)
	}
	return packed.AppendEnvelope(buf, &l.Message)
}

func decodeHead(data []byte) (h head, err error) {
	d := packed.Decoder{Rest: data}
	h.source, h.id, h.parsed = int(uint32(d.Number())), d.Text(), d.Text()
	for _, n := range [...]*opt.Opt[int64]{&h.returnsLeft, &h.offset} {
		n.Known, n.Value = d.Flag(), d.Number()
	}
	h.message = d.Envelope()
	return h, d.Err
}

func (h head) withoutParsing() *letter.Letter {
	var p parsed
	_ = json.Unmarshal([]byte(h.parsed), &p) // see appendHead
	return &letter.Letter{
		Message: h.message, Deaths: h.message.Deaths(), Origin: p.Origin, Exchange: p.Exchange, Key: p.Key,
		Reason: p.Reason, DiedAt: p.DiedAt, Failure: p.Failure, Redrives: p.Failure.Redrives,
	}
}
