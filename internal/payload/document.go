// Package payload decodes message bodies within one budget of memory, however many are decoded at once.
package payload

import (
	"bytes"
	"cmp"
	"fmt"
	"runtime/debug"
	"strings"
	"sync"
	"unsafe"

	"github.com/bolthole-dev/bolthole/internal/human"
)

const (
	// Budget is the memory that decoded bodies may take: the inflated bytes, and what is parsed from them. It is also
	// the default limit on an inflated body, and a higher limit raises it.
	Budget = 64 << 20
	// small is what a document may take without waiting for its turn.
	small = 1 << 20
	// collectAbove is the garbage that is worth a collection before the next large document.
	collectAbove = Budget / 4
)

// turn is held by the one document that is larger than small. So each has the whole budget, and whether a body is
// refused never depends on what else is being decoded.
var turn struct {
	sync.Mutex
	garbage int64 // what large documents have taken since the last collection
}

// TooLargeError says that a body was refused for the memory that it would take.
type TooLargeError struct {
	Limit  int64
	Parsed bool // it is what was parsed from the body that did not fit, and not the body itself
}

func (e *TooLargeError) Error() string {
	if e.Parsed {
		return fmt.Sprintf("the body takes more than %s to decode (raise --max-body)", human.Bytes(e.Limit))
	}
	return fmt.Sprintf("it is larger than %s (raise --max-body)", human.Bytes(e.Limit))
}

// Document is a decoded body, for one goroutine. Close must follow, before that goroutine decodes another body: large
// documents take turns.
type Document struct {
	// Bytes is the body, decompressed. It must not be changed.
	Bytes []byte

	labels        Labels
	form          form
	budget, spent int64
	hasTurn       bool
	exact         bool // numbers are read as their text
}

// Labels are what is known of a body besides its bytes: three of its message's properties, and its queue's schemas.
type Labels struct {
	ContentEncoding, ContentType, Type string
	Schemas                            *Schemas // nil is none
}

// Compression is what Decode undoes: gzip, deflate, zstd or "". The content encoding names it, or else the body's
// magic number does.
func Compression(body []byte, contentEncoding string) string {
	name, _, _ := strings.Cut(strings.ToLower(contentEncoding), ":") // Spring writes "gzip:UTF-8"
	switch {
	case name == "gzip" || name == "deflate" || name == "zstd":
		return name
	case bytes.HasPrefix(body, []byte("\x1f\x8b\x08")):
		return "gzip"
	case bytes.HasPrefix(body, []byte("\x28\xb5\x2f\xfd")):
		return "zstd"
	}
	return ""
}

// AsJSON is the document of a text that is JSON or has no fields, whatever it may look like.
func AsJSON(text []byte) *Document {
	json := bytes.TrimPrefix(text, []byte(byteOrderMark))
	return &Document{Bytes: text, form: form{format: JSON, json: json}, budget: Budget}
}

// Within is AsJSON for a text inside a document that is open. It cannot wait for its turn, so it has only the budget
// that needs none, and need not be closed.
func Within(text []byte) *Document {
	d := AsJSON(text)
	d.budget = small
	return d
}

// Decode decompresses a body to at most limit bytes; 0 is Budget. It converts and parses nothing until it is asked to.
func (l Labels) Decode(body []byte, limit int64) (*Document, error) {
	d := &Document{Bytes: body, labels: l, budget: max(limit, Budget)}
	if name := Compression(body, l.ContentEncoding); name != "" {
		var err error
		if d.Bytes, err = d.inflate(name, body, cmp.Or(limit, Budget)); err != nil {
			d.Close()
			return nil, fmt.Errorf("cannot decompress the %s body: %w", name, err)
		}
	}
	return d, nil
}

// Text is Bytes as a string. It is no copy, so a part of it that is kept keeps the whole body.
func (d *Document) Text() string { return inPlace(d.Bytes) }

func inPlace(text []byte) string { return unsafe.String(unsafe.SliceData(text), len(text)) }

// Spend counts memory that is about to be taken for the document. Its error is a *TooLargeError.
func (d *Document) Spend(bytes int64) error {
	if bytes > d.budget-d.spent {
		return &TooLargeError{Limit: d.budget, Parsed: true}
	}
	d.spent += bytes
	if d.spent > small && !d.hasTurn {
		turn.Lock()
		d.hasTurn = true
		collect()
	}
	return nil
}

// collect frees what earlier documents took. Left to itself, Go would start on that only after the next is allocated,
// and so need room for two; and the next may not fit the gap that the last has left. The caller has the turn.
func collect() {
	if turn.garbage > collectAbove {
		debug.FreeOSMemory()
		turn.garbage = 0
	}
}

// refund takes back what was spent on something that has been thrown away.
func (d *Document) refund(bytes int64) {
	d.spent -= bytes
	if d.hasTurn {
		turn.garbage += bytes
		collect()
	}
}

// Close gives the document's memory back to the budget. What was taken from it stays valid, but is no longer counted.
func (d *Document) Close() {
	if d.hasTurn {
		turn.garbage += d.spent
		turn.Unlock()
	}
	d.Bytes, d.form, d.spent, d.hasTurn = nil, form{}, 0, false
}
