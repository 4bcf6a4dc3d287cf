package spool

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// Header values are written with AMQP's own type letters. The AMQP client does not export its encoder, and the JSON of
// an export takes many times as long to read, which a million letters would feel at every regrouping.

var errDamaged = errors.New("the spool is damaged; read the queue again")

func appendNumber(buf []byte, n int64) []byte { return binary.AppendVarint(buf, n) }

func appendFlag(buf []byte, set bool) []byte {
	if set {
		return appendNumber(buf, 1)
	}
	return appendNumber(buf, 0)
}

func appendText[T string | []byte](buf []byte, text T) []byte {
	return append(appendNumber(buf, int64(len(text))), text...)
}

func appendValue(buf []byte, value any) []byte {
	switch v := value.(type) {
	case nil:
		return append(buf, 'V')
	case bool:
		return appendFlag(append(buf, 't'), v)
	case int8:
		return appendNumber(append(buf, 'b'), int64(v))
	case uint8:
		return appendNumber(append(buf, 'B'), int64(v))
	case int16:
		return appendNumber(append(buf, 's'), int64(v))
	case uint16:
		return appendNumber(append(buf, 'u'), int64(v))
	case int32:
		return appendNumber(append(buf, 'I'), int64(v))
	case int: // the client sends it as an int32
		return appendNumber(append(buf, 'I'), int64(v))
	case uint32:
		return appendNumber(append(buf, 'i'), int64(v))
	case int64:
		return appendNumber(append(buf, 'l'), v)
	case float32:
		return appendNumber(append(buf, 'f'), int64(math.Float32bits(v)))
	case float64:
		return appendNumber(append(buf, 'd'), int64(math.Float64bits(v)))
	case amqp.Decimal:
		return appendNumber(appendNumber(append(buf, 'D'), int64(v.Scale)), int64(v.Value))
	case time.Time:
		return appendNumber(append(buf, 'T'), v.Unix())
	case string:
		return appendText(append(buf, 'S'), v)
	case []byte:
		return appendText(append(buf, 'x'), v)
	case []any:
		buf = appendNumber(append(buf, 'A'), int64(len(v)))
		for _, item := range v {
			buf = appendValue(buf, item)
		}
		return buf
	case amqp.Table:
		buf = appendNumber(append(buf, 'F'), int64(len(v)))
		for name, item := range v {
			buf = appendValue(appendText(buf, name), item)
		}
		return buf
	}
	return appendText(append(buf, 'S'), fmt.Sprint(value)) // AMQP has no other type
}

// decoder keeps its first error, and gives zeros after it.
type decoder struct {
	rest []byte
	err  error
}

func (d *decoder) fail() { d.rest, d.err = nil, errDamaged }

func (d *decoder) number() int64 {
	n, size := binary.Varint(d.rest)
	if size <= 0 {
		d.fail()
		return 0
	}
	d.rest = d.rest[size:]
	return n
}

func (d *decoder) flag() bool { return d.number() != 0 }

// count reads how many items follow, of which each takes at least a byte.
func (d *decoder) count() int {
	n := d.number()
	if n < 0 || n > int64(len(d.rest)) {
		d.fail()
		return 0
	}
	return int(n)
}

func (d *decoder) bytes() []byte {
	n := d.count()
	data := d.rest[:n]
	d.rest = d.rest[n:]
	return data
}

func (d *decoder) text() string { return string(d.bytes()) }

func (d *decoder) value() any {
	if len(d.rest) == 0 {
		d.fail()
		return nil
	}
	kind := d.rest[0]
	d.rest = d.rest[1:]
	switch kind {
	case 'V':
		return nil
	case 't':
		return d.flag()
	case 'b':
		return int8(d.number())
	case 'B':
		return uint8(d.number())
	case 's':
		return int16(d.number())
	case 'u':
		return uint16(d.number())
	case 'I':
		return int32(d.number())
	case 'i':
		return uint32(d.number())
	case 'l':
		return d.number()
	case 'f':
		return math.Float32frombits(uint32(d.number()))
	case 'd':
		return math.Float64frombits(uint64(d.number()))
	case 'D':
		return amqp.Decimal{Scale: uint8(d.number()), Value: int32(d.number())}
	case 'T':
		return time.Unix(d.number(), 0)
	case 'S':
		return d.text()
	case 'x':
		return bytes.Clone(d.bytes())
	case 'A':
		items := make([]any, d.count())
		for i := range items {
			items[i] = d.value()
		}
		return items
	case 'F':
		count := d.count()
		table := make(amqp.Table, count)
		for range count {
			name := d.text()
			table[name] = d.value()
		}
		return table
	}
	d.fail()
	return nil
}
