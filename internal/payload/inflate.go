package payload

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"sync"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
)

// inflater holds the decompressors, which cost far more to make than to use on a small body.
type inflater struct {
	packed  bytes.Reader
	gzip    gzip.Reader
	zlib    io.Reader
	flate   io.Reader
	zstd    *zstd.Decoder
	scratch [256 << 10]byte
}

// rawDeflate is deflate without the zlib wrapping that the content encoding has.
const rawDeflate = "raw deflate"

var inflaters = sync.Pool{New: func() any { return new(inflater) }}

// inflate decompresses packed, and counts the result. A buffer that grew would be there twice while it was copied, so
// a body that does not fit the scratch space is decompressed again, into a buffer of its size.
func (d *Document) inflate(name string, packed []byte, limit int64) ([]byte, error) {
	in := inflaters.Get().(*inflater)
	defer inflaters.Put(in)
	defer in.packed.Reset(nil)

	scratch := in.scratch[:min(limit, int64(len(in.scratch)))]
	size, err := in.fill(scratch, name, packed, limit)
	if err == nil && size <= int64(len(scratch)) {
		return bytes.Clone(scratch[:size]), d.Spend(size)
	}
	for err == nil && size <= limit {
		room := size
		if err := d.Spend(room); err != nil {
			return nil, err
		}
		buffer := make([]byte, room)
		size, err = in.fill(buffer, name, packed, limit)
		if err == nil && size <= room && room-size <= small {
			return buffer[:size], nil
		}
		d.refund(room)
	}
	if err != nil {
		return nil, err
	}
	return nil, &TooLargeError{Limit: limit}
}

// fill decompresses packed into buffer, and returns the size of the body. If that is more than the buffer's, it is the
// size to try next, which is above limit only if the body is.
func (in *inflater) fill(buffer []byte, name string, packed []byte, limit int64) (size int64, err error) {
	if name == "zstd" {
		return in.fillFromZstd(buffer, packed, limit)
	}
	stream, err := in.open(name, packed)
	if err != nil {
		return 0, err
	}
	for size < int64(len(buffer)) { // io.ReadFull would not tell a short body from one that was cut off
		n, err := stream.Read(buffer[size:])
		size += int64(n)
		if errors.Is(err, io.EOF) {
			return size, nil
		} else if err != nil {
			return 0, err
		}
	}
	if name == "gzip" {
		if stated := gzipSize(packed); stated > size && stated <= limit {
			return stated, nil
		}
	}
	rest, err := io.Copy(io.Discard, io.LimitReader(stream, max(limit-size+1, limit-size))) // limit may be MaxInt64
	return size + rest, err
}

func (in *inflater) open(name string, packed []byte) (io.Reader, error) {
	in.packed.Reset(packed)
	if name == "gzip" {
		return &in.gzip, in.gzip.Reset(&in.packed)
	}
	if name == rawDeflate {
		if in.flate == nil {
			in.flate = flate.NewReader(&in.packed)
		}
		return in.flate, in.flate.(flate.Resetter).Reset(&in.packed, nil)
	}
	if used, ok := in.zlib.(zlib.Resetter); ok {
		return in.zlib, used.Reset(&in.packed, nil)
	}
	stream, err := zlib.NewReader(&in.packed)
	if err == nil {
		in.zlib = stream
	}
	return stream, err
}

// gzipSize is the size that gzip's trailer states, or 0 if so few bytes cannot inflate to it. It is only a hint.
func gzipSize(packed []byte) int64 {
	const bestRatio = 1032
	stated := int64(binary.LittleEndian.Uint32(packed[len(packed)-4:]))
	if stated > bestRatio*int64(len(packed)) {
		return 0
	}
	return stated
}

// fillFromZstd decodes in one call, for which the buffer is the window too. A stream would allocate whatever window
// the sender chose, beside the body.
func (in *inflater) fillFromZstd(buffer, packed []byte, limit int64) (size int64, err error) {
	if in.zstd == nil {
		in.zstd, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecodeAllCapLimit(true))
		if err != nil {
			return 0, err
		}
	}
	body, err := in.zstd.DecodeAll(packed, buffer[:0:len(buffer)])
	if !errors.Is(err, zstd.ErrDecoderSizeExceeded) {
		return int64(copy(buffer, body)), err
	}
	room := int64(len(buffer))
	var header zstd.Header
	if header.Decode(packed) == nil && header.HasFCS && int64(header.FrameContentSize) > room {
		return int64(header.FrameContentSize), nil
	}
	return max(min(2*room, limit), room+1), nil
}
