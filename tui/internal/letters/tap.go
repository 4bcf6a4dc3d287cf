package letters

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/bolthole-dev/bolthole/inspect"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/letter"
	"github.com/bolthole-dev/bolthole/internal/tap"
	"github.com/bolthole-dev/bolthole/internal/view"
	"github.com/bolthole-dev/bolthole/tui/internal/draw"
	"github.com/bolthole-dev/bolthole/tui/internal/live"
	"github.com/bolthole-dev/bolthole/tui/internal/shell"
	"github.com/bolthole-dev/bolthole/tui/internal/widget"
)

// A tap's screen keeps so many copies, and so much of each body.
const copiesKept, copyBytes = 500, 16 << 10

// tapped is a copy, as far as it is kept.
type tapped struct {
	number int
	at     time.Time
	letter *letter.Letter // without its body
	size   int
	body   []byte // the start of its best form
}

func (c *tapped) excerpt() draw.Line {
	if view.FormOf(c.body) == view.AsHex {
		return draw.Dim.Of("not text")
	}
	return draw.Plain.Of(strings.Join(strings.Fields(string(c.body[:min(len(c.body), 300)])), " "))
}

// flow is what a tap has brought so far.
type flow struct {
	copies   []*tapped // oldest first
	count    int
	notes    []string
	warnings []string
	open     bool
}

// Tap shows copies of what flows through an exchange, newest first.
type Tap struct {
	widget.Table[*tapped]
	work     shell.Task
	ui       *shell.Shell
	exchange live.Place
	key      string
	filter   *letter.Filter
	typed    string

	flow flow
	err  error
}

// OpenTap starts a tap, which ends when its screen closes.
func OpenTap(ui *shell.Shell, exchange live.Place) {
	type column = widget.Column[*tapped]
	number := func(c *tapped) string { return strconv.Itoa(c.number) }
	when := func(c *tapped) draw.Line { return draw.Dim.Of(ui.Clock(c.at)) }
	key := func(c *tapped) draw.Line { return draw.Plain.Of(c.letter.Message.Key) }
	size := func(c *tapped) draw.Line { return draw.Dim.Of(human.Bytes(c.size)) }
	s := &Tap{ui: ui, exchange: exchange, Table: widget.NewTable(number,
		column{Title: "WHEN", Cell: when}, column{Title: "KEY", MinWidth: 16, Cell: key},
		column{Title: "SIZE", AlignRight: true, Cell: size},
		column{Title: "BODY", MinWidth: 10, Cell: (*tapped).excerpt},
	)}
	s.start()
	ui.Push(s)
}

func (s *Tap) start() {
	ui, ctx := s.ui, s.work.Restart(s.ui.Ctx)
	client, req := ui.Live.Client.InVhost(s.exchange.Vhost), tap.Request{Exchange: s.exchange.Name, Key: s.key}
	req.Request, req.Filter = ui.Base.Request, s.filter
	s.show(flow{})
	s.err = nil
	report := shell.Relay(ctx, ui, s.show)
	shell.Background(ctx, ui, func() (struct{}, error) { return struct{}{}, follow(ctx, client, req, ui.Now, report) },
		func(_ struct{}, err error) { s.err = err })
}

// follow runs a tap, and reports each change.
func follow(ctx context.Context, c *inspect.Client, req tap.Request, now func() time.Time, report func(flow)) error {
	t, err := inspect.Tap(ctx, c, req)
	if err != nil {
		return err
	}
	defer t.Close()
	f := flow{notes: t.Notes, open: true}
	report(f)
	var changing sync.Mutex
	change := func(do func()) { // The lists only grow at their ends, so what was reported stays as it is.
		changing.Lock()
		defer changing.Unlock()
		do()
		report(f)
	}
	_, err = t.Each(ctx, func(l *letter.Letter) error {
		bare := *l
		bare.Message.Body = nil
		kept := &tapped{at: now(), letter: l.Parser().Parse("", bare.Message), size: l.Size()}
		l.Open(func(c letter.Content) { kept.body = slices.Clone(c.Best()[:min(len(c.Best()), copyBytes)]) })
		change(func() {
			f.count++
			kept.number, f.copies = f.count, append(f.copies[max(len(f.copies)+1-copiesKept, 0):], kept)
		})
		return nil
	}, func(text string) { change(func() { f.warnings = append(f.warnings, text) }) })
	return err
}

