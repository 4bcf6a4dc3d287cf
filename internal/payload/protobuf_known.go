package payload

import (
	"strings"
	"time"

	"google.golang.org/protobuf/reflect/protoreflect"
)

// wellKnown writes a type of google.protobuf as Protobuf's own JSON does, and reports whether it was one.
func (r *protoReader) wellKnown(of protoreflect.MessageDescriptor, fields []wireField) bool {
	name, ok := strings.CutPrefix(string(of.FullName()), "google.protobuf.")
	if !ok || of.Fields().Len() == 0 {
		return false
	}
	first, second := lastOf(numbered(fields, 1)), lastOf(numbered(fields, 2))
	seconds, nanos := int64(first.bits), int64(int32(second.bits))
	switch name {
	case "Timestamp":
		r.time(time.Unix(seconds, nanos))
	case "Duration":
		const longest = 290 * 365 * 24 * 60 * 60 // A time.Duration holds little more.
		if seconds < -longest || seconds > longest {
			return false
		}
		r.string((time.Duration(seconds)*time.Second + time.Duration(nanos)).String())
	case "Struct", "ListValue", "DoubleValue", "FloatValue", "Int64Value", "UInt64Value", "Int32Value", "UInt32Value",
		"BoolValue", "StringValue", "BytesValue":
		r.only(of.Fields().Get(0), fields)
	case "Value":
		const null = 1
		if kind := of.Fields().ByNumber(lastOf(fields).number); kind != nil && kind.Number() != null {
			r.only(kind, fields)
		} else {
			r.null()
		}
	case "Any":
		r.open('{')
		r.name("@type")
		r.text(first.data)
		inner := r.types.find(inPlace(first.data))
		if inner != nil && inner.ParentFile().Package() == "google.protobuf" {
			r.name("value")
			r.message(inner, second)
		} else {
			packed := r.push(second)
			r.members(inner, packed)
			r.pop(packed)
		}
		r.close('}')
	default:
		return false
	}
	return true
}

// only writes one field in place of its message. That counts as a level, since it may write no bracket.
func (r *protoReader) only(field protoreflect.FieldDescriptor, fields []wireField) {
	r.descend()
	r.field(field, numbered(fields, field.Number()))
	r.depth--
}
