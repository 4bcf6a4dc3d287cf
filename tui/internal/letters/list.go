package letters

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/spool"
	"github.com/bolthole-dev/bolthole/tui/internal/draw"
	"github.com/bolthole-dev/bolthole/tui/internal/live"
	"github.com/bolthole-dev/bolthole/tui/internal/shell"
	"github.com/bolthole-dev/bolthole/tui/internal/widget"
)

// List shows a snapshot, or one group of it, as groups or as messages.
// Filters and groupings work on the spool: they never read the queue.
type List struct {
	*Reading
	steps []narrowing // the filters and groups through which the user came here
	// start is what the last of those groups had when it was opened, which holds for one edition.
	start        place
	startEdition int

	field  string // as chosen
	before string // the field before that
	wanted choice
	job    *job // nil once there is nothing left to do
	work   shell.Task
	shown  listing
	// plain and latest are finished listings to come back to without sorting again: one with no filter, and any.
	plain, latest listing

	groups   widget.Table[*group]
	messages widget.Table[spool.Ref]
}

// job is a sorter, with what the update loop knows of it.
type job struct {
	ctx         context.Context
	sorter      *sorter
	stepping    bool
	pause       time.Duration // before its next step
	from, place place         // where it began, and how far it has got
}

func (j *job) percent(refs []spool.Ref) int {
	total := j.from.left(refs)
	return max(min(100*(total-j.place.left(refs))/max(total, 1), 99), 0)
}

func newList(r *Reading, field string, steps []narrowing) *List {
	s := &List{Reading: r, steps: steps, field: field, before: field}
	s.groups, s.messages = newGroupTable(s), newMessageTable(s)
	return s
}

// within is the group that this list was opened on, or nil in the first screen of a reading.
func (s *List) within() *group {
	if len(s.steps) == 0 {
		return nil
	}
	return s.steps[len(s.steps)-1].group
}

func (s *List) Close() {
	s.work.Close()
	if s.within() == nil {
		s.fetch.Close()
	}
}

func (s *List) Refresh() {
	if s.stale {
		s.read(s.Req)
	}
	s.want(s.wanted)
}

// want brings the listing towards the filter of c, the chosen field and the reading as it is now.
func (s *List) want(c choice) {
	c.edition, c.field = s.edition, s.field
	if c.field == byTellingField {
		c.field = s.tellingField()
	}
	if !c.sameAs(s.wanted) {
		s.restart(c)
	}
	s.advance()
}

func (s *List) restart(c choice) {
	ctx, from := s.work.Restart(s.UI.Ctx), place{}
	if c.edition != s.wanted.edition {
		s.plain, s.latest = listing{}, listing{}
	}
	if s.shown.spool != s.spool {
		s.take(listing{choice: c})
	}
	typed := c.text != s.wanted.text
	s.wanted, s.job = c, nil
	for _, done := range []listing{s.plain, s.latest} {
		if done.sameAs(c) {
			s.take(done)
			return
		}
	}
	if s.startEdition == c.edition {
		from = s.start
	}
	s.job = &job{ctx: ctx, sorter: newSorter(c, from, s.steps), from: from, place: from}
	if typed && s.Count() > glance {
		s.job.pause = 150 * time.Millisecond // the next key may replace the filter, and needs the CPU
	}
}

// advance takes the job's next step, if it has one to take.
func (s *List) advance() {
	j := s.job
	if j == nil || j.stepping || s.Busy && j.place.left(s.refs) == 0 {
		return
	}
	read, pause := progress{contents: s.contents, ended: !s.Busy, complete: s.complete()}, j.pause
	if s.end.snap != nil {
		read.at = s.end.snap.ReadAt
	} else {
		read.at = s.UI.Now()
	}
	if j.sorter.skip(s.refs) {
		s.stepped(j.sorter.result(read))
		return
	}
	j.stepping, j.pause = true, 0
	shell.Background(j.ctx, s.UI, func() (listing, error) {
		shell.Rest(j.ctx, pause)
		j.sorter.step(j.ctx, read.contents)
		return j.sorter.result(read), nil
	}, func(result listing, _ error) {
		j.stepping = false
		if result.edition == s.edition { // Else another screen of the reading has changed it, and Refresh begins anew.
			s.stepped(result)
			s.advance()
		}
	})
}

func (s *List) stepped(result listing) {
	s.job.place = result.place
	s.take(result)
	if result.final {
		s.job, s.latest = nil, result
		if result.filter == nil {
			s.plain = result
		}
	}
}

func (s *List) take(result listing) {
	if result.field != s.shown.field || result.text != s.shown.text {
		s.groups, s.messages = newGroupTable(s), newMessageTable(s)
	}
	atTop := s.groups.At == 0 && !s.shown.final // where the largest is, while the groups still change places
	s.shown = result
	s.groups.Columns[valueColumn].Title = strings.ToUpper(result.field)
	s.groups.Set(result.groups)
	if atTop {
		s.groups.Rewind()
	}
	s.messages.Set(result.letters)
	s.groups.ClearMarks() // a mark is for the rows that were in view when it was made
	s.messages.ClearMarks()
}

func (s *List) groupBy(field string) {
	s.before, s.field = s.field, field
	s.want(s.wanted)
}

// Regrouping reports whether a grouping that the user chose is still being worked out.
func (s *List) Regrouping() bool {
	return s.job != nil && s.field != s.before && s.latest.final && s.latest.field != s.wanted.field
}

// CancelRegrouping goes back to the grouping before.
func (s *List) CancelRegrouping() {
	s.field = s.before
	s.want(s.wanted)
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
		return &s.groups
	}
	return &s.messages
}

