package tui

import (
	"slices"

	"github.com/bolthole-dev/bolthole/internal/human"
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

// newCursor takes the function that gives each row its id.
func newCursor[R any](id func(R) string) cursor[R] { return cursor[R]{id: id} }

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
	return dim.f("%s of %s", human.Count(c.at+1), human.Count(len(c.rows)))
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
