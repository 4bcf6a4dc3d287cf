package payload

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// MaxDepth is how deep a body that is converted to JSON may nest.
const MaxDepth = 100

var (
	errTooDeep  = fmt.Errorf("it nests more than %d deep", MaxDepth)
	errCutShort = errors.New("it ends before a value that it announces")
	errUnlikely = errors.New("it could be this format by chance")
)

// whole is the error of a conversion that left rest unread.
func whole(rest []byte, err error) error {
	if err == nil && len(rest) > 0 {
		return fmt.Errorf("it goes on for %d bytes after its value", len(rest))
	}
	return err
}

// writer writes a document's JSON form within its budget, so that each kind of value has one form in every format.
// It keeps its first error, and writes nothing after that: a loop must stop once err is set.
type writer struct {
	doc      *Document
	guessing bool
	json     []byte
	depth    int
	keyDepth int   // of maps within keys
	scratch  int64 // what was spent on things that last only as long as the conversion
	nameless error // see form
	err      error
}

func (w *writer) fail(err error) {
	if w.err == nil {
		w.err = err
	}
}

// borrow counts memory that the conversion is about to take, and reports whether it may.
func (w *writer) borrow(size int) bool {
	if w.err == nil {
		w.err = w.doc.Spend(int64(size))
		if w.err == nil {
			w.scratch += int64(size)
		}
	}
	return w.err == nil
}

// begin makes room for a value of at most size bytes, and writes the comma before it.
func (w *writer) begin(size int) bool {
	if !w.room(size + len(",:")) {
		return false
	}
	if n := len(w.json); n > 0 && w.json[n-1] != '{' && w.json[n-1] != '[' && w.json[n-1] != ':' {
		w.json = append(w.json, ',')
	}
	return true
}

func (w *writer) room(size int) bool {
	if w.err == nil && size > cap(w.json)-len(w.json) {
		w.grow(int64(len(w.json) + size))
	}
	return w.err == nil
}

func (w *writer) grow(needed int64) {
	old := int64(cap(w.json))
	first := min(2*int64(len(w.doc.Bytes))+128, 64<<10)
	size := max(needed, min(max(first, 2*old, needed+needed/8), w.doc.budget-w.doc.spent))
	w.err = w.doc.Spend(size)
	if w.err == nil {
		w.json = append(make([]byte, 0, size), w.json...)
		w.doc.refund(old)
	}
}

// descend counts a level of nesting. The caller takes it back with depth--.
func (w *writer) descend() {
	w.depth++
	if w.depth > MaxDepth {
		w.fail(errTooDeep)
	}
}

func (w *writer) open(bracket byte) {
	w.descend()
	if w.begin(1) {
		w.json = append(w.json, bracket)
	}
}

func (w *writer) close(bracket byte) {
	w.depth--
	if w.room(1) {
		w.json = append(w.json, bracket)
	}
}

// name begins a member. It must be valid UTF-8.
func (w *writer) name(name string) {
	w.string(name)
	if w.err == nil {
		w.json = append(w.json, ':')
	}
}

// key begins a member whose name is the value that write writes. One that is no string is named by its JSON.
func (w *writer) key(write func() error) error {
	const deepestKey = 2 // Each level doubles the backslashes of those within it.
	start := len(w.json)
	if w.keyDepth == deepestKey {
		return errors.New("a key of a map has keys within its keys")
	}
	w.keyDepth++
	err := write()
	w.keyDepth--
	if err != nil || w.err != nil {
		return err
	}
	written := bytes.TrimPrefix(w.json[start:], []byte(","))
	if written[0] == '"' {
		w.json = append(w.json, ':')
	} else if w.borrow(len(written)) {
		name := string(written)
		w.json = w.json[:start]
		w.name(name)
	}
	return nil
}

func (w *writer) literal(text string) {
	if w.begin(len(text)) {
		w.json = append(w.json, text...)
	}
}

func (w *writer) null()       { w.literal("null") }
func (w *writer) bool(b bool) { w.literal(strconv.FormatBool(b)) }

// string writes valid UTF-8.
func (w *writer) string(text string) {
	if w.begin(0) {
		w.quoted(text)
	}
}

// quoted is string with no comma before it. It leaves room for a colon.
func (w *writer) quoted(text string) {
	escapes := 0
	for i := range len(text) {
		if b := text[i]; b < ' ' || b == '"' || b == '\\' {
			escapes++
		}
	}
	switch {
	case !w.room(len(text) + escapes*len(`u0000`) + len(`"":`)):
	case escapes == 0:
		w.json = append(append(append(w.json, '"'), text...), '"')
	default:
		w.json, _ = jsontext.AppendQuote(w.json, text) // It fails only on bad UTF-8.
	}
}

// text writes what a format calls a string. Old encoders put bytes there too.
func (w *writer) text(text []byte) {
	switch {
	case utf8.Valid(text):
		w.string(inPlace(text))
	case w.guessing && w.keyDepth > 0:
		w.fail(errUnlikely)
	default:
		w.bytes(text)
	}
}

func (w *writer) bytes(data []byte) {
	if w.begin(base64.StdEncoding.EncodedLen(len(data)) + len(`""`)) {
		w.json = append(base64.StdEncoding.AppendEncode(append(w.json, '"'), data), '"')
	}
}

const longestNumber = 32

func (w *writer) int(n int64) {
	if w.begin(longestNumber) {
		w.json = strconv.AppendInt(w.json, n, 10)
	}
}

// uint writes a string for what is beyond an int64, since a filter would round it.
func (w *writer) uint(n uint64) {
	if n > math.MaxInt64 {
		w.string(strconv.FormatUint(n, 10))
	} else {
		w.int(int64(n))
	}
}

// longestBignum bounds the bytes of a number, whose digits take more than linear time to work out.
const longestBignum = 1024

var errHugeNumber = fmt.Errorf("it has a number of more than %d bytes", longestBignum)

func (w *writer) bignum(n *big.Int) {
	if n.IsInt64() {
		w.int(n.Int64())
	} else {
		w.string(n.String())
	}
}

func (w *writer) float(f float64, bits int) {
	switch {
	case math.IsNaN(f):
		w.string("NaN")
	case math.IsInf(f, 1):
		w.string("Infinity")
	case math.IsInf(f, -1):
		w.string("-Infinity")
	case w.begin(longestNumber):
		notation := byte('f')
		if size := math.Abs(f); size != 0 && (size < 1e-6 || size >= 1e15) {
			notation = 'e'
		}
		w.json = strconv.AppendFloat(w.json, f, notation, -1, bits)
	}
}

func (w *writer) time(t time.Time) { w.string(t.UTC().Format(time.RFC3339Nano)) }

func (w *writer) uuid(id []byte) {
	if len(id) == 16 {
		w.string(fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:]))
	} else {
		w.bytes(id)
	}
}
