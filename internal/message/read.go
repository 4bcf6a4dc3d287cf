package message

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxRecord bounds one record: the broker's largest message, 512 MiB, in base64.
const maxRecord = 768 << 20

// ReadAll calls each for every message in an export, or in the management
// API's "get messages" answer. An error in the file names its line.
func ReadAll(file io.Reader, each func(rec Record, line int) error) error {
	in := &lineCounter{text: bufio.NewReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)))}
	dec := json.NewDecoder(in)
	inArray := false
	for {
		more := dec.More()
		start := dec.InputOffset()
		pending, _ := io.ReadAll(io.LimitReader(dec.Buffered(), 1))
		if more && !inArray && string(pending) == "[" || !more && inArray {
			if _, err := dec.Token(); err != nil {
				return fmt.Errorf("line %d: the list is not closed", in.lineAt(start))
			}
			inArray = !inArray
			continue
		}
		var raw json.RawMessage
		in.recordStart = start
		if err := dec.Decode(&raw); errors.Is(err, io.EOF) && !inArray {
			return nil
		} else if err != nil {
			return fmt.Errorf("line %d: %w", in.lineAt(start), explain(err))
		}
		line := in.lineAt(dec.InputOffset() - int64(len(raw)))
		rec, err := decodeRecord(raw)
		if err != nil {
			return fmt.Errorf("line %d: %w", line, err)
		}
		if err := each(rec, line); err != nil {
			return err
		}
	}
}

func explain(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
		return errors.New("the file ends in the middle of this message. If it is the backup of a killed run, " +
			"that message never left its queue: delete the line")
	}
	if _, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("the message that starts here is not valid JSON: %w", err)
	}
	return err
}

// lineCounter tells the line of an offset that the JSON decoder has read past.
type lineCounter struct {
	text        io.Reader
	read        int64
	recordStart int64
	breaks      []int64 // offsets of the line breaks not yet passed
	passed      int
}

func (c *lineCounter) Read(p []byte) (int, error) {
	if c.read-c.recordStart > maxRecord {
		return 0, fmt.Errorf("one message takes more than %d MiB", maxRecord>>20)
	}
	n, err := c.text.Read(p)
	for at := 0; ; at++ {
		next := bytes.IndexByte(p[at:n], '\n')
		if next < 0 {
			break
		}
		at += next
		c.breaks = append(c.breaks, c.read+int64(at))
	}
	c.read += int64(n)
	return n, err
}

func (c *lineCounter) lineAt(offset int64) int {
	for len(c.breaks) > 0 && c.breaks[0] < offset {
		c.breaks, c.passed = c.breaks[1:], c.passed+1
	}
	return c.passed + 1
}
