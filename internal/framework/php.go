package framework

import (
	"bytes"
	"encoding/base64"
	"strconv"
	"strings"
)

// Symfony's default body is PHP's serialize() of the envelope with slashes
// added, and in base64 if that is not UTF-8. It is searched, never rewritten.
var (
	phpStart       = []byte(`O:36:\"Symfony\\Component\\Messenger\\Envelope`)
	phpStartBase64 = base64.StdEncoding.AppendEncode(nil, phpStart[:len(phpStart)/3*3])
	stripSlashes   = strings.NewReplacer(`\\`, `\`, `\"`, `"`, `\'`, `'`, `\0`, "\x00")
)

func isPHPEnvelope(body []byte) bool {
	return bytes.HasPrefix(body, phpStart) || bytes.HasPrefix(body, phpStartBase64)
}

// phpEnvelope returns the serialized text, or "" for another kind of body.
func phpEnvelope(body []byte) string {
	if !isPHPEnvelope(body) {
		return ""
	}
	if bytes.HasPrefix(body, phpStartBase64) {
		body, _ = base64.StdEncoding.AppendDecode(nil, body) // what precedes a fault is still worth reading
	}
	return stripSlashes.Replace(string(body))
}

// phpValues returns the text after each occurrence of a private property of a type: "s" or "i".
func phpValues(php, property, kind string) []string {
	return strings.Split(php, "\x00"+property+`";`+kind+":")[1:]
}

func lastPHPString(php, property string) string {
	values := phpValues(php, property, "s")
	if len(values) == 0 {
		return ""
	}
	length, rest, _ := strings.Cut(values[len(values)-1], `:"`)
	n, err := strconv.Atoi(length)
	if err != nil || n < 0 || n > len(rest) {
		return ""
	}
	return strings.Clone(rest[:n]) // so as not to keep a second copy of the body alive
}

func phpInts(php, property string) []int64 {
	var all []int64
	for _, value := range phpValues(php, property, "i") {
		digits, _, _ := strings.Cut(value, ";")
		if n, err := strconv.ParseInt(digits, 10, 64); err == nil {
			all = append(all, n)
		}
	}
	return all
}
