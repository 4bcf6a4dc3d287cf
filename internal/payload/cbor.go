package payload

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/big"
	"sync"
	"time"

	"github.com/fxamacker/cbor/v2"
)

// cborCodec has the library check a body and read its floats and times, but steps through maps and arrays itself: the
// library would build a tree that the budget cannot count, and lose the order of the keys.
type cborCodec struct{}

// The major types, and the tags that have a form of their own.
const (
	cborUnsigned = iota
	cborNegative
	cborBytes
	cborText
	cborArray
	cborMap
	cborTag

	tagTime, tagEpoch, tagBignum, tagNegativeBignum, tagUUID = 0, 1, 2, 3, 37

	cborIndefinite, cborBreak = 31, 0xff
)

var cborMode = sync.OnceValue(func() cbor.DecMode {
	options := cbor.DecOptions{MaxNestedLevels: MaxDepth, MaxArrayElements: math.MaxInt32, MaxMapPairs: math.MaxInt32}
	mode, _ := options.DecMode() // It fails only on options that are out of range.
	return mode
})

func (cborCodec) format() Format { return CBOR }

func (cborCodec) claim(d *Document) claim {
	if d.declares("cbor") || bytes.HasPrefix(d.Bytes, []byte("\xd9\xd9\xf7")) {
		return declared
	}
	if len(d.Bytes) >= shortestGuess && d.Bytes[0]>>5 == cborMap {
		return guessed
	}
	return unclaimed
}

func (cborCodec) convert(w *writer, body []byte) error {
	err := cborMode().Wellformed(body)
	if _, deep := errors.AsType[*cbor.MaxNestedLevelError](err); deep {
		return errTooDeep
	} else if err != nil {
		return err
	}
	(&cborReader{w, body}).value()
	return nil
}

// cborReader goes through a body that is well-formed, and so checks no length.
type cborReader struct {
	*writer
	rest []byte
}

type cborHead struct {
	major, info byte
	argument    uint64
}

func (r *cborReader) take(size uint64) []byte {
	taken := r.rest[:size]
	r.rest = r.rest[size:]
	return taken
}

func (r *cborReader) head() cborHead {
	first := r.take(1)[0]
	h := cborHead{major: first >> 5, info: first & 31}
	if h.info < 24 {
		h.argument = uint64(h.info)
	} else if h.info != cborIndefinite {
		for _, b := range r.take(1 << (h.info - 24)) {
			h.argument = h.argument<<8 | uint64(b)
		}
	}
	return h
}

// more reports whether another part of what h began follows.
func (r *cborReader) more(h *cborHead) bool {
	switch {
	case r.err != nil:
		return false
	case h.info != cborIndefinite:
		h.argument--
		return h.argument != math.MaxUint64
	case r.rest[0] == cborBreak:
		r.take(1)
		return false
	}
	return true
}

func (r *cborReader) value() {
	if r.err != nil {
		return
	}
	from := r.rest
	switch h := r.head(); h.major {
	case cborUnsigned:
		r.uint(h.argument)
	case cborNegative:
		if h.argument <= math.MaxInt64 {
			r.int(^int64(h.argument))
		} else {
			n := new(big.Int).SetUint64(h.argument)
			r.bignum(n.Not(n))
		}
	case cborBytes:
		r.bytes(r.content(h))
	case cborText:
		r.text(r.content(h))
	case cborArray:
		r.open('[')
		for r.more(&h) {
			r.value()
		}
		r.close(']')
	case cborMap:
		r.object(h)
	case cborTag:
		r.descend()
		r.tagged(h.argument, from)
		r.depth--
	default:
		r.simple(h, from[:len(from)-len(r.rest)])
	}
}

// content is a string's bytes, which may come in pieces.
func (r *cborReader) content(h cborHead) []byte {
	if h.info != cborIndefinite {
		return r.take(h.argument)
	}
	size := 0
	for ahead := *r; ahead.more(&h); {
		size += len(ahead.take(ahead.head().argument))
	}
	if !r.borrow(size) {
		return nil
	}
	joined := make([]byte, 0, size)
	for r.more(&h) {
		joined = append(joined, r.take(r.head().argument)...)
	}
	return joined
}

func (r *cborReader) object(h cborHead) {
	r.open('{')
	for r.more(&h) {
		if ahead := *r; r.guessing && r.depth == 1 {
			if key := ahead.head(); key.major != cborText || !isName(ahead.content(key)) {
				r.fail(errUnlikely)
			}
		}
		r.fail(r.key(func() error { r.value(); return nil }))
		r.value()
	}
	r.close('}')
}

// tagged writes the value after a tag. from is the body from the tag on.
func (r *cborReader) tagged(tag uint64, from []byte) {
	ofBytes := r.rest[0]>>5 == cborBytes
	switch {
	case tag == tagTime || tag == tagEpoch:
		var at time.Time
		rest, err := cborMode().UnmarshalFirst(from, &at)
		r.fail(err)
		r.time(at)
		r.rest = rest
	case (tag == tagBignum || tag == tagNegativeBignum) && ofBytes:
		digits := r.content(r.head())
		if len(digits) > longestBignum {
			r.fail(errHugeNumber)
			return
		}
		n := new(big.Int).SetBytes(digits)
		if tag == tagNegativeBignum {
			n.Not(n)
		}
		r.bignum(n)
	case tag == tagUUID && ofBytes:
		r.uuid(r.content(r.head()))
	default:
		r.value()
	}
}

func (r *cborReader) simple(h cborHead, item []byte) {
	const isFalse, isTrue, isNull, isUndefined, float16, float64Info = 20, 21, 22, 23, 25, 27
	switch {
	case h.info == isFalse || h.info == isTrue:
		r.bool(h.info == isTrue)
	case h.info == isNull || h.info == isUndefined:
		r.null()
	case h.info == float64Info:
		r.float(math.Float64frombits(h.argument), 64)
	case h.info >= float16:
		var f float64
		r.fail(cborMode().Unmarshal(item, &f))
		r.float(f, 32)
	default:
		r.string(fmt.Sprintf("simple(%d)", h.argument))
	}
}