func (s *Tap) show(f flow) {
	s.flow = f
	rows := slices.Clone(f.copies)
	slices.Reverse(rows)
	follows := s.At == 0
	s.Fill(rows)
	if follows {
		s.Rewind()
	}
}

// AskKey narrows the tap to some routing keys.
func (s *Tap) AskKey() {
	s.ui.Ask(&widget.Prompt{Label: "Routing key:", Hint: "* is one word, # any number", Submit: func(key string) error {
		s.key = key
		s.start()
		return nil
	}}, s.key)
}

// AskFilter narrows the tap to some messages, from now on.
func (s *Tap) AskFilter() {
	s.ui.Ask(&widget.Prompt{Label: "Filter:", Hint: "text or an expression", Submit: func(text string) error {
		filter, err := parseFilter(text)
		if err == nil {
			s.filter, s.typed = filter, text
			s.start()
		}
		return err
	}}, s.typed)
}

func (s *Tap) Close() { s.work.Close() }

func (s *Tap) Title() (string, draw.Line) {
	state := draw.Dim.Of(view.Join(s.key, s.typed, human.Plural(s.flow.count, "message")))
	if s.flow.count > copiesKept {
		state = draw.Cat(state, draw.Dim.Sprintf(", the last %d kept", copiesKept))
	}
	return "tap on " + s.exchange.Label(), state
}

func (s *Tap) Remarks() (lines []draw.Line) {
	if n := len(s.flow.warnings); n > 0 {
		lines = append(lines, draw.Caution(s.flow.warnings[n-1]))
	}
	if s.err != nil && len(s.Rows) > 0 {
		lines = append(lines, draw.ErrorLines(s.err)...)
	}
	return lines
}

func (s *Tap) View(width, height int) []draw.Line {
	switch {
	case len(s.Rows) > 0:
		return s.Table.View(width, height)
	case s.err != nil:
		return draw.Placard(width, draw.ErrorLines(s.err)...)
	case !s.flow.open:
		return draw.Placard(width, draw.Dim.Of("Binding the tap…"))
	}
	return draw.Placard(width, append([]draw.Line{draw.Plain.Of("Waiting for messages."), nil},
		draw.Dim.Lines(strings.Join(s.flow.notes, "\n"))...)...)
}

func (s *Tap) Preview() (d draw.Document) {
	c, ok := s.Current()
	if !ok {
		return nil
	}
	m := c.letter.Message
	d.Add(draw.Dotted(draw.Strong.Of(m.Key), draw.Dim.Of(m.ContentType), draw.Dim.Of(human.Bytes(c.size))))
	describeHeaders(&d, c.letter)
	d.Section("Body")
	d.Add(draw.Indented(2, bodyLines(c.body, view.FormOf(c.body), copyBytes))...)
	if len(c.body) == copyBytes {
		d.Add(draw.Warning.Sprintf("  … only %s is kept; bolthole tap -o json gives all", human.Bytes(copyBytes)))
	}
	return d
}

func (s *Tap) Opens() string { return view.If(len(s.Rows) > 0, "open") }

func (s *Tap) Open() {
	c, _ := s.Current()
	s.ui.Push(widget.NewPage(fmt.Sprint("copy ", c.number), s.Preview()))
}

func (s *Tap) Clipping() shell.Clipping {
	words := append([]string{"bolthole", "tap"}, s.ui.Live.Client.InVhost(s.exchange.Vhost).CommandFlags()...)
	if s.filter != nil {
		words = append(words, "--filter", s.filter.String())
	}
	return shell.ClipOf("the command", "tap.sh", shell.CommandLine(words, s.exchange.Name, cmp.Or(s.key, "#")))
}
