package payload

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"mime"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
	"unsafe"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// protobufCodec reads with the library's wire parser and descriptors. Its dynamic messages are not used: the budget
// cannot count them, and their JSON has 64-bit numbers as strings and leaves unknown fields out.
type protobufCodec struct{}

func (protobufCodec) format() Format { return Protobuf }

func (protobufCodec) claim(d *Document) claim {
	s := d.labels.Schemas
	switch {
	case d.declares("protobuf", "proto"):
		return declared
	case d.ownProtoType() != nil && !d.declares("json"):
		return declared
	case s != nil && s.protoType != nil && len(d.Bytes) > 0:
		return assumed
	case (s == nil || s.avro == nil) && (len(d.Bytes) >= shortestGuess || d.labels.Type != "") &&
		!opensJSON(d.Bytes) && hasControl(d.Bytes):
		return guessed
	}
	return unclaimed
}

// ownProtoType is the type that the message's properties name, if the schemas have it.
func (d *Document) ownProtoType() protoreflect.MessageDescriptor {
	s := d.labels.Schemas
	if s == nil || s.proto == nil {
		return nil
	}
	found := s.proto.find(d.labels.Type)
	if found == nil && strings.Contains(d.labels.ContentType, ";") {
		_, params, _ := mime.ParseMediaType(d.labels.ContentType) // What it cannot parse names no type.
		found = s.proto.find(cmp.Or(params["messagetype"], params["proto"], params["type"]))
	}
	return found
}

var (
	errNoSchema = errors.New(`without --proto its fields have only numbers, as in json["1"]`)
	errNoType   = errors.New(`it names no type of the schema, so its fields have only numbers (give --proto-type)`)
)

func (protobufCodec) convert(w *writer, body []byte) error {
	r, of := protoReader{writer: w}, w.doc.ownProtoType()
	w.nameless = errNoSchema
	if s := w.doc.labels.Schemas; s != nil && s.proto != nil {
		r.types, w.nameless, of = s.proto, errNoType, cmp.Or(of, s.protoType)
	}
	if of == nil && w.guessing && !plausible(body) {
		return errUnlikely
	}
	r.message(of, wireField{data: body})
	if of == nil && w.guessing && r.words == 0 && w.doc.labels.Type == "" {
		return errUnlikely
	}
	if of != nil {
		w.nameless = nil
	}
	if _, refused := errors.AsType[*TooLargeError](w.err); w.err != nil && of != nil && !refused {
		w.err = fmt.Errorf("as %s, %w", of.FullName(), w.err)
	}
	return nil
}

// plausible reports whether data is a message as an encoder writes one: two or more fields, with low numbers in order.
func plausible(data []byte) bool {
	const widestGap = 100
	fields, last := 0, protowire.Number(0)
	for ; len(data) > 0; fields++ {
		f, rest, err := nextField(data)
		if err != nil || f.wire == protowire.StartGroupType || f.number < last || f.number > last+widestGap {
			return false
		}
		data, last = rest, f.number
	}
	return fields >= 2
}

// wireField is one occurrence of a field.
type wireField struct {
	number protowire.Number
	wire   protowire.Type
	bits   uint64 // of a number
	data   []byte // of anything else
}

func nextField(data []byte) (f wireField, rest []byte, err error) {
	number, wire, size := protowire.ConsumeTag(data)
	if size < 0 {
		return f, nil, errors.New("a field's tag is not valid")
	}
	return nextValue(number, wire, data[size:])
}

func nextValue(number protowire.Number, wire protowire.Type, data []byte) (f wireField, rest []byte, err error) {
	f, size := wireField{number: number, wire: wire}, -1
	switch wire {
	case protowire.VarintType:
		f.bits, size = protowire.ConsumeVarint(data)
	case protowire.Fixed32Type:
		var bits uint32
		bits, size = protowire.ConsumeFixed32(data)
		f.bits = uint64(bits)
	case protowire.Fixed64Type:
		f.bits, size = protowire.ConsumeFixed64(data)
	case protowire.BytesType:
		f.data, size = protowire.ConsumeBytes(data)
	case protowire.StartGroupType:
		f.data, size = protowire.ConsumeGroup(number, data)
	}
	if size < 0 {
		return f, nil, errBadField
	}
	return f, data[size:], nil
}

