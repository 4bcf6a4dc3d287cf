package letter

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/bolthole-dev/bolthole/internal/payload"
	"github.com/bolthole-dev/bolthole/internal/problem"
	"github.com/bolthole-dev/bolthole/internal/safe"
)

// Filter selects letters. A nil Filter selects all. It is safe for concurrent use.
type Filter struct {
	source string
	match  func(*Letter) (bool, error)
}

// bareText is what somebody types who expects a filter to search: words with no operator.
var bareText = regexp.MustCompile(`^\s*["']?([\pL\pN_][\pL\pN_@.:/#+ -]*?)["']?\s*$`)

// NewFilter compiles a condition. Its error is one of usage.
func NewFilter(source string) (*Filter, error) {
	if strings.TrimSpace(source) == "" {
		return nil, problem.New(problem.Usage, "the filter is empty").Then("Leave it out to select every message.")
	}
	e, err := compile(source, true)
	if err == nil {
		return &Filter{source: source, match: e.holds}, nil
	}
	bad := problem.New(problem.Usage, "bad filter: %w", err)
	if words := bareText.FindStringSubmatch(source); words != nil {
		bad = bad.Then("To look for that text in every field:  %s", safe.Command("bolthole", "find", words[1])).
			Then("Or here:  %s", safe.Command("--filter", TextFilter(words[1]).source))
	}
	return nil, bad.Then("Fields: %s", Fields).
		Then(`Example: reason == "rejected" && json.tenant_id == "acme" && age < duration("2h")`)
}

// TextFilter selects the letters in which a Search finds the text.
func TextFilter(text string) *Filter {
	search := NewSearch(text)
	return &Filter{source: search.source(), match: func(l *Letter) (bool, error) {
		found, _, err := search.match(l)
		return found, err
	}}
}

// FilterFunc selects the letters for which match holds. Only source, which must select at least those, can be typed.
func FilterFunc(source string, match func(*Letter) bool) *Filter {
	return &Filter{source: source, match: func(l *Letter) (bool, error) { return match(l), nil }}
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
	matched, err := f.match(l)
	if _, refused := errors.AsType[*payload.TooLargeError](err); err != nil && !refused && l.Redacted() {
		err = errors.New(l.Scrub(err.Error()))
	}
	return matched, err
}

func (e *expression) holds(l *Letter) (bool, error) {
	value, unreadable, err := e.evaluate(l)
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
