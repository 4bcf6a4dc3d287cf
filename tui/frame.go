package tui

import (
	"cmp"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/bolthole-dev/bolthole/tui/internal/draw"
	"github.com/bolthole-dev/bolthole/tui/internal/shell"
)

// The size assumed of a terminal that reports none, as under kubectl exec.
const usualWidth, usualHeight = 80, 24

func (a *app) View() tea.View {
	width, height := cmp.Or(a.Width, usualWidth), cmp.Or(a.height, usualHeight)
	footer, caret := a.footer(width), 0
	if a.Prompt != nil {
		footer, caret = a.Prompt.View(width)
	}
	window := tea.NewView(a.frame(width, height, footer))
	window.AltScreen = true
	if a.Prompt != nil {
		window.Cursor = tea.NewCursor(min(caret, width-1), height-1)
	}
	return window
}

// frame paints the whole window. One that is too short for all of it loses the top.
func (a *app) frame(width, height int, footer draw.Line) string {
	above := []draw.Line{a.header(width), a.tabBar(width), a.titleRule(width)}
	above = append(above, draw.Indented(1, draw.WrapAll(a.banner(), width-2, 3))...)
	if height < 12 {
		above = above[:1]
	}
	remarks := draw.Indented(1, draw.WrapAll(a.CurrentRemarks(), width-2, height/3))
	body := a.body(width, max(height-len(above)-len(remarks)-2, 1))

	var position draw.Line // which is known only once the body is drawn
	if s, ok := a.Top().(shell.Scroller); ok {
		position = s.Position()
	}
	below := slices.Concat([]draw.Line{draw.Rule(a.extraKeys(), position, width)}, remarks, []draw.Line{footer})
	rows := strings.Split(a.theme.Paint(above, width)+"\n"+body+"\n"+a.theme.Paint(below, width), "\n")
	return strings.Join(rows[max(len(rows)-height, 0):], "\n")
}

// body puts the preview beside the list in a wide window, and under it in a tall one.
func (a *app) body(width, height int) string {
	const wide, leastPreview = 150, 5
	s := a.Top()
	list := func(width, height int) string { return a.theme.Box(s.View(width, height), width, height) }
	p, ok := s.(shell.Previewer)
	if !ok {
		return list(width, height)
	}
	preview := p.Preview()
	if width >= wide {
		side := min(width*2/5, 90)
		right := a.theme.Box(draw.WrapAll(preview, side-3, height), side-2, height)
		return a.theme.Beside(list(width-side, height), width-side, right)
	}
	rows := p.RowsWanted(width)
	if height >= 34 {
		rows = min(rows, height*3/5)
	}
	if height-rows-1 < leastPreview || len(preview) == 0 {
		return list(width, height)
	}
	below := draw.WrapAll(preview, width-2, height)
	if room := height - rows - 1; len(below) > room {
		below = below[:room]
		if len(below[room-2]) == 0 { // a heading would be left with nothing under it
			below = below[:room-2]
		} else {
			below[room-1] = draw.Dim.Of("  …")
		}
	}
	rows = max(rows, min(height-1-len(below), rows+1))
	below = append([]draw.Line{draw.Faint.Of(strings.Repeat("╌", max(width-2, 0)))}, below...)
	return list(width, rows) + "\n" + a.theme.Box(draw.Indented(1, below), width, height-rows)
}

func (a *app) titleRule(width int) draw.Line {
	name, state := a.Top().Title()
	if f, ok := a.Top().(shell.Filterable); ok && f.Filter() != "" && a.Prompt == nil {
		state = draw.Dotted(draw.Warning.Of("/"+f.Filter()).Clip(width/3), state)
	}
	trail := draw.Strong.Of(name)
	for i := len(a.Stack) - 2; i >= 0; i-- {
		parent, _ := a.Stack[i].Title()
		longer := draw.Cat(draw.Dim.Of(parent), draw.Faint.Of(" › "), trail)
		if longer.Width()+state.Width()+8 > width {
			break
		}
		trail = longer
	}
	return draw.Rule(trail, state, width)
}
