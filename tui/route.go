package tui

import (
	"strings"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/topology"
	"github.com/bolthole-dev/bolthole/internal/view"
)

// routePage shows where a message would go. Nothing is published.
type routePage struct {
	pager
	a        *shell
	exchange place
	key      string
	headers  amqp.Table
	typed    []string // the headers, if the user gave them
}

// trace starts from the message or exchange in hand, or else asks for an exchange.
func (a *shell) trace() {
	begin := func(p place) {
		s := &routePage{a: a, exchange: p}
		a.push(s)
		s.askKey()
	}
	if s, ok := a.top().(*letterPage); ok {
		l := s.shown
		a.push(&routePage{a: a, exchange: exchangeAt(s.source().at.vhost, l.Exchange), key: l.Key, headers: l.Message.Headers})
		return
	}
	if s, ok := a.top().(pointer); ok {
		if p, ok := s.subject(); ok && !p.isQueue() {
			begin(p)
			return
		}
	}
	a.pick("Exchange", "Where would a message go? Choose the exchange that it is published to.", a.exchangeChoices(begin), nil)
}

func (s *routePage) askKey() {
	set := func(key string) error {
		if err := topology.CheckKey(key); err != nil {
			return err
		}
		s.key = key
		s.refresh()
		return nil
	}
	s.a.ask(&prompt{label: "Routing key:", change: set, submit: set}, s.key)
}

func (s *routePage) askHeaders() {
	s.a.ask(&prompt{label: "Headers:", hint: "NAME=TEXT or NAME:=JSON, with spaces between", submit: func(text string) error {
		headers, err := topology.ParseHeaders(strings.Fields(text))
		if err == nil {
			s.headers, s.typed = headers, strings.Fields(text)
			s.refresh()
		}
		return err
	}}, strings.Join(s.typed, " "))
}

func (s *routePage) refresh() {
	l := s.a.live
	x := view.RouteOf(l.survey.topology(s.exchange.vhost), s.exchange.Name, s.key, s.headers)
	var d document
	d.add(verdict(x))
	d.add(indented(2, warning.lines(strings.Join(x.Warnings, "\n")))...)
	d.field("key", literal.f("%q", s.key))
	if len(s.typed) > 0 {
		d.field("headers", literal.of(strings.Join(s.typed, " ")))
	} else if len(s.headers) > 0 {
		d.field("headers", dim.of("the message's own"))
	}

	t := tree{live: l, width: s.a.width, bare: true}
	t.root("", s.exchange.vhost, x.Tree)
	d.section("Path")
	for _, row := range t.rows {
		d.add(cat(gap(2), row.draw(l)))
	}
	if len(x.Nearest) > 0 {
		d.section("Nearest bindings")
	}
	for _, miss := range x.Nearest {
		d.add(cat(gap(2), literal.of(miss.Binding), dim.of(" ─▶ "), hang, join(gap(2), nodeName(miss.To), dim.of(miss.Why))))
	}
	s.show(d)
}

func verdict(r view.Route) line {
	mark := good.of("✓ ")
	if !r.Complete {
		mark = warning.of("! ")
	} else if len(r.Queues) == 0 {
		mark = bad.of("✗ ")
	}
	return cat(mark, hang, plain.of(r.Verdict(3)))
}

func (s *routePage) title() (string, line) {
	return "route from " + s.exchange.Label(), dim.of("nothing is published")
}

func (s *routePage) clipping() clipping {
	words := append([]string{"bolthole", "route"}, s.a.live.client.InVhost(s.exchange.vhost).CommandFlags()...)
	for _, header := range s.typed {
		words = append(words, "--header", header)
	}
	return clipOf("the command", "route.sh", commandLine(words, s.exchange.Name, s.key))
}
