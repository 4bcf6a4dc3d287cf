package safe

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"io"
	"unicode/utf8"
)

// pieceSize is how much of a text is escaped at a time.
const pieceSize = 32 << 10

// WriteJSONText writes valid UTF-8 as a JSON string, escaped as by JSON. It works in pieces, and so takes no memory in
// proportion to the text.
func WriteJSONText(w io.Writer, text []byte) error {
	var escaped bytes.Buffer
	enc := json.NewEncoder(&escaped)
	enc.SetEscapeHTML(false)
	for first := true; first || len(text) > 0; first = false {
		end := min(len(text), pieceSize)
		for end < len(text) && !utf8.RuneStart(text[end]) {
			end++
		}
		escaped.Reset()
		if err := enc.Encode(string(text[:end])); err != nil {
			return err
		}
		text = text[end:]
		piece := bytes.TrimSuffix(escaped.Bytes(), []byte("\n"))
		if !first {
			piece = piece[1:]
		}
		if len(text) > 0 {
			piece = piece[:len(piece)-1]
		}
		if _, err := w.Write(JSON(piece)); err != nil {
			return err
		}
	}
	return nil
}

// WriteJSONBytes writes any bytes as a JSON string of their base64, in pieces.
func WriteJSONBytes(w io.Writer, data []byte) error {
	const whole = pieceSize / 3 * 3 // Only the last piece may need padding.
	piece := []byte{'"'}
	for {
		end := min(len(data), whole)
		piece, data = base64.StdEncoding.AppendEncode(piece, data[:end]), data[end:]
		if len(data) == 0 {
			piece = append(piece, '"')
		}
		if _, err := w.Write(piece); err != nil || len(data) == 0 {
			return err
		}
		piece = piece[:0]
	}
}
