package payload

import (
	"bytes"
	"io"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
)

type compressor interface {
	io.WriteCloser
	Reset(io.Writer)
}

// compressors are kept, since each takes about a megabyte to make.
var compressors = map[string]*sync.Pool{
	"gzip":    {New: func() any { return gzip.NewWriter(nil) }},
	"deflate": {New: func() any { return zlib.NewWriter(nil) }},
	"zstd": {New: func() any {
		w, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<20)) // valid options
		return w
	}},
}

// Compress packs a body in one of the ways that Compression names.
func Compress(name string, body []byte) []byte {
	if name == "" {
		return body
	}
	var packed bytes.Buffer
	w := compressors[name].Get().(compressor)
	defer compressors[name].Put(w)
	w.Reset(&packed)
	_, _ = w.Write(body) // A Buffer does not fail.
	_ = w.Close()
	return packed.Bytes()
}