var errBadField = errors.New("a field is cut short, or of no known wire type")

type protoReader struct {
	*writer
	types *protoTypes // nil without a schema
	stack []wireField // the fields of each message that is open
	words int         // texts met without a schema that are too long to be chance
}

// push reads the fields of a message, which the format allows to come in parts. It returns them in order of number;
// they last until pop is given them.
func (r *protoReader) push(parts ...wireField) []wireField {
	start := len(r.stack)
	for _, part := range parts {
		for data := part.data; len(data) > 0 && r.err == nil; {
			f, rest, err := nextField(data)
			r.fail(err)
			if len(r.stack) == cap(r.stack) {
				room := max(2*len(r.stack), 16)
				if !r.borrow(room * int(unsafe.Sizeof(f))) {
					break
				}
				r.stack = append(make([]wireField, 0, room), r.stack...)
			}
			r.stack, data = append(r.stack, f), rest
		}
	}
	fields := r.stack[start:]
	byNumber := func(a, b wireField) int { return cmp.Compare(a.number, b.number) }
	if !slices.IsSortedFunc(fields, byNumber) {
		slices.SortStableFunc(fields, byNumber)
	}
	return fields
}

func (r *protoReader) pop(fields []wireField) { r.stack = r.stack[:len(r.stack)-len(fields)] }

// numbered is the occurrences of one field.
func numbered(fields []wireField, number protowire.Number) []wireField {
	start, _ := slices.BinarySearchFunc(fields, number, func(f wireField, n protowire.Number) int {
		return cmp.Compare(f.number, n)
	})
	end := start
	for end < len(fields) && fields[end].number == number {
		end++
	}
	return fields[start:end]
}

// message writes a message of a type, or by number if that is nil.
func (r *protoReader) message(of protoreflect.MessageDescriptor, parts ...wireField) {
	if r.err != nil {
		return
	}
	fields := r.push(parts...)
	if of == nil || !r.wellKnown(of, fields) {
		r.open('{')
		r.members(of, fields)
		r.close('}')
	}
	r.pop(fields)
}

func (r *protoReader) members(of protoreflect.MessageDescriptor, fields []wireField) {
	known := 0
	if of != nil {
		for i, all := 0, of.Fields(); i < all.Len() && r.err == nil; i++ {
			field := all.Get(i)
			found := numbered(fields, field.Number())
			if known += len(found); len(found) > 0 || !field.HasPresence() {
				r.name(string(field.Name()))
				r.field(field, found)
			}
		}
		if known == len(fields) {
			return
		} else if r.guessing {
			r.fail(errUnlikely)
		}
	}
	for len(fields) > 0 && r.err == nil {
		found := numbered(fields, fields[0].number)
		fields = fields[len(found):]
		if of == nil || of.Fields().ByNumber(found[0].number) == nil {
			r.name(strconv.Itoa(int(found[0].number)))
			r.unknown(found)
		}
	}
}

// field writes a field from its occurrences, or its default if it has none.
func (r *protoReader) field(field protoreflect.FieldDescriptor, found []wireField) {
	wire := wireTypeOf(field.Kind())
	for _, f := range found {
		if f.wire != wire && (!field.IsList() || f.wire != protowire.BytesType || field.Message() != nil) {
			r.fail(fmt.Errorf("field %d (%s) is not of type %s", f.number, field.Name(), field.Kind()))
		}
	}
	switch {
	case field.IsMap():
		r.open('{')
		for i := 0; i < len(found) && r.err == nil; i++ {
			entry := r.push(found[i])
			r.fail(r.key(func() error { r.field(field.MapKey(), numbered(entry, 1)); return nil }))
			r.field(field.MapValue(), numbered(entry, 2))
			r.pop(entry)
		}
		r.close('}')
	case field.IsList():
		r.open('[')
		for i := 0; i < len(found) && r.err == nil; i++ {
			r.items(field, wire, found[i])
		}
		r.close(']')
	case field.Message() != nil:
		r.message(field.Message(), found...)
	default:
		r.value(field, lastOf(found))
	}
}

