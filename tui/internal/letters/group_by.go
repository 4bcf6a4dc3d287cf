package letters

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/bolthole-dev/bolthole/internal/letter"
	"github.com/bolthole-dev/bolthole/internal/view"
	"github.com/bolthole-dev/bolthole/tui/internal/draw"
	"github.com/bolthole-dev/bolthole/tui/internal/shell"
)

func (s *List) ChooseGrouping() {
	option := func(name, field, note string) *shell.Choice {
		return shell.NewChoice(name, draw.Dim.Of(note), func() {
			if _, err := letter.NewGrouping(field); err != nil && field != "" {
				s.UI.Fail(err)
				return
			}
			s.field = field
			s.regroup()
		})
	}
	choices := []*shell.Choice{
		option("error", "error", "without its ids and numbers"),
		option("origin", "origin", "the queue where it failed"),
		option("reason", "reason", "why the broker dead-lettered it"), option("key", "key", "its original routing key"),
		option("nothing", "", "list the messages"),
	}
	for _, field := range fieldsOf(s.shown.letters) {
		choices = append(choices, option(field, field, ""))
	}
	for _, field := range []string{"exchange", "type", "framework", "retries", "redrives"} {
		choices = append(choices, option(field, field, ""))
	}
	s.UI.Pick("Group by", "Or type any field or expression, such as json.user.id", choices,
		func(text string) *shell.Choice { return option(text, text, "as typed") })
}

// fieldsOf lists the JSON fields and the headers of the first few letters.
func fieldsOf(letters []*letter.Letter) []string {
	const sample, smallBody = 20, 16 << 10
	inBodies, inHeaders := map[string]bool{}, map[string]bool{}
	for _, l := range letters[:min(len(letters), sample)] {
		for name := range l.Message.Headers {
			if !view.IsDeathHeader(name) {
				inHeaders["headers."+name] = true
			}
		}
		var fields map[string]json.RawMessage
		if len(l.Message.Body) <= smallBody && json.Unmarshal(l.Message.Body, &fields) == nil {
			for name := range fields {
				if !strings.ContainsAny(name, "- .") {
					inBodies["json."+name] = true
				}
			}
		}
	}
	return append(slices.Sorted(maps.Keys(inBodies)), slices.Sorted(maps.Keys(inHeaders))...)
}
