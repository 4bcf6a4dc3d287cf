package tui

import (
	"cmp"
	"strings"
	"time"

	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/letter"
)

// letterList shows a snapshot, or one group of it, as groups or as messages.
// Filters and groupings work on the snapshot: they never read the queue.
type letterList struct {
	*reading
	parent *letterList // nil in the first screen of a reading
	within *cause      // the parent's group that this one lists

	text    string
	wanted  *letter.Filter
	field   string // "": not grouped
	work    task
	sifting bool
	seen    int // the edition of the reading
	shown   sifted

	causes   table[*cause]
	messages table[*letter.Letter]
}

func newLetterList(r *reading, parent *letterList, within *cause) *letterList {
	s := &letterList{reading: r, parent: parent, within: within, seen: -1}
	s.causes, s.messages = newCauseTable(s), newMessageTable(s)
	return s
}

func (s *letterList) close() {
	s.work.close()
	if s.parent == nil {
		s.fetch.close()
	}
}

func (s *letterList) refresh() {
	if s.stale {
		s.reread()
	}
	if s.seen != s.edition && !s.busy {
		s.resift()
	}
}

// narrowing is the filters and groups through which the user came to this list.
func (s *letterList) narrowing() (steps []narrowing) {
	if s.parent != nil {
		steps = append(s.parent.narrowing(), narrowing{s.parent.shown.filter, s.within})
	}
	return steps
}

func (s *letterList) resift() {
	ctx, letters, steps, filter, field := s.work.restart(s.a.ctx), s.letters, s.narrowing(), s.wanted, s.field
	if s.parent != nil && s.parent.shown.edition == s.edition {
		letters, steps = s.within.Letters, nil
	}
	edition := s.edition
	s.seen, s.sifting = edition, true
	if len(steps) == 0 && filter == nil && field == "" {
		s.take(sifted{letters: letters, edition: edition})
		return
	}
	background(ctx, s.a, func() (sifted, error) {
		if filter != nil && len(letters) > glance {
			rest(ctx, 150*time.Millisecond) // the next key may replace the filter, and needs the CPU
		}
		for _, step := range steps {
			letters = step.apply(ctx, letters)
		}
		return sift(ctx, letters, filter, field)
	}, func(result sifted, _ error) { // the field was checked when it was chosen
		result.edition = edition
		s.take(result)
	})
}

func (s *letterList) take(result sifted) {
	if result.field != s.shown.field || result.filter != s.shown.filter {
		s.causes, s.messages = newCauseTable(s), newMessageTable(s)
	}
	s.shown, s.sifting = result, false
	s.causes.columns[causeColumn].title = strings.ToUpper(result.field)
	s.causes.set(result.causes)
	s.messages.set(result.letters)
	s.causes.clearMarks() // a mark is for the rows that were in view when it was made
	s.messages.clearMarks()
}

func (s *letterList) grouped() bool { return s.shown.field != "" }

// list is the table in view.
func (s *letterList) list() interface {
	scroller
	toggleMark()
	toggleAllMarks()
	markCount() int
	rowsWanted(width int) int
	view(width, height int) []line
} {
	if s.grouped() {
		return &s.causes
	}
	return &s.messages
}

func (s *letterList) move(by int)              { s.list().move(by) }
func (s *letterList) toggleMark()              { s.list().toggleMark() }
func (s *letterList) toggleAllMarks()          { s.list().toggleAllMarks() }
func (s *letterList) pageSize() int            { return s.list().pageSize() }
func (s *letterList) rowsWanted(width int) int { return s.list().rowsWanted(width) }
func (s *letterList) subject() (place, bool)   { return s.at, true }
func (s *letterList) filter() string           { return s.text }

func (s *letterList) position() line {
	if s.cannotSelect() != "" {
		return nil
	}
	if marks := s.list().markCount(); marks > 0 {
		return dotted(warning.f("● %s marked", human.Count(marks)), s.list().position())
	}
	if s.shown.filter != nil || s.parent != nil {
		return dotted(keyHint("a", "marks all"), s.list().position())
	}
	return s.list().position()
}

func (s *letterList) setFilter(text string) error {
	filter, err := parseFilter(text)
	if err == nil && text != s.text {
		s.text, s.wanted = text, filter
		s.resift()
	}
	return err
}

// tailor keeps quiet about an expression until it is finished.
func (s *letterList) tailor(p *prompt) {
	p.hint = `Text, or an expression: json.tenant_id == "acme" && age < duration("2h")`
	p.change = func(text string) error {
		_ = s.setFilter(text)
		return nil
	}
}

func (s *letterList) title() (string, line) {
	var matching line
	switch {
	case s.busy:
	case s.sifting:
		matching = dim.of("working…")
	case s.shown.filter != nil || s.parent != nil:
		matching = plain.f("%s of", human.Count(len(s.shown.letters)))
	}
	name := s.at.Name
	if s.within != nil {
		name = s.within.name().clip(30).String()
	}
	return name, join(gap(1), matching, s.state())
}

func (s *letterList) remarks() (lines []line) {
	if s.parent == nil {
		lines = s.warnings()
	}
	if s.shown.failed > 0 {
		lines = append(lines, caution("The filter failed on "+human.Plural(s.shown.failed, "message")+", left out: "+s.shown.failure.Error()))
	}
	return lines
}

func (s *letterList) view(width, height int) []line {
	switch why := s.waiting(); {
	case why != nil:
		return placard(width, why...)
	case len(s.shown.letters) > 0:
		return s.list().view(width, height)
	case s.sifting:
		return placard(width, dim.of("Sorting the messages…"))
	case s.text != "":
		return placard(width, dim.of("No message matches. Esc clears the filter."))
	}
	return placard(width, good.of("✓ None of this group is left."))
}

func (s *letterList) preview() document {
	if s.waiting() != nil {
		return nil
	}
	if c, ok := s.causes.current(); ok {
		return s.describeCause(c)
	} else if l, ok := s.messages.current(); ok {
		return s.a.glimpse(l)
	}
	return nil
}

func (s *letterList) cannotSelect() string {
	switch {
	case s.busy:
		return "The queue is still being read."
	case s.sifting:
		return "The list is still being worked out."
	case len(s.shown.letters) == 0:
		return "There are no messages here."
	}
	return ""
}

func (s *letterList) opens() string {
	if s.cannotSelect() != "" {
		return ""
	}
	return "open"
}

func (s *letterList) open() {
	if c, ok := s.causes.current(); ok {
		s.a.push(newLetterList(s.reading, s, c))
	} else {
		s.a.push(newLetterPage(s))
	}
}

func (s *letterList) clipping() clipping {
	if s.err != nil && len(s.letters) == 0 {
		return clipOf("the error", "error.txt", s.err.Error())
	} else if c, ok := s.causes.current(); ok {
		return clipOf("the "+c.field, "group.txt", cmp.Or(c.Value, none))
	} else if l, ok := s.messages.current(); ok {
		return clipOf("the id", "id.txt", l.ID)
	}
	return clipping{}
}