func lastOf(found []wireField) wireField {
	if len(found) == 0 {
		return wireField{}
	}
	return found[len(found)-1]
}

// items writes one occurrence of a list, in which numbers may be packed.
func (r *protoReader) items(field protoreflect.FieldDescriptor, wire protowire.Type, f wireField) {
	if f.wire == wire {
		r.value(field, f)
		return
	}
	for data := f.data; len(data) > 0 && r.err == nil; {
		item, rest, err := nextValue(f.number, wire, data)
		r.fail(err)
		r.value(field, item)
		data = rest
	}
}

func wireTypeOf(kind protoreflect.Kind) protowire.Type {
	switch kind {
	case protoreflect.StringKind, protoreflect.BytesKind, protoreflect.MessageKind:
		return protowire.BytesType
	case protoreflect.Fixed32Kind, protoreflect.Sfixed32Kind, protoreflect.FloatKind:
		return protowire.Fixed32Type
	case protoreflect.Fixed64Kind, protoreflect.Sfixed64Kind, protoreflect.DoubleKind:
		return protowire.Fixed64Type
	case protoreflect.GroupKind:
		return protowire.StartGroupType
	}
	return protowire.VarintType
}

func (r *protoReader) value(field protoreflect.FieldDescriptor, f wireField) {
	switch field.Kind() {
	case protoreflect.MessageKind, protoreflect.GroupKind:
		r.message(field.Message(), f)
	case protoreflect.StringKind:
		if utf8.Valid(f.data) {
			r.string(inPlace(f.data))
		} else if field.Syntax() == protoreflect.Proto2 {
			r.bytes(f.data)
		} else {
			r.fail(fmt.Errorf("field %d (%s) is not UTF-8", f.number, field.Name()))
		}
	case protoreflect.BytesKind:
		r.bytes(f.data)
	case protoreflect.BoolKind:
		r.bool(f.bits != 0)
	case protoreflect.EnumKind:
		if value := field.Enum().Values().ByNumber(protoreflect.EnumNumber(f.bits)); value != nil {
			r.string(string(value.Name()))
		} else {
			r.int(int64(int32(f.bits)))
		}
	case protoreflect.Int32Kind, protoreflect.Sfixed32Kind:
		r.int(int64(int32(f.bits)))
	case protoreflect.Int64Kind, protoreflect.Sfixed64Kind:
		r.int(int64(f.bits))
	case protoreflect.Sint32Kind, protoreflect.Sint64Kind:
		r.int(protowire.DecodeZigZag(f.bits))
	case protoreflect.FloatKind:
		r.float(float64(math.Float32frombits(uint32(f.bits))), 32)
	case protoreflect.DoubleKind:
		r.float(math.Float64frombits(f.bits), 64)
	default:
		r.uint(f.bits)
	}
}

// unknown writes a field of which only the wire tells anything.
func (r *protoReader) unknown(found []wireField) {
	const shortestWord = 4
	if len(found) > 1 {
		r.open('[')
		defer r.close(']')
	}
	for _, f := range found {
		switch {
		case r.err != nil:
			return
		case f.wire == protowire.StartGroupType:
			r.message(nil, f)
		case f.wire != protowire.BytesType:
			r.int(int64(f.bits))
		// A message whose first field is a string begins with a line feed, and may be all text.
		case isText(f.data) && (len(f.data) == 0 || f.data[0] >= ' ' || !isMessage(f.data)):
			if len(f.data) >= shortestWord {
				r.words++
			}
			r.string(inPlace(f.data))
		case isMessage(f.data):
			r.message(nil, f)
		default:
			r.bytes(f.data)
		}
	}
}

func isMessage(data []byte) bool {
	for len(data) > 0 {
		f, rest, err := nextField(data)
		if err != nil || f.wire == protowire.StartGroupType {
			return false
		}
		data = rest
	}
	return true
}
