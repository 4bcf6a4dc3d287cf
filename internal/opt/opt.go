// Package opt keeps a value that is unknown from passing for a zero.
package opt

import "encoding/json"

// Opt is a value that the broker may not have reported. It is null in JSON when unknown.
type Opt[T any] struct {
	Value T
	Known bool
}

// Some returns a known value.
func Some[T any](value T) Opt[T] { return Opt[T]{value, true} }

// Or returns o if it is known, else other.
func (o Opt[T]) Or(other Opt[T]) Opt[T] {
	if o.Known {
		return o
	}
	return other
}

// Format writes a known value with write, and an unknown one as "?".
func (o Opt[T]) Format(write func(T) string) string {
	if !o.Known {
		return "?"
	}
	return write(o.Value)
}

// MarshalJSON writes the value, or null.
func (o Opt[T]) MarshalJSON() ([]byte, error) {
	if !o.Known {
		return []byte("null"), nil
	}
	return json.Marshal(o.Value)
}

// UnmarshalJSON reads what MarshalJSON wrote.
func (o *Opt[T]) UnmarshalJSON(doc []byte) error {
	*o = Opt[T]{Known: string(doc) != "null"}
	return json.Unmarshal(doc, &o.Value)
}
