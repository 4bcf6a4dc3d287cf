package letters

import (
	"cmp"
	"strings"
	"time"

	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/letter"
	"github.com/bolthole-dev/bolthole/tui/internal/draw"
	"github.com/bolthole-dev/bolthole/tui/internal/live"
	"github.com/bolthole-dev/bolthole/tui/internal/shell"
	"github.com/bolthole-dev/bolthole/tui/internal/widget"
)

// List shows a snapshot, or one group of it, as groups or as messages.
// Filters and groupings work on the snapshot: they never read the queue.
type List struct {
	*Reading
	parent *List  // nil in the first screen of a reading
	within *cause // the parent's group that this one lists

	text       string
	wanted     *letter.Filter
	field      string // "": not grouped
	work       shell.Task
	regrouping bool
	seen       int // the edition of the reading
	shown      grouped

	causes   widget.Table[*cause]
	messages widget.Table[*letter.Letter]
}

func newLetterList(r *Reading, parent *List, within *cause) *List {
	s := &List{Reading: r, parent: parent, within: within, seen: -1}
	s.causes, s.messages = newCauseTable(s), newMessageTable(s)
	return s
}

func (s *List) Close() {
	s.work.Close()
	if s.parent == nil {
		s.fetch.Close()
	}
}

func (s *List) Refresh() {
	if s.stale {
		s.Reread()
	}
	if s.seen != s.edition && !s.Busy {
		s.regroup()
	}
}

// narrowing is the filters and groups through which the user came to this list.
func (s *List) narrowing() (steps []narrowing) {
	if s.parent != nil {
		steps = append(s.parent.narrowing(), narrowing{s.parent.shown.filter, s.within})
	}
	return steps
}

func (s *List) regroup() {
	ctx, letters, steps, filter, field := s.work.Restart(s.UI.Ctx), s.Letters, s.narrowing(), s.wanted, s.field
	if s.parent != nil && s.parent.shown.edition == s.edition {
		letters, steps = s.within.Letters, nil
	}
	edition := s.edition
	s.seen, s.regrouping = edition, true
	if len(steps) == 0 && filter == nil && field == "" {
		s.take(grouped{letters: letters, edition: edition})
		return
	}
	shell.Background(ctx, s.UI, func() (grouped, error) {
		if filter != nil && len(letters) > glance {
			shell.Rest(ctx, 150*time.Millisecond) // the next key may replace the filter, and needs the CPU
		}
		for _, step := range steps {
			letters = step.apply(ctx, letters)
		}
		return filterAndGroup(ctx, letters, filter, field)
	}, func(result grouped, _ error) { // the field was checked when it was chosen
		result.edition = edition
		s.take(result)
	})
}

func (s *List) take(result grouped) {
	if result.field != s.shown.field || result.filter != s.shown.filter {
		s.causes, s.messages = newCauseTable(s), newMessageTable(s)
	}
	s.shown, s.regrouping = result, false
	s.causes.Columns[causeColumn].Title = strings.ToUpper(result.field)
	s.causes.Set(result.causes)
	s.messages.Set(result.letters)
	s.causes.ClearMarks() // a mark is for the rows that were in view when it was made
	s.messages.ClearMarks()
}

func (s *List) isGrouped() bool { return s.shown.field != "" }

// list is the table in view.
func (s *List) list() interface {
	shell.Scroller
	ToggleMark()
	ToggleAllMarks()
	MarkCount() int
	RowsWanted(width int) int
	View(width, height int) []draw.Line
} {
	if s.isGrouped() {
		return &s.causes
	}
	return &s.messages
}

func (s *List) Move(by int)                 { s.list().Move(by) }
func (s *List) ToggleMark()                 { s.list().ToggleMark() }
func (s *List) ToggleAllMarks()             { s.list().ToggleAllMarks() }
func (s *List) PageSize() int               { return s.list().PageSize() }
func (s *List) RowsWanted(width int) int    { return s.list().RowsWanted(width) }
func (s *List) Subject() (live.Place, bool) { return s.At, true }
func (s *List) Filter() string              { return s.text }

