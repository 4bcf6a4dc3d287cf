package transform

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/itchyny/gojq"

	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/payload"
)

// rewrite writes a value as a change to the JSON text from which it came. jq's own output would sort the members, and
// spell spaces and escapes in its own way.
func rewrite(text []byte, value any) ([]byte, error) {
	w := &rewriter{text: text, in: jsontext.NewDecoder(bytes.NewBuffer(text), jsontext.AllowInvalidUTF8(true))}
	w.out = append(make([]byte, 0, len(text)), w.gap()...)
	w.value(value)
	return append(w.out, text[w.in.InputOffset():]...), w.err
}

// rewriter goes through a valid text, and so meets no error in reading.
type rewriter struct {
	text []byte
	in   *jsontext.Decoder
	out  []byte
	err  error
}

// gap is the spaces, the comma or the colon before the next token.
func (w *rewriter) gap() []byte {
	rest := w.text[w.in.InputOffset():]
	return rest[:len(rest)-len(bytes.TrimLeft(rest, " \t\r\n,:"))]
}

func (w *rewriter) skip() []byte {
	raw, _ := w.in.ReadValue()
	return raw
}

func (w *rewriter) bracket() {
	token, _ := w.in.ReadToken()
	w.out = append(w.out, byte(token.Kind()))
}

func unquote(raw []byte) string {
	text, _ := jsontext.AppendUnquote(nil, raw) // Its error is for bad UTF-8, which it replaces as it did for jq.
	return string(text)
}

func (w *rewriter) value(value any) {
	kind := w.in.PeekKind()
	if members, ok := value.(map[string]any); ok && kind == '{' {
		w.object(members)
	} else if items, ok := value.([]any); ok && kind == '[' {
		w.array(items)
	} else if raw := w.skip(); kind == '"' && value == unquote(raw) {
		w.out = append(w.out, raw...)
	} else {
		w.fresh(value) // A number that jq has not touched is still its text.
	}
}

// lead writes what stood before a member or an item, with no comma if that is now the first.
func (w *rewriter) lead(gap []byte, first bool) {
	if _, after, found := bytes.Cut(gap, []byte(",")); first && found {
		gap = after
	}
	w.out = append(w.out, gap...)
}

func (w *rewriter) object(members map[string]any) {
	w.bracket()
	added := maps.Clone(members)
	for w.in.PeekKind() != '}' {
		gap, raw := w.gap(), w.skip()
		name := unquote(raw)
		value, kept := members[name]
		if !kept {
			w.skip()
			continue
		}
		w.lead(gap, len(added) == len(members))
		delete(added, name)
		w.out = append(append(w.out, raw...), w.gap()...)
		w.value(value)
	}
	for i, name := range slices.Sorted(maps.Keys(added)) {
		if i > 0 || len(added) < len(members) {
			w.out = append(w.out, ',')
		}
		w.fresh(name)
		w.out = append(w.out, ':')
		w.fresh(added[name])
	}
	w.out = append(w.out, w.gap()...)
	w.bracket()
}

func (w *rewriter) array(items []any) {
	w.bracket()
	for i, item := range items {
		if w.in.PeekKind() != ']' {
			w.out = append(w.out, w.gap()...)
			w.value(item)
			continue
		}
		if i > 0 {
			w.out = append(w.out, ',')
		}
		w.fresh(item)
	}
	for w.in.PeekKind() != ']' {
		w.skip()
	}
	w.out = append(w.out, w.gap()...)
	w.bracket()
}

func (w *rewriter) fresh(value any) {
	room := largestResult - len(w.out)
	if w.err == nil {
		w.err = check(value, 0, &room)
	}
	if w.err == nil {
		text, _ := gojq.Marshal(value) // It has no way to fail.
		w.out = append(w.out, text...)
	}
}

// check refuses what jq would write as something else, and what would not fit. Values can share their parts, so a
// result may be far larger than the memory that it takes.
func check(value any, depth int, room *int) (err error) {
	*room -= len("0,")
	switch v := value.(type) {
	case float64:
		if math.IsNaN(v) || math.IsInf(v, 0) {
			return errors.New("it gives a number that JSON cannot hold")
		}
	case string:
		*room -= len(v)
	case []any:
		for i := 0; i < len(v) && err == nil && depth <= payload.MaxDepth; i++ {
			err = check(v[i], depth+1, room)
		}
	case map[string]any:
		for name, member := range v {
			if *room -= len(name); err == nil && depth <= payload.MaxDepth {
				err = check(member, depth+1, room)
			}
		}
	}
	switch {
	case *room < 0:
		return fmt.Errorf("it gives more than %s", human.Bytes(largestResult))
	case depth > payload.MaxDepth:
		return fmt.Errorf("it gives a value that nests more than %d deep", payload.MaxDepth)
	}
	return err
}
