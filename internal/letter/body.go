package letter

import (
	"cmp"

	"github.com/bolthole-dev/bolthole/internal/payload"
)

// DefaultMaxBody is the most that a body is decompressed to, for display or filtering.
const DefaultMaxBody = payload.Budget

// Compression is what Decode undoes, declared or not: gzip, deflate, zstd or "".
func (l *Letter) Compression() string {
	if l.shown != nil {
		return ""
	}
	return payload.Compression(l.Message.Body, l.Message.ContentEncoding)
}

// DeclaresCompression reports whether it is the content_encoding that names the compression.
func (l *Letter) DeclaresCompression() bool {
	return payload.Compression(nil, l.Message.ContentEncoding) != ""
}

// Size is that of the body as it came.
func (l *Letter) Size() int {
	if l.shown != nil {
		return l.shown.size
	}
	return len(l.Message.Body)
}

// Decode is the one way to what a body says. The document must be closed before another is decoded or a filter is
// run. The error wraps a *payload.TooLargeError if the body was refused, and otherwise says how it is damaged.
func (l *Letter) Decode() (*payload.Document, error) { return l.DecodeUpTo(l.parser.MaxBody) }

// DecodeUpTo is Decode with another bound on the decompressed body.
func (l *Letter) DecodeUpTo(limit int64) (*payload.Document, error) {
	if l.shown != nil {
		return payload.AsJSON(l.Message.Body), nil
	}
	m := &l.Message
	return payload.Labels{
		ContentEncoding: m.ContentEncoding, ContentType: m.ContentType, Type: m.Type,
		Schemas: l.parser.Schemas.For(l.Queue, l.Origin),
	}.Decode(m.Body, limit)
}

// Body is the body with its content_encoding undone, for a program that has the letter from a snapshot. The budget no
// longer counts it. With an error it is the body as it came.
func (l *Letter) Body() ([]byte, error) {
	if !l.DeclaresCompression() {
		return l.Message.Body, nil
	}
	doc, err := l.Decode()
	if err != nil {
		return l.Message.Body, err
	}
	defer doc.Close()
	return doc.Bytes, nil
}

// Content is a body in the forms that can be shown.
type Content struct {
	Bytes     []byte         // decompressed, if that could be done
	Converted []byte         // the JSON form of another format, or nil
	Format    payload.Format // of the body as it came; "" for one that has no fields, or is JSON
	Err       error          // why it could not be decompressed or converted
}

// Best is the form that tells the most.
func (c Content) Best() []byte {
	if c.Converted != nil {
		return c.Converted
	}
	return c.Bytes
}

// Open calls show with the body's content, while the budget counts it.
func (l *Letter) Open(show func(Content)) {
	doc, err := l.Decode()
	if err != nil {
		show(Content{Bytes: l.Message.Body, Err: err})
		return
	}
	defer doc.Close()
	c := Content{Bytes: doc.Bytes}
	c.Converted, c.Format, c.Err = doc.Converted()
	if l.shown != nil {
		c.Format, c.Err = l.shown.format, cmp.Or(c.Err, l.shown.err)
	}
	show(c)
}
