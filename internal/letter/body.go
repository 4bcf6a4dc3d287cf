package letter

import (
	"github.com/bolthole-dev/bolthole/internal/payload"
)

// DefaultMaxBody is the most that a body is decompressed to, for display or filtering.
const DefaultMaxBody = payload.Budget

// Compression is what Decode undoes, declared or not: gzip, deflate, zstd or "".
func (l *Letter) Compression() string {
	return payload.Compression(l.Message.Body, l.Message.ContentEncoding)
}

// Decode is the one way to what a body says. The document must be closed before another is decoded or a filter is
// run. The error wraps a *payload.TooLargeError if the body was refused, and otherwise says how it is damaged.
func (l *Letter) Decode() (*payload.Document, error) {
	return payload.Decode(l.Message.Body, l.Message.ContentEncoding, l.maxBody)
}

// Body is the body, decompressed, for a caller that keeps it: the budget no longer counts it. With an error it is the
// body as it came. Programs reach it through the letters of a snapshot.
func (l *Letter) Body() ([]byte, error) {
	doc, err := l.Decode()
	if err != nil {
		return l.Message.Body, err
	}
	defer doc.Close()
	return doc.Bytes, nil
}
