package screen

import (
	"strings"

	"github.com/bolthole-dev/bolthole/internal/message"
	"github.com/bolthole-dev/bolthole/internal/topology"
	"github.com/bolthole-dev/bolthole/internal/view"
	"github.com/bolthole-dev/bolthole/tui/internal/draw"
	"github.com/bolthole-dev/bolthole/tui/internal/letters"
	"github.com/bolthole-dev/bolthole/tui/internal/live"
	"github.com/bolthole-dev/bolthole/tui/internal/shell"
	"github.com/bolthole-dev/bolthole/tui/internal/widget"
)

// Route shows where a message would go. Nothing is published.
type Route struct {
	widget.Pager
	ui       *shell.Shell
	exchange live.Place
	key      string
	headers  map[string]any
	typed    []string // the headers, if the user gave them
}

// Trace starts from the message or exchange in hand, or else asks for an exchange.
func Trace(ui *shell.Shell) {
	begin := func(p live.Place) {
		s := &Route{ui: ui, exchange: p}
		ui.Push(s)
		s.AskKey()
	}
	if s, ok := ui.Top().(*letters.Page); ok {
		l := s.Shown
		ui.Push(&Route{
			ui: ui, exchange: live.ExchangeAt(l.Vhost, l.Exchange), key: l.Key, headers: l.Message.Headers,
		})
		return
	}
	if s, ok := ui.Top().(shell.Pointer); ok {
		if p, ok := s.Subject(); ok && !p.IsQueue() {
			begin(p)
			return
		}
	}
	ui.Pick("Exchange", "Where would a message go? Choose the exchange that it is published to.",
		ExchangeChoices(ui, begin), nil)
}

func (s *Route) AskKey() {
	set := func(key string) error {
		if err := topology.CheckKey(key); err != nil {
			return err
		}
		s.key = key
		s.Refresh()
		return nil
	}
	s.ui.Ask(&widget.Prompt{Label: "Routing key:", Change: set, Submit: set}, s.key)
}

func (s *Route) AskHeaders() {
	s.ui.Ask(&widget.Prompt{Label: "Headers:", Hint: "NAME=TEXT or NAME:=JSON, with spaces between",
		Submit: func(text string) error {
			headers, err := topology.ParseHeaders(strings.Fields(text))
			if err == nil {
				s.headers, s.typed = headers, strings.Fields(text)
				s.Refresh()
			}
			return err
		}}, strings.Join(s.typed, " "))
}

// Message has the traced exchange and key, and the headers that were typed.
func (s *Route) Message() (vhost string, m message.Message) {
	m.Exchange, m.Key = s.exchange.Name, s.key
	if len(s.typed) > 0 {
		m.Headers = s.headers
	}
	return s.exchange.Vhost, m
}

func (s *Route) Refresh() {
	l := s.ui.Live
	x := view.RouteOf(l.Survey.Topology(s.exchange.Vhost), s.exchange.Name, s.key, s.headers)
	var d draw.Document
	d.Add(verdict(x))
	d.Add(draw.Indented(2, draw.Warning.Lines(strings.Join(x.Warnings, "\n")))...)
	d.Field("key", draw.Literal.Sprintf("%q", s.key))
	if len(s.typed) > 0 {
		d.Field("headers", draw.Literal.Of(strings.Join(s.typed, " ")))
	} else if len(s.headers) > 0 {
		d.Field("headers", draw.Dim.Of("the message's own"))
	}

	t := tree{live: l, width: s.ui.Width, bare: true}
	t.root("", s.exchange.Vhost, x.Tree)
	d.Section("Path")
	for _, row := range t.rows {
		d.Add(draw.Cat(draw.Gap(2), row.draw(l)))
	}
	if len(x.Nearest) > 0 {
		d.Section("Nearest bindings")
	}
	for _, miss := range x.Nearest {
		d.Add(draw.Cat(draw.Gap(2), draw.Literal.Of(miss.Binding), draw.Dim.Of(" ─▶ "), draw.Hang,
			draw.Join(draw.Gap(2), draw.NodeName(miss.To), draw.Dim.Of(miss.Why))))
	}
	s.Show(d)
}

func verdict(r view.Route) draw.Line {
	mark := draw.Good.Of("✓ ")
	if !r.Complete {
		mark = draw.Warning.Of("! ")
	} else if len(r.Queues) == 0 {
		mark = draw.Bad.Of("✗ ")
	}
	return draw.Cat(mark, draw.Hang, draw.Plain.Of(r.Verdict(3)))
}

func (s *Route) Title() (string, draw.Line) {
	return "route from " + s.exchange.Label(), draw.Dim.Of("nothing is published")
}

func (s *Route) Clipping() shell.Clipping {
	words := append([]string{"bolthole", "route"}, s.ui.Live.Client.InVhost(s.exchange.Vhost).CommandFlags()...)
	for _, header := range s.typed {
		words = append(words, "--header", header)
	}
	return shell.ClipOf("the command", "route.sh", shell.CommandLine(words, s.exchange.Name, s.key))
}
