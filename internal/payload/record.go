package payload

import (
	"fmt"
	"go/token"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// record is a struct that stands for an object, with an expr tag on a field for each wanted member. A map takes over
// 300 bytes even for one member, which is too much for each of the items of a long list.
type record struct {
	of    reflect.Type
	names []string // sorted, as the fields are
}

// AsRecord is s for objects whose members only an expression will look up, by the names in Fields. They become structs
// where that can be done.
func (s *Shape) AsRecord() *Shape {
	names := slices.Sorted(maps.Keys(s.Fields))
	const prefix = "Member" // expr cannot find a tag that is also the name of a field
	unfit := func(name string) bool {
		return !token.IsIdentifier(name) && !token.IsKeyword(name) || strings.HasPrefix(name, prefix)
	}
	if s.Whole || s.Each != nil || slices.ContainsFunc(names, unfit) {
		return s
	}
	fields := make([]reflect.StructField, len(names))
	for i, name := range names {
		fields[i] = reflect.StructField{
			Name: fmt.Sprint(prefix, i), Type: reflect.TypeFor[any](), Tag: reflect.StructTag(`expr:"` + name + `"`),
		}
	}
	return &Shape{Fields: s.Fields, record: &record{reflect.StructOf(fields), names}}
}

func (p *parser) record(want *Shape) (any, error) {
	if err := p.enter(int64(want.record.of.Size())); err != nil {
		return nil, err
	}
	made := reflect.New(want.record.of)
	err := p.members(want, func(name []byte, shape *Shape) (err error) {
		at, _ := slices.BinarySearch(want.record.names, inPlace(name))
		*made.Elem().Field(at).Addr().Interface().(*any), err = p.value(shape)
		return err
	})
	return made.Interface(), err
}
