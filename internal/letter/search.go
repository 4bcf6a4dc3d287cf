package letter

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/message"
	"github.com/bolthole-dev/bolthole/internal/payload"
)

// Search looks for a text, in any case, in all that a letter says: its id, address, error, properties, headers and
// decoded body. It is safe for concurrent use.
type Search struct {
	text needle
}

// NewSearch prepares a search.
func NewSearch(text string) *Search { return &Search{newNeedle(text)} }

// Hit is a field in which the text occurs.
type Hit struct {
	Field   string `json:"field"`   // spelt as in a filter
	Excerpt string `json:"excerpt"` // the first occurrence, with what stands around it
}

// mostHits bounds the fields that are named for one letter.
const mostHits = 10

// Hits names the first few fields that have the text. The error says why the body could not be searched.
func (s *Search) Hits(l *Letter) ([]Hit, error) {
	h := hunt{needle: s.text, most: mostHits}
	h.inEnvelope(l)
	_, err := h.inBody(l)
	if shown := l.Shown(); shown != l {
		visible, _ := s.Hits(shown)
		for i, hit := range h.hits {
			h.hits[i].Excerpt = Hidden
			if at := slices.IndexFunc(visible, func(v Hit) bool { return v.Field == hit.Field }); at >= 0 {
				h.hits[i] = visible[at]
			}
		}
	}
	return h.hits, err
}

// match reports whether the letter has the text. If it has not, binary says that its body is no text, and so may hold
// the same value in another form.
func (s *Search) match(l *Letter) (found, binary bool, err error) {
	h := hunt{needle: s.text, most: 1}
	if h.inEnvelope(l); !h.done() {
		binary, err = h.inBody(l)
	}
	if h.done() {
		return true, false, nil
	}
	return false, binary, err
}

// Misses counts the letters that a search passed over without being sure.
type Misses struct {
	Undecoded int   // bodies that were refused or are damaged
	First     error // why the first of those was, with its id
	Binary    int   // bodies that are no text
}

// Among selects those of a filter's letters that have the text, and counts in misses. It is for one goroutine.
func (s *Search) Among(filter *Filter, misses *Misses) *Filter {
	source := s.source()
	if filter != nil {
		source = "(" + filter.source + ") && " + source
	}
	return &Filter{source: source, match: func(l *Letter) (bool, error) {
		if matched, err := filter.Match(l); !matched {
			return false, err
		}
		found, binary, err := s.match(l)
		if binary {
			misses.Binary++
		}
		if err != nil {
			misses.Undecoded++
			if misses.First == nil {
				misses.First = fmt.Errorf("%s in %s: %s", l.ID, l.Queue, l.Scrub(err.Error()))
			}
		}
		return found, nil
	}}
}

func (s *Search) source() string { return mentionsName + "(" + strconv.Quote(s.text.text) + ")" }

// hunt is a Search in one letter.
type hunt struct {
	needle
	most int
	hits []Hit
	path []payload.Step // within the headers
}

func (h *hunt) done() bool { return len(h.hits) >= h.most }

// look notes a hit if value has the text. The field is root, followed by path.
func (h *hunt) look(root string, path []payload.Step, value string) {
	if h.done() {
		return
	}
	if start, end := h.index(value); start >= 0 {
		h.hits = append(h.hits, Hit{Field: spell(root, path), Excerpt: around(value, start, end)})
	}
}

func (h *hunt) inEnvelope(l *Letter) {
	// Any digits are somewhere in some id of a deep queue, so only an id's beginning counts.
	if start, _ := h.index(l.ID); start == 0 {
		h.look("id", nil, l.ID)
	}
	m := &l.Message
	for _, f := range [...]struct{ name, value string }{
		{"message_id", m.MessageId}, {"correlation_id", m.CorrelationId}, {"error", l.ErrorText()}, {"key", l.Key},
		{"exchange", l.Exchange}, {"origin", l.Origin}, {"type", m.Type}, {"app_id", m.AppId}, {"user_id", m.UserId},
		{"reply_to", m.ReplyTo}, {"content_type", m.ContentType}, {"content_encoding", m.ContentEncoding},
		{"expiration", m.Expiration},
	} {
		h.look(f.name, nil, f.value)
	}
	h.inHeader(m.Headers, l.Failure.Error)
}

