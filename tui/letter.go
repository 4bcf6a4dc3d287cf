package tui

import (
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/letter"
	"github.com/bolthole-dev/bolthole/internal/view"
)

// letterPage is the message under its list's cursor.
type letterPage struct {
	pager
	task
	list      *letterList
	shown     *letter.Letter
	fullStack bool
	body      decoded
	draft     string // the body as last edited
}

// decoded is a body, ready to show. Its lines are nil while it is being worked on.
type decoded struct {
	text       string
	form, best view.BodyForm
	lines      []line
	err        error // it is shown as it came
}

func newLetterPage(list *letterList) *letterPage {
	s := &letterPage{list: list}
	s.turn(0)
	return s
}

// turn shows another message of the list.
func (s *letterPage) turn(by int) {
	s.list.messages.move(by)
	if l, ok := s.list.messages.current(); ok && l != s.shown {
		s.shown, s.draft = l, ""
		s.rewind()
		s.decode(func(best view.BodyForm) view.BodyForm { return best })
	}
}

func (s *letterPage) nextForm() {
	next := s.body.form + 1
	if next > view.AsHex {
		next = min(s.body.best, view.AsText)
	}
	s.decode(func(view.BodyForm) view.BodyForm { return next })
}

func (s *letterPage) decode(choose func(best view.BodyForm) view.BodyForm) {
	const small = 32 << 10
	l, ctx := s.shown, s.restart(s.list.a.ctx)
	work := func() (decoded, error) {
		body, err := l.Body()
		best := view.FormOf(body)
		form := choose(best)
		return decoded{string(body), form, best, bodyLines(body, form, bodyShown), err}, nil
	}
	show := func(body decoded, _ error) {
		s.body = body
		s.compose()
	}
	if l.Compression() == "" && len(l.Message.Body) <= small {
		show(work())
	} else {
		show(decoded{}, nil)
		background(ctx, s.list.a, work, show)
	}
}

func (s *letterPage) toggleStack() {
	s.fullStack = !s.fullStack
	s.compose()
}

func (s *letterPage) compose() {
	l := s.shown
	d := s.list.a.story(l, s.fullStack)
	describeHeaders(&d, l)
	if s.body.lines == nil {
		d.section("Body", dim.of("decoding…"))
	} else {
		d.section("Body", dim.of(s.body.form.String()), dim.of(human.Bytes(len(s.body.text))), dim.of(l.Compression()))
	}
	if s.body.err != nil {
		d.add(cat(gap(2), caution(s.body.err.Error())))
	}
	d.add(indented(2, s.body.lines)...)
	s.show(d)
}

func (s *letterPage) title() (string, line) {
	return s.shown.ID, dim.f("%s of %s", human.Count(s.list.messages.at+1), human.Count(len(s.list.messages.rows)))
}

func (s *letterPage) cannotSelect() string { return "" }
func (s *letterPage) source() *reading     { return s.list.reading }

func (s *letterPage) selection() selection { return s.list.only(s.shown) }

func (s *letterPage) clipping() clipping {
	if s.body.lines == nil {
		return clipping{}
	}
	return clipping{what: "the body", file: s.shown.ID + s.body.extension(), text: s.body.text}
}

func (b decoded) extension() string {
	if b.best == view.AsJSON {
		return ".json"
	}
	return ".txt"
}
