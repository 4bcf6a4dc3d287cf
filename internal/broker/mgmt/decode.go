package mgmt

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"

	"github.com/go-json-experiment/json/jsontext"
)

// decoder reads an answer as encoding/json would with UseNumber, but makes a text that recurs only once. In a list of
// ten thousand queues nearly all recur: the fields' names, the vhost, the node, the type and most figures.
type decoder struct {
	*jsontext.Decoder
	known map[string]any // by the JSON that they were read from
}

// mostKnown is soon filled by names that never recur, and by then holds those that do.
const mostKnown = 512

func newDecoder(answer []byte) decoder {
	return decoder{
		jsontext.NewDecoder(bytes.NewBuffer(answer), jsontext.AllowDuplicateNames(true),
			jsontext.AllowInvalidUTF8(true)),
		map[string]any{},
	}
}

func (d decoder) value() (any, error) {
	switch d.PeekKind() {
	case '{':
		members := map[string]any{}
		return members, d.members(members)
	case '[':
		items := []any{}
		err := d.until(']', func() error {
			item, err := d.value()
			items = append(items, item)
			return err
		})
		return items, err
	}
	return d.scalar()
}

// members reads an object into a map.
func (d decoder) members(into map[string]any) error {
	return d.until('}', func() error {
		name, err := d.scalar()
		if err == nil {
			into[name.(string)], err = d.value()
		}
		return err
	})
}

// until reads a pair of brackets, and calls next for each entry between them.
func (d decoder) until(closing jsontext.Kind, next func() error) error {
	_, err := d.ReadToken()
	for err == nil && d.PeekKind() != closing {
		err = next()
	}
	if err == nil {
		_, err = d.ReadToken()
	}
	return err
}

func (d decoder) scalar() (any, error) {
	raw, err := d.ReadValue()
	if err != nil {
		return nil, err
	}
	value, ok := d.known[string(raw)]
	if ok {
		return value, nil
	}
	switch kind := raw.Kind(); kind {
	case '"':
		text, _ := jsontext.AppendUnquote(make([]byte, 0, 64), raw) // It replaces bad UTF-8, and says so.
		value = string(text)
	case '0':
		value = json.Number(raw)
	case 't', 'f':
		value = kind == 't'
	}
	if len(d.known) < mostKnown {
		d.known[string(raw)] = value
	}
	return value, nil
}

// end checks that nothing follows the answer.
func (d decoder) end() error {
	if _, err := d.ReadToken(); !errors.Is(err, io.EOF) {
		return errors.New("there is more after its end")
	}
	return nil
}
