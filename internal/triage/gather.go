package triage

import (
	"bytes"
	"errors"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/bolthole-dev/bolthole/internal/letter"
	"github.com/bolthole-dev/bolthole/internal/message"
	"github.com/bolthole-dev/bolthole/internal/payload"
)

// Anything longer is prose or a payload, and would not fit on a line.
const longestField, longestValue = 160, 120

// gathered is the keys of one part of a letter. They wait here because a body may turn out not to be JSON at its very
// end. Whether a value is gathered depends on its field and on itself alone, never on the letter that it is in: a share
// would otherwise be of only some of the letters that have it.
type gathered struct {
	keys  []byte // one after another
	ends  []int
	field [2 * longestField]byte // room in which to spell a field
}

// addValues counts the properties, headers and body fields of a letter.
func (t *Tally) addValues(c *cause, l *letter.Letter) {
	g, m := &t.gathered, &l.Message
	for _, property := range [...]struct{ field, value string }{
		{"key", l.Key}, {"exchange", l.Exchange}, {"type", m.Type}, {"app_id", m.AppId}, {"user_id", m.UserId},
		{"content_type", m.ContentType}, {"reply_to", m.ReplyTo},
	} {
		if property.value != "" {
			g.text(g.root(property.field), []byte(property.value))
		}
	}
	g.whole(g.root("priority"), int64(m.Priority))
	g.whole(g.root("redrives"), l.Redrives)
	t.countGathered(c, l, "")

	for name, value := range m.Headers {
		if !isOfTheBroker(name) {
			g.value(member(g.root("headers"), []byte(name)), message.Plain(value))
			t.countGathered(c, l, name)
		}
	}

	if !g.body(l, t.bounds.fields) {
		c.unopened++
	}
	t.countGathered(c, l, "")
}

func isOfTheBroker(header string) bool {
	return header == "x-death" || header == "CC" || header == "BCC" ||
		strings.HasPrefix(header, "x-first-death-") || strings.HasPrefix(header, "x-last-death-") ||
		strings.HasPrefix(header, "x-bolthole-") || slices.Contains(message.DeliveryHeaders, header)
}

// body gathers the first so many values of a body, and reports whether those are known to be all.
func (g *gathered) body(l *letter.Letter, most int) (all bool) {
	doc, err := l.Decode()
	if err != nil {
		return false
	}
	defer doc.Close()
	all = true
	err = doc.Walk(func(path []payload.Step, value payload.Scalar) {
		if len(g.ends) == most {
			all = false
			return
		}
		field := g.root("json")
		for _, step := range path[:min(len(path), longestField)] {
			if step.Index < 0 {
				field = member(field, step.Name)
			} else {
				field = append(field, anyItem...)
			}
		}
		if value.IsString {
			g.text(field, value.Text)
		} else {
			g.value(field, value.Value())
		}
	})
	if err != nil {
		g.clear()
		return errors.Is(err, payload.ErrNotJSON) && !errors.Is(err, payload.ErrBinary)
	}
	return all
}

func (g *gathered) clear() { g.keys, g.ends = g.keys[:0], g.ends[:0] }

func (g *gathered) root(field string) []byte { return append(g.field[:0], field...) }

// member spells a field within another. One that would be too long is only made so, and not spelt out.
func member(field, name []byte) []byte {
	name = name[:min(len(name), longestField)]
	switch {
	case len(field) > longestField:
		return field
	case isIdentifier(name):
		return append(append(field, '.'), name...)
	}
	return append(strconv.AppendQuote(append(field, '['), string(name)), ']')
}

func isIdentifier(name []byte) bool {
	for i, b := range name {
		if b != '_' && (b < 'a' || b > 'z') && (b < 'A' || b > 'Z') && (i == 0 || b < '0' || b > '9') {
			return false
		}
	}
	return len(name) > 0
}

func (g *gathered) value(field []byte, value any) {
	switch v := value.(type) {
	case map[string]any:
		for name, item := range v {
			g.value(member(field, []byte(name)), item)
		}
	case []any:
		field = append(field, anyItem...)
		for _, item := range v {
			g.value(field, item)
		}
	case string:
		g.text(field, []byte(v))
	case int64:
		g.whole(field, v)
	case float64:
		if v == math.Trunc(v) && math.Abs(v) < 1<<53 { // A filter takes 7.0 for 7.
			g.whole(field, int64(v))
		} else if !isUnixTime(v) && !math.IsInf(v, 0) {
			g.add(field, otherValue, strconv.AppendFloat(make([]byte, 0, 32), v, 'g', -1, 64))
		}
	case bool:
		g.add(field, otherValue, strconv.AppendBool(make([]byte, 0, 8), v))
	case nil:
		g.add(field, otherValue, []byte("null"))
	}
}

func (g *gathered) whole(field []byte, n int64) {
	if !isUnixTime(float64(n)) {
		g.add(field, otherValue, strconv.AppendInt(make([]byte, 0, 24), n, 10))
	}
}

func (g *gathered) text(field, text []byte) {
	if len(text) <= longestValue && !startsWithDate(text) && utf8.Valid(text) &&
		!bytes.Contains(text, []byte(letter.Hidden)) {
		g.add(field, textValue, text)
	}
}

func (g *gathered) add(field []byte, kind byte, value []byte) {
	if len(field) <= longestField {
		g.keys = append(append(append(append(g.keys, field...), separator...), kind), value...)
		g.ends = append(g.ends, len(g.keys))
	}
}

// countGathered counts the gathered values. header is the one that they are from, or "".
func (t *Tally) countGathered(c *cause, l *letter.Letter, header string) {
	start := 0
	for _, end := range t.gathered.ends {
		k := t.gathered.keys[start:end]
		start = end
		value, isNew := c.values.counterFor(k)
		if value.letter != t.letters {
			value.letter = t.letters
			value.count++
			value.telling = value.telling || (header == "" || !l.Failure.Records(header)) && !restates(k, l)
		}
		if isNew {
			t.values++
		}
		if t.values > t.bounds.values {
			t.forgetRareValues()
		}
	}
	t.gathered.clear()
}

var counterName = regexp.MustCompile(`(?i)retr[iy]|attempt|redeliver`)

// restates reports whether a value only repeats how or where the letter failed.
func restates(k []byte, l *letter.Letter) bool {
	const shortestQuoted = 8 // A shorter error, such as "500", may be part of a value by chance.
	f, text := &l.Failure, k[bytes.Index(k, []byte(separator))+len(separator)+1:]
	for _, known := range [...]string{l.Origin, l.Queue, f.Error, f.ErrorType, f.Stack} {
		if known != "" && known == string(text) {
			return true
		}
	}
	if f.HasRetries && string(text) == strconv.FormatInt(f.Retries, 10) && counterName.Match(k) {
		return true
	}
	return len(f.Error) >= shortestQuoted && len(text) > len(f.Error) && bytes.Contains(text, []byte(f.Error))
}
