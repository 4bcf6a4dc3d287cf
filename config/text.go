package config

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxFileSize is well above a system's whole CA bundle.
const maxFileSize = 4 << 20

// readText reads a file as UTF-8, or as its byte-order mark says.
func readText(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	raw, err := io.ReadAll(io.LimitReader(file, maxFileSize+1))
	if err != nil {
		return nil, err
	}
	if len(raw) > maxFileSize {
		return nil, fmt.Errorf("%s is larger than %d MiB; check that it is the right file", path, maxFileSize>>20)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	return text, err
}

func readLine(path string) (string, error) {
	text, err := readText(path)
	return firstLine(text), err
}

// firstLine is where pass(1) and its like put the password; notes may follow.
func firstLine(text []byte) string {
	line, _, _ := strings.Cut(string(text), "\n")
	return strings.TrimSuffix(line, "\r")
}

// markInvalidUTF8 replaces bytes of another encoding with U+FFFD, so that in a comment they do no harm.
func markInvalidUTF8(text []byte) []byte { return bytes.ToValidUTF8(text, []byte("\uFFFD")) }
