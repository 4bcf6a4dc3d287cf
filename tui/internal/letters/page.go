package letters

import (
	"time"

	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/letter"
	"github.com/bolthole-dev/bolthole/internal/payload"
	"github.com/bolthole-dev/bolthole/internal/spool"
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
	ref       spool.Ref
	Shown     spool.Outline
	fullStack bool
	body      decoded
	draft     string // the body as last edited
}

// decoded is a body, ready to show. Its lines are nil while it is being worked on.
type decoded struct {
	text       string
	form, best view.BodyForm
	format     payload.Format // if it has been converted
	lines      []draw.Line
	err        error // it is shown as it came
}

func newPage(list *List) *Page {
	s := &Page{list: list}
	s.Turn(0)
	return s
}

// Turn shows another message of the list.
func (s *Page) Turn(by int) {
	s.list.messages.Move(by)
	if ref, ok := s.list.messages.Current(); ok && (ref != s.ref || s.Shown.Letter == nil) {
		s.ref, s.Shown, s.draft = ref, s.list.outline(ref), ""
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
	l, ctx, from, ref := s.Shown, s.Restart(s.list.UI.Ctx), s.list.spool, s.ref
	show := func(body decoded, _ error) {
		s.body = body
		s.compose()
	}
	if l.Compression() == "" && !l.Cut {
		show(layOut(l.Letter, choose), nil)
		return
	}
	show(decoded{}, nil)
	shell.Background(ctx, s.list.UI, func() (decoded, error) {
		shell.Rest(ctx, 50*time.Millisecond) // A key that is held down must not decode every body on its way.
		if err := ctx.Err(); err != nil {
			return decoded{}, err
		}
		return decodeWhole(from, ref, choose), nil
	}, show)
}

func decodeWhole(from *spool.Spool, ref spool.Ref, choose func(best view.BodyForm) view.BodyForm) decoded {
	l, err := from.Letter(ref)
	if err != nil {
		return decoded{lines: []draw.Line{}, err: err}
	}
	return layOut(l.Shown(), choose)
}

// layOut shows another format's fields as JSON, and its own bytes as text or hex.
func layOut(l *letter.Letter, choose func(best view.BodyForm) view.BodyForm) (d decoded) {
	l.Open(func(c letter.Content) {
		d = decoded{best: view.FormOf(c.Best()), format: c.Format, err: c.Err}
		body := c.Bytes
		if d.form = choose(d.best); d.form == view.AsJSON {
			body = c.Best()
		}
		d.text, d.lines = payload.AsJSON(body).Text(), bodyLines(body, d.form, bodyShown) // Text makes no copy.
	})
	return d
}

func (s *Page) ToggleStack() {
	s.fullStack = !s.fullStack
	s.compose()
}

func (s *Page) compose() {
	l := s.Shown
	d := story(s.list.UI, l, s.fullStack)
	describeHeaders(&d, l.Letter)
	if s.body.lines == nil {
		d.Section("Body", draw.Dim.Of("decoding…"))
	} else {
		form := view.If(s.body.format != "", string(s.body.format)+" as ") + s.body.form.String()
		d.Section("Body", draw.Dim.Of(form), draw.Dim.Of(human.Bytes(len(s.body.text))), draw.Dim.Of(l.Compression()))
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

func (s *Page) CannotSelect() string { return s.list.unfinished() }
func (s *Page) Source() *Reading     { return s.list.Reading }

func (s *Page) Selection() Selection { return s.list.only(s.ref) }

func (s *Page) Clipping() shell.Clipping {
	if s.body.lines == nil {
		return shell.Clipping{}
	}
	return shell.Clipping{What: "the body", File: s.Shown.ID + s.body.extension(), Text: s.body.text}
}

func (b decoded) extension() string {
	if b.best == view.AsJSON && (b.format == "" || b.form == view.AsJSON) {
		return ".json"
	}
	return ".txt"
}
