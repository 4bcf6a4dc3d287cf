package tui

import (
	"cmp"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"
)

// The size assumed of a terminal that reports none, as under kubectl exec.
const usualWidth, usualHeight = 80, 24

func (a *app) View() tea.View {
	width, height := cmp.Or(a.width, usualWidth), cmp.Or(a.height, usualHeight)
	footer, caret := a.footer(width), 0
	if a.prompt != nil {
		footer, caret = a.prompt.view(width)
	}
	window := tea.NewView(a.frame(width, height, footer))
	window.AltScreen = true
	if a.prompt != nil {
		window.Cursor = tea.NewCursor(min(caret, width-1), height-1)
	}
	return window
}

// frame paints the whole window. One that is too short for all of it loses the top.
func (a *app) frame(width, height int, footer line) string {
	above := []line{a.header(width), a.tabBar(width), a.titleRule(width)}
	above = append(above, indented(1, wrapAll(a.banner(), width-2, 3))...)
	if height < 12 {
		above = above[:1]
	}
	remarks := indented(1, wrapAll(a.currentRemarks(), width-2, height/3))
	body := a.body(width, max(height-len(above)-len(remarks)-2, 1))

	var position line // which is known only once the body is drawn
	if s, ok := a.top().(scroller); ok {
		position = s.position()
	}
	below := slices.Concat([]line{rule(a.extraKeys(), position, width)}, remarks, []line{footer})
	rows := strings.Split(a.theme.paint(above, width)+"\n"+body+"\n"+a.theme.paint(below, width), "\n")
	return strings.Join(rows[max(len(rows)-height, 0):], "\n")
}

// body puts the preview beside the list in a wide window, and under it in a tall one.
func (a *app) body(width, height int) string {
	const wide, leastPreview = 150, 5
	s := a.top()
	list := func(width, height int) string { return a.theme.box(s.view(width, height), width, height) }
	p, ok := s.(previewer)
	if !ok {
		return list(width, height)
	}
	preview := p.preview()
	if width >= wide {
		side := min(width*2/5, 90)
		right := a.theme.box(wrapAll(preview, side-3, height), side-2, height)
		return a.theme.beside(list(width-side, height), width-side, right)
	}
	rows := p.rowsWanted(width)
	if height >= 34 {
		rows = min(rows, height*3/5)
	}
	if height-rows-1 < leastPreview || len(preview) == 0 {
		return list(width, height)
	}
	below := wrapAll(preview, width-2, height)
	if room := height - rows - 1; len(below) > room {
		below = below[:room]
		if len(below[room-2]) == 0 { // a heading would be left with nothing under it
			below = below[:room-2]
		} else {
			below[room-1] = dim.of("  …")
		}
	}
	rows = max(rows, min(height-1-len(below), rows+1))
	below = append([]line{faint.of(strings.Repeat("╌", max(width-2, 0)))}, below...)
	return list(width, rows) + "\n" + a.theme.box(indented(1, below), width, height-rows)
}

func (a *app) titleRule(width int) line {
	name, state := a.top().title()
	if f, ok := a.top().(filterable); ok && f.filter() != "" && a.prompt == nil {
		state = dotted(warning.of("/"+f.filter()).clip(width/3), state)
	}
	trail := strong.of(name)
	for i := len(a.stack) - 2; i >= 0; i-- {
		parent, _ := a.stack[i].title()
		longer := cat(dim.of(parent), faint.of(" › "), trail)
		if longer.width()+state.width()+8 > width {
			break
		}
		trail = longer
	}
	return rule(trail, state, width)
}
