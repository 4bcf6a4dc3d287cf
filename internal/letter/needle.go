package letter

import (
	"unicode"
	"unicode/utf8"
	"unsafe"
)

// needle finds a text in any case. Lowering the haystack would copy a body, and package regexp takes many times as
// long.
type needle struct {
	text   string
	starts *[256]bool // the bytes with which an occurrence can begin
}

func newNeedle(text string) needle {
	n := needle{text: text, starts: new([256]bool)}
	if text == "" {
		return n
	}
	n.starts[text[0]] = true
	first, _ := utf8.DecodeRuneInString(text)
	for r := unicode.SimpleFold(first); r != first; r = unicode.SimpleFold(r) {
		n.starts[string(r)[0]] = true
	}
	return n
}

// index returns where the first occurrence starts and ends, or -1 twice.
func (n needle) index(haystack string) (start, end int) {
	if n.text == "" {
		return 0, 0
	}
	for i := range len(haystack) {
		if n.starts[haystack[i]] {
			if length := n.lengthAt(haystack[i:]); length > 0 {
				return i, i + length
			}
		}
	}
	return -1, -1
}

// isIn is index for bytes, which it does not copy.
func (n needle) isIn(haystack []byte) bool {
	start, _ := n.index(unsafe.String(unsafe.SliceData(haystack), len(haystack)))
	return start >= 0
}

// lengthAt is the length of the occurrence with which rest begins, or 0.
func (n needle) lengthAt(rest string) (length int) {
	for text := n.text; text != ""; {
		want, wantSize := utf8.DecodeRuneInString(text)
		got, gotSize := utf8.DecodeRuneInString(rest[length:])
		if text[:wantSize] != rest[length:length+gotSize] && !otherCase(want, got) {
			return 0
		}
		text, length = text[wantSize:], length+gotSize
	}
	return length
}

func otherCase(a, b rune) bool {
	for r := unicode.SimpleFold(a); r != a; r = unicode.SimpleFold(r) {
		if r == b {
			return true
		}
	}
	return false
}
