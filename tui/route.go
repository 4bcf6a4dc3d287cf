package tui

import (
	"maps"
	"slices"
	"strings"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/message"
	"github.com/bolthole-dev/bolthole/internal/topology"
)

// routePage shows where a message would go. Nothing is published.
type routePage struct {
	pager
	a        *app
	exchange place
	key      string
	headers  amqp.Table
	typed    []string // the headers, if the user gave them
}

// trace starts from the message or exchange in hand, or else asks for an exchange.
func (a *app) trace() {
	begin := func(p place) {
		s := &routePage{a: a, exchange: p}
		a.push(s)
		s.askKey()
	}
	if s, ok := a.top().(*letterPage); ok {
		l := s.shown
		a.push(&routePage{a: a, exchange: exchangeAt(s.list.at.vhost, l.Exchange), key: l.Key, headers: l.Message.Headers})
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
	x := l.survey.topology(s.exchange.vhost).Explain(s.exchange.Name, s.key, s.headers)
	var d document
	d.add(verdict(x.Route))
	d.field("key", literal.f("%q", s.key))
	var headers []line
	for _, name := range slices.Sorted(maps.Keys(s.headers)) {
		if len(s.typed) > 0 {
			headers = append(headers, cat(plain.of(name+"="), valueLine(message.Plain(s.headers[name]))))
		} else {
			headers = []line{dim.of("the message's own")}
		}
	}
	d.field("headers", dotted(headers...))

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
	d.paragraph("Notes", warning, strings.Join(slices.Concat(x.Unknown, x.Notes), "\n"))
	s.show(d)
}

func verdict(r topology.Route) line {
	reached := plain.f("%s: %s", human.Plural(len(r.Queues), "queue"), listed(r.Queues, 3))
	switch {
	case !r.Complete && len(r.Queues) == 0:
		return caution("Where it goes cannot be simulated.")
	case !r.Complete:
		return cat(warning.of("! "), hang, plain.of("It reaches at least "), reached)
	case len(r.Queues) == 0:
		return bad.of("✗ It reaches no queue.")
	}
	return cat(good.of("✓ "), hang, plain.of("It reaches "), reached)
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
