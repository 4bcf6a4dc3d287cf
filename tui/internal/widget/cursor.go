// Package widget holds the parts that screens are made of: a cursor, a table, a
// pager, a prompt and a search. None knows of a broker, or of another screen.
package widget

import (
	"slices"

	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/tui/internal/draw"
)

// Cursor is a place in a list that follows an id, so that new data cannot
// change what a key would act on.
type Cursor[R any] struct {
	id   func(R) string
	Rows []R
	At   int
	Top  int
	Page int // how many rows were last drawn
}

// NewCursor takes the function that gives each row its id.
func NewCursor[R any](id func(R) string) Cursor[R] { return Cursor[R]{id: id} }

func (c *Cursor[R]) Current() (row R, ok bool) {
	if c.At >= len(c.Rows) {
		return row, false
	}
	return c.Rows[c.At], true
}

// Set replaces the rows. The cursor keeps its row, and that row its place on the screen.
func (c *Cursor[R]) Set(rows []R) {
	was, ok := c.Current()
	offset := c.At - c.Top
	c.Rows = rows
	now, stays := c.Current()
	stays = ok && stays && c.id(now) == c.id(was) // which spares a long list the search
	if !stays && (!ok || !c.find(c.id(was))) {
		c.Move(0)
	}
	if c.Top > 0 {
		c.Top = c.At - offset
	}
}

func (c *Cursor[R]) find(id string) bool {
	i := slices.IndexFunc(c.Rows, func(row R) bool { return c.id(row) == id })
	if i >= 0 {
		c.At = i
	}
	return i >= 0
}

func (c *Cursor[R]) Move(by int) { c.At = max(min(c.At+by, len(c.Rows)-1), 0) }

func (c *Cursor[R]) PageSize() int { return c.Page }

// Window scrolls to the cursor and returns the rows to draw, from c.top on.
func (c *Cursor[R]) Window(height int) []R {
	c.Page = max(height, 1)
	c.Top = max(min(max(c.Top, c.At-c.Page+1), c.At, len(c.Rows)-c.Page), 0)
	return c.Rows[c.Top:min(c.Top+c.Page, len(c.Rows))]
}

// Position says where the cursor is, when not every row is on the screen.
func (c *Cursor[R]) Position() draw.Line {
	if len(c.Rows) <= c.Page || c.Page == 0 {
		return nil
	}
	return draw.Dim.Sprintf("%s of %s", human.Count(c.At+1), human.Count(len(c.Rows)))
}

// gutter is the margin that holds the cursor and the mark.
const gutter = 2

// ListRow draws one row of a list behind its gutter.
func ListRow(content draw.Line, width int, current, marked bool) draw.Line {
	pointer, mark := draw.Gap(1), draw.Gap(1)
	if marked {
		mark = draw.Warning.Of("●")
	}
	if current {
		return draw.UnderCursor(draw.Cat(draw.Heading.Of("▸"), mark, content.Clip(width-gutter-1)), width)
	}
	return draw.Cat(pointer, mark, content.Clip(width-gutter-1))
}
