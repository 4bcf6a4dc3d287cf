package message

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/bolthole-dev/bolthole/internal/human"
)

const (
	// maxBody is the most that any broker's max_message_size can be.
	maxBody = 512 << 20
	// maxRecord bounds one message in a file. The largest body fits, in base64.
	maxRecord = 768 << 20
)

// checkRecordSizes refuses a file in which one message, with the blanks before it, takes more than most bytes. The JSON
// decoder would find that out only after many seconds, holding twice as much in memory. This only matches brackets and
// quotes, and leaves every other fault to the decoder.
func checkRecordSizes(file io.ReadSeeker, most int64) error {
	if size, err := file.Seek(0, io.SeekEnd); err != nil || size <= most {
		return err
	}
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return err
	}
	chunk := make([]byte, 64<<10)
	text := asUTF8(bufio.NewReaderSize(file, len(chunk)))
	var (
		size                      int64
		depth                     int
		inList, inString, escaped bool
		line, startLine           = 1, 1
	)
	for {
		n, err := text.Read(chunk)
		read := chunk[:n]
		if inString && n > 0 && bytes.IndexByte(read, '"') < 0 && bytes.IndexByte(read, '\\') < 0 {
			size, read = size+int64(n-1), read[n-1:] // Within a long body, only the last byte needs the checks below.
		}
		for _, c := range read {
			size++
			switch {
			case size > most:
				return fmt.Errorf("line %d: one message takes more than %s, or is never closed", startLine,
					human.Bytes(most))
			case escaped:
				escaped = false
			case inString:
				inString, escaped = c != '"', c == '\\'
			case c == '\n':
				line++
			case depth == 0 && (c == '[' && !inList || c == ']'):
				inList = c == '['
			case c == '{' || c == '[':
				if depth == 0 {
					startLine = line
				}
				depth++
			case depth == 0:
				if c != ' ' && c != '\t' && c != '\r' && c != ',' {
					return nil // No message starts so, as the decoder will say.
				}
			case c == '"':
				inString = true
			case c == '}' || c == ']':
				depth--
				if depth == 0 {
					size = 0
				}
			}
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}
