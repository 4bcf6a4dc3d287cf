package letter

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// Hidden stands in the place of a redacted value.
const Hidden = "[redacted]"

const (
	// shortestSecret is the least that is looked for within other values. A shorter one, such as 12, would be found by
	// chance, so it is hidden only where it is a word of the error.
	shortestSecret = 5
	// mostSecrets bounds the work on one letter. Past it, every text of the letter is hidden.
	mostSecrets = 2000
)

// secrets are the values of a letter's redacted fields. Errors quote them, and headers and bodies repeat them.
type secrets struct {
	values   map[string]bool
	replacer *strings.Replacer // made when it is first needed
}

func (s *secrets) add(value string) {
	if s.values == nil {
		s.values = map[string]bool{}
	}
	if value != "" && !s.values[value] && len(s.values) <= mostSecrets {
		s.values[strings.Clone(value)], s.replacer = true, nil
	}
}

func (s *secrets) scrub(text string) string {
	switch {
	case len(s.values) > mostSecrets && text != "":
		return Hidden
	case len(s.values) == 0 || len(text) < shortestSecret:
		return text
	case s.replacer == nil:
		var pairs []string
		longestFirst := func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) }
		for _, value := range slices.SortedFunc(maps.Keys(s.values), longestFirst) {
			if len(value) >= shortestSecret {
				pairs = append(pairs, value, Hidden)
			}
		}
		s.replacer = strings.NewReplacer(pairs...)
	}
	return s.replacer.Replace(text)
}

var word = regexp.MustCompile(`[\pL\pN]+`)

// scrubProse is scrub for a text in words, where the short values can be found too.
func (s *secrets) scrubProse(text string) string {
	if len(s.values) == 0 {
		return text
	}
	return word.ReplaceAllStringFunc(s.scrub(text), func(w string) string {
		if len(w) < shortestSecret && s.values[w] {
			return Hidden
		}
		return w
	})
}
