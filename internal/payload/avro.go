package payload

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/big"
	"strings"
	"time"
	"unicode/utf8"
)

// avroCodec has the library parse and check schemas, but steps through the data itself: the library would build a tree
// that the budget cannot count.
type avroCodec struct{}

func (avroCodec) format() Format { return Avro }

func (avroCodec) claim(d *Document) claim {
	if d.declares("avro") || bytes.HasPrefix(d.Bytes, []byte(avroMagic)) {
		return declared
	}
	if s := d.labels.Schemas; s != nil && s.avro != nil && len(d.Bytes) > 0 {
		return assumed
	}
	return unclaimed
}

func (avroCodec) convert(w *writer, body []byte) error {
	r := &avroReader{w, body}
	switch s := w.doc.labels.Schemas; {
	case bytes.HasPrefix(body, []byte(avroMagic)):
		r.container()
	case s == nil || s.avro == nil:
		return errors.New("it carries no schema (give --avro-schema)")
	default:
		r.value(s.avro)
	}
	return whole(r.rest, r.err)
}

type avroReader struct {
	*writer
	rest []byte
}

func (r *avroReader) long() int64 {
	n, size := binary.Varint(r.rest)
	if size <= 0 {
		r.fail(errCutShort)
		return 0
	}
	r.rest = r.rest[size:]
	return n
}

func (r *avroReader) take(size int64) []byte {
	if size < 0 || size > int64(len(r.rest)) {
		r.fail(errCutShort)
		return nil
	}
	taken := r.rest[:size]
	r.rest = r.rest[size:]
	return taken
}

// bits reads a number of so many bytes, the least first.
func (r *avroReader) bits(size int64) uint64 {
	var word [8]byte
	copy(word[:], r.take(size))
	return binary.LittleEndian.Uint64(word[:])
}

// among checks a number that chooses one of so many things.
func (r *avroReader) among(choice int64, choices int, what string) int64 {
	if choice < 0 || choice >= int64(choices) {
		r.fail(fmt.Errorf("%d is no %s of the schema", choice, what))
	}
	return choice
}

func (r *avroReader) utf8() string {
	text := r.take(r.long())
	if !utf8.Valid(text) {
		r.fail(errors.New("a string is not UTF-8"))
	}
	return inPlace(text)
}

// repeat reads count values. A value takes a byte or more, but for a null and a record of nothing else.
func (r *avroReader) repeat(count int64, read func()) {
	const mostEmpty = 1024
	if count < 0 || count > int64(len(r.rest))+mostEmpty {
		r.fail(errCutShort)
	}
	for ; count > 0 && r.err == nil; count-- {
		read()
	}
}

// blocks reads the items of an array or a map.
func (r *avroReader) blocks(read func()) {
	for count := r.long(); count != 0 && r.err == nil; count = r.long() {
		if count < 0 {
			count = -count
			r.long() // the block's size
		}
		r.repeat(count, read)
	}
}

func (r *avroReader) value(t *avroType) {
	if r.err != nil {
		return
	}
	switch t.Type {
	case "null":
		r.null()
	case "boolean":
		r.bool(r.among(int64(r.bits(1)), 2, "boolean") == 1)
	case "int", "long":
		r.number(t, r.long())
	case "float":
		r.float(float64(math.Float32frombits(uint32(r.bits(4)))), 32)
	case "double":
		r.float(math.Float64frombits(r.bits(8)), 64)
	case "string":
		r.string(r.utf8())
	case "bytes":
		r.data(t, r.take(r.long()))
	case "fixed":
		r.data(t, r.take(int64(t.Size)))
	case "enum":
		if i := r.among(r.long(), len(t.Symbols), "symbol"); r.err == nil {
			r.string(t.Symbols[i])
		}
	case "union":
		if i := r.among(r.long(), len(t.parts), "branch"); r.err == nil {
			r.value(t.parts[i])
		}
	case "array":
		r.open('[')
		r.blocks(func() { r.value(t.parts[0]) })
		r.close(']')
	case "map":
		r.open('{')
		r.blocks(func() {
			r.name(r.utf8())
			r.value(t.parts[0])
		})
		r.close('}')
	default:
		r.open('{')
		for i := 0; i < len(t.parts) && r.err == nil; i++ {
			r.name(t.Fields[i].Name)
			r.value(t.parts[i])
		}
		r.close('}')
	}
}

func (r *avroReader) number(t *avroType, n int64) {
	const day = 24 * 60 * 60
	switch t.LogicalType {
	case "timestamp-millis":
		r.time(time.UnixMilli(n))
	case "timestamp-micros":
		r.time(time.UnixMicro(n))
	case "timestamp-nanos":
		r.time(time.Unix(0, n))
	case "date":
		r.string(time.Unix(n*day, 0).UTC().Format(time.DateOnly))
	default:
		r.int(n)
	}
}

func (r *avroReader) data(t *avroType, data []byte) {
	switch {
	case t.LogicalType == "uuid":
		r.uuid(data)
	case t.LogicalType != "decimal":
		r.bytes(data)
	case len(data) > longestBignum || t.Scale > longestBignum:
		r.fail(errHugeNumber)
	default:
		r.string(decimal(data, max(t.Scale, 0)))
	}
}

// decimal spells a number in two's complement that has scale digits after its point.
func decimal(data []byte, scale int) string {
	n, sign := new(big.Int).SetBytes(data), ""
	if len(data) > 0 && data[0] >= 0x80 {
		n, sign = n.Sub(new(big.Int).Lsh(big.NewInt(1), uint(8*len(data))), n), "-"
	}
	digits := n.String()
	if scale == 0 {
		return sign + digits
	}
	digits = strings.Repeat("0", max(scale+1-len(digits), 0)) + digits
	return sign + digits[:len(digits)-scale] + "." + digits[len(digits)-scale:]
}
