package tui

// screen is one page of the UI. What else it can do, it says by having the
// methods below; the action table finds them by type.
type screen interface {
	// title is the screen's part of the trail, and its state for the right of the rule.
	title() (name string, state line)
	view(width, height int) []line
}

type (
	// A scroller has a cursor or a page that the arrow keys move.
	scroller interface {
		move(by int)
		pageSize() int
		position() line
	}
	// A filterable narrows or searches what it shows as the user types.
	filterable interface {
		filter() string
		setFilter(text string) error
	}
	// A refresher is rebuilt when it comes to the top and when a poll brings news.
	refresher interface{ refresh() }
	// A previewer describes its current row in whatever room its list leaves.
	previewer interface {
		preview() document
		rowsWanted(width int) int
	}
	// An opener says what enter leads to, or "" if it leads nowhere.
	opener interface {
		opens() string
		open()
	}
	// A closer has work to stop when it leaves the stack.
	closer interface{ close() }
	// A pointer is a screen on which a queue or an exchange is in hand.
	pointer interface{ subject() (place, bool) }
	// A clipper offers something to be copied or saved.
	clipper interface{ clipping() clipping }
	// A remarker has lines that stay above the footer.
	remarker interface{ remarks() []line }
)
