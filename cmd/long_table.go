package cmd

import (
	"bufio"
	"cmp"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/bolthole-dev/bolthole/internal/safe"
	"github.com/bolthole-dev/bolthole/internal/spool"
)

// longTable is a table whose rows are in a spool. It leaves out the columns that no row has a value for.
type longTable struct {
	titles []string // as newTable takes them
	widths []int
	rows   *spool.Buffer
}

func newLongTable(rows *spool.Buffer, titles ...string) *longTable {
	return &longTable{titles: titles, widths: make([]int, len(titles)), rows: rows}
}

// add keeps all of the rows or none. Each has one cell for each column, as the broker wrote it.
func (t *longTable) add(rows ...[]string) error {
	return t.rows.Add(func(w io.Writer) error {
		var text strings.Builder
		for _, row := range rows {
			for i, cell := range row {
				row[i] = safe.Line(cell) // so it has no tab or line break
				t.widths[i] = max(t.widths[i], ansi.StringWidth(row[i]))
			}
			text.WriteString(strings.Join(row, "\t") + "\n")
		}
		_, err := io.WriteString(w, text.String())
		return err
	})
}

// print writes blank in each empty cell.
func (t *longTable) print(w io.Writer, blank string) error {
	shown := func(row []string) (cells []string) {
		for i, cell := range row {
			if t.widths[i] > 0 {
				cells = append(cells, cmp.Or(cell, blank))
			}
		}
		return cells
	}
	head := newTable(shown(t.titles)...)
	widths := slices.DeleteFunc(slices.Clone(t.widths), func(width int) bool { return width == 0 })
	widen(widths, head.rows[0])
	rows, row := bufio.NewReader(t.rows.Reader()), head.rows[0]
	for {
		if _, err := io.WriteString(w, head.line(row, widths)); err != nil {
			return err
		}
		line, err := rows.ReadString('\n')
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		row = shown(strings.Split(strings.TrimSuffix(line, "\n"), "\t"))
	}
}
