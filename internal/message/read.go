package message

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ReadAll calls each for every message in an export, in the management API's "get messages" answer, or in rabtap's
// JSON. An error in the file names its line.
func ReadAll(file io.Reader, each func(Record) error) error {
	return readValues(file, decodeRecord, each)
}

// readValues decodes the JSON values of a file, in a row or in lists, and calls each for them.
func readValues(file io.Reader, decode func(raw []byte) (Record, error), each func(Record) error) error {
	in := &lineCounter{text: asUTF8(file)}
	dec := json.NewDecoder(in)
	inList, done := false, 0
	// fault names the line on which a value starts. raw is the value, if the decoder has gone past it.
	fault := func(raw []byte, err error) error {
		line := 1 + in.breaks - bytes.Count(raw, newline) - breaksAhead(dec, raw == nil)
		if inList { // The management API writes its whole answer on one line.
			return fmt.Errorf("line %d, message %d: %w", line, done+1, err)
		}
		return fmt.Errorf("line %d: %w", line, err)
	}
	for {
		more := dec.More()
		pending, _ := io.ReadAll(io.LimitReader(dec.Buffered(), 1))
		if more && !inList && string(pending) == "[" || !more && inList {
			if _, err := dec.Token(); err != nil {
				return fault(nil, errors.New("the list is not closed"))
			}
			inList = !inList
			continue
		}
		var raw json.RawMessage
		if err := dec.Decode(&raw); errors.Is(err, io.EOF) && !inList {
			return nil
		} else if err != nil {
			return fault(nil, explain(err, done == 0 && string(pending) != "{"))
		}
		rec, err := decode(raw)
		if err != nil {
			return fault(raw, err)
		}
		if err := each(rec); err != nil {
			return err
		}
		done++
	}
}

// explain words an error of the JSON decoder. alien says that the file does not even begin as a message does.
func explain(err error, alien bool) error {
	_, syntax := errors.AsType[*json.SyntaxError](err)
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, io.EOF):
		return errors.New("the file ends in the middle of this message. If it is the backup of a killed run, " +
			"that message never left its queue: delete the line")
	case syntax && alien:
		return fmt.Errorf("it is not valid JSON (%w). %s", err, formats)
	case syntax:
		return fmt.Errorf("the message that starts here is not valid JSON: %w", err)
	}
	return err
}

var newline = []byte("\n")

// breaksAhead counts the line breaks that the decoder has read and not yet passed. With skipBlanks, it leaves out those
// that come before the next value.
func breaksAhead(dec *json.Decoder, skipBlanks bool) (breaks int) {
	chunk := make([]byte, 64<<10)
	for ahead := dec.Buffered(); ; {
		n, err := ahead.Read(chunk)
		if err != nil {
			return breaks
		}
		text := chunk[:n]
		if skipBlanks {
			text = bytes.TrimLeft(text, " \t\r\n")
			skipBlanks = len(text) == 0
		}
		breaks += bytes.Count(text, newline)
	}
}

// asUTF8 decodes a file by its byte order mark, if it has one.
func asUTF8(file io.Reader) io.Reader {
	return transform.NewReader(file, unicode.BOMOverride(transform.Nop))
}

// lineCounter counts the line breaks that the JSON decoder reads.
type lineCounter struct {
	text   io.Reader
	breaks int
}

// Read fills p, because after a short read the decoder scans a run of blanks again from its start.
func (c *lineCounter) Read(p []byte) (int, error) {
	n, err := io.ReadFull(c.text, p)
	c.breaks += bytes.Count(p[:n], newline)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = nil // The next call reports the end.
	}
	return n, err
}
