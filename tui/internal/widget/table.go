package widget

import (
	"cmp"
	"slices"

	"github.com/bolthole-dev/bolthole/internal/opt"
	"github.com/bolthole-dev/bolthole/tui/internal/draw"
)

// Column says how one column of a table is drawn and sorted.
type Column[R any] struct {
	Title      string
	Cell       func(R) draw.Line
	Compare    func(a, b R) int // nil: not sortable
	AlignRight bool
	MinWidth   int  // it may be squeezed to this width; 0: never
	IsName     bool // when squeezed, it loses its middle
	DropOrder  int  // in a narrow window the highest goes first; 0: never
	Hidden     func() bool
}

// Table is a cursor with columns, marks and an order. Bubbles' table has none of these:
// its cursor is an index, which new data would move to another queue, and it holds every cell as text.
type Table[R any] struct {
	Cursor[R]
	Columns []Column[R]
	marks   map[string]bool
	all     bool // marks holds the rows that are not marked
	SortBy  int  // an index into columns; -1: as given
	reverse bool
	Idle    bool  // the cursor is in another list
	widths  []int // the widest cell seen, so that columns do not jitter
}

// NewTable takes the function that gives each row its id.
func NewTable[R any](id func(R) string, columns ...Column[R]) Table[R] {
	return Table[R]{
		Cursor: Cursor[R]{id: id}, Columns: columns, marks: map[string]bool{}, SortBy: -1,
		widths: make([]int, len(columns)),
	}
}

// Fill takes ownership of rows, and sorts them.
func (t *Table[R]) Fill(rows []R) {
	if t.SortBy >= 0 {
		compare := t.Columns[t.SortBy].Compare
		slices.SortFunc(rows, func(a, b R) int {
			switch order := compare(a, b); {
			case order == 0:
				return cmp.Compare(t.id(a), t.id(b))
			case t.reverse:
				return -order
			default:
				return order
			}
		})
	}
	t.Set(rows)
}

// Rewind goes to the top, where a new order puts the rows that were asked for.
func (t *Table[R]) Rewind() { t.At, t.Top = 0, 0 }

func (t *Table[R]) RowsWanted(int) int { return len(t.Rows) + 1 }

// NextOrder steps through the sortable columns, then back to the given order.
func (t *Table[R]) NextOrder() {
	t.reverse = false
	for t.SortBy++; t.SortBy < len(t.Columns); t.SortBy++ {
		if c := t.Columns[t.SortBy]; c.Compare != nil && (c.Hidden == nil || !c.Hidden()) {
			return
		}
	}
	t.SortBy = -1
}

func (t *Table[R]) ReverseOrder() {
	if t.SortBy < 0 {
		t.NextOrder()
	}
	t.reverse = !t.reverse
}

func (t *Table[R]) ToggleMark() {
	if row, ok := t.Current(); ok {
		if id := t.id(row); t.marks[id] {
			delete(t.marks, id)
		} else {
			t.marks[id] = true
		}
		t.Move(1)
	}
}

func (t *Table[R]) ToggleAllMarks() { t.all, t.marks = t.MarkCount() < len(t.Rows), map[string]bool{} }

func (t *Table[R]) isMarked(row R) bool { return t.marks[t.id(row)] != t.all }

func (t *Table[R]) MarkCount() int {
	if t.all {
		return len(t.Rows) - len(t.marks)
	}
	return len(t.marks)
}

func (t *Table[R]) ClearMarks() { t.all, t.marks = false, map[string]bool{} }

func (t *Table[R]) Marked() []R {
	var rows []R
	for i := 0; i < len(t.Rows) && len(rows) < t.MarkCount(); i++ {
		if t.isMarked(t.Rows[i]) {
			rows = append(rows, t.Rows[i])
		}
	}
	return rows
}

func (t *Table[R]) View(width, height int) []draw.Line {
	rows := t.Window(height - 1)
	cells := make([][]draw.Line, len(rows)+1)
	for i, c := range t.Columns {
		title := draw.Dim.Of(c.Title)
		if i == t.SortBy {
			title = draw.Accent.Of(c.Title + map[bool]string{false: "↓", true: "↑"}[t.reverse])
		}
		cells[0] = append(cells[0], title)
		for r, row := range rows {
			cells[r+1] = append(cells[r+1], c.Cell(row))
		}
		for _, row := range cells {
			t.widths[i] = max(t.widths[i], row[i].Width())
		}
	}
	widths := t.layOut(width - gutter - 1)

	lines := make([]draw.Line, len(cells))
	for r, row := range cells {
		var content []draw.Line
		for i, c := range t.Columns {
			switch {
			case widths[i] == 0:
			case c.AlignRight:
				content = append(content, row[i].FitRight(widths[i]))
			case c.IsName:
				content = append(content, row[i].ClipMiddle(widths[i]).Fit(widths[i]))
			default:
				content = append(content, row[i].Fit(widths[i]))
			}
		}
		lines[r] = ListRow(draw.Join(draw.Gap(2), content...), width, r > 0 && !t.Idle && t.Top+r-1 == t.At,
			r > 0 && t.isMarked(rows[r-1]))
	}
	return lines
}

// layOut gives each column a width, or 0 where it has to go.
func (t *Table[R]) layOut(room int) []int {
	widths := slices.Clone(t.widths)
	for i, c := range t.Columns {
		if c.Hidden != nil && c.Hidden() {
			widths[i] = 0
		}
	}
	total := func(squeezed bool) int {
		sum := -2
		for i, w := range widths {
			if squeezed {
				w = min(w, cmp.Or(t.Columns[i].MinWidth, w))
			}
			if w > 0 {
				sum += w + 2
			}
		}
		return sum
	}
	best := func(score func(i int) int) int {
		winner := -1
		for i, w := range widths {
			if w > 0 && score(i) > 0 && (winner < 0 || score(i) > score(winner)) {
				winner = i
			}
		}
		return winner
	}
	for total(true) > room {
		i := best(func(i int) int { return t.Columns[i].DropOrder })
		if i < 0 {
			break
		}
		widths[i] = 0
	}
	for i := range widths {
		widths[i] = min(widths[i], max(room, 1))
	}
	for total(false) > room {
		i := best(func(i int) int {
			if least := t.Columns[i].MinWidth; least > 0 && total(true) > room {
				return widths[i] - 8
			} else if least > 0 {
				return widths[i] - least
			}
			return 0
		})
		if i < 0 {
			break
		}
		widths[i]--
	}
	if i := best(func(i int) int { return t.Columns[i].MinWidth }); i >= 0 {
		widths[i] += max(min(room-total(false), 24), 0)
	}
	return widths
}

// LargestFirst orders unknown figures last.
func LargestFirst[T cmp.Ordered](a, b opt.Opt[T]) int {
	if a.Known == b.Known {
		return cmp.Compare(b.Value, a.Value)
	} else if a.Known {
		return -1
	}
	return 1
}

// CountColumn shows a figure, and sorts by it.
func CountColumn[R any](title string, dropOrder int, of func(R) opt.Opt[int64]) Column[R] {
	return Column[R]{
		Title: title, AlignRight: true, DropOrder: dropOrder,
		Cell:    func(row R) draw.Line { return draw.Figure(of(row)) },
		Compare: func(a, b R) int { return LargestFirst(of(a), of(b)) },
	}
}
