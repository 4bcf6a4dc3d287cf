package letters

import (
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/bolthole-dev/bolthole/internal/letter"
)

// byCause stands for the first of error, origin and reason that tells the letters apart.
const byCause = "cause"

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

// cause is a group of letters, with what its row shows.
type cause struct {
	letter.Group
	field            string
	origins, reasons []string // the first few
	redriven         int
}

// grouped is a snapshot after a filter and a grouping.
type grouped struct {
	filter  *letter.Filter
	field   string
	letters []*letter.Letter
	causes  []*cause
	edition int   // of the reading
	failed  int   // letters on which the filter failed
	failure error // the first
}

// filterAndGroup applies a filter and then a grouping. That may take seconds, so it runs outside the update loop.
func filterAndGroup(
	ctx context.Context, letters []*letter.Letter, filter *letter.Filter, field string,
) (grouped, error) {
	s := grouped{filter: filter, field: field}
	for _, l := range letters {
		if ctx.Err() != nil {
			return s, ctx.Err()
		}
		if matched, err := filter.Match(l); matched {
			s.letters = append(s.letters, l)
		} else if err != nil {
			s.failed++
			if s.failure == nil {
				s.failure = err
			}
		}
	}
	if field == byCause {
		s.field = tellingField(letters)
	}
	if s.field == "" {
		return s, nil
	}
	groups, err := letter.GroupBy(s.letters, s.field)
	for _, g := range groups {
		c := &cause{Group: g, field: s.field}
		for _, l := range g.Letters {
			c.origins, c.reasons = note(c.origins, l.Origin), note(c.reasons, string(l.Reason))
			c.redriven += int(min(max(l.Redrives, 0), 1))
		}
		s.causes = append(s.causes, c)
	}
	return s, err
}

const fewNoted = 4

func note(seen []string, value string) []string {
	if len(seen) < fewNoted && !slices.Contains(seen, value) {
		return append(seen, value)
	}
	return seen
}

func tellingField(letters []*letter.Letter) string {
	some := func(has func(*letter.Letter) bool) bool { return slices.ContainsFunc(letters, has) }
	switch {
	case some(func(l *letter.Letter) bool { return l.ErrorText() != "" }):
		return "error"
	case some(func(l *letter.Letter) bool { return l.Origin != letters[0].Origin }):
		return "origin"
	case some(func(l *letter.Letter) bool { return l.Reason != "" }):
		return "reason"
	}
	return "key"
}

// narrowing is one step down: a filter, then one of the groups that it left.
type narrowing struct {
	filter *letter.Filter
	group  *cause
}

func (n narrowing) apply(ctx context.Context, letters []*letter.Letter) []*letter.Letter {
	outer, _ := filterAndGroup(ctx, letters, n.filter, n.group.field)
	if i := slices.IndexFunc(outer.causes, func(c *cause) bool { return c.Value == n.group.Value }); i >= 0 {
		return outer.causes[i].Letters
	}
	return nil
}
