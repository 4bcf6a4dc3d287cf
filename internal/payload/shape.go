package payload

// Shape is the part of a document that is wanted. The rest is checked and passed over, which takes no memory. An empty
// Shape wants a scalar as it is, and an object or an array with nothing in it.
type Shape struct {
	Whole  bool              // everything
	Fields map[string]*Shape // these members of an object
	Each   *Shape            // every member of an object and every item of an array, in this shape
	Items  int               // if not 0, Each applies only to so many items, from the first, and to no member

	record *record // see AsRecord
}

// Whole wants all of a document.
var Whole = &Shape{Whole: true}

// Union is the shape that wants what either does. Nil wants nothing. It changes neither.
func Union(a, b *Shape) *Shape {
	switch {
	case a == nil:
		return b
	case b == nil:
		return a
	case a.Whole || b.Whole:
		return Whole
	}
	both := &Shape{Fields: map[string]*Shape{}, Each: Union(a.Each, b.Each)}
	if (a.Each == nil || a.Items > 0) && (b.Each == nil || b.Items > 0) {
		both.Items = max(a.Items, b.Items)
	}
	for _, fields := range []map[string]*Shape{a.Fields, b.Fields} {
		for name := range fields {
			both.Fields[name] = Union(a.member([]byte(name)), b.member([]byte(name)))
		}
	}
	if a.record != nil && b.record != nil {
		return both.AsRecord()
	}
	return both
}

func (s *Shape) member(name []byte) *Shape {
	if s.Whole {
		return s
	}
	if field := s.Fields[string(name)]; field != nil || s.Items > 0 {
		return field
	}
	return s.Each
}

func (s *Shape) item(index int) *Shape {
	switch {
	case s.Whole:
		return s
	case s.Items > 0 && index >= s.Items:
		return nil
	}
	return s.Each
}
