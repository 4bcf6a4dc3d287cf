package letter

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"

	"github.com/bolthole-dev/bolthole/internal/human"
)

// DefaultMaxBody is the most that a body is decompressed to, for display or filtering.
const DefaultMaxBody = 64 << 20

// Compression is the content_encoding that Body undoes: gzip, deflate, zstd or "".
func (l *Letter) Compression() string {
	name, _, _ := strings.Cut(strings.ToLower(l.Message.ContentEncoding), ":") // Spring writes "gzip:UTF-8"
	if name == "gzip" || name == "deflate" || name == "zstd" {
		return name
	}
	return ""
}

// Body is the body, decompressed. With an error it is the body as it came.
func (l *Letter) Body() ([]byte, error) {
	name := l.Compression()
	if name == "" {
		return l.Message.Body, nil
	}
	body, err := decompress(name, l.Message.Body, cmp.Or(l.maxBody, DefaultMaxBody))
	if err != nil {
		return l.Message.Body, fmt.Errorf("cannot decompress the %s body: %w", name, err)
	}
	return body, nil
}

func decompress(name string, packed []byte, limit int64) (body []byte, err error) {
	var r io.ReadCloser
	switch in := bytes.NewReader(packed); name {
	case "gzip":
		r, err = gzip.NewReader(in)
	case "deflate":
		r, err = zlib.NewReader(in)
	default:
		var d *zstd.Decoder
		if d, err = zstd.NewReader(in, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(128<<20)); err == nil {
			r = d.IOReadCloser()
		}
	}
	if err != nil {
		return nil, err
	}
	defer r.Close()
	body, err = io.ReadAll(io.LimitReader(r, limit+1))
	if int64(len(body)) > limit {
		err = fmt.Errorf("it is larger than %s (--max-body)", human.Bytes(limit))
	}
	return body, err
}

var errNotJSON = errors.New("the body is not JSON")

// parseJSON keeps whole numbers whole: as floats, two large ids could compare equal.
func parseJSON(body []byte) (any, error) {
	dec := json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(body, []byte("\ufeff"))))
	dec.UseNumber()
	var doc any
	if dec.Decode(&doc) != nil {
		return nil, errNotJSON
	}
	if _, err := dec.Token(); !errors.Is(err, io.EOF) {
		return nil, errNotJSON
	}
	return withNumbers(doc), nil
}

func withNumbers(doc any) any {
	switch v := doc.(type) {
	case json.Number:
		if n, err := v.Int64(); err == nil {
			return n
		}
		f, _ := v.Float64()
		return f
	case map[string]any:
		for name, item := range v {
			v[name] = withNumbers(item)
		}
	case []any:
		for i, item := range v {
			v[i] = withNumbers(item)
		}
	}
	return doc
}
