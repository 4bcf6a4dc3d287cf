package payload

import (
	"github.com/tinylib/msgp/msgp"
)

type msgpackCodec struct{}

func (msgpackCodec) format() Format { return MessagePack }

// shortestGuess is the least that is taken for a format which nothing declares. Less is too easily chance.
const shortestGuess = 6

func (msgpackCodec) claim(d *Document) claim {
	if d.declares("msgpack", "messagepack") {
		return declared
	}
	if len(d.Bytes) >= shortestGuess && msgp.NextType(d.Bytes) == msgp.MapType {
		return guessed
	}
	return unclaimed
}

func (c msgpackCodec) convert(w *writer, body []byte) error { return whole(c.value(w, body)) }

func (c msgpackCodec) value(w *writer, data []byte) (rest []byte, err error) {
	if len(data) == 0 {
		return nil, errCutShort
	}
	switch msgp.NextType(data) {
	case msgp.MapType:
		return c.object(w, data)
	case msgp.ArrayType:
		return c.array(w, data)
	case msgp.StrType:
		return scalar(data, msgp.ReadStringZC, w.text)
	case msgp.BinType:
		return scalar(data, msgp.ReadBytesZC, w.bytes)
	case msgp.IntType:
		return scalar(data, msgp.ReadInt64Bytes, w.int)
	case msgp.UintType:
		return scalar(data, msgp.ReadUint64Bytes, w.uint)
	case msgp.BoolType:
		return scalar(data, msgp.ReadBoolBytes, w.bool)
	case msgp.Float32Type:
		return scalar(data, msgp.ReadFloat32Bytes, func(f float32) { w.float(float64(f), 32) })
	case msgp.Float64Type:
		return scalar(data, msgp.ReadFloat64Bytes, func(f float64) { w.float(f, 64) })
	case msgp.NilType:
		w.null()
		return msgp.ReadNilBytes(data)
	}
	return c.extension(w, data)
}

// scalar reads a value and writes it.
func scalar[T any](data []byte, read func([]byte) (T, []byte, error), write func(T)) ([]byte, error) {
	value, rest, err := read(data)
	if err == nil {
		write(value)
	}
	return rest, err
}

func (c msgpackCodec) object(w *writer, data []byte) ([]byte, error) {
	members, rest, err := msgp.ReadMapHeaderBytes(data)
	if err == nil && 2*int64(members) > int64(len(rest)) {
		return nil, errCutShort
	}
	w.open('{')
	for ; members > 0 && err == nil && w.err == nil; members-- {
		if w.guessing && w.depth == 1 {
			if name, _, err := msgp.ReadStringZC(rest); err != nil || !isName(name) {
				return nil, errUnlikely
			}
		}
		err = w.key(func() (err error) {
			rest, err = c.value(w, rest)
			return err
		})
		if err == nil {
			rest, err = c.value(w, rest)
		}
	}
	w.close('}')
	return rest, err
}

func isName(key []byte) bool { return len(key) > 0 && isText(key) }

func (c msgpackCodec) array(w *writer, data []byte) ([]byte, error) {
	items, rest, err := msgp.ReadArrayHeaderBytes(data)
	if err == nil && int64(items) > int64(len(rest)) {
		return nil, errCutShort
	}
	w.open('[')
	for ; items > 0 && err == nil && w.err == nil; items-- {
		rest, err = c.value(w, rest)
	}
	w.close(']')
	return rest, err
}

// extension reads only the timestamp that the format defines. The library would take types 3 to 5 for its own.
func (msgpackCodec) extension(w *writer, data []byte) ([]byte, error) {
	rest, err := msgp.Skip(data)
	if err != nil {
		return nil, err
	}
	const ext8, ext32 = 0xc7, 0xc9
	head := 1
	if data[0] >= ext8 && data[0] <= ext32 {
		head += 1 << (data[0] - ext8) // the length
	}
	kind := int8(data[head])
	if kind == msgp.MsgTimeExtension {
		return scalar(data, msgp.ReadTimeBytes, w.time)
	}
	w.open('{')
	w.name("ext")
	w.int(int64(kind))
	w.name("data")
	w.bytes(data[head+1 : len(data)-len(rest)])
	w.close('}')
	return rest, nil
}
