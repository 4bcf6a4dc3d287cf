package tui

import (
	"cmp"
	"slices"

	"github.com/bolthole-dev/bolthole/internal/opt"
)

// column says how one column of a table is drawn and sorted.
type column[R any] struct {
	title   string
	cell    func(R) line
	compare func(a, b R) int // nil: not sortable
	right   bool
	least   int  // it may be squeezed to this width; 0: never
	name    bool // when squeezed, it loses its middle
	spare   int  // in a narrow window the highest goes first; 0: never
	hidden  func() bool
}

// table is a cursor with columns, marks and an order. Bubbles' table has none of these:
// its cursor is an index, which new data would move to another queue, and it holds every cell as text.
type table[R any] struct {
	cursor[R]
	columns []column[R]
	marks   map[string]bool
	all     bool // marks holds the rows that are not marked
	sortBy  int  // an index into columns; -1: as given
	reverse bool
	idle    bool  // the cursor is in another list
	widths  []int // the widest cell seen, so that columns do not jitter
}

func newTable[R any](id func(R) string, columns ...column[R]) table[R] {
	return table[R]{cursor: cursor[R]{id: id}, columns: columns, marks: map[string]bool{}, sortBy: -1, widths: make([]int, len(columns))}
}

// fill takes ownership of rows, and sorts them.
func (t *table[R]) fill(rows []R) {
	if t.sortBy >= 0 {
		compare := t.columns[t.sortBy].compare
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
	t.set(rows)
}

// rewind is for a new order, whose first rows are the ones that were asked for.
func (t *table[R]) rewind() { t.at, t.top = 0, 0 }

func (t *table[R]) rowsWanted(int) int { return len(t.rows) + 1 }

// nextOrder steps through the sortable columns, then back to the given order.
func (t *table[R]) nextOrder() {
	t.reverse = false
	for t.sortBy++; t.sortBy < len(t.columns); t.sortBy++ {
		if c := t.columns[t.sortBy]; c.compare != nil && (c.hidden == nil || !c.hidden()) {
			return
		}
	}
	t.sortBy = -1
}

func (t *table[R]) reverseOrder() {
	if t.sortBy < 0 {
		t.nextOrder()
	}
	t.reverse = !t.reverse
}

func (t *table[R]) toggleMark() {
	if row, ok := t.current(); ok {
		if id := t.id(row); t.marks[id] {
			delete(t.marks, id)
		} else {
			t.marks[id] = true
		}
		t.move(1)
	}
}

func (t *table[R]) toggleAllMarks() { t.all, t.marks = t.markCount() < len(t.rows), map[string]bool{} }

func (t *table[R]) isMarked(row R) bool { return t.marks[t.id(row)] != t.all }

func (t *table[R]) markCount() int {
	if t.all {
		return len(t.rows) - len(t.marks)
	}
	return len(t.marks)
}

func (t *table[R]) clearMarks() { t.all, t.marks = false, map[string]bool{} }

func (t *table[R]) marked() []R {
	var rows []R
	for i := 0; i < len(t.rows) && len(rows) < t.markCount(); i++ {
		if t.isMarked(t.rows[i]) {
			rows = append(rows, t.rows[i])
		}
	}
	return rows
}

func (t *table[R]) view(width, height int) []line {
	rows := t.window(height - 1)
	cells := make([][]line, len(rows)+1)
	for i, c := range t.columns {
		title := dim.of(c.title)
		if i == t.sortBy {
			title = accent.of(c.title + map[bool]string{false: "↓", true: "↑"}[t.reverse])
		}
		cells[0] = append(cells[0], title)
		for r, row := range rows {
			cells[r+1] = append(cells[r+1], c.cell(row))
		}
		for _, row := range cells {
			t.widths[i] = max(t.widths[i], row[i].width())
		}
	}
	widths := t.layOut(width - gutter - 1)

	lines := make([]line, len(cells))
	for r, row := range cells {
		var content []line
		for i, c := range t.columns {
			switch {
			case widths[i] == 0:
			case c.right:
				content = append(content, row[i].fitRight(widths[i]))
			case c.name:
				content = append(content, row[i].clipMiddle(widths[i]).fit(widths[i]))
			default:
				content = append(content, row[i].fit(widths[i]))
			}
		}
		lines[r] = listRow(join(gap(2), content...), width, r > 0 && !t.idle && t.top+r-1 == t.at, r > 0 && t.isMarked(rows[r-1]))
	}
	return lines
}

// layOut gives each column a width, or 0 where it has to go.
func (t *table[R]) layOut(room int) []int {
	widths := slices.Clone(t.widths)
	for i, c := range t.columns {
		if c.hidden != nil && c.hidden() {
			widths[i] = 0
		}
	}
	total := func(squeezed bool) int {
		sum := -2
		for i, w := range widths {
			if squeezed {
				w = min(w, cmp.Or(t.columns[i].least, w))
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
		i := best(func(i int) int { return t.columns[i].spare })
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
			if least := t.columns[i].least; least > 0 && total(true) > room {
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
	if i := best(func(i int) int { return t.columns[i].least }); i >= 0 {
		widths[i] += max(min(room-total(false), 24), 0)
	}
	return widths
}

// largestFirst orders unknown figures last.
func largestFirst[T cmp.Ordered](a, b opt.Opt[T]) int {
	if a.Known == b.Known {
		return cmp.Compare(b.Value, a.Value)
	} else if a.Known {
		return -1
	}
	return 1
}

// countColumn shows a figure, and sorts by it.
func countColumn[R any](title string, spare int, of func(R) opt.Opt[int64]) column[R] {
	return column[R]{
		title: title, right: true, spare: spare, cell: func(row R) line { return figure(of(row)) },
		compare: func(a, b R) int { return largestFirst(of(a), of(b)) },
	}
}
