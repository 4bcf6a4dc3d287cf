// Package errtext reduces an error message to its cause, so that messages that
// failed in the same way can be counted together.
package errtext

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// Numbers and ids share a placeholder, because a hexadecimal id is sometimes all digits.
const (
	number  = "<n>"
	moment  = "<time>"
	address = "<addr>"
)

// longest bounds the work for one message; some "errors" are whole responses. The result is cut shorter still, since
// how much of a message the first cut leaves depends on the lengths of its ids.
const longest, longestResult = 4096, 2000

// Normalize replaces the ids, numbers, times and addresses in an error message
// with placeholders, and puts it on one line. Status and error codes stay, and
// so do host names: they tell one cause from another.
func Normalize(text string) string { return cut(normalize(cut(text, longest)), longestResult) }

func cut(text string, length int) string {
	if len(text) > length {
		return strings.ToValidUTF8(text[:length], "")
	}
	return text
}

func normalize(text string) string {
	rest := strings.Join(strings.Fields(text), " ")
	var out output
	var before context
	for rest != "" {
		start := strings.IndexFunc(rest, inWord)
		if start < 0 {
			return string(out) + rest
		}
		before.gap, rest = rest[:start], rest[start:]
		out = append(out, before.gap...)

		word, shown := nextWord(rest)
		rest = rest[len(word):]
		switch {
		case isDateName(word, before, rest):
			out.placeholder(moment)
		case !mayVary(shown), isCode(word, before, rest):
			out = append(out, shown...)
		default:
			out.word(shown)
		}
		before.earlier, before.word = before.word, word
	}
	return string(out)
}

// context is what precedes a word: two words, and the punctuation after the second.
type context struct{ earlier, word, gap string }

// unspaced scripts put no space between a number and the words around it, so they count as punctuation.
var unspaced = []*unicode.RangeTable{unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai}

func inWord(r rune) bool {
	return unicode.IsDigit(r) || unicode.IsLetter(r) && (r <= unicode.MaxLatin1 || !unicode.In(r, unspaced...))
}

const joiners = "_.:@/+%-"

// nextWord returns the word that text starts with, such as a whole address or
// path, and the part of it worth showing: a URL's query is not.
func nextWord(text string) (word, shown string) {
	end := strings.IndexFunc(text, func(r rune) bool { return !inWord(r) && !strings.ContainsRune(joiners, r) })
	if end < 0 {
		end = len(text)
	}
	word = strings.TrimRight(text[:end], joiners)
	if !strings.HasPrefix(text[end:], "?") || !strings.Contains(text[:end], "/") {
		return word, word
	}
	end = strings.IndexAny(text, ` "')>`)
	if end < 0 {
		end = len(text)
	}
	return strings.TrimRight(text[:end], ".:,"), word
}

func mayVary(word string) bool {
	return strings.ContainsAny(word, "0123456789@_:-") || isLetterID(word)
}

var dateName = regexp.MustCompile(`^(Mon|Tue|Wed|Thu|Fri|Sat|Sun|(Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day|` +
	`Jan(uary)?|Feb(ruary)?|Mar(ch)?|Apr(il)?|May|June?|July?|Aug(ust)?|Sep(tember)?|Oct(ober)?|(Nov|Dec)(ember)?|[AP]M)$`)

// isDateName reports whether word names a day or a month within a date.
func isDateName(word string, before context, rest string) bool {
	if len(word) > len("September") || !unicode.IsUpper(rune(word[0])) || !dateName.MatchString(word) {
		return false
	}
	return hasDigit(before.word) || hasDigit(rest[:min(len(rest), len(", September 1"))])
}

func isDigit(b byte) bool { return b >= '0' && b <= '9' }

func hasDigit(s string) bool { return slices.ContainsFunc([]byte(s), isDigit) }

// output is the normalised text so far.
type output []byte

// placeholder writes one, unless it only continues the last: lists of any
// length, "1,024.5" and the parts of a date each become a single placeholder.
func (o *output) placeholder(p string) {
	text := string((*o)[max(0, len(*o)-16):])
	trimmed := strings.TrimRight(text, " ,.:_+-")
	back := func(n int) { *o = (*o)[:len(*o)-(len(text)-len(trimmed))-n] }
	switch {
	case strings.HasSuffix(trimmed, p), p == number && strings.HasSuffix(trimmed, moment):
		back(0)
	case p == moment && strings.HasSuffix(trimmed, number):
		back(len(number))
		o.placeholder(moment)
	case p == number && (strings.HasSuffix(text, " -") || strings.HasSuffix(text, "=-")):
		*o = append((*o)[:len(*o)-1], p...)
	default:
		*o = append(*o, p...)
	}
}
