package draw

import (
	"strings"

	"github.com/bolthole-dev/bolthole/internal/view"
)

// Document builds a page of headed sections and labelled values.
type Document []Line

// LabelWidth is the usual room for a field's label.
const LabelWidth = 13

// Add appends lines as they are.
func (d *Document) Add(lines ...Line) { *d = append(*d, lines...) }

func (d *Document) Section(title string, notes ...Line) {
	if len(*d) > 0 {
		d.Add(nil)
	}
	d.Add(Join(Gap(2), Heading.Of(strings.ToUpper(title)), Dotted(notes...)))
}

// Field adds a labelled value, unless the value is empty.
func (d *Document) Field(label string, value Line) { d.WideField(label, LabelWidth, value) }

func (d *Document) WideField(label string, width int, value Line) {
	if len(value) > 0 {
		name := Dim.Of(label)
		d.Add(Cat(Gap(2), name, Gap(max(width-name.Width(), 0)+2), Hang, value))
	}
}

func (d *Document) Paragraph(title string, t Tone, text string) {
	if text != "" {
		d.Section(title)
		d.Add(Indented(2, t.Lines(text))...)
	}
}

func (d *Document) Item(bullet, text Line) { d.Add(Cat(Gap(2), bullet, Gap(1), Hang, text)) }

// Facts adds a field for each fact. A fact's later values go on lines of their own.
func (d *Document) Facts(facts view.Facts) {
	for _, fact := range facts {
		for i, value := range fact.Values {
			d.Field(view.If(i == 0, fact.Label), Plain.Of(Brief(value)))
		}
	}
}
