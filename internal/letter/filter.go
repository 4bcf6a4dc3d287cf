package letter

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"

	"github.com/bolthole-dev/bolthole/internal/problem"
)

// Filter selects letters. A nil Filter selects all. It is safe for concurrent use.
type Filter struct {
	source     string
	expression *expression
	text       string // lower case; used when there is no expression
}

// NewFilter compiles a condition. Its error is one of usage.
func NewFilter(source string) (*Filter, error) {
	e, err := compile(source, true)
	if strings.TrimSpace(source) == "" {
		return nil, problem.New(problem.Usage, "the filter is empty").Then("Leave it out to select every message.")
	} else if err != nil {
		return nil, problem.New(problem.Usage, "bad filter: %w", err).
			Then("Fields: %s", Fields).
			Then(`Example: reason == "rejected" && json.tenant_id == "acme" && age < duration("2h")`)
	}
	return &Filter{source: source, expression: e}, nil
}

// TextFilter selects the letters in whose id, message id, key, origin, error
// or body the text occurs, in any case.
func TextFilter(text string) *Filter {
	text = strings.ToLower(text)
	return &Filter{
		text: text, source: `lower(join([id, message_id, key, origin, error, body], "\n")) contains ` +
			strconv.Quote(text),
	}
}

// String is the filter as --filter takes it.
func (f *Filter) String() string {
	if f == nil {
		return ""
	}
	return f.source
}

// Match reports whether the filter selects l. With an error it could not tell, and does not.
func (f *Filter) Match(l *Letter) (bool, error) {
	if f == nil {
		return true, nil
	}
	if f.expression == nil {
		body, err := l.Body()
		if err != nil {
			return false, err
		}
		for _, field := range [...]string{l.ID, l.Message.MessageId, l.Key, l.Origin, l.ErrorText()} {
			if strings.Contains(strings.ToLower(field), f.text) {
				return true, nil
			}
		}
		return bytes.Contains(bytes.ToLower(body), []byte(f.text)), nil
	}
	value, unreadable, err := f.expression.evaluate(l)
	matched, ok := value.(bool)
	switch {
	case err == nil && matched:
		return true, nil
	case unreadable != nil:
		return false, unreadable
	case err == nil && !ok && value != nil:
		return false, fmt.Errorf("it gave a %T, not true or false", value)
	}
	return false, err
}
