package tui

import (
	"cmp"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/bolthole-dev/bolthole/internal/human"
)

// The size assumed of a terminal that reports none, as under kubectl exec.
const usualWidth, usualHeight = 80, 24

func (a *app) View() tea.View {
	lines, caret := a.frame()
	view := tea.NewView(a.theme.paint(lines))
	view.AltScreen = true
	if a.prompt != nil {
		view.Cursor = tea.NewCursor(caret, len(lines)-1)
	}
	return view
}

// frame draws the whole window, and says in which column the prompt's caret is.
func (a *app) frame() (lines []line, caret int) {
	width, height := cmp.Or(a.width, usualWidth), cmp.Or(a.height, usualHeight)
	footer := a.footer(width)
	if a.prompt != nil {
		footer, caret = a.prompt.view(width)
	}
	above := []line{a.header(width), a.tabBar(width), a.titleRule(width)}
	above = append(above, indented(1, wrapAll(a.banner(), width-2, 3))...)
	remarks := indented(1, wrapAll(a.remarks(), width-2, height/3))
	if height < 12 {
		above = above[:1]
	}

	room := max(height-len(above)-len(remarks)-2, 1)
	body := padded(a.body(width, room), room)
	var position line
	if s, ok := a.top().(scroller); ok {
		position = s.position()
	}
	lines = append(append(above, body...), rule(a.extraKeys(), position, width))
	lines = append(append(lines, remarks...), footer)
	lines = lines[max(len(lines)-height, 0):]
	for i, l := range lines {
		lines[i] = l.clip(width)
	}
	return lines, min(caret, width-1)
}

func padded(lines []line, height int) []line {
	out := make([]line, max(height, 0))
	copy(out, lines)
	return out
}

// body puts the preview beside the list in a wide window, and under it in a tall one.
func (a *app) body(width, height int) []line {
	const wide, leastPreview = 150, 5
	s := a.top()
	p, ok := s.(previewer)
	if !ok {
		return s.view(width, height)
	}
	preview := p.preview()
	if width >= wide {
		side := min(width*2/5, 90)
		left := padded(s.view(width-side, height), height)
		for i, right := range padded(wrapAll(preview, side-3, height), height) {
			left[i] = cat(left[i].fit(width-side), faint.of("│ "), right)
		}
		return left
	}
	list := p.rowsWanted(width)
	if height >= 34 {
		list = min(list, height*3/5)
	}
	if height-list-1 < leastPreview || len(preview) == 0 {
		return s.view(width, height)
	}
	below := wrapAll(preview, width-2, height)
	if room := height - list - 1; len(below) > room {
		below = below[:room]
		if len(below[room-2]) == 0 { // a heading would be left with nothing under it
			below = below[:room-2]
		} else {
			below[room-1] = dim.of("  …")
		}
	}
	divider := faint.of(" " + strings.Repeat("╌", max(width-2, 0)))
	list = max(list, min(height-1-len(below), list+1))
	return append(append(padded(s.view(width, list), list), divider), indented(1, below)...)
}

// rule is a line across the window with text let into it.
func rule(left, right line, width int) line {
	stroke := func(n int) line { return border.of(strings.Repeat("─", max(n, 0))) }
	if len(right) > 0 {
		right = cat(gap(1), right.clip(width*3/5), gap(1), stroke(1))
	}
	if len(left) > 0 {
		left = cat(stroke(1), gap(1), left.clipMiddle(width-right.width()-4), gap(1))
	}
	return cat(left, stroke(width-left.width()-right.width()), right)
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

// header keeps in view where a key would act, and whether it may.
func (a *app) header(width int) line {
	client := a.live.client
	var where, mode, version line
	if a.opts.Context != "" {
		where = contextBadge.f(" %s ", a.opts.Context).clip(width / 4)
	} else {
		_, host, _ := strings.Cut(client.Address(), "://")
		where = strong.of(host).clipMiddle(width / 4)
	}
	vhost := cat(dim.of("vhost "), strong.of(client.Vhost()).clipMiddle(width/4))
	if a.live.everyVhost() {
		vhost = strong.of("all vhosts")
	}
	if client.ReadOnly() {
		mode = found.of(" read-only ")
	}
	state := cat(join(gap(2), mode, a.freshness()), gap(1))
	left := join(gap(2), brand.of(" bolthole "), where, vhost)
	if v := a.live.survey.Overview.Version; v != "" {
		version = dim.f("  RabbitMQ %s", v)
	}
	if left.width()+version.width()+state.width() < width {
		left = cat(left, version)
	}
	return spread(left, state, width)
}

func (a *app) freshness() line {
	l := a.live
	age := a.now().Sub(l.polledAt)
	switch {
	case l.polledAt.IsZero() && l.err == nil:
		return dim.of("○ connecting")
	case l.polledAt.IsZero():
		return alert.of(" offline ")
	case l.err != nil:
		return alert.f(" offline, data %s old ", human.Duration(age))
	case age > l.patience():
		return found.f(" slow, data %s old ", human.Duration(age))
	}
	return cat(good.of("●"), dim.of(" live"))
}

// banner says why the figures on the screen have stopped moving.
func (a *app) banner() []line {
	if a.live.err == nil || a.live.polledAt.IsZero() {
		return nil
	}
	cause, _, _ := strings.Cut(a.live.err.Error(), "\n")
	return []line{cat(bad.of("✗ "), hang, warning.of("Reconnecting: "), plain.of(cause))}
}

func (a *app) remarks() []line {
	switch {
	case a.prompt != nil && a.prompt.err != nil:
		return errorLines(a.prompt.err)
	case a.prompt != nil:
		return dim.lines(a.prompt.hint)
	}
	if s, ok := a.top().(interface{ remarks() []line }); ok {
		return slices.Concat(a.notice.text, s.remarks())
	}
	return a.notice.text
}

func keyHint(key, label string) line { return cat(heading.of(key), dim.of(" "+label)) }

// footer names the keys that matter most here, as many as fit.
func (a *app) footer(width int) line {
	var hints []line
	var left, right line
	said := map[string]bool{"": true}
	for _, act := range a.available() {
		label := act.labelOn(a.top())
		hint, repeated := keyHint(keyName(act.keys[0]), label), said[label]
		said[label] = true
		switch disabled := act.whyNot(a) != ""; {
		case repeated, disabled && !act.evenDisabled:
		case act.pinned:
			right = join(gap(2), right, hint)
		case disabled:
			hints = append(hints, faint.of(hint.String()))
		default:
			hints = append(hints, hint)
		}
	}
	for _, hint := range hints {
		if longer := join(gap(2), left, hint); longer.width()+right.width()+4 <= width {
			left = longer
		}
	}
	return spread(cat(gap(1), left), cat(right, gap(1)), width)
}

func (a *app) extraKeys() (hints line) {
	for _, extra := range a.opts.Extra {
		hints = join(gap(2), hints, keyHint(extra.Key, extra.Label))
	}
	return hints
}

// placard fills a screen that has no rows: it is loading, empty or failed.
func placard(width int, lines ...line) []line {
	const most = 40
	return append([]line{nil}, indented(2, wrapAll(lines, width-4, most))...)
}