func (s *List) Move(by int)     { s.list().Move(by) }
func (s *List) ToggleMark()     { s.list().ToggleMark() }
func (s *List) ToggleAllMarks() { s.list().ToggleAllMarks() }
func (s *List) PageSize() int   { return s.list().PageSize() }
func (s *List) Filter() string  { return s.wanted.text }

// RowsWanted leaves room for a cause's story, however many causes there are.
func (s *List) RowsWanted(width int) int {
	const mostCauses = 6
	if s.shown.field == byCause {
		return min(s.groups.RowsWanted(width), mostCauses+1)
	}
	return s.list().RowsWanted(width)
}

// current is the message under the cursor, or the first of the group there.
func (s *List) current() (spool.Outline, bool) {
	ref, ok := s.messages.Current()
	if g, grouped := s.groups.Current(); grouped {
		ref = g.letters[0]
	}
	if !ok {
		return spool.Outline{}, false
	}
	return s.outline(ref), true
}

func (s *List) Subject() (live.Place, bool) {
	if p, one := s.place(); one {
		return p, true
	} else if l, ok := s.current(); ok {
		return live.QueueAt(l.Vhost, l.Queue), true
	}
	return live.Place{}, false
}

func (s *List) Position() draw.Line {
	switch marks := s.list().MarkCount(); {
	case len(s.shown.letters) == 0:
		return nil
	case marks > 0:
		return draw.Dotted(draw.Warning.Sprintf("● %s marked", human.Count(marks)), s.list().Position())
	case s.CannotSelect() == "" && (s.shown.filter != nil || s.within() != nil):
		return draw.Dotted(draw.KeyHint("a", "marks all"), s.list().Position())
	}
	return s.list().Position()
}

func (s *List) SetFilter(text string) error {
	filter, err := parseFilter(text)
	if err == nil && text != s.wanted.text {
		s.want(choice{text: text, filter: filter})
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
	name, state := s.Name, s.state()
	if g := s.within(); g != nil {
		name = g.name().Clip(30).String()
	}
	matching := draw.Plain.Of(human.Count(len(s.shown.letters)))
	switch narrowed := s.shown.filter != nil || s.within() != nil; {
	case s.Busy && narrowed && s.Count() > 0:
		state = draw.Dotted(draw.Cat(matching, draw.Plain.Of(" so far")), state)
	case s.Busy:
	case s.job != nil:
		state = draw.Warning.Sprintf("working… %d%%", s.job.percent(s.refs))
	case narrowed:
		state = draw.Cat(matching, draw.Plain.Of(" of "), state)
	}
	return name, state
}

func (s *List) Remarks() (lines []draw.Line) {
	if s.within() == nil || s.shown.filter != nil { // What a search has not found may be in what was not read.
		lines = s.remarks()
	}
	if s.shown.failed > 0 {
		lines = slices.Insert(lines, 0, draw.Caution("The filter failed on "+human.Plural(s.shown.failed, "message")+
			", left out: "+s.shown.failure.Error()))
	}
	for _, note := range s.shown.notes {
		lines = append(lines, draw.Caution(note))
	}
	return lines
}

func (s *List) View(width, height int) []draw.Line {
	switch why := s.waiting(); {
	case why != nil:
		return draw.Placard(width, why...)
	case s.shown.err != nil:
		return draw.Placard(width, draw.ErrorLines(s.shown.err)...)
	case len(s.shown.letters) > 0:
		return s.list().View(width, height)
	case s.job != nil && s.wanted.filter != nil:
		return draw.Placard(width, draw.Dim.Of("No message matches so far. Esc stops looking."))
	case s.job != nil:
		return draw.Placard(width, draw.Dim.Of("Sorting the messages…"))
	case s.wanted.filter != nil:
		return draw.Placard(width, draw.Dim.Of("No message matches. Esc clears the filter."))
	}
	return draw.Placard(width, draw.Good.Of("✓ None of this group is left."))
}

func (s *List) Preview() draw.Document {
	l, ok := s.current()
	g, grouped := s.groups.Current()
	switch {
	case !ok || s.shown.err != nil:
		return nil
	case grouped && g.cause != nil:
		return s.describeCause(g, l)
	case grouped:
		return s.describeGroup(g, l)
	}
	return glimpse(s.UI, l)
}

// CannotSelect keeps a change from being planned for less than the user takes it to be for.
func (s *List) CannotSelect() string {
	switch {
	case s.Busy:
		return s.unfinished()
	case s.job != nil:
		return "The list is still being worked out."
	case s.Opens() == "":
		return "There are no messages here."
	}
	return ""
}

func (s *List) Opens() string {
	if s.Count() == 0 || len(s.shown.letters) == 0 || s.shown.err != nil || !s.shown.sameAs(s.wanted) {
		return ""
	}
	return "open"
}

func (s *List) Open() {
	g, ok := s.groups.Current()
	if !ok {
		s.UI.Push(newPage(s))
		return
	}
	inner := newList(s.Reading, "", append(slices.Clip(s.steps), narrowing{s.shown.filter, g}))
	if len(s.shown.inherited) == 0 {
		inner.start, inner.startEdition = place{g.letters, s.shown.seen}, s.edition
	}
	s.UI.Push(inner)
}

func (s *List) Clipping() shell.Clipping {
	if s.end.err != nil && s.Count() == 0 {
		return shell.ClipOf("the error", "error.txt", s.end.err.Error())
	} else if g, ok := s.groups.Current(); ok {
		return shell.ClipOf("the "+g.field, "group.txt", cmp.Or(g.value, draw.None))
	} else if l, ok := s.current(); ok {
		return shell.ClipOf("the id", "id.txt", l.ID)
	}
	return shell.Clipping{}
}
