package cmd

import (
	"io"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/bolthole-dev/bolthole/internal/safe"
	"github.com/bolthole-dev/bolthole/internal/view"
)

// table lines up rows of text. A title that starts with ">" aligns its column right.
type table struct {
	right []bool
	rows  [][]string
}

func newTable(titles ...string) *table {
	t := &table{rows: [][]string{nil}}
	for _, title := range titles {
		title, right := strings.CutPrefix(title, ">")
		t.right, t.rows[0] = append(t.right, right), append(t.rows[0], title)
	}
	return t
}

// add takes one cell for each column, as the broker wrote it.
func (t *table) add(cells ...string) {
	row := make([]string, len(cells))
	for i, cell := range cells {
		row[i] = safe.Line(cell)
	}
	t.rows = append(t.rows, row)
}

func (t *table) print(w io.Writer) error {
	widths := make([]int, len(t.right))
	for _, row := range t.rows {
		widen(widths, row)
	}
	var text strings.Builder
	for _, row := range t.rows {
		text.WriteString(t.line(row, widths))
	}
	_, err := io.WriteString(w, text.String())
	return err
}

// widen makes room for a row.
func widen(widths []int, row []string) {
	for i, cell := range row {
		widths[i] = max(widths[i], ansi.StringWidth(cell))
	}
}

func (t *table) line(row []string, widths []int) string {
	cells := make([]string, len(row))
	for i, cell := range row {
		pad := strings.Repeat(" ", widths[i]-ansi.StringWidth(cell))
		cells[i] = cell + pad
		if t.right[i] {
			cells[i] = pad + cell
		}
	}
	return strings.TrimRight(strings.Join(cells, "  "), " ") + "\n"
}

// titledTable indents a table under a title. A table without rows leaves nothing.
func titledTable(title string, t *table) string {
	if len(t.rows) == 1 {
		return ""
	}
	var rows, out strings.Builder
	_ = t.print(&rows) // a Builder does not fail
	out.WriteString(safe.Line(title) + "\n")
	for line := range strings.Lines(rows.String()) {
		if line != "\n" {
			out.WriteString("  " + line)
		}
	}
	return out.String()
}

// factTable gives each value a row, and each label the first of its rows.
func factTable(title string, facts view.Facts) string {
	t := newTable("", "")
	for _, fact := range facts {
		for i, value := range fact.Values {
			t.add(view.If(i == 0, fact.Label), value)
		}
	}
	return titledTable(title, t)
}
