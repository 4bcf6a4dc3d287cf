package tui

import (
	"slices"

	"github.com/bolthole-dev/bolthole/internal/topology"
)

// graph is the Graph tab or, with a focus, what feeds one node and what it feeds.
type graph struct {
	cursor[treeRow]
	search
	a      *shell
	focus  *place
	folded map[string]bool

	laidOut int // the number of the survey that the rows show
	width   int
}

func newGraph(a *shell) *graph {
	s := &graph{a: a, cursor: newCursor(func(row treeRow) string { return row.id }), folded: map[string]bool{}}
	s.changed = s.layOut
	return s
}

func (a *shell) focusOn(p place) {
	s := newGraph(a)
	s.focus = &p
	a.push(s)
}

func (s *graph) refresh() {
	if s.laidOut != s.a.live.surveys {
		s.layOut()
	}
}

func (s *graph) layOut() {
	l := s.a.live
	t := tree{live: l, width: s.width, folded: s.folded, rows: make([]treeRow, 0, len(s.rows))}
	if s.text != "" {
		t.wanted, t.folded = s.matches, nil
	}
	if p := s.focus; p != nil {
		t.caption("", heading.of("FEEDS"))
		t.root("down", p.vhost, l.survey.topology(p.vhost).Downstream(p.Node))
		t.caption("", nil)
		t.caption("", heading.of("FED BY"))
		t.upstream = true
		t.root("up", p.vhost, l.survey.topology(p.vhost).Upstream(p.Node))
	} else {
		for _, vhost := range l.survey.vhosts() {
			s.forest(&t, vhost)
		}
	}
	s.laidOut = l.surveys
	s.set(t.rows)
	s.move(0)
}

// forest leaves a line around each tree, but not between lone nodes.
func (s *graph) forest(t *tree, vhost string) {
	first, spaced := true, true
	for _, root := range s.a.live.survey.forests[vhost] {
		if t.wanted != nil && !t.wanted(root) {
			continue
		}
		lone := len(root.Children) == 0
		if len(t.rows) > 0 && (spaced || !lone) {
			t.caption("", nil)
		}
		if first && s.a.live.everyVhost() {
			t.caption("", cat(heading.of("VHOST "), strong.of(vhost)))
		}
		t.root(vhost, vhost, root)
		first, spaced = false, !lone
	}
}

func (s *graph) matches(b *topology.Branch) bool {
	return s.words.in(b.Node.Name, b.Edge.Label) || slices.ContainsFunc(b.Children, s.matches)
}

// move comes to rest on a node: the next one on, or else the one before.
func (s *graph) move(by int) {
	s.cursor.move(by)
	step := 1
	if by < 0 {
		step = -1
	}
	for _, step := range []int{step, -step} {
		for at := s.at; at >= 0 && at < len(s.rows); at += step {
			if s.rows[at].branch != nil {
				s.at = at
				return
			}
		}
	}
}

func (s *graph) toggleFold() {
	if row, ok := s.current(); ok {
		s.folded[row.id] = !s.folded[row.id]
		s.layOut()
	}
}

func (s *graph) unfold() {
	if row, _ := s.current(); row.folded {
		s.toggleFold()
	} else {
		s.move(1)
	}
}

// fold goes to the parent where there is nothing to fold.
func (s *graph) fold() {
	row, ok := s.current()
	switch {
	case !ok:
	case !row.folded && len(row.branch.Children) > 0:
		s.toggleFold()
	case row.depth > 0:
		for s.rows[s.at].depth >= row.depth || s.rows[s.at].branch == nil {
			s.at--
		}
	}
}

func (s *graph) toggleAll() {
	if slices.ContainsFunc(s.rows, func(row treeRow) bool { return row.folded }) {
		clear(s.folded)
	} else {
		for _, row := range s.rows {
			if row.branch != nil && row.depth == 0 {
				s.folded[row.id] = true
			}
		}
	}
	s.layOut()
}

func (s *graph) subject() (place, bool) {
	if row, ok := s.current(); ok && row.branch != nil {
		return row.place(), true
	}
	return place{}, false
}

func (s *graph) opens() string      { return s.a.opensSubject(s) }
func (s *graph) open()              { s.a.openSubject(s) }
func (s *graph) clipping() clipping { return nameOf(s) }
func (s *graph) preview() document  { return s.a.previewOf(s) }

func (s *graph) rowsWanted(width int) int {
	s.fit(width)
	return len(s.rows)
}

func (s *graph) fit(width int) {
	if s.width != width {
		s.width = width
		s.layOut()
	}
}

func (s *graph) title() (string, line) {
	if s.focus != nil {
		return "around " + s.focus.Label(), s.a.surveyAge()
	}
	return "Graph", dotted(dim.of("─▶ routes"), warning.of("╌▶ on failure"), s.a.surveyAge())
}

func (s *graph) view(width, height int) []line {
	s.fit(width)
	switch why := s.a.live.waiting("graph"); {
	case why != nil:
		return placard(width, why...)
	case len(s.rows) == 0 && s.text != "":
		return placard(width, dim.of("No name or binding key matches. Esc clears the search."))
	case len(s.rows) == 0:
		return placard(width, dim.of("There are no queues or exchanges here. V switches vhost."))
	}
	// The captions around the cursor belong to its node, so they scroll into view with it.
	const margin = 4
	s.top = min(max(s.top, s.at+margin+1-height), s.at-1)
	var lines []line
	for i, row := range s.window(height) {
		lines = append(lines, listRow(row.draw(s.a.live), width, s.top+i == s.at, false))
	}
	return lines
}
