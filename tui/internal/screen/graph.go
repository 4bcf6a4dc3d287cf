package screen

import (
	"slices"

	"github.com/bolthole-dev/bolthole/internal/topology"
	"github.com/bolthole-dev/bolthole/tui/internal/draw"
	"github.com/bolthole-dev/bolthole/tui/internal/live"
	"github.com/bolthole-dev/bolthole/tui/internal/shell"
	"github.com/bolthole-dev/bolthole/tui/internal/widget"
)

// Graph is the Graph tab or, with a focus, what feeds one node and what it feeds.
type Graph struct {
	widget.Cursor[treeRow]
	widget.Search
	ui     *shell.Shell
	focus  *live.Place
	folded map[string]bool

	laidOut int // the number of the survey that the rows show
	width   int
}

// NewGraph makes the Graph tab.
func NewGraph(ui *shell.Shell) *Graph {
	s := &Graph{ui: ui, Cursor: widget.NewCursor(func(row treeRow) string { return row.id }), folded: map[string]bool{}}
	s.Changed = s.layOut
	return s
}

// FocusOn opens the graph of what feeds a queue or an exchange, and what it feeds.
func FocusOn(ui *shell.Shell, p live.Place) {
	s := NewGraph(ui)
	s.focus = &p
	ui.Push(s)
}

func (s *Graph) Refresh() {
	if s.laidOut != s.ui.Live.Surveys {
		s.layOut()
	}
}

func (s *Graph) layOut() {
	l := s.ui.Live
	t := tree{live: l, width: s.width, folded: s.folded, rows: make([]treeRow, 0, len(s.Rows))}
	if s.Text != "" {
		t.wanted, t.folded = s.matches, nil
	}
	if p := s.focus; p != nil {
		t.caption("", draw.Heading.Of("FEEDS"))
		t.root("down", p.Vhost, l.Survey.Topology(p.Vhost).Downstream(p.Node))
		t.caption("", nil)
		t.caption("", draw.Heading.Of("FED BY"))
		t.upstream = true
		t.root("up", p.Vhost, l.Survey.Topology(p.Vhost).Upstream(p.Node))
	} else {
		for _, vhost := range l.Survey.Vhosts() {
			s.forest(&t, vhost)
		}
	}
	s.laidOut = l.Surveys
	s.Set(t.rows)
	s.Move(0)
}

// forest leaves a line around each tree, but not between lone nodes.
func (s *Graph) forest(t *tree, vhost string) {
	first, spaced := true, true
	for _, root := range s.ui.Live.Survey.Forests[vhost] {
		if t.wanted != nil && !t.wanted(root) {
			continue
		}
		lone := len(root.Children) == 0
		if len(t.rows) > 0 && (spaced || !lone) {
			t.caption("", nil)
		}
		if first && s.ui.Live.EveryVhost() {
			t.caption("", draw.Cat(draw.Heading.Of("VHOST "), draw.Strong.Of(vhost)))
		}
		t.root(vhost, vhost, root)
		first, spaced = false, !lone
	}
}

func (s *Graph) matches(b *topology.Branch) bool {
	return s.Words.In(b.Node.Name, b.Edge.Label) || slices.ContainsFunc(b.Children, s.matches)
}

// Move comes to rest on a node: the next one on, or else the one before.
func (s *Graph) Move(by int) {
	s.Cursor.Move(by)
	step := 1
	if by < 0 {
		step = -1
	}
	for _, step := range []int{step, -step} {
		for at := s.At; at >= 0 && at < len(s.Rows); at += step {
			if s.Rows[at].branch != nil {
				s.At = at
				return
			}
		}
	}
}

func (s *Graph) ToggleFold() {
	if row, ok := s.Current(); ok {
		s.folded[row.id] = !s.folded[row.id]
		s.layOut()
	}
}

func (s *Graph) Unfold() {
	if row, _ := s.Current(); row.folded {
		s.ToggleFold()
	} else {
		s.Move(1)
	}
}

// Fold goes to the parent where there is nothing to fold.
func (s *Graph) Fold() {
	row, ok := s.Current()
	switch {
	case !ok:
	case !row.folded && len(row.branch.Children) > 0:
		s.ToggleFold()
	case row.depth > 0:
		for s.Rows[s.At].depth >= row.depth || s.Rows[s.At].branch == nil {
			s.At--
		}
	}
}

func (s *Graph) ToggleAll() {
	if slices.ContainsFunc(s.Rows, func(row treeRow) bool { return row.folded }) {
		clear(s.folded)
	} else {
		for _, row := range s.Rows {
			if row.branch != nil && row.depth == 0 {
				s.folded[row.id] = true
			}
		}
	}
	s.layOut()
}

func (s *Graph) Subject() (live.Place, bool) {
	if row, ok := s.Current(); ok && row.branch != nil {
		return row.place(), true
	}
	return live.Place{}, false
}

func (s *Graph) Opens() string            { return opensSubject(s.ui, s) }
func (s *Graph) Open()                    { openSubject(s.ui, s) }
func (s *Graph) Clipping() shell.Clipping { return nameOf(s) }
func (s *Graph) Preview() draw.Document   { return previewOf(s.ui, s) }

func (s *Graph) RowsWanted(width int) int {
	s.fit(width)
	return len(s.Rows)
}

func (s *Graph) fit(width int) {
	if s.width != width {
		s.width = width
		s.layOut()
	}
}

func (s *Graph) Title() (string, draw.Line) {
	if s.focus != nil {
		return "around " + s.focus.Label(), s.ui.SurveyAge()
	}
	return "Graph", draw.Dotted(draw.Dim.Of("─▶ routes"), draw.Warning.Of("╌▶ on failure"), s.ui.SurveyAge())
}

func (s *Graph) View(width, height int) []draw.Line {
	s.fit(width)
	switch why := s.ui.Live.Waiting("graph"); {
	case why != nil:
		return draw.Placard(width, why...)
	case len(s.Rows) == 0 && s.Text != "":
		return draw.Placard(width, draw.Dim.Of("No name or binding key matches. Esc clears the search."))
	case len(s.Rows) == 0:
		return draw.Placard(width, draw.Dim.Of("There are no queues or exchanges here. V switches vhost."))
	}
	// The captions around the cursor belong to its node, so they scroll into view with it.
	const margin = 4
	s.Top = min(max(s.Top, s.At+margin+1-height), s.At-1)
	var lines []draw.Line
	for i, row := range s.Window(height) {
		lines = append(lines, widget.ListRow(row.draw(s.ui.Live), width, s.Top+i == s.At, false))
	}
	return lines
}
