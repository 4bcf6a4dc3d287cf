package letters

import (
	"maps"
	"regexp"
	"slices"
	"strconv"

	"github.com/bolthole-dev/bolthole/internal/letter"
	"github.com/bolthole-dev/bolthole/internal/payload"
	"github.com/bolthole-dev/bolthole/internal/spool"
	"github.com/bolthole-dev/bolthole/internal/view"
	"github.com/bolthole-dev/bolthole/tui/internal/draw"
	"github.com/bolthole-dev/bolthole/tui/internal/shell"
)

// CannotGroup says why there is nothing to group, or returns "". A read or a sorting need not have ended.
func (s *List) CannotGroup() string {
	if s.Count() == 0 {
		return "There are no messages here."
	}
	return ""
}

func (s *List) ChooseGrouping() {
	option := func(name, field, note string) *shell.Choice {
		return shell.NewChoice(name, draw.Dim.Of(note), func() {
			if _, err := letter.NewGrouping(field); err != nil && field != "" {
				s.UI.Fail(err)
				return
			}
			s.groupBy(field)
		})
	}
	choices := []*shell.Choice{
		option("error", "error", "without its ids and numbers"),
		option(byCause, byCause, "with a timeline, and what they share"),
		option("origin", "origin", "the queue where it failed"),
		option("reason", "reason", "why the broker dead-lettered it"), option("key", "key", "its original routing key"),
	}
	if s.Scope.Several() {
		choices = append(choices, option("queue", "queue", "where it is now"))
	}
	if s.Scope.AllVhosts {
		choices = append(choices, option("vhost", "vhost", ""))
	}
	choices = append(choices, option("nothing", "", "list the messages"))
	for _, field := range append(s.fieldsOf(s.shown.letters), "exchange", "type", "framework", "retries", "redrives") {
		choices = append(choices, option(field, field, ""))
	}
	s.UI.Pick("Group by", "Or type any field or expression, such as json.user.id", choices,
		func(text string) *shell.Choice { return option(text, text, "as typed") })
}

// fieldsOf lists the JSON fields and the headers of a few letters, which are taken from all over the list.
func (r *Reading) fieldsOf(refs []spool.Ref) []string {
	const sample = 24
	inBodies, inHeaders := map[string]bool{}, map[string]bool{}
	for i := range min(len(refs), sample) {
		l := r.outline(refs[i*len(refs)/min(len(refs), sample)])
		for name := range l.Message.Headers {
			if !view.IsDeathHeader(name) {
				inHeaders["headers."+name] = true
			}
		}
		addBodyFields(inBodies, l.Letter)
	}
	return append(slices.Sorted(maps.Keys(inBodies)), slices.Sorted(maps.Keys(inHeaders))...)
}

var plainName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// addBodyFields adds the fields of a body at any depth, as a filter spells them. A list stands for its first item.
func addBodyFields(fields map[string]bool, l *letter.Letter) {
	// The body limit keeps this quick, and from waiting its turn behind a large body that is being filtered.
	const mostFields, deepest, largestBody = 500, 8, 64 << 10
	doc, err := l.DecodeUpTo(largestBody)
	if err != nil {
		return // any field can still be typed
	}
	defer doc.Close()
	_ = doc.Walk(func(path []payload.Step, _ payload.Scalar) { // The start of a large body has fields too.
		if len(path) == 0 || len(path) > deepest || len(fields) >= mostFields {
			return
		}
		field := "json"
		for _, step := range path {
			switch {
			case step.Index > 0:
				return
			case step.Index == 0:
				field += "[0]"
			case plainName.Match(step.Name):
				field += "." + string(step.Name)
			default:
				field += "[" + strconv.Quote(string(step.Name)) + "]"
			}
		}
		fields[field] = true
	})
}
