package payload

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// Format is how a body is written, under its compression.
type Format string

// The formats. Text and Binary are those of a body that has no fields.
const (
	JSON        Format = "JSON"
	Protobuf    Format = "Protobuf"
	MessagePack Format = "MessagePack"
	CBOR        Format = "CBOR"
	Avro        Format = "Avro"
	XML         Format = "XML"
	Text        Format = "text"
	Binary      Format = "binary"
)

// Converted reports whether a body of this format is read through a JSON form, from which it cannot be written back.
func (f Format) Converted() bool { return f != JSON && f != Text && f != Binary }

// codec converts one format to JSON.
type codec interface {
	format() Format
	// claim says how sure it is that a body is of this format, without reading through it.
	claim(d *Document) claim
	// convert writes all of a body as one value. If w.guessing, it also refuses what other data could be by chance.
	convert(w *writer, body []byte) error
}

var codecs = [...]codec{avroCodec{}, cborCodec{}, msgpackCodec{}, xmlCodec{}, protobufCodec{}}

// claim is a reason to try a codec. The strongest is tried first.
type claim int

const (
	unclaimed claim = iota
	assumed         // the user's schema for messages that do not say; a failure is reported unless the body is text
	guessed         // its first bytes fit; a failure only means that it is something else
	declared        // by its properties or a magic number; a failure is reported
)

var (
	// ErrNotJSON says that a body has no fields. Unwrapped, it is of one that only begins as JSON does.
	ErrNotJSON = errors.New("the body is not JSON")
	// ErrText and ErrBinary wrap ErrNotJSON, for a body that no format claims.
	ErrText   = fmt.Errorf("%w", ErrNotJSON)
	ErrBinary = fmt.Errorf("%w, and is binary in no format that is recognised (give --proto or --avro-schema)",
		ErrNotJSON)
)

// FormatError says that a body could not be read as the format that it declares, or with the schema that was given.
type FormatError struct {
	Format Format
	Cause  error
}

func (e *FormatError) Error() string {
	return fmt.Sprintf("cannot decode the %s body: %v", e.Format, e.Cause)
}

func (e *FormatError) Unwrap() error { return e.Cause }

// form is what a document's bytes turned out to be.
type form struct {
	format Format // "" until it has been worked out
	json   []byte // not yet checked, if the format is JSON
	err    error
	// nameless says why no member of the top value has a name, where the user would expect names.
	nameless error
}

// Format says how the body is written. With no error the body has fields, and JSON and Walk give them. Otherwise the
// error is, or wraps, ErrNotJSON, a *FormatError or a *TooLargeError; with those two the format is the one that failed.
func (d *Document) Format() (Format, error) {
	f := d.recognised()
	if f.format == JSON && !isJSON(f.json) {
		return d.plainFormat(), ErrNotJSON
	}
	return f.format, f.err
}

// Converted is the JSON form of a body whose format is Converted, and nil for any other. It is valid UTF-8, and must
// not be changed. The error is a *FormatError or a *TooLargeError.
func (d *Document) Converted() ([]byte, Format, error) {
	if f := d.recognised(); f.format.Converted() {
		return f.json, f.format, f.err
	}
	return nil, "", nil
}

// Numbered reports whether the body's fields have only numbers, for lack of a schema.
func (d *Document) Numbered() bool {
	return d.recognised().nameless != nil && d.form.format == Protobuf
}

func (d *Document) recognised() *form {
	if d.form.format == "" {
		d.form = d.recognise()
	}
	return &d.form
}

func (d *Document) recognise() form {
	var claims [len(codecs)]claim
	for i, c := range codecs {
		claims[i] = c.claim(d)
	}
	strongest := slices.Max(claims[:])
	text := bytes.TrimPrefix(d.Bytes, []byte(byteOrderMark))
	// JSON is JSON whatever it is labelled. It is checked here only if it could be something else.
	if strongest == unclaimed && opensJSON(text) ||
		(strongest < declared || opensJSON(bytes.TrimLeft(text, whiteSpace))) && isJSON(text) {
		return form{format: JSON, json: text}
	}
	var failed form
	for level := declared; level > unclaimed; level-- {
		for i, c := range codecs {
			if claims[i] != level {
				continue
			}
			lenient := level == guessed || level == assumed && d.plainFormat() == Text
			f := d.convert(c, lenient)
			if _, refused := errors.AsType[*TooLargeError](f.err); f.err == nil || refused || level == declared {
				return f
			}
			if !lenient && failed.err == nil {
				failed = f
			}
		}
	}
	switch {
	case failed.err != nil:
		return failed
	case d.plainFormat() == Binary:
		return form{format: Binary, err: ErrBinary}
	}
	return form{format: Text, err: ErrText}
}

func (d *Document) convert(c codec, guessing bool) form {
	w := &writer{doc: d, guessing: guessing}
	err := c.convert(w, d.Bytes)
	err = cmp.Or(w.err, err)
	d.refund(w.scratch)
	if err == nil {
		return form{format: c.format(), json: w.json, nameless: w.nameless}
	}
	d.refund(int64(cap(w.json)))
	if _, refused := errors.AsType[*TooLargeError](err); !refused {
		err = &FormatError{c.format(), err}
	}
	return form{format: c.format(), err: err}
}

func (d *Document) plainFormat() Format {
	if isText(d.Bytes) {
		return Text
	}
	return Binary
}

// declares reports whether the content type's subtype has one of the words, as application/vnd.shop+avro and
// avro/binary have "avro".
func (d *Document) declares(words ...string) bool {
	media, _, _ := strings.Cut(d.labels.ContentType, ";")
	for part := range strings.FieldsFuncSeq(media, func(r rune) bool { return strings.ContainsRune("/+.- ", r) }) {
		if slices.ContainsFunc(words, func(word string) bool { return strings.EqualFold(word, part) }) {
			return true
		}
	}
	return false
}

const byteOrderMark, whiteSpace = "\ufeff", " \t\r\n"

func opensJSON(text []byte) bool { return len(text) > 0 && (text[0] == '{' || text[0] == '[') }

func isJSON(text []byte) bool { return jsontext.Value(text).IsValid(lenient...) }

// isText reports whether data is UTF-8 with no control characters but those that logs have.
func isText(data []byte) bool { return !hasControl(data) && utf8.Valid(data) }

func hasControl(data []byte) bool {
	const allowed = 1<<'\t' | 1<<'\n' | 1<<'\r' | 1<<0x1b
	return slices.ContainsFunc(data, func(b byte) bool { return b < ' ' && uint32(allowed)>>b&1 == 0 })
}
