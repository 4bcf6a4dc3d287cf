package cmd

import (
	"bytes"
	"encoding/json"
	"io"
	"strings"

	"github.com/bolthole-dev/bolthole/internal/safe"
)

// longJSON writes what printJSON would, a part at a time, for a result that is too large to build. It keeps its first
// error.
type longJSON struct {
	w     io.Writer
	depth int
	items bool // the innermost list has some
	err   error
}

func (j *longJSON) Write(p []byte) (n int, err error) {
	if j.err == nil {
		n, j.err = j.w.Write(p)
	}
	return n, j.err
}

func (j *longJSON) raw(text string) { _, _ = io.WriteString(j, text) }

func (j *longJSON) indent() string { return strings.Repeat("  ", j.depth) }

func (j *longJSON) encode(value any) []byte {
	var doc bytes.Buffer
	enc := json.NewEncoder(&doc)
	enc.SetEscapeHTML(false)
	enc.SetIndent(j.indent(), "  ")
	if err := enc.Encode(value); j.err == nil {
		j.err = err
	}
	return safe.JSON(bytes.TrimSpace(doc.Bytes()))
}

func (j *longJSON) value(value any) { _, _ = j.Write(j.encode(value)) }

// object writes the fields of a struct, which must have some, and then those that more writes.
func (j *longJSON) object(fields any, more func()) {
	_, _ = j.Write(bytes.TrimSpace(bytes.TrimSuffix(j.encode(fields), []byte("}"))))
	j.depth++
	more()
	j.depth--
	j.raw("\n" + j.indent() + "}")
}

// field begins another field of an object. Its value must follow.
func (j *longJSON) field(name string) { j.raw(",\n" + j.indent() + `"` + name + `": `) }

// list writes a field whose value is the items that write adds.
func (j *longJSON) list(name string, write func()) {
	j.field(name)
	j.raw("[")
	outer := j.items
	j.depth, j.items = j.depth+1, false
	write()
	j.depth--
	if j.items {
		j.raw("\n" + j.indent())
	}
	j.raw("]")
	j.items = outer
}

// item begins another item of a list. Its value must follow.
func (j *longJSON) item() {
	if j.items {
		j.raw(",")
	}
	j.raw("\n" + j.indent())
	j.items = true
}
