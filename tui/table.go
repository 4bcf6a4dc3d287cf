package tui

import (
	"cmp"
	"slices"
)

// cursor is a place in a list that follows an id, so that new data cannot
// change what a key would act on.
type cursor[R any] struct {
	id   func(R) string
	rows []R
	at   int
	top  int
	page int // how many rows were last drawn
}

func (c *cursor[R]) current() (row R, ok bool) {
	if c.at >= len(c.rows) {
		return row, false
	}
	return c.rows[c.at], true
}

// set replaces the rows. The cursor keeps its row, and that row its place on the screen.
func (c *cursor[R]) set(rows []R) {
	was, ok := c.current()
	offset := c.at - c.top
	c.rows = rows
	if !ok || !c.find(c.id(was)) {
		c.move(0)
	}
	if c.top > 0 {
		c.top = c.at - offset
	}
}

func (c *cursor[R]) find(id string) bool {
	i := slices.IndexFunc(c.rows, func(row R) bool { return c.id(row) == id })
	if i >= 0 {
		c.at = i
	}
	return i >= 0
}

func (c *cursor[R]) move(by int) { c.at = max(min(c.at+by, len(c.rows)-1), 0) }

func (c *cursor[R]) pageSize() int { return c.page }

// window scrolls to the cursor and returns the rows to draw, from c.top on.
func (c *cursor[R]) window(height int) []R {
	c.page = max(height, 1)
	c.top = max(min(max(c.top, c.at-c.page+1), c.at, len(c.rows)-c.page), 0)
	return c.rows[c.top:min(c.top+c.page, len(c.rows))]
}

// position says where the cursor is, when not every row is on the screen.
func (c *cursor[R]) position() line {
	if len(c.rows) <= c.page || c.page == 0 {
		return nil
	}
	return dim.f("%s of %s", count(c.at+1), count(len(c.rows)))
}

// gutter is the margin that holds the cursor and the mark.
const gutter = 2

// listRow draws one row of a list behind its gutter.
func listRow(content line, width int, current, marked bool) line {
	pointer, mark := gap(1), gap(1)
	if marked {
		mark = warning.of("●")
	}
	if current {
		return underCursor(cat(heading.of("▸"), mark, content.clip(width-gutter-1)), width)
	}
	return cat(pointer, mark, content.clip(width-gutter-1))
}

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

// table is a cursor with columns, marks and an order.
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
