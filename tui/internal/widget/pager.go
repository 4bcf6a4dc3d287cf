package widget

import (
	"regexp"

	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/tui/internal/draw"
)

// Pager scrolls and searches a document. Bubbles' viewport would need every row of a
// 1 MiB body painted at each key of a search, and wraps with no hanging indent.
type Pager struct {
	doc   []draw.Line
	tail  []draw.Line
	query string
	top   int
	page  int

	width   int // of rows; 0: they are out of date
	rows    []draw.Line
	matches []int // the row on which each match starts
	match   int
	seek    bool // scroll to the current match when next drawn
}

// Show takes a document, and any rows that follow it as they are: with no margin, and neither wrapped nor searched.
func (p *Pager) Show(doc []draw.Line, tail ...draw.Line) { p.doc, p.tail, p.width = doc, tail, 0 }

// Rewind scrolls to the top.
func (p *Pager) Rewind() { p.top = 0 }

func (p *Pager) Move(by int) { p.top = max(min(p.top+by, len(p.rows)-p.page), 0) }

func (p *Pager) PageSize() int { return p.page }

func (p *Pager) Filter() string { return p.query }

func (p *Pager) SetFilter(query string) error {
	p.query, p.width, p.match, p.seek = query, 0, 0, true
	return nil
}

func (p *Pager) NextMatch(by int) {
	if n := len(p.matches); n > 0 {
		p.match, p.seek = (p.match+by+n)%n, true
	}
}

func (p *Pager) Position() draw.Line {
	switch {
	case p.query != "" && len(p.matches) == 0:
		return draw.Warning.Of("no match")
	case p.query != "":
		return draw.Dim.Sprintf("match %s of %s", human.Count(p.match+1), human.Count(len(p.matches)))
	case p.top+p.page < len(p.rows):
		return draw.Dim.Sprintf("↓ %s more", human.Count(len(p.rows)-p.top-p.page))
	}
	return nil
}

func (p *Pager) View(width, height int) []draw.Line {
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
	p.Move(0)
	end := min(p.top+p.page, len(p.rows))
	docEnd := min(max(len(p.rows)-len(p.tail), p.top), end)
	rows := append(draw.Indented(1, p.rows[p.top:docEnd]), p.rows[docEnd:end]...)
	if len(p.matches) > 0 {
		if i := p.matches[p.match] - p.top; i >= 0 && i < len(rows) {
			rows[i] = draw.Cat(draw.Heading.Of("▸"), rows[i][1:])
		}
	}
	return rows
}

// layOut searches before it wraps, so that a match may straddle two rows.
func (p *Pager) layOut(width int) {
	p.width, p.rows, p.matches = width, nil, nil
	// QuoteMeta leaves only invalid UTF-8 to fail, and that matches nothing shown.
	pattern, err := regexp.Compile("(?i)" + regexp.QuoteMeta(p.query))
	for _, l := range p.doc {
		if p.query != "" && err == nil {
			l = draw.Highlight(l, pattern)
		}
		open := false // a match runs on from the row before
		for _, row := range l.Wrap(width - 2) {
			anywhere, atEnd := row.HasFound()
			starts := anywhere && !open
			if starts {
				p.matches = append(p.matches, len(p.rows))
			}
			open = starts && atEnd
			p.rows = append(p.rows, row)
		}
	}
	p.rows = append(p.rows, p.tail...)
	p.match = max(min(p.match, len(p.matches)-1), 0)
}

// Page is a screen that only shows a document.
type Page struct {
	Pager
	name string
}

// NewPage takes the page's title and its text.
func NewPage(name string, d draw.Document) *Page { return &Page{Pager{doc: d}, name} }

func (p *Page) Title() (string, draw.Line) { return p.name, nil }