func (s *List) Position() draw.Line {
	if s.CannotSelect() != "" {
		return nil
	}
	if marks := s.list().MarkCount(); marks > 0 {
		return draw.Dotted(draw.Warning.Sprintf("● %s marked", human.Count(marks)), s.list().Position())
	}
	if s.shown.filter != nil || s.parent != nil {
		return draw.Dotted(draw.KeyHint("a", "marks all"), s.list().Position())
	}
	return s.list().Position()
}

func (s *List) SetFilter(text string) error {
	filter, err := parseFilter(text)
	if err == nil && text != s.text {
		s.text, s.wanted = text, filter
		s.regroup()
	}
	return err
}

// Tailor keeps quiet about an expression until it is finished.
func (s *List) Tailor(p *widget.Prompt) {
	p.Hint = `Text, or an expression: json.tenant_id == "acme" && age < duration("2h")`
	p.Change = func(text string) error {
		_ = s.SetFilter(text)
		return nil
	}
}

func (s *List) Title() (string, draw.Line) {
	var matching draw.Line
	switch {
	case s.Busy:
	case s.regrouping:
		matching = draw.Dim.Of("working…")
	case s.shown.filter != nil || s.parent != nil:
		matching = draw.Plain.Sprintf("%s of", human.Count(len(s.shown.letters)))
	}
	name := s.At.Name
	if s.within != nil {
		name = s.within.name().Clip(30).String()
	}
	return name, draw.Join(draw.Gap(1), matching, s.state())
}

func (s *List) Remarks() (lines []draw.Line) {
	if s.parent == nil {
		lines = s.warnings()
	}
	if s.shown.failed > 0 {
		lines = append(lines, draw.Caution("The filter failed on "+human.Plural(s.shown.failed, "message")+
			", left out: "+s.shown.failure.Error()))
	}
	return lines
}

func (s *List) View(width, height int) []draw.Line {
	switch why := s.waiting(); {
	case why != nil:
		return draw.Placard(width, why...)
	case len(s.shown.letters) > 0:
		return s.list().View(width, height)
	case s.regrouping:
		return draw.Placard(width, draw.Dim.Of("Sorting the messages…"))
	case s.text != "":
		return draw.Placard(width, draw.Dim.Of("No message matches. Esc clears the filter."))
	}
	return draw.Placard(width, draw.Good.Of("✓ None of this group is left."))
}

func (s *List) Preview() draw.Document {
	if s.waiting() != nil {
		return nil
	}
	if c, ok := s.causes.Current(); ok {
		return s.describeCause(c)
	} else if l, ok := s.messages.Current(); ok {
		return glimpse(s.UI, l)
	}
	return nil
}

func (s *List) CannotSelect() string {
	switch {
	case s.Busy:
		return "The queue is still being read."
	case s.regrouping:
		return "The list is still being worked out."
	case len(s.shown.letters) == 0:
		return "There are no messages here."
	}
	return ""
}

func (s *List) Opens() string {
	if s.CannotSelect() != "" {
		return ""
	}
	return "open"
}

func (s *List) Open() {
	if c, ok := s.causes.Current(); ok {
		s.UI.Push(newLetterList(s.Reading, s, c))
	} else {
		s.UI.Push(newLetterPage(s))
	}
}

func (s *List) Clipping() shell.Clipping {
	if s.err != nil && len(s.Letters) == 0 {
		return shell.ClipOf("the error", "error.txt", s.err.Error())
	} else if c, ok := s.causes.Current(); ok {
		return shell.ClipOf("the "+c.field, "group.txt", cmp.Or(c.Value, draw.None))
	} else if l, ok := s.messages.Current(); ok {
		return shell.ClipOf("the id", "id.txt", l.ID)
	}
	return shell.Clipping{}
}
