package message

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/cespare/xxhash/v2"
	amqp "github.com/rabbitmq/amqp091-go"
)

// Fingerprint is a short hash of a message's content. Identical messages, called twins, share one.
type Fingerprint [6]byte

func (f Fingerprint) String() string { return hex.EncodeToString(f[:]) }

// Fingerprint covers the address, properties, headers and body. It leaves out
// what reading or renewing changes, so it is the same from one peek to the next.
func (m Message) Fingerprint() Fingerprint {
	user, cc := m.UserId, m.Headers["CC"]
	if user == "" {
		user = Text(m.Headers[UserHeader])
	}
	if cc == nil {
		cc = m.Headers[ccHeader]
	}
	scratch := scratchBuffers.Get().(*[]byte)
	defer scratchBuffers.Put(scratch)
	buf := (*scratch)[:0]
	for _, s := range [...]string{m.Exchange, m.Key, m.ContentType, m.ContentEncoding, m.CorrelationId,
		m.ReplyTo, m.Expiration, m.MessageId, m.Type, user, m.AppId} {
		buf = appendText(buf, s)
	}
	buf = append(buf, m.DeliveryMode, m.Priority)
	buf = appendValue(appendValue(buf, m.Timestamp), cc)
	buf = appendTable(buf, m.Headers, func(name string) bool {
		return name == "CC" || name == ccHeader || name == UserHeader || slices.Contains(DeliveryHeaders, name)
	})
	hash := sha256.New()
	hash.Write(buf)
	hash.Write(m.Body)
	*scratch = hash.Sum(buf[:0])
	return Fingerprint(*scratch)
}

// Likeness is a hash that a message still has in the queue that it is sent to. It leaves out the address, and all that
// the broker or its plugins add or remove on the way. It is stored, so it must not change.
func (m Message) Likeness() uint64 {
	scratch := scratchBuffers.Get().(*[]byte)
	defer scratchBuffers.Put(scratch)
	buf := (*scratch)[:0]
	for _, s := range [...]string{m.ContentType, m.ContentEncoding, m.CorrelationId, m.ReplyTo, m.MessageId, m.Type,
		m.AppId} {
		buf = appendText(buf, s)
	}
	*scratch = appendTable(buf, m.Headers, func(name string) bool {
		return isHistory(name) || name == exchangeHeader || name == keyHeader || name == "timestamp_in_ms" ||
			name == "x-routed-by"
	})
	return xxhash.Sum64(binary.LittleEndian.AppendUint64(*scratch, xxhash.Sum64(m.Body)))
}

var scratchBuffers = sync.Pool{New: func() any { return new([]byte) }}

func appendText[T string | []byte](buf []byte, s T) []byte {
	return append(binary.AppendUvarint(buf, uint64(len(s))), s...)
}

func appendTable(buf []byte, table amqp.Table, skip func(string) bool) []byte {
	names := make([]string, 0, 16)
	for name := range table {
		if skip == nil || !skip(name) {
			names = append(names, name)
		}
	}
	slices.SortFunc(names, strings.Compare)
	buf = binary.AppendUvarint(buf, uint64(len(names)))
	for _, name := range names {
		buf = appendValue(appendText(buf, name), table[name])
	}
	return buf
}

func appendValue(buf []byte, value any) []byte {
	switch v := value.(type) {
	case nil:
		return append(buf, 'V')
	case string:
		return appendText(append(buf, 'S'), v)
	case []byte:
		return appendText(append(buf, 'x'), v)
	case int64:
		return binary.AppendVarint(append(buf, 'l'), v)
	case float64:
		return binary.AppendUvarint(append(buf, 'd'), math.Float64bits(v))
	case time.Time:
		return binary.AppendVarint(append(buf, 'T'), v.Unix())
	case amqp.Table:
		return appendTable(append(buf, 'F'), v, nil)
	case []any:
		buf = binary.AppendUvarint(append(buf, 'A'), uint64(len(v)))
		for _, item := range v {
			buf = appendValue(buf, item)
		}
		return buf
	}
	return fmt.Appendf(buf, "%T(%[1]v)", value)
}
