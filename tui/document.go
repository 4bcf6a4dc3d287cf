package tui

import (
	"strings"

	"github.com/bolthole-dev/bolthole/internal/view"
)

// document builds a page of headed sections and labelled values.
type document []line

const labelWidth = 13

// add appends lines as they are.
func (d *document) add(lines ...line) { *d = append(*d, lines...) }

func (d *document) section(title string, notes ...line) {
	if len(*d) > 0 {
		d.add(nil)
	}
	d.add(join(gap(2), heading.of(strings.ToUpper(title)), dotted(notes...)))
}

// field adds a labelled value, unless the value is empty.
func (d *document) field(label string, value line) { d.wideField(label, labelWidth, value) }

func (d *document) wideField(label string, width int, value line) {
	if len(value) > 0 {
		name := dim.of(label)
		d.add(cat(gap(2), name, gap(max(width-name.width(), 0)+2), hang, value))
	}
}

func (d *document) paragraph(title string, t tone, text string) {
	if text != "" {
		d.section(title)
		d.add(indented(2, t.lines(text))...)
	}
}

func (d *document) item(bullet, text line) { d.add(cat(gap(2), bullet, gap(1), hang, text)) }

// facts adds a field for each fact. A fact's later values go on lines of their own.
func (d *document) facts(facts view.Facts) {
	for _, fact := range facts {
		for i, value := range fact.Values {
			d.field(view.If(i == 0, fact.Label), plain.of(brief(value)))
		}
	}
}
