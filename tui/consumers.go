package tui

import (
	"cmp"

	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/opt"
	"github.com/bolthole-dev/bolthole/internal/view"
)

type subscriber = *view.Consumer

// consumerList is the Consumers tab.
type consumerList struct {
	table[subscriber]
	search
	a       *shell
	readers bool // some have a lag
}

func newConsumerList(a *shell) *consumerList {
	s := &consumerList{a: a}
	text := func(title string, least, spare int, of func(subscriber) string) column[subscriber] {
		return column[subscriber]{
			title: title, least: least, spare: spare, name: true, cell: func(c subscriber) line { return orNone(of(c)) },
			compare: func(a, b subscriber) int { return cmp.Compare(of(a), of(b)) },
		}
	}
	s.table = newTable(func(c subscriber) string { return c.Vhost + "\x00" + c.Queue + "\x00" + c.Connection + "\x00" + c.Tag },
		column[subscriber]{title: "QUEUE", least: 14, name: true, cell: func(c subscriber) line { return plain.of(c.Queue) }},
		vhostColumn(a, func(c subscriber) string { return c.Vhost }),
		text("CONNECTION", 12, 0, func(c subscriber) string { return c.Connection }),
		text("HOST", 9, 4, func(c subscriber) string { return c.Host }),
		column[subscriber]{title: "PREFETCH", right: true, spare: 2, cell: prefetchOf,
			compare: func(a, b subscriber) int { return largestFirst(a.Prefetch, b.Prefetch) }},
		countColumn("UNACKED", 0, func(c subscriber) opt.Opt[int64] { return c.Unacked }),
		column[subscriber]{title: "LAG", right: true, spare: 1, cell: lagOf, hidden: func() bool { return !s.readers }},
		column[subscriber]{title: "ACK", spare: 3, cell: ackMode},
		column[subscriber]{title: "STATE", cell: activity},
	)
	s.changed = s.refresh
	return s
}

func prefetchOf(c subscriber) line {
	switch {
	case c.Offset.Known:
		return dim.of(none)
	case c.Unlimited():
		return warning.of(c.PrefetchText())
	}
	return figure(c.Prefetch)
}

func lagOf(c subscriber) line {
	if !c.Offset.Known {
		return dim.of(none)
	}
	return figure(c.Lag)
}

func ackMode(c subscriber) line {
	switch {
	case c.Offset.Known:
		return dim.of(none)
	case c.AutoAck:
		return warning.of(c.AckMode())
	}
	return dim.of(c.AckMode())
}

func activity(c subscriber) line {
	if c.Active {
		return good.of(c.State())
	}
	return dim.of(c.State())
}

// subscriberLine is a consumer in one line, without what is usual.
func subscriberLine(c subscriber) line {
	facts := []line{cat(dim.of("prefetch "), prefetchOf(c))}
	switch {
	case c.Offset.Known:
		facts = []line{cat(dim.of("offset "), figure(c.Offset)), cat(dim.of("lag "), figure(c.Lag))}
	case c.AutoAck:
		facts = []line{warning.of("auto-ack")}
	case c.Unacked.Value > 0:
		facts = append(facts, amount(c.Unacked, "unacked"))
	}
	dot := good.of("● ")
	if !c.Active {
		dot, facts = dim.of("○ "), append(facts, activity(c))
	}
	return cat(dot, hang, plain.of(cmp.Or(c.Connection, c.Tag)), gap(2), dotted(facts...))
}

func (s *consumerList) refresh() {
	var rows []subscriber
	all := s.a.live.survey.Consumers
	s.readers = false
	for i := range all {
		if c := &all[i]; s.words.in(c.Queue, c.Connection, c.Host, c.Tag, c.User) {
			rows, s.readers = append(rows, c), s.readers || c.Offset.Known
		}
	}
	s.fill(rows)
}

func (s *consumerList) title() (string, line) {
	if len(s.rows) == 0 {
		return "Consumers", nil
	}
	return "Consumers", dotted(dim.of(human.Plural(len(s.rows), "consumer")), s.a.surveyAge())
}

func (s *consumerList) view(width, height int) []line {
	survey := s.a.live.survey
	switch why := s.a.live.waiting("list of consumers"); {
	case why != nil:
		return placard(width, why...)
	case len(s.rows) > 0:
		return s.table.view(width, height)
	case !survey.Facts.Overview.Statistics:
		return placard(width, caution("The consumers are unknown: the broker's statistics are off."),
			dim.of("  They need management.disable_stats and management_agent.disable_metrics_collector to be false."))
	case survey.Facts.Consumers.Err != nil:
		return placard(width, errorLines(survey.Facts.Consumers.Err)...)
	case s.text != "":
		return placard(width, dim.of("No consumer matches. Esc clears the search."))
	}
	return placard(width, dim.of("Nothing is consuming."))
}

func (s *consumerList) preview() (d document) {
	c, ok := s.current()
	if !ok {
		return nil
	}
	d.add(subscriberLine(c))
	d.field("queue", join(gap(2), strong.of(c.Queue), s.a.live.row(queueAt(c.Vhost, c.Queue)).counts()))
	d.field("user", orNone(c.User))
	d.field("host", orNone(c.Host))
	d.field("tag", orNone(c.Tag))
	if !c.Unacked.Known && !c.Offset.Known {
		d.field("unacked", dim.of("unknown: the broker counts by channel, and this one is shared or hidden from this user"))
	}
	return d
}

func (s *consumerList) subject() (place, bool) {
	if c, ok := s.current(); ok {
		return queueAt(c.Vhost, c.Queue), true
	}
	return place{}, false
}

func (s *consumerList) opens() string { return s.a.opensSubject(s) }
func (s *consumerList) open()         { s.a.openSubject(s) }
