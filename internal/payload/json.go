package payload

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"strconv"
	"sync"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// What Go takes for the parts of a tree, in bytes. A test holds them against the heap.
const (
	scalarCost = 16  // a number, or a string's header, in an interface
	arrayCost  = 24  // a slice's header
	itemCost   = 16  // a place in a slice
	objectCost = 48  // an empty map
	groupCost  = 288 // a map's first eight places
	memberCost = 96  // a place in a larger map, when that has just grown
	groupSize  = 8
)

// parser reads a document's JSON in one pass. It is jsontext's, since encoding/json can neither pass over a value
// without copying the text nor be stopped when a tree grows too large.
type parser struct {
	jsontext.Decoder
	doc      *Document
	text     bytes.Buffer // which the decoder reads in place
	unquoted []byte
	path     []Step
}

var (
	parsers = sync.Pool{New: func() any { return new(parser) }}
	// lenient accepts what encoding/json does. Of two members with one name, the later counts.
	lenient = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}
)

// parse has read take the document's one value. Its errors are those of Format.
func (d *Document) parse(read func(*parser) error) error {
	f := d.recognised()
	if f.err != nil {
		return f.err
	}
	p := parsers.Get().(*parser)
	p.doc, p.text = d, *bytes.NewBuffer(f.json)
	p.Reset(&p.text, lenient...)
	err := read(p)
	if err == nil {
		if _, after := p.ReadToken(); !errors.Is(after, io.EOF) {
			err = ErrNotJSON
		}
	}
	p.doc, p.text, p.unquoted = nil, bytes.Buffer{}, nil
	clear(p.path[:cap(p.path)])
	p.path = p.path[:0]
	p.Reset(&p.text)
	parsers.Put(p)
	if _, refused := errors.AsType[*TooLargeError](err); err != nil && !refused {
		return ErrNotJSON
	}
	return err
}

// JSON parses the wanted part of the document into maps, slices and what Scalar.Value gives. Its errors are those
// of Format. Wanting only names from a body that cannot have any is a *FormatError, or they would be missed in silence.
func (d *Document) JSON(want *Shape) (tree any, err error) {
	if f := d.recognised(); f.nameless != nil && len(want.Fields) > 0 && want.Each == nil {
		return nil, &FormatError{f.format, f.nameless}
	}
	err = d.parse(func(p *parser) error {
		tree, err = p.value(want)
		return err
	})
	if err != nil {
		return nil, err
	}
	return tree, nil
}

// Exact is JSON for the whole document, with each number as the json.Number that is written there.
func (d *Document) Exact() (any, error) {
	d.exact = true
	return d.JSON(Whole)
}

func (p *parser) value(want *Shape) (any, error) {
	switch p.PeekKind() {
	case '{':
		if want.record != nil {
			return p.record(want)
		}
		return p.object(want)
	case '[':
		return p.array(want)
	}
	scalar, err := p.scalar()
	if err != nil {
		return nil, err
	}
	cost := int64(scalarCost)
	asText := p.doc.exact && !scalar.IsString && scalar.Text[0] <= '9'
	if scalar.IsString || asText {
		cost += textCost(scalar.Text)
	}
	if err := p.doc.Spend(cost); err != nil {
		return nil, err
	}
	if asText {
		return json.Number(scalar.Text), nil
	}
	return scalar.Value(), nil
}

// textCost allows for the allocator's rounding up.
func textCost(text []byte) int64 { return int64(len(text) + min(len(text)/4, 8<<10) + 8) }

func (p *parser) object(want *Shape) (any, error) {
	if err := p.enter(objectCost); err != nil {
		return nil, err
	}
	object := map[string]any{}
	return object, p.members(want, func(name []byte, shape *Shape) (err error) {
		if err := p.doc.Spend(placeCost(len(object)) + textCost(name)); err != nil {
			return err
		}
		key := string(name) // The value's strings may overwrite it.
		object[key], err = p.value(shape)
		return err
	})
}

// members has read take the value of each wanted member of an object, and passes over the others.
func (p *parser) members(want *Shape, read func(name []byte, shape *Shape) error) error {
	for p.PeekKind() != '}' {
		name, err := p.scalar()
		if err != nil {
			return err
		}
		if shape := want.member(name.Text); shape != nil {
			err = read(name.Text, shape)
		} else {
			_, err = p.ReadValue()
		}
		if err != nil {
			return err
		}
	}
	_, err := p.ReadToken()
	return err
}

// placeCost is what one more member adds to a map that has so many.
func placeCost(members int) int64 {
	switch {
	case members == 0:
		return groupCost
	case members < groupSize:
		return 0
	case members == groupSize:
		return (groupSize+1)*memberCost - groupCost
	}
	return memberCost
}

func (p *parser) array(want *Shape) (any, error) {
	if err := p.enter(arrayCost); err != nil {
		return nil, err
	}
	items := []any{}
	for p.PeekKind() != ']' {
		shape := want.item(len(items))
		if shape == nil {
			if _, err := p.ReadValue(); err != nil {
				return nil, err
			}
			continue
		}
		if len(items) == cap(items) { // The slices that it outgrows stay counted: they may not be collected in time.
			room := max(2*len(items), 2)
			if err := p.doc.Spend(int64(room) * itemCost); err != nil {
				return nil, err
			}
			items = append(make([]any, 0, room), items...)
		}
		item, err := p.value(shape)
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	_, err := p.ReadToken()
	return items, err
}

// enter reads an opening bracket.
func (p *parser) enter(cost int64) error {
	if _, err := p.ReadToken(); err != nil {
		return err
	}
	return p.doc.Spend(cost)
}

// Scalar is a string, a number, true, false or null.
type Scalar struct {
	Text     []byte // a string without its quotes and escapes; anything else as it is written
	IsString bool
}

// Value is a string, an int64, a float64, a bool or nil. Whole numbers stay whole: as floats, two large ids could
// compare equal.
func (s Scalar) Value() any {
	switch {
	case s.IsString:
		return string(s.Text)
	case s.Text[0] == 'n':
		return nil
	case s.Text[0] == 't' || s.Text[0] == 'f':
		return s.Text[0] == 't'
	}
	if len(s.Text) <= len("-9223372036854775808") && !bytes.ContainsAny(s.Text, ".eE") {
		if whole, err := strconv.ParseInt(string(s.Text), 10, 64); err == nil {
			return whole
		}
	}
	number, _ := strconv.ParseFloat(inPlace(s.Text), 64) // out of range, it is an infinity
	return number
}

// scalar reads a name, or a value that is no object or array. Its text lasts until the next call.
func (p *parser) scalar() (Scalar, error) {
	raw, err := p.ReadValue()
	if err != nil {
		return Scalar{}, err
	}
	return p.unquote(raw)
}

func (p *parser) unquote(raw []byte) (Scalar, error) {
	if raw[0] != '"' {
		return Scalar{Text: raw}, nil
	}
	text := raw[1 : len(raw)-1]
	valid := utf8.Valid(text)
	if valid && bytes.IndexByte(text, '\\') < 0 {
		return Scalar{Text: text, IsString: true}, nil
	}
	room := len(raw)
	if !valid {
		room *= utf8.RuneLen(utf8.RuneError)
	}
	if room > cap(p.unquoted) {
		if err := p.doc.Spend(int64(room)); err != nil {
			return Scalar{}, err
		}
		p.unquoted = make([]byte, 0, room)
	}
	text, _ = jsontext.AppendUnquote(p.unquoted, raw) // Its error is for bad UTF-8, which it has replaced.
	return Scalar{Text: text, IsString: true}, nil
}
