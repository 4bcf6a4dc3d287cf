package letters

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/bolthole-dev/bolthole/internal/letter"
)

// conditions are the steps by which letters were chosen, as the terms of a filter. Each has a wording that is easy
// to read, and one for where that selects too much.
type conditions []struct{ easy, exact string }

// mostTerms is how many groups a filter may name before a list of ids reads better.
const mostTerms = 12

func (c conditions) with(easy, exact string) conditions {
	return append(c, struct{ easy, exact string }{easy, exact})
}

func (c conditions) withFilter(f *letter.Filter) conditions {
	if f == nil {
		return c
	}
	return c.with(f.String(), f.String())
}

// withGroups adds that a letter is in one of the groups.
func (c conditions) withGroups(groups ...*group) conditions {
	if len(groups) > mostTerms || slices.ContainsFunc(groups, func(g *group) bool { return g.besides != nil }) {
		return c.with("", "")
	}
	var easy, exact []string
	for _, g := range groups {
		easy, exact = append(easy, g.term()), append(exact, cmp.Or(g.exactTerm, g.term()))
	}
	return c.with(strings.Join(easy, " || "), strings.Join(exact, " || "))
}

// filters are those that are likely to select the letters, the easiest first.
func (c conditions) filters() (filters []*letter.Filter) {
	var easy, exact []string
	for _, term := range c {
		if term.easy == "" {
			return nil
		}
		if len(c) > 1 {
			term.easy, term.exact = bracketed(term.easy), bracketed(term.exact)
		}
		easy, exact = append(easy, term.easy), append(exact, term.exact)
	}
	for _, source := range slices.Compact([]string{strings.Join(easy, " && "), strings.Join(exact, " && ")}) {
		if filter, err := letter.NewFilter(source); err == nil {
			filters = append(filters, filter)
		}
	}
	return filters
}

func bracketed(term string) string {
	if strings.Contains(term, "||") || strings.Contains(term, " or ") || strings.Contains(term, "?") {
		return "(" + term + ")"
	}
	return term
}

var placeholder = regexp.MustCompile(`(?:\(\w+ )?\S*<\w+>\S*`) // with the word that it is in

// term is a condition that is likely to select a group.
func (g *group) term() string {
	if g.field != "error" || g.value == "" {
		field := g.field
		if name, ok := strings.CutPrefix(field, "headers."); ok {
			field = "headers[" + strconv.Quote(name) + "]"
		}
		if json.Valid([]byte(g.value)) && field != "key" && field != "origin" { // it may be a number or a boolean
			return "string(" + field + ") == " + strconv.Quote(g.value)
		}
		return field + " == " + strconv.Quote(g.value)
	}
	longest := slices.MaxFunc(placeholder.Split(g.value, -1),
		func(a, b string) int { return cmp.Compare(len(a), len(b)) })
	return "error contains " + strconv.Quote(strings.TrimSpace(longest))
}
