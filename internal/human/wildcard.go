package human

import (
	"regexp"
	"strings"
)

// Wildcard matches any of the names, in each of which * stands for any text.
func Wildcard(names ...string) *regexp.Regexp {
	patterns := make([]string, len(names))
	for i, name := range names {
		patterns[i] = strings.ReplaceAll(regexp.QuoteMeta(strings.ToValidUTF8(name, "*")), `\*`, ".*")
	}
	return regexp.MustCompile("^(?s:" + strings.Join(patterns, "|") + ")$")
}
