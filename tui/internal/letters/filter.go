package letters

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/bolthole-dev/bolthole/internal/letter"
)

var expressionLike = regexp.MustCompile(`^(?:[!( ]|not |\w+\()*(?:` + strings.ReplaceAll(letter.Fields, ", ", "|") +
	`)\b.*(?:[=!]=|[<>]=? |[<>]=?\d|&&|\|\|| (?:contains|matches|startsWith|endsWith|in) )|^[\w.]+ *(?:= |[=!]= *\S)`)

// parseFilter takes text that starts with a field and has an operator as an
// expression, and any other, or any in quotes, as text to look for.
func parseFilter(text string) (*letter.Filter, error) {
	quotedText, err := strconv.Unquote(text)
	switch {
	case text == "":
		return nil, nil
	case err == nil:
		return letter.TextFilter(quotedText), nil
	}
	filter, err := letter.NewFilter(text)
	if expressionLike.MatchString(text) || err == nil && strings.ContainsAny(text, " (") {
		return filter, err
	}
	return letter.TextFilter(text), nil
}
