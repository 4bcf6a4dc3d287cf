package tui

import (
	"regexp"
	"slices"
)

// pager scrolls and searches a document.
type pager struct {
	doc   []line
	query string
	top   int
	page  int

	width   int // of rows; 0: they are out of date
	rows    []line
	matches []int // the row on which each match starts
	match   int
	seek    bool // scroll to the current match when next drawn
}

func (p *pager) show(doc []line) { p.doc, p.width = doc, 0 }

func (p *pager) move(by int) { p.top = max(min(p.top+by, len(p.rows)-p.page), 0) }

func (p *pager) pageSize() int { return p.page }

func (p *pager) filter() string { return p.query }

func (p *pager) setFilter(query string) error {
	p.query, p.width, p.match, p.seek = query, 0, 0, true
	return nil
}

func (p *pager) nextMatch(by int) {
	if n := len(p.matches); n > 0 {
		p.match, p.seek = (p.match+by+n)%n, true
	}
}

func (p *pager) position() line {
	switch {
	case p.query != "" && len(p.matches) == 0:
		return warning.of("no match")
	case p.query != "":
		return dim.f("match %s of %s", count(p.match+1), count(len(p.matches)))
	case p.top+p.page < len(p.rows):
		return dim.f("↓ %s more", count(len(p.rows)-p.top-p.page))
	}
	return nil
}

func (p *pager) view(width, height int) []line {
	if p.width != width {
		p.layOut(width)
	}
	p.page = max(height, 1)
	if p.seek && len(p.matches) > 0 {
		if row := p.matches[p.match]; row < p.top || row >= p.top+p.page {
			p.top = row - p.page/3
		}
	}
	p.seek = false
	p.move(0)
	rows := indented(1, p.rows[p.top:min(p.top+p.page, len(p.rows))])
	if len(p.matches) > 0 {
		if i := p.matches[p.match] - p.top; i >= 0 && i < len(rows) {
			rows[i] = cat(heading.of("▸"), rows[i][1:])
		}
	}
	return rows
}

// layOut searches before it wraps, so that a match may straddle two rows.
func (p *pager) layOut(width int) {
	p.width, p.rows, p.matches = width, nil, nil
	// QuoteMeta leaves only invalid UTF-8 to fail, and that matches nothing shown.
	pattern, err := regexp.Compile("(?i)" + regexp.QuoteMeta(p.query))
	for _, l := range p.doc {
		if p.query != "" && err == nil {
			l = highlight(l, pattern)
		}
		open := false
		for _, row := range l.wrap(width - 2) {
			if !open && slices.ContainsFunc(row, func(s span) bool { return s.tone == found }) {
				p.matches = append(p.matches, len(p.rows))
				open = row[len(row)-1].tone == found
			} else {
				open = false
			}
			p.rows = append(p.rows, row)
		}
	}
	p.match = max(min(p.match, len(p.matches)-1), 0)
}

func highlight(l line, pattern *regexp.Regexp) line {
	const most = 1000 // in one line; wrapping takes time for each span
	places := pattern.FindAllStringIndex(l.String(), most)
	if places == nil {
		return l
	}
	var out line
	start := 0
	for _, s := range l {
		if s.text == "" {
			out = append(out, s)
		}
		for s.text != "" {
			for len(places) > 0 && places[0][1] <= start {
				places = places[1:]
			}
			piece := s
			if len(places) > 0 && places[0][0] <= start {
				piece = span{s.text[:min(places[0][1]-start, len(s.text))], found}
			} else if len(places) > 0 {
				piece.text = s.text[:min(places[0][0]-start, len(s.text))]
			}
			out = append(out, piece)
			s.text, start = s.text[len(piece.text):], start+len(piece.text)
		}
	}
	return out
}
