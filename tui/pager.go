package tui

import (
	"regexp"

	"github.com/bolthole-dev/bolthole/internal/human"
)

// pager scrolls and searches a document. Bubbles' viewport would need every row of a
// 1 MiB body painted at each key of a search, and wraps with no hanging indent.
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

// rewind scrolls to the top.
func (p *pager) rewind() { p.top = 0 }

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
		return dim.f("match %s of %s", human.Count(p.match+1), human.Count(len(p.matches)))
	case p.top+p.page < len(p.rows):
		return dim.f("↓ %s more", human.Count(len(p.rows)-p.top-p.page))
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
		open := false // a match runs on from the row before
		for _, row := range l.wrap(width - 2) {
			anywhere, atEnd := row.hasFound()
			starts := anywhere && !open
			if starts {
				p.matches = append(p.matches, len(p.rows))
			}
			open = starts && atEnd
			p.rows = append(p.rows, row)
		}
	}
	p.match = max(min(p.match, len(p.matches)-1), 0)
}

// page is a screen that only shows a document.
type page struct {
	pager
	name string
}

func newPage(name string, d document) *page { return &page{pager{doc: d}, name} }

func (p *page) title() (string, line) { return p.name, nil }
