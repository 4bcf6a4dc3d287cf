package safe

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestJSONInPiecesIsJSONAtOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		lead := rapid.SampledFrom([]int{0, pieceSize - 4, 2*pieceSize - 7}).Draw(t, "lead")
		text := strings.Repeat("x", lead) + rapid.String().Draw(t, "text")
		var whole, pieces bytes.Buffer
		enc := json.NewEncoder(&whole)
		enc.SetEscapeHTML(false)
		_, _ = enc.Encode(text), enc.Encode([]byte(text))
		_ = WriteJSONText(&pieces, []byte(text))
		pieces.WriteByte('\n')
		_ = WriteJSONBytes(&pieces, []byte(text))
		pieces.WriteByte('\n')
		if !bytes.Equal(pieces.Bytes(), JSON(whole.Bytes())) {
			t.Fatal("they differ")
		}
	})
}