// inHeader passes over the header that holds the error, which is a field of its own.
func (h *hunt) inHeader(value any, errorText string) {
	depth := len(h.path)
	switch v := value.(type) {
	case nil:
	case string, []byte:
		if text := message.Text(v); text != errorText {
			h.look("headers", h.path, text)
		}
	case time.Time:
		h.look("headers", h.path, v.UTC().Format(time.RFC3339))
	case []any:
		for i, item := range v {
			h.path = append(h.path[:depth], payload.Step{Index: i})
			h.inHeader(item, errorText)
		}
	case amqp.Table:
		names := make([]string, 0, 16)
		for name := range v {
			if depth > 0 || !slices.Contains(message.DeliveryHeaders, name) { // Reading changes those.
				names = append(names, name)
			}
		}
		slices.Sort(names)
		for _, name := range names {
			h.path = append(h.path[:depth], payload.Step{Name: []byte(name), Index: -1})
			h.inHeader(v[name], errorText)
		}
	default:
		h.look("headers", h.path, fmt.Sprint(message.Plain(v)))
	}
	h.path = h.path[:depth]
}

// inBody names the JSON values that have the text. Where the text is in none, as when it is a member's name or the
// body is not JSON, it looks at the body as it is written.
func (h *hunt) inBody(l *Letter) (binary bool, err error) {
	doc, err := l.Decode()
	if err != nil {
		return false, err
	}
	defer doc.Close()
	text, before := doc.Text(), len(h.hits)
	converted, _, undecoded := doc.Converted()
	if converted != nil {
		text = string(converted)
	}
	start, _ := h.index(text)
	// An escape can hide the text, as "M\u00fcller" does.
	if undecoded == nil && (start >= 0 && h.most > 1 || start < 0 && strings.Contains(text, `\`)) {
		err = doc.Walk(func(path []payload.Step, value payload.Scalar) {
			if h.isIn(value.Text) {
				h.look("json", path, string(value.Text))
			}
		})
	}
	if errors.Is(err, payload.ErrNotJSON) {
		h.hits, err = h.hits[:before], nil
	}
	if start >= 0 && len(h.hits) == before {
		h.look("body", nil, text)
	}
	if converted != nil && len(h.hits) == before { // The JSON form lacks some of the text, such as XML's comments.
		h.look("body", nil, doc.Text())
	}
	if len(h.hits) == before && undecoded != nil {
		return false, undecoded
	}
	return start < 0 && err == nil && (!utf8.ValidString(text) || strings.Contains(text, "\x00")), err
}

// around copies value[start:end] with a little of what stands before and after it.
func around(value string, start, end int) string {
	const before, after = 20, 40
	from, to := max(start-before, 0), min(end+after, len(value))
	for from < start && !utf8.RuneStart(value[from]) {
		from++
	}
	for to > end && to < len(value) && !utf8.RuneStart(value[to]) {
		to--
	}
	excerpt := strings.Clone(value[from:to])
	if from > 0 {
		excerpt = "..." + excerpt
	}
	if to < len(value) {
		excerpt += "..."
	}
	return excerpt
}

var plainName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// spell writes a path as a filter takes it.
func spell(root string, path []payload.Step) string {
	const longestName = 200
	var field strings.Builder
	field.WriteString(root)
	for _, step := range path {
		switch name := step.Name[:min(len(step.Name), longestName)]; {
		case step.Index >= 0:
			fmt.Fprintf(&field, "[%d]", step.Index)
		case plainName.Match(name):
			fmt.Fprintf(&field, ".%s", name)
		default:
			fmt.Fprintf(&field, "[%q]", name)
		}
	}
	return field.String()
}
