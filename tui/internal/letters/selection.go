package letters

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/bolthole-dev/bolthole/inspect"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/letter"
)

// Selection is the letters that an action is for: exactly those that were shown.
type Selection struct {
	*Reading
	Chosen []*letter.Letter
	What   string   // how they were chosen, for the plan
	terms  []string // conditions that may select the same ones in a command
}

// A Selector is a screen with letters in hand.
type Selector interface {
	Selection() Selection
	CannotSelect() string
	Source() *Reading
}

func (r *Reading) Source() *Reading { return r }

var placeholder = regexp.MustCompile(`(?:\(\w+ )?\S*<\w+>\S*`) // with the word that it is in

// term is a condition that is likely to select a group.
func (c *cause) term() string {
	if c.field != "error" || c.Value == "" {
		field := c.field
		if name, ok := strings.CutPrefix(field, "headers."); ok {
			field = "headers[" + strconv.Quote(name) + "]"
		}
		if json.Valid([]byte(c.Value)) && field != "key" && field != "origin" { // it may be a number or a boolean
			return "string(" + field + ") == " + strconv.Quote(c.Value)
		}
		return field + " == " + strconv.Quote(c.Value)
	}
	longest := slices.MaxFunc(placeholder.Split(c.Value, -1),
		func(a, b string) int { return cmp.Compare(len(a), len(b)) })
	return "error contains " + strconv.Quote(strings.TrimSpace(longest))
}

func bracketed(term string) string {
	if strings.Contains(term, "||") || strings.Contains(term, " or ") || strings.Contains(term, "?") {
		return "(" + term + ")"
	}
	return term
}

// Request is the shortest way to name the chosen letters in a command: a limit,
// or a filter that selects these and no others of all, or else their ids.
func (s Selection) Request(req inspect.Request, all []*letter.Letter) inspect.Request {
	req.Limit = 0
	if len(s.terms) > 0 {
		var terms []string
		for _, term := range s.terms {
			if len(s.terms) > 1 {
				term = bracketed(term)
			}
			terms = append(terms, term)
		}
		filter, err := letter.NewFilter(strings.Join(terms, " && "))
		if err == nil && slices.Equal(s.Chosen, slices.DeleteFunc(slices.Clone(all), func(l *letter.Letter) bool {
			matched, _ := filter.Match(l)
			return !matched
		})) {
			req.Filter = filter
			return req
		}
	}
	if len(s.Chosen) == len(all) {
		req.Limit = len(all)
	}
	return req
}

// Selection is the marked rows, or else the row under the cursor.
func (s *List) Selection() Selection {
	sel := s.everything()
	if !s.isGrouped() {
		if marks := s.messages.MarkCount(); marks == 0 {
			l, _ := s.messages.Current()
			return s.only(l)
		} else if marks < len(sel.Chosen) {
			sel.Chosen, sel.terms, sel.What = s.messages.Marked(), nil, "the marked messages"
		}
		return sel
	}
	causes := s.causes.Marked()
	if c, _ := s.causes.Current(); len(causes) == 0 {
		causes = []*cause{c}
	}
	if len(causes) == 1 {
		c := causes[0]
		sel.Chosen, sel.terms, sel.What = c.Letters, append(sel.terms, c.term()), "those with "+c.field+" "+
			c.name().String()
	} else if len(causes) < len(s.causes.Rows) {
		sel.takeGroups(causes)
	}
	return sel
}

// mostTerms is how many groups a filter may name before a list of ids reads better.
const mostTerms = 12

// takeGroups keeps the letters in the queue's order.
func (s *Selection) takeGroups(causes []*cause) {
	var terms []string
	in := map[*letter.Letter]bool{}
	for _, c := range causes {
		terms = append(terms, c.term())
		for _, l := range c.Letters {
			in[l] = true
		}
	}
	s.Chosen = slices.DeleteFunc(slices.Clone(s.Chosen), func(l *letter.Letter) bool { return !in[l] })
	s.What, s.terms = human.Plural(len(causes), "marked group"), append(s.terms, strings.Join(terms, " || "))
	if len(terms) > mostTerms {
		s.terms = nil
	}
}

func (r *Reading) only(l *letter.Letter) Selection {
	return Selection{Reading: r, Chosen: []*letter.Letter{l}, What: "message " + l.ID}
}

func (s *List) everything() Selection {
	sel := Selection{Reading: s.Reading, Chosen: s.shown.letters, What: "every message listed"}
	for _, step := range append(s.narrowing(), narrowing{filter: s.shown.filter}) {
		if step.filter != nil {
			sel.terms = append(sel.terms, step.filter.String())
		}
		if step.group != nil {
			sel.terms = append(sel.terms, step.group.term())
		}
	}
	return sel
}
