package letters

import (
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/letter"
	"github.com/bolthole-dev/bolthole/internal/view"
	"github.com/bolthole-dev/bolthole/tui/internal/draw"
	"github.com/bolthole-dev/bolthole/tui/internal/shell"
	"github.com/bolthole-dev/bolthole/tui/internal/widget"
)

// Page is the message under its list's cursor.
type Page struct {
	widget.Pager
	shell.Task
	list      *List
	Shown     *letter.Letter
	fullStack bool
	body      decoded
	draft     string // the body as last edited
}

// decoded is a body, ready to show. Its lines are nil while it is being worked on.
type decoded struct {
	text       string
	form, best view.BodyForm
	lines      []draw.Line
	err        error // it is shown as it came
}

func newLetterPage(list *List) *Page {
	s := &Page{list: list}
	s.Turn(0)
	return s
}

// Turn shows another message of the list.
func (s *Page) Turn(by int) {
	s.list.messages.Move(by)
	if l, ok := s.list.messages.Current(); ok && l != s.Shown {
		s.Shown, s.draft = l, ""
		s.Rewind()
		s.decode(func(best view.BodyForm) view.BodyForm { return best })
	}
}

func (s *Page) NextForm() {
	next := s.body.form + 1
	if next > view.AsHex {
		next = min(s.body.best, view.AsText)
	}
	s.decode(func(view.BodyForm) view.BodyForm { return next })
}

func (s *Page) decode(choose func(best view.BodyForm) view.BodyForm) {
	const small = 32 << 10
	l, ctx := s.Shown, s.Restart(s.list.UI.Ctx)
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
		shell.Background(ctx, s.list.UI, work, show)
	}
}

func (s *Page) ToggleStack() {
	s.fullStack = !s.fullStack
	s.compose()
}

func (s *Page) compose() {
	l := s.Shown
	d := story(s.list.UI, l, s.fullStack)
	describeHeaders(&d, l)
	if s.body.lines == nil {
		d.Section("Body", draw.Dim.Of("decoding…"))
	} else {
		d.Section("Body", draw.Dim.Of(s.body.form.String()), draw.Dim.Of(human.Bytes(len(s.body.text))),
			draw.Dim.Of(l.Compression()))
	}
	if s.body.err != nil {
		d.Add(draw.Cat(draw.Gap(2), draw.Caution(s.body.err.Error())))
	}
	d.Add(draw.Indented(2, s.body.lines)...)
	s.Show(d)
}

func (s *Page) Title() (string, draw.Line) {
	return s.Shown.ID,
		draw.Dim.Sprintf("%s of %s", human.Count(s.list.messages.At+1), human.Count(len(s.list.messages.Rows)))
}

func (s *Page) CannotSelect() string { return "" }
func (s *Page) Source() *Reading     { return s.list.Reading }

func (s *Page) Selection() Selection { return s.list.only(s.Shown) }

func (s *Page) Clipping() shell.Clipping {
	if s.body.lines == nil {
		return shell.Clipping{}
	}
	return shell.Clipping{What: "the body", File: s.Shown.ID + s.body.extension(), Text: s.body.text}
}

func (b decoded) extension() string {
	if b.best == view.AsJSON {
		return ".json"
	}
	return ".txt"
}
