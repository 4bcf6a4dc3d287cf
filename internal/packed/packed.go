// Package packed is a compact form of a message's properties and headers, for the spool and for a run's originals.
// Those are stored, so the form must not change.
//
// Header values are written with AMQP's own type letters. The AMQP client does not export its encoder, and the JSON of
// an export takes many times as long to write and to read.
package packed

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// ErrDamaged is the error of a Decoder.
var ErrDamaged = errors.New("it is damaged")

func AppendNumber(buf []byte, n int64) []byte { return binary.AppendVarint(buf, n) }

func AppendFlag(buf []byte, set bool) []byte {
	if set {
		return AppendNumber(buf, 1)
	}
	return AppendNumber(buf, 0)
}

func AppendText[T string | []byte](buf []byte, text T) []byte {
	return append(AppendNumber(buf, int64(len(text))), text...)
}

func appendValue(buf []byte, value any) []byte {
	switch v := value.(type) {
	case nil:
		return append(buf, 'V')
	case bool:
		return AppendFlag(append(buf, 't'), v)
	case int8:
		return AppendNumber(append(buf, 'b'), int64(v))
	case uint8:
		return AppendNumber(append(buf, 'B'), int64(v))
	case int16:
		return AppendNumber(append(buf, 's'), int64(v))
	case uint16:
		return AppendNumber(append(buf, 'u'), int64(v))
	case int32:
		return AppendNumber(append(buf, 'I'), int64(v))
	case int: // the client sends it as an int32
		return AppendNumber(append(buf, 'I'), int64(v))
	case uint32:
		return AppendNumber(append(buf, 'i'), int64(v))
	case int64:
		return AppendNumber(append(buf, 'l'), v)
	case float32:
		return AppendNumber(append(buf, 'f'), int64(math.Float32bits(v)))
	case float64:
		return AppendNumber(append(buf, 'd'), int64(math.Float64bits(v)))
	case amqp.Decimal:
		return AppendNumber(AppendNumber(append(buf, 'D'), int64(v.Scale)), int64(v.Value))
	case time.Time:
		return AppendNumber(append(buf, 'T'), v.Unix())
	case string:
		return AppendText(append(buf, 'S'), v)
	case []byte:
		return AppendText(append(buf, 'x'), v)
	case []any:
		buf = AppendNumber(append(buf, 'A'), int64(len(v)))
		for _, item := range v {
			buf = appendValue(buf, item)
		}
		return buf
	case amqp.Table:
		buf = AppendNumber(append(buf, 'F'), int64(len(v)))
		for name, item := range v {
			buf = appendValue(AppendText(buf, name), item)
		}
		return buf
	}
	return AppendText(append(buf, 'S'), fmt.Sprint(value)) // AMQP has no other type
}

// Decoder keeps its first error, and gives zeros after it.
type Decoder struct {
	Rest []byte
	Err  error
}

func (d *Decoder) fail() { d.Rest, d.Err = nil, ErrDamaged }

func (d *Decoder) Number() int64 {
	n, size := binary.Varint(d.Rest)
	if size <= 0 {
		d.fail()
		return 0
	}
	d.Rest = d.Rest[size:]
	return n
}

func (d *Decoder) Flag() bool { return d.Number() != 0 }

// Count reads how many items follow, of which each takes at least a byte.
func (d *Decoder) Count() int {
	n := d.Number()
	if n < 0 || n > int64(len(d.Rest)) {
		d.fail()
		return 0
	}
	return int(n)
}

func (d *Decoder) Bytes() []byte {
	n := d.Count()
	data := d.Rest[:n]
	d.Rest = d.Rest[n:]
	return data
}

func (d *Decoder) Text() string { return string(d.Bytes()) }

func (d *Decoder) value() any {
	if len(d.Rest) == 0 {
		d.fail()
		return nil
	}
	kind := d.Rest[0]
	d.Rest = d.Rest[1:]
	switch kind {
	case 'V':
		return nil
	case 't':
		return d.Flag()
	case 'b':
		return int8(d.Number())
	case 'B':
		return uint8(d.Number())
	case 's':
		return int16(d.Number())
	case 'u':
		return uint16(d.Number())
	case 'I':
		return int32(d.Number())
	case 'i':
		return uint32(d.Number())
	case 'l':
		return d.Number()
	case 'f':
		return math.Float32frombits(uint32(d.Number()))
	case 'd':
		return math.Float64frombits(uint64(d.Number()))
	case 'D':
		return amqp.Decimal{Scale: uint8(d.Number()), Value: int32(d.Number())}
	case 'T':
		return time.Unix(d.Number(), 0)
	case 'S':
		return d.Text()
	case 'x':
		return bytes.Clone(d.Bytes())
	case 'A':
		items := make([]any, d.Count())
		for i := range items {
			items[i] = d.value()
		}
		return items
	case 'F':
		count := d.Count()
		table := make(amqp.Table, count)
		for range count {
			name := d.Text()
			table[name] = d.value()
		}
		return table
	}
	d.fail()
	return nil
}
