package shell

import (
	"github.com/bolthole-dev/bolthole/tui/internal/draw"
	"github.com/bolthole-dev/bolthole/tui/internal/live"
)

// Screen is one page of the UI. What else it can do, it says by having the
// methods below; the action table finds them by type.
type Screen interface {
	// Title is the screen's part of the trail, and its state for the right of the rule.
	Title() (name string, state draw.Line)
	View(width, height int) []draw.Line
}

type (
	// A Scroller has a cursor or a page that the arrow keys move.
	Scroller interface {
		Move(by int)
		PageSize() int
		Position() draw.Line
	}
	// A Filterable narrows or searches what it shows as the user types.
	Filterable interface {
		Filter() string
		SetFilter(text string) error
	}
	// A refresher is rebuilt when it comes to the top and when a poll brings news.
	refresher interface{ Refresh() }
	// A Previewer describes its current row in whatever room its list leaves.
	Previewer interface {
		Preview() draw.Document
		RowsWanted(width int) int
	}
	// An Opener says what enter leads to, or "" if it leads nowhere.
	Opener interface {
		Opens() string
		Open()
	}
	// A closer has work to stop when it leaves the stack.
	closer interface{ Close() }
	// A Pointer is a screen on which a queue or an exchange is in hand.
	Pointer interface{ Subject() (live.Place, bool) }
	// A Clipper offers something to be copied or saved.
	Clipper interface{ Clipping() Clipping }
	// A remarker has lines that stay above the footer.
	remarker interface{ Remarks() []draw.Line }
)
